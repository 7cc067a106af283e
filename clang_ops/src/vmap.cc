#include "clang_ops/internal/vmap.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>
#include <vector>

#include "batched_call.h"
#include "batched_storages.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/graph.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta {
namespace {

constinit thread_local VmapRecorder::Level* innermost = nullptr;

bool HasEntry(const OpBase& op) {
  return BatchingRules().Find(op) != nullptr || !BatchingRules().WhyNone(op).empty();
}

// Whether calling it again would give its run-time numbers other symbols.
bool ReadsValues(const Node& node) {
  return node.op == &prims::item || HasGraphs(node) ||
         std::ranges::any_of(node.children, [](const Node* child) { return ReadsValues(*child); });
}

}  // namespace

class VmapRecorder::Level final : public Batch {
 public:
  Level(SymInt size, Randomness randomness)
      : Batch(size, randomness),
        recorder_(context.recorder),
        outer_(std::exchange(innermost, this)),
        storages_(randomness) {
    if (recorder_ == nullptr) {
      // Where nothing could be assumed before, nothing can be now.
      SymbolScope* const symbols = context.symbols;
      recorder_ = &own_recorder_.emplace();
      context.symbols = symbols;
    }
    start_ = recorder_->Mark();
  }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() {
    innermost = outer_;
    if (!finished_) recorder_->Rollback(start_);
  }

  using Batch::operator();

  bool Has(const Tensor& a) const override { return storages_.Has(a); }

  Tensor operator()(const Tensor& a) const override {
    if (!Has(a)) return clang::expand(a, Before(a.shape()));
    const auto found = batches_.find(a.id());
    TM_CHECK_AS(kUnsupported, found != batches_.end(), "vmap has no batch for a ", a,
                " that an op made on its way");
    return found->second.all;
  }

  Tensor Example(const Tensor& all) {
    // On storage of its own, so that it has neither known values nor aliases.
    const Tensor example = Tensor::Strided(all.shape().subspan(1), all.strides().subspan(1),
                                           all.dtype(), all.device(), all.offset());
    for (const Tensor::Flag flag : {Tensor::kConj, Tensor::kNeg, Tensor::kViewOfLeaf}) {
      example.SetFlag(flag, all.Has(flag));
    }
    example.SetFlag(Tensor::kRequiresGrad, all.requires_grad())
        .SetFlag(Tensor::kHasGradFn, all.Current().Has(Tensor::kHasGradFn));
    storages_.AddInput(example);
    batches_.insert({example.id(), {example, all}});
    return example;
  }

  TensorList Examples() const {
    TensorList examples;
    for (const auto& [id, pair] : batches_) examples.push_back(pair.example);
    return examples;
  }

  // Replaces the calls on examples since last time.
  void Flush() {
    const Scoped outside(innermost, outer_);
    const Scoped as_recorded(context.autocast, {});
    const Recorder::Excerpt calls = recorder_->TakeSince(start_);
    storages_.Settle(calls.nodes);
    auto use = calls.layout_uses.begin();
    for (size_t i = 0; i <= calls.nodes.size(); ++i) {
      const size_t position = recorder_->nodes().size();
      if (i < calls.nodes.size()) {
        const Node& call = *calls.nodes[i];
        const Scoped site(recorder_->fixed_site(), call.site);
        const Scoped stage(recorder_->stage(), call.stage);
        Replay(call, call);
      }
      const bool is_last = i == calls.nodes.size();
      for (; use != calls.layout_uses.end() && (is_last || use->position <= i); ++use) {
        Restate(*use, position);
      }
    }
    Accept();
  }

  void Finish() {
    Flush();
    finished_ = true;
  }

  // The calls since last time are on whole batches already.
  void Accept() { start_ = recorder_->Mark(); }

  bool IsBatchedHereOrOutside(const Tensor& a) {
    if (recorder_ != context.recorder) return false;
    storages_.Follow(recorder_->nodes().subspan(start_.nodes));
    return Has(a) || (outer_ != nullptr && outer_->IsBatchedHereOrOutside(a));
  }

 private:
  struct Pair {
    // Keeps its id from being used again.
    Tensor example;
    Tensor all;
  };

  void Replay(const Node& node, const Node& call) {
    if (!storages_.HasAny(node.args) && !storages_.HasAny({node.result})) {
      return recorder_->Keep(node);
    }
    const Scoped grad(context.grad_enabled, node.grad_enabled);
    // The markers of a program's own gradients mean more than their children do.
    const bool is_marker = node.op->layer() == Layer::kCustom && HasEntry(*node.op);
    if (node.op->Has(kLeaf) || is_marker) return ReplayLeaf(node, call);
    const bool in_place = UpdatesBatch(node);
    if (!(in_place || MakesOnlyBatches(node)) || ReadsValues(node)) return ReplayParts(node, call);

    const BatchingRule* rule = BatchingRules().Find(*node.op);
    if (rule != nullptr && !node.op->Has(kRandom) && storages_.HasAny(node.args)) {
      KeepAssertions(node);
      if (const std::optional<Value> made = (*rule)(*this, *node.op, node.args)) {
        return Bind(node, call, *made);
      }
    }
    // Among its children, a gradient rule would be lost, and an in-place op would seem to overwrite
    // what an earlier call saved.
    const bool stays_whole = in_place || FindGradientRule(*node.op, node.args) != nullptr;
    stays_whole ? ReplayAsOneNode(node, call) : ReplayParts(node, call);
  }

  void ReplayParts(const Node& node, const Node& call) {
    for (const Node* child : node.children) Replay(*child, call);
  }

  void ReplayAsOneNode(const Node& node, const Node& call) {
    Arguments args = BatchedCallArguments(*this, *node.op, node.args);
    const Recorder::Checkpoint start = recorder_->BeginCall();
    try {
      ReplayParts(node, call);
      const Value result = MapTensors(node.result, [&](const Tensor& a) { return (*this)(a); });
      recorder_->EndCall(start, batched_call, absl::MakeSpan(args), result);
    } catch (...) {
      recorder_->AbandonCall(start);
      throw;
    }
  }

  void ReplayLeaf(const Node& leaf, const Node& call) {
    const OpBase& op = *leaf.op;
    const bool draws_each =
        randomness() == Randomness::kDifferent && (op.Has(kRandom) || HasGraphs(leaf));
    if (!storages_.HasAny(leaf.args) && !draws_each) {
      // It is the same for all, until a write makes it differ.
      recorder_->Keep(leaf);
      return Bind(leaf, call, MapTensors(leaf.result, [&](const Tensor& a) {
                    return clang::expand(a, Before(a.shape()));
                  }));
    }
    if (op.Has(kRandom) && randomness() == Randomness::kSame) {
      FailToBatch(ErrorKind::kRuntime, call,
                  "with randomness='same', what it draws cannot depend on the example");
    }
    KeepAssertions(leaf);
    const BatchingRule* rule = BatchingRules().Find(op);
    if (const std::string_view why = BatchingRules().WhyNone(op); !why.empty()) {
      FailToBatch(ErrorKind::kRuntime, call, why);
    }
    std::optional<Value> made = rule != nullptr ? (*rule)(*this, op, leaf.args) : std::nullopt;
    if (!made && op.Has(kView | kMutates | kWritesOut | kEffect)) {
      FailToBatch(ErrorKind::kUnsupported, call, "it has an effect, and no batching rule");
    }
    Bind(leaf, call, made ? *made : *batching::Loop(*this, op, leaf.args));
  }

  // What the example's call required is known by now, so the batch's would not assert it.
  void KeepAssertions(const Node& node) {
    if (node.op == &prims::check) recorder_->Keep(node);
    for (const Node* child : node.children) KeepAssertions(*child);
  }

  bool UpdatesBatch(const Node& node) const {
    return node.op->Has(kMutates) && !node.op->Has(kView) && node.op->layer() == Layer::kTorch &&
           node.args.front().is_tensor() && Has(node.args.front().tensor());
  }

  // Whether its results are new, and differ between examples.
  bool MakesOnlyBatches(const Node& node) const {
    bool all = !node.op->Has(kView | kMutates | kWritesOut) && storages_.HasAny({node.result});
    ForEachTensor(node.result,
                  [&](const Tensor& a) { all &= Has(a) && !batches_.contains(a.id()); });
    return all;
  }

  void Bind(const Node& node, const Node& call, const Value& made) {
    TensorList batches;
    ForEachTensor(made, [&](const Tensor& all) { batches.push_back(all); });
    auto all = batches.begin();
    ForEachTensor(node.result, [&](const Tensor& example) {
      // A result that was not asked for is an empty vector, whatever the batch.
      if (all != batches.end() && example.numel().Is(0) && all->rank() == example.rank()) {
        *all = clang::empty(Before(example.shape()), example.dtype(), example.device());
      }
      if (all == batches.end() || all->dtype() != example.dtype() ||
          !Provable(Equal(all->shape(), Before(example.shape())))) {
        FailToBatch(
            ErrorKind::kUnsupported, call,
            Text("it gives ", node.result, " for an example, but ", made, " for the batch"));
      }
      const bool is_new = !node.op->Has(kView | kMutates | kWritesOut);
      const bool relaid = is_new && storages_.LayoutMatters(example) && !LiesAs(*all, example);
      if (Has(example)) {
        batches_.insert_or_assign(
            example.id(),
            Pair{example, relaid ? batching::WithExampleStrides(*all, example.strides()) : *all});
      }
      ++all;
    });
  }

  // Whether it is dense, with each example after the one before and laid out as `example` is.
  static bool LiesAs(const Tensor& all, const Tensor& example) {
    return all.offset().Is(0) && IsDense(all) &&
           Identical(all.strides().subspan(1), example.strides());
  }

  void Restate(LayoutUse use, size_t position) {
    for (Tensor* tensor : {&use.source, &use.result}) {
      if (!tensor->defined() || !Has(*tensor)) continue;
      // A rule has called the op again, and that has noted its own.
      if (!batches_.contains(tensor->id())) return;
      *tensor = (*this)(*tensor);
    }
    recorder_->Keep(std::move(use), position);
  }

  // Outside a trace.
  std::optional<Recorder> own_recorder_;
  Recorder* recorder_;
  Level* outer_;
  Recorder::Checkpoint start_;
  bool finished_ = false;
  BatchedStorages storages_;
  // By the id of the example's value.
  std::unordered_map<const void*, Pair> batches_;
};

Randomness ParseRandomness(std::string_view name) {
  const auto* found = std::ranges::find(kRandomnessNames, name);
  TM_CHECK(found != kRandomnessNames.end(),
           "randomness must be 'error', 'different' or 'same', not ", Quoted(name));
  return static_cast<Randomness>(found - kRandomnessNames.begin());
}

VmapRecorder::VmapRecorder(SymInt batch_size, Randomness randomness)
    : level_(std::make_unique<Level>(batch_size, randomness)) {}

VmapRecorder::~VmapRecorder() = default;

Tensor VmapRecorder::Example(const Tensor& a, int64_t dim) {
  TM_CHECK_VALUE(a.size(dim) == level_->size(), "vmap maps over ", level_->size(),
                 " examples, and dimension ", dim, " of a ", a, " has ", a.size(dim));
  return level_->Example(clang::movedim(a, {dim}, {0}));
}

Tensor VmapRecorder::Stacked(const Tensor& example, int64_t dim) {
  level_->Flush();
  Tensor all = clang::movedim((*level_)(example), {0}, {dim});
  level_->Accept();
  return all;
}

bool VmapRecorder::Differs(const Tensor& a) {
  level_->Flush();
  return level_->Has(a);
}

void VmapRecorder::Finish() { level_->Finish(); }

TensorList VmapRecorder::Examples() const { return level_->Examples(); }

TensorList Vmap(SymInt batch_size, Randomness randomness, Tensors batched,
                absl::FunctionRef<TensorList(Tensors examples)> body) {
  VmapRecorder vmap(batch_size, randomness);
  TensorList examples;
  for (const Tensor& all : batched) examples.push_back(vmap.Example(all));
  TensorList results = body(examples);
  for (Tensor& result : results) {
    if (result.defined()) result = vmap.Stacked(result);
  }
  vmap.Finish();
  return results;
}

constinit thread_local bool records_for_vmap = false;

bool IsBatched(const Tensor& a) {
  return innermost != nullptr && innermost->IsBatchedHereOrOutside(a);
}

}  // namespace tensormeta
