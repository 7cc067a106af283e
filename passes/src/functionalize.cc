#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "replayer.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/rewrite.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/creation.h"
#include "tensormeta/prims/views.h"
#include "write_back.h"

namespace tensormeta {
namespace {

bool FillsItsStorage(const Tensor& a) {
  return a.offset().Is(0) && IsDense(a) &&
         Provable(a.numel() * ItemSize(a.dtype()) == a.storage_bytes());
}

// One past the last element of `a` in its storage, or 0 if it is empty.
SymInt EndOf(const Tensor& a) {
  return Tensor::Strided(a.shape(), a.strides(), kUInt8, a.device(), a.offset()).storage_bytes();
}

// Each written storage has a root, whose new value a write replaces. Its views are made again from
// the root when they are next read.
class Functionalizer final : public Replayer {
 public:
  explicit Functionalizer(const Trace& trace) : Replayer(trace) {
    for (const auto* group : {&trace.inputs(), &trace.captured()}) {
      for (const Input& input : *group) {
        if (input.value.is_tensor() && IsWritten(input.value.tensor())) AddWrittenInput(input);
      }
    }
    FindCustomWrites(trace.nodes());
  }

  void Replay(const Node& node) override {
    if (IsLeaf(node)) return ReplayLeaf(node);
    if (!CanStayWhole(node)) {
      for (const Node* child : node.children) Replay(*child);
      return;
    }
    Replayer::Replay(node);
    // The root may be a temporary of the call, which later nodes cannot name.
    ForEachNewResult(node, [&](const Tensor& result) {
      if (IsWritten(result) && !AliasesOperand(node, result)) SetRoot(result);
    });
  }

  void StoreInputs() {
    for (const Storage* storage : written_inputs_) {
      State& state = states_.at(storage);
      if (state.last_write == nullptr) continue;
      const AtNode at_write(*this, *state.last_write);
      std::vector<std::pair<Tensor, Tensor>> finals;
      for (const Tensor& input : state.inputs) {
        const bool changes = state.inputs.size() == 1 || written_through_.contains(input.id());
        const bool was_empty = state.resize != nullptr && input.numel().Is(0);
        if (changes && !was_empty) prims::copy_(input, Lookup(input));
        finals.emplace_back(input, input);
      }
      if (state.resize != nullptr) {
        const Tensor& old = state.resize->result.tensor();
        const Tensor value = Lookup(old);
        const Tensor resized =
            prims::resize_(state.inputs[0], value.shape(), TranslateSizes(old.strides()));
        finals.emplace_back(old, prims::copy_(resized, value));
      }
      // Outputs that are views of an input are made from the input itself again.
      for (const auto& [old, final] : finals) {
        views_.erase(old.id());
        Bind(old, final);
      }
      ++state.version;
    }
  }

 private:
  struct State {
    Tensor root;
    // The inputs and weights that are on it.
    TensorList inputs;
    // Whether the root is a stretch of the storage that no node made.
    bool is_flat = false;
    int64_t version = 0;
    const Node* last_write = nullptr;
    // Of an input.
    const Node* resize = nullptr;
  };
  struct View {
    const Node* node = nullptr;
    // Of the storage, when the view was last made.
    int64_t version = 0;
  };

  void AddWrittenInput(const Input& input) {
    const Tensor& tensor = input.value.tensor();
    State& state = states_.try_emplace(&tensor.storage(), State{tensor}).first->second;
    if (state.inputs.empty()) written_inputs_.push_back(&tensor.storage());
    if (std::ranges::none_of(state.inputs, [&](const Tensor& a) { return a.Is(tensor); })) {
      state.inputs.push_back(tensor);
    }
  }

  // Gives inputs that share storage one root: a copy of the stretch that holds them all.
  void JoinInputs(State& state) {
    const Tensor first = state.inputs[0];
    SymInt start = first.offset();
    SymInt end = 0;
    for (const Tensor& input : state.inputs) {
      const bool is_plain =
          !input.requires_grad() && !input.Has(Tensor::kConj) && !input.Has(Tensor::kNeg);
      TM_CHECK_AS(kUnsupported, is_plain && input.dtype() == first.dtype(),
                  "cannot functionalize writes to inputs that share storage, ", first, " and ",
                  input,
                  ", if they differ in dtype, require grad or are conjugated: pass the tensor "
                  "that they are views of");
      start = Min(start, input.offset());
      end = Max(end, EndOf(input));
    }
    const SymInt length = Max(end - start, 0);
    SetFlatRoot(state, length, prims::copy(prims::as_strided(first, {length}, {1}, start), {1}));
    for (const Tensor& input : state.inputs) AddFlatView(state, input, start);
  }

  void SetFlatRoot(State& state, SymInt old_length, const Tensor& flat) {
    state.root = flat_roots_.emplace_back(state.root.View({old_length}, {1}, 0));
    state.is_flat = true;
    Bind(state.root, flat);
  }

  // Describes `old` as a view of the flat root, which begins at `start` of the storage.
  void AddFlatView(const State& state, const Tensor& old, SymInt start) {
    std::array<Value, 4> args = {state.root, old.shape(), old.strides(), old.offset() - start};
    Node* node = flat_views_.NewNode(absl::MakeSpan(args), {});
    node->op = &prims::as_strided;
    node->result = old;
    node->site = site_;
    views_[old.id()] = {node, state.version - 1};
  }

  // An op of torch.library is followed by a copy_(target, target) for each operand that it writes.
  void FindCustomWrites(Nodes nodes) {
    const Node* custom = nullptr;
    for (const Node* node : nodes) {
      ForEachLeafWithin(*node, [&](const Node& leaf) {
        if (custom != nullptr && leaf.op == &prims::copy_ &&
            Identical(leaf.args[0], leaf.args[1])) {
          custom_targets_[custom].push_back(leaf.args[0].tensor());
          markers_.insert(&leaf);
        } else if (!IsAssertion(leaf)) {
          custom = leaf.op->layer() == Layer::kCustom && leaf.op->Has(kEffect) ? &leaf : nullptr;
        }
      });
    }
  }

  // The op writes to copies, which are then the new values of its targets.
  void CallOnCopies(const Node& leaf) {
    const AtNode at_call(*this, leaf);
    TensorList targets = custom_targets_[&leaf];
    if (leaf.op->Has(kMutates | kWritesOut))
      ForEachWrite(leaf, [&](const Tensor& a) { targets.push_back(a); });
    absl::flat_hash_map<const void*, Tensor> copies;
    const auto translate = [&](const Tensor& old) {
      bool is_target = false;
      for (const Tensor& target : targets) {
        is_target |= target.Is(old);
        TM_CHECK_AS(kUnsupported, target.Is(old) || OverlapOf(target, old) == Overlap::kNone,
                    "cannot functionalize ", leaf.op->Describe(leaf.args),
                    ", which writes to an operand that overlaps another");
      }
      Tensor now = Lookup(old);
      // A write that nothing reads has no marker, and must not reach another value's storage.
      if (!is_target && !adopted_.contains(&now.storage())) return now;
      if (!copies.contains(old.id())) copies.emplace(old.id(), CopyToLayoutOf(old, now));
      return copies.at(old.id());
    };
    std::vector<Value> args = TranslateAll(leaf.args);
    for (size_t i = 0; i < args.size(); ++i) {
      TensorList operands;
      ForEachTensor(leaf.args[i], [&](const Tensor& old) { operands.push_back(translate(old)); });
      auto next = operands.begin();
      args[i] = MapTensors(args[i], [&](const Tensor& /*same*/) { return *next++; });
    }
    const Value made = CallAgain(leaf, std::move(args));
    if (!leaf.op->Has(kMutates | kWritesOut)) {
      Match(leaf, leaf.result, made,
            [](const Tensor& /*old*/, const Tensor& same) { return same; });
    }
    for (const Tensor& target : targets) Write(leaf, target, copies.at(target.id()), false);
  }

  void SetRoot(const Tensor& old) {
    State& state = states_[&old.storage()];
    state.root = old;
    views_.erase(old.id());
  }

  bool CanStayWhole(const Node& node) const {
    bool can = true;
    ForEachWrite(node, [&](const Tensor& target) { can &= !AliasesOperand(node, target); });
    absl::flat_hash_set<const Storage*> fresh;
    ForEachNewResult(node, [&](const Tensor& result) {
      if (!IsWritten(result) || AliasesOperand(node, result)) return;
      can &= FillsItsStorage(result) && fresh.insert(&result.storage()).second;
    });
    return can;
  }

  void ReplayLeaf(const Node& leaf) {
    if (markers_.contains(&leaf)) return;
    if (leaf.op == &prims::copy_) return Write(leaf);
    if (leaf.op == &prims::resize_) return Resize(leaf);
    bool writes = false;
    ForEachWrite(leaf, [&](const Tensor& /*target*/) { writes = true; });
    // The writes in graphs come here as those are replayed.
    writes && !HasGraphs(leaf) ? CallOnCopies(leaf) : Replayer::Replay(leaf);
    ForEachNewResult(leaf, [&](const Tensor& result) {
      if (!IsWritten(result)) return;
      if (AliasesOperand(leaf, result)) return AddView(leaf, result);
      TM_CHECK_AS(kUnsupported, !states_.contains(&result.storage()),
                  "cannot functionalize writes to the results of ", leaf.op->path(),
                  ", which share storage");
      SetRoot(result);
    });
  }

  void AddView(const Node& leaf, const Tensor& result) {
    const State& state = states_.at(&result.storage());
    const bool is_simple = leaf.op->layer() == Layer::kPrims && leaf.result.is_tensor() &&
                           leaf.args.front().is_tensor();
    const bool stays_inside =
        leaf.op != &prims::as_strided ||
        (state.inputs.empty() && (state.is_flat || FillsItsStorage(state.root)));
    TM_CHECK_AS(kUnsupported, is_simple && stays_inside, "cannot functionalize ",
                leaf.op->Describe(leaf.args),
                ", since the trace writes to its operand: clone that");
    views_[result.id()] = {&leaf, state.version};
  }

  // Without recursion, since a chain of views may be as long as the trace.
  Tensor Lookup(const Tensor& old) override {
    std::vector<const Node*> stale;
    for (auto view = views_.find(old.id()); view != views_.end();) {
      const int64_t version = states_.at(&old.storage()).version;
      if (std::exchange(view->second.version, version) == version) break;
      stale.push_back(view->second.node);
      view = views_.find(stale.back()->args.front().tensor().id());
    }
    for (size_t i = stale.size(); i-- > 0;) {
      const Node& leaf = *stale[i];
      const Value made = leaf.op == &prims::copy_ ? Translate(leaf.args.front())
                                                  : CallAgain(leaf, TranslateAll(leaf.args));
      Bind(leaf.result.tensor(), made.tensor());
    }
    return Replayer::Lookup(old);
  }

  // From the root down to `old`.
  std::vector<ViewStep> StepsTo(Tensor old) {
    std::vector<ViewStep> steps;
    for (auto view = views_.find(old.id()); view != views_.end(); view = views_.find(old.id())) {
      const Node& leaf = *view->second.node;
      if (leaf.op != &prims::copy_) steps.push_back({leaf.op, TranslateAll(leaf.args)});
      written_through_.insert(old.id());
      old = leaf.args.front().tensor();
    }
    std::ranges::reverse(steps);
    return steps;
  }

  void Write(const Node& leaf) {
    const AtNode at_write(*this, leaf);
    const Tensor& target = leaf.args[0].tensor();
    const Tensor& source = leaf.args[1].tensor();
    Write(leaf, target, Lookup(source), IsExposed(source) || IsWritten(source));
    if (!leaf.result.tensor().Is(target)) views_[leaf.result.tensor().id()] = {&leaf};
  }

  void Write(const Node& leaf, const Tensor& target, const Tensor& written, bool is_shared) {
    State& state = states_.at(&target.storage());
    if (state.inputs.size() > 1 && !state.is_flat) JoinInputs(state);
    // The views on the way may be temporaries of other calls, so they are made again.
    ++state.version;
    const Tensor value = WriteBack(StepsTo(target), written);
    const bool must_differ =
        value.SharesStorage(written) && (is_shared || !adopted_.insert(&value.storage()).second);
    const bool fits = HasLayoutOf(state.root, value) && value.offset().Is(0) &&
                      !value.Has(Tensor::kConj) && !value.Has(Tensor::kNeg);
    Bind(state.root, fits && !must_differ ? value : CopyToLayoutOf(state.root, value));
    ++state.version;
    state.last_write = &leaf;
  }

  // The storage keeps its elements, and grows if it must.
  void Resize(const Node& leaf) {
    const AtNode at_resize(*this, leaf);
    const Tensor& resized = leaf.result.tensor();
    State& state = states_.at(&resized.storage());
    const Tensor root = state.root;
    if (!state.inputs.empty()) {
      TM_CHECK_AS(kUnsupported, state.inputs.size() == 1 && leaf.args[0].tensor().Is(root),
                  "cannot functionalize resizing an input twice, or through a view or an alias");
      state.resize = state.last_write = &leaf;
    }
    if (root.numel().Is(0) && resized.offset().Is(0)) {  // What out= does.
      Bind(resized, prims::empty(TranslateSizes(resized.shape()), TranslateSizes(resized.strides()),
                                 resized.dtype(), resized.device()));
      return SetRoot(resized);
    }
    TM_CHECK_AS(kUnsupported,
                root.dtype() == resized.dtype() && (state.is_flat || FillsItsStorage(root)),
                "cannot functionalize resizing a tensor that is only part of its storage");
    const SymInt length = Max(root.numel(), EndOf(resized));
    const Shape sizes = TranslateSizes({root.numel(), length - root.numel()});
    // A copy, since a run's input may lie elsewhere in its storage.
    const Tensor flat = prims::as_strided(CopyToLayoutOf(root, Lookup(root)), {sizes[0]}, {1}, 0);
    SetFlatRoot(state, length, sizes[1].Is(0) ? flat : prims::pad(flat, {0}, {sizes[1]}, 0));
    AddFlatView(state, root, 0);
    AddFlatView(state, resized, 0);
  }

  absl::flat_hash_map<const Storage*, State> states_;
  absl::flat_hash_map<const void*, View> views_;
  std::vector<const Storage*> written_inputs_;
  // The old views that a write went through.
  absl::flat_hash_set<const void*> written_through_;
  TensorList flat_roots_;
  NodeArena flat_views_;
  absl::flat_hash_map<const Node*, TensorList> custom_targets_;
  absl::flat_hash_set<const Node*> markers_;
  // New storages that became a root's without a copy.
  absl::flat_hash_set<const Storage*> adopted_;
};

}  // namespace

Trace Functionalize(const Trace& trace) {
  Functionalizer functionalizer(trace);
  for (const Node* node : trace.nodes()) functionalizer.Replay(*node);
  functionalizer.StoreInputs();
  return functionalizer.Finish();
}

}  // namespace tensormeta
