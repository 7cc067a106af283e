#include "replayer.h"

#include <algorithm>
#include <utility>

#include "passes/internal/verification.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

Context DefaultSettings() {
  Context settings;
  settings.data_dependent_shapes = true;
  return settings;
}

}  // namespace

Replayer::Replayer(const Trace& source)
    : source_(source),
      settings_(context, DefaultSettings()),
      recorder_(this),
      waiting_guards_(source.value_guards()) {
  const auto expose = [&](const Tensor& tensor) { exposed_.insert(&tensor.storage()); };
  for (const Node* node : source.nodes()) {
    ForEachWrite(*node, [&](const Tensor& target) { written_.insert(&target.storage()); });
    ForEachLeafWithin(*node, [&](const Node& leaf) {
      if (leaf.op == &prims::as_strided) addressed_.insert(&leaf.result.tensor().storage());
    });
  }
  for (const Value& output : source.outputs()) ForEachTensor(output, expose);
  for (const auto* group : {&source.inputs(), &source.captured()}) {
    for (const Input& input : *group) AddInput(input.value);
  }
  AssumeGuards();
}

void Replayer::AddInput(const Value& input) {
  DeclareInput(recorder_, input);
  // Another trace may have computed some of its sizes.
  ForEachSymbol(input, [&](const Symbol& symbol) { MatchNumber(symbol.value, symbol.value); });
  ForEachTensor(input, [&](const Tensor& tensor) {
    exposed_.insert(&tensor.storage());
    Bind(tensor, tensor);
  });
}

bool Replayer::Replace(const Node& node, absl::FunctionRef<std::optional<Value>()> make) {
  const AtNode at_node(*this, node);
  const std::optional<Value> made = make();
  if (!made) return false;
  // What the node required still holds of a valid run, and later nodes may rely on it.
  ForEachLeaf(node, [&](const Node& leaf) {
    if (IsAssertion(leaf) && IsTranslatable(leaf.args.front().number())) Translator::Replay(leaf);
  });
  Match(node, node.result, *made, [&](const Tensor& old, const Tensor& replacement) {
    return AdaptReplacement(node, old, replacement);
  });
  AssumeGuards();
  return true;
}

bool Replayer::Fits(const Tensor& old, const Tensor& made) const {
  return HasLayoutOf(old, made) &&
         (!addressed_.contains(&old.storage()) ||
          Provable(TranslateNumber(old.offset()) == Scalar(made.offset())));
}

bool Replayer::CanStandFor(const Node& node, const Tensor& old, const Tensor& made) {
  if (!ShowsLayout(old)) return true;
  std::optional<Tensor> base;
  ForEachOperand(node, [&](const Tensor& operand) {
    if (operand.SharesStorage(old)) base = operand;
  });
  return !base || (Fits(old, made) && made.SharesStorage(Lookup(*base)));
}

Tensor Replayer::AdaptReplacement(const Node& node, const Tensor& old, const Tensor& made) {
  TM_CHECK_VALUE(CanStandFor(node, old, made), "the result of ", node.op->Describe(node.args),
                 " is a view of storage that the trace writes to or passes to as_strided, so its "
                 "replacement must be the same view");
  const bool is_view = AliasesOperand(node, old);
  if (is_view && ShowsLayout(old)) return made;
  const Storage* storage = &made.storage();
  const bool aliasing_shows = (IsWritten(old) && new_bound_.contains(storage)) ||
                              new_written_.contains(storage) ||
                              (!is_view && IsExposed(old) && new_exposed_.contains(storage));
  return Fits(old, made) && !aliasing_shows ? made : CopyToLayoutOf(old, made);
}

Tensor Replayer::CopyToLayoutOf(const Tensor& old, const Tensor& replacement) {
  const bool overlaps = !Provable(!HasInternalOverlap(old));
  return prims::copy(replacement, overlaps ? ContiguousStrides(replacement.shape())
                                           : TranslateSizes(old.strides()));
}

void Replayer::Bind(const Tensor& old, const Tensor& replacement) {
  Translator::Bind(old, replacement);
  new_bound_.insert(&replacement.storage());
  if (IsWritten(old)) new_written_.insert(&replacement.storage());
  if (IsExposed(old)) new_exposed_.insert(&replacement.storage());
}

void Replayer::AssumeGuards() {
  // What is learned in a graph is forgotten after it, and no guard reads its symbols.
  if (recorder_.graph_depth() > 0) return;
  std::erase_if(waiting_guards_, [&](const ValueGuard& guard) {
    if (!IsTranslatable(guard.condition)) return false;
    const SymBool condition = ToSymBool(TranslateNumber(guard.condition));
    if (!condition.is_true()) guards_.push_back({condition, guard.site});
    // The scope learns the fact, and the assertion that it records is dropped.
    const Recorder::Checkpoint before = recorder_.Mark();
    TM_CHECK(condition, "after rewriting, the guard ", guard.condition, " always fails");
    Recorder::Checkpoint keep_facts = recorder_.Mark();
    keep_facts.nodes = before.nodes;
    recorder_.Rollback(keep_facts);
    return true;
  });
}

Trace Replayer::Finish(const std::vector<Input>& added_weights) {
  Boundary boundary = source_.boundary();
  boundary.captured.insert(boundary.captured.end(), added_weights.begin(), added_weights.end());
  boundary.outputs = TranslateAll(source_.outputs());
  for (const ValueGuard& guard : waiting_guards_) TranslateNumber(guard.condition);  // Raises.

  std::vector<LayoutGuard> layout_guards = source_.layout_guards();
  for (LayoutGuard& guard : layout_guards) {
    if (guard.kind != LayoutGuard::kCopies) continue;
    for (Tensor* tensor : {&guard.tensor, &guard.other}) {
      *tensor = Tensor::Strided(TranslateSizes(tensor->shape()), TranslateSizes(tensor->strides()),
                                tensor->dtype(), tensor->device());
    }
  }
  const Trace unguarded = [&] {
    const Scoped fragment(makes_fragment, true);
    return Trace(recorder_, std::move(boundary));
  }();
  return unguarded.Inheriting(source_, std::move(guards_), std::move(layout_guards));
}

}  // namespace tensormeta
