#include <algorithm>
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
    for (const Tensor& input : written_inputs_) {
      State& state = states_.at(&input.storage());
      const AtNode at_write(*this, *state.last_write);
      prims::copy_(input, Lookup(input));
      Bind(input, input);
      ++state.version;
    }
  }

 private:
  struct State {
    Tensor root;
    bool is_input = false;
    int64_t version = 0;
    const Node* last_write = nullptr;
  };
  struct View {
    const Node* node = nullptr;
    // Of the storage, when the view was last made.
    int64_t version = 0;
  };

  void AddWrittenInput(const Input& input) {
    const Tensor& tensor = input.value.tensor();
    const auto [state, is_new] = states_.try_emplace(&tensor.storage(), State{tensor, true});
    TM_CHECK_AS(kUnsupported, state->second.root.Is(tensor), "cannot functionalize writes to ",
                input.name,
                ", which shares storage with another input: pass the tensor that "
                "they are views of");
    if (is_new) written_inputs_.push_back(tensor);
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
    if (leaf.op == &prims::copy_) return Write(leaf);
    if (leaf.op == &prims::resize_) return Resize(leaf);
    ForEachWrite(leaf, [&](const Tensor& /*target*/) {
      // The writes in graphs come here as those are replayed.
      TM_CHECK_AS(kUnsupported, HasGraphs(leaf), "cannot functionalize ", leaf.op->path(),
                  ", which writes by itself");
    });
    Replayer::Replay(leaf);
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
        leaf.op != &prims::as_strided || (!state.is_input && FillsItsStorage(state.root));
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
      old = leaf.args.front().tensor();
    }
    std::ranges::reverse(steps);
    return steps;
  }

  void Write(const Node& leaf) {
    const AtNode at_write(*this, leaf);
    const Tensor& target = leaf.args[0].tensor();
    const Tensor& source = leaf.args[1].tensor();
    const Tensor written = Lookup(source);
    State& state = states_.at(&target.storage());
    // The views on the way may be temporaries of other calls, so they are made again.
    ++state.version;
    const Tensor value = WriteBack(StepsTo(target), written);

    const bool must_differ =
        value.SharesStorage(written) &&
        (IsExposed(source) || IsWritten(source) || !adopted_.insert(&value.storage()).second);
    const bool fits = HasLayoutOf(state.root, value) && value.offset().Is(0) &&
                      !value.Has(Tensor::kConj) && !value.Has(Tensor::kNeg);
    Bind(state.root, fits && !must_differ ? value : CopyToLayoutOf(state.root, value));
    ++state.version;
    state.last_write = &leaf;
    if (!leaf.result.tensor().Is(target)) views_[leaf.result.tensor().id()] = {&leaf};
  }

  // What out= does to an empty tensor.
  void Resize(const Node& leaf) {
    const Tensor& resized = leaf.result.tensor();
    const State& state = states_.at(&resized.storage());
    TM_CHECK_AS(kUnsupported, !state.is_input && state.root.numel().Is(0),
                "cannot functionalize the resizing of an input, or of a tensor that has elements");
    const AtNode at_resize(*this, leaf);
    const std::vector<Value> args = TranslateAll(leaf.args);
    Bind(resized,
         prims::empty(args[1].sym_ints(), args[2].sym_ints(), resized.dtype(), resized.device()));
    SetRoot(resized);
  }

  absl::flat_hash_map<const Storage*, State> states_;
  absl::flat_hash_map<const void*, View> views_;
  TensorList written_inputs_;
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
