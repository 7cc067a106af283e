#include "replayer.h"

#include <algorithm>
#include <utility>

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

bool HoldsParts(const Value& value) {
  if (value.kind() == Value::Kind::kList) return std::ranges::any_of(value.list(), HoldsParts);
  return value.kind() == Value::Kind::kObject && !Flatten(value).empty();
}

bool HaveSameTypes(const Value& a, const Value& b) {
  return std::ranges::equal(Flatten(a), Flatten(b), [](const Value& x, const Value& y) {
    if (!x.is_tensor() || !y.is_tensor()) return x.kind() == y.kind();
    return x.tensor().dtype() == y.tensor().dtype() && x.tensor().device() == y.tensor().device();
  });
}

Replayer::Replayer(const Trace& source)
    : source_(source),
      settings_(context, DefaultSettings()),
      recorder_(this),
      waiting_guards_(source.value_guards()) {
  const auto expose = [&](const Tensor& tensor) { exposed_.insert(&tensor.storage()); };
  for (const Node* node : source.nodes()) {
    ForEachWrite(*node, [&](const Tensor& target) { written_.insert(&target.storage()); });
    ForEachLeaf(*node, [&](const Node& leaf) {
      if (leaf.op == &prims::as_strided) addressed_.insert(&leaf.result.tensor().storage());
    });
  }
  for (const Value& output : source.outputs()) ForEachTensor(output, expose);
  for (const auto* group : {&source.inputs(), &source.captured()}) {
    for (const Input& input : *group) {
      DeclareInput(recorder_, input.value);
      ForEachTensor(input.value, [&](const Tensor& tensor) {
        expose(tensor);
        Bind(tensor, tensor);
      });
    }
  }
  AssumeGuards();
}

void Replayer::Replay(const Node& node) {
  const AtNode at_node(*this, node);
  if (!IsLeaf(node)) return ReplayComposite(node);
  if (IsAssertion(node)) {
    const SymBool condition = ToSymBool(TranslateNumber(node.args.front().number()));
    TM_CHECK(condition, "after rewriting, the assertion ", condition, " always fails");
    return;
  }
  const Value made = CallAgain(node, TranslateAll(node.args));
  Match(node, node.result, made, [](const Tensor& /*old*/, const Tensor& same) { return same; });
  AssumeGuards();
}

void Replayer::ReplayComposite(const Node& node) {
  if (HoldsParts(node.result) || std::ranges::any_of(node.args, HoldsParts)) {
    for (const Node* child : node.children) Replay(*child);
    return;
  }
  std::vector<Value> args = TranslateAll(node.args);
  const Recorder::Checkpoint start = recorder_.BeginCall();
  for (const Node* child : node.children) Replay(*child);
  const Value result = Translate(node.result);
  recorder_.EndCall(start, *node.op, absl::MakeSpan(args), result);
}

Value Replayer::CallAgain(const Node& leaf, std::vector<Value> args) {
  const AtNode at_node(*this, leaf);
  // A leaf that takes its dtype or device from the settings must find the ones it had.
  std::optional<Scoped<DType>> dtype;
  const std::vector<Value> results = Flatten(leaf.result);
  if (!results.empty() && results[0].is_tensor() && kFloats.Has(results[0].tensor().dtype())) {
    dtype.emplace(context.default_dtype, results[0].tensor().dtype());
  }
  return leaf.op->Call(absl::MakeSpan(args));
}

bool Replayer::Replace(const Node& node, absl::FunctionRef<std::optional<Value>()> make) {
  const AtNode at_node(*this, node);
  const std::optional<Value> made = make();
  if (!made) return false;
  // What the node required still holds of a valid run, and later nodes may rely on it.
  ForEachLeaf(node, [&](const Node& leaf) {
    if (IsAssertion(leaf) && IsTranslatable(leaf.args.front().number())) Replayer::Replay(leaf);
  });
  Match(node, node.result, *made, [&](const Tensor& old, const Tensor& replacement) {
    return AdaptReplacement(node, old, replacement);
  });
  AssumeGuards();
  return true;
}

void Replayer::Match(const Node& node, const Value& old, const Value& made,
                     absl::FunctionRef<Tensor(const Tensor&, const Tensor&)> adapt) {
  const auto expect = [&](SymBool holds) {
    TM_CHECK_VALUE(holds, node.op->Describe(node.args), " gave ", old,
                   ", but its replacement gives ", made);
  };
  if (old.is_list()) {
    const std::vector<Value> items = old.Items();
    const std::vector<Value> new_items = made.is_list() ? made.Items() : std::vector<Value>();
    expect(made.is_list() && items.size() == new_items.size());
    for (size_t i = 0; i < items.size(); ++i) Match(node, items[i], new_items[i], adapt);
  } else if (old.is_number()) {
    expect(made.is_number() && old.number_kind() == made.number_kind());
    MatchNumber(old.number(), made.number());
  } else if (old.is_tensor()) {
    const Tensor& was = old.tensor();
    expect(made.is_tensor() && made.tensor().rank() == was.rank());
    const Tensor& now = made.tensor();
    expect(now.dtype() == was.dtype() && now.device() == was.device());
    for (int64_t dim = 0; dim < was.rank(); ++dim) MatchNumber(was.size(dim), now.size(dim));
    expect(Equal(TranslateSizes(was.shape()), now.shape()));
    Bind(was, adapt(was, now));
  } else {
    TM_CHECK_AS(kUnsupported, !HoldsParts(old), "the result of ", node.op->path(),
                " cannot be replaced as a whole: lower the trace first");
  }
}

void Replayer::MatchNumber(const Scalar& old, const Scalar& made) {
  const Symbol* symbol = AsSymbol(old);
  if (symbol != nullptr && symbol->from_data) symbols_.try_emplace(symbol, made);
}

Tensor Replayer::AdaptReplacement(const Node& node, const Tensor& old, const Tensor& made) {
  std::optional<Tensor> base;
  ForEachOperand(node, [&](const Tensor& operand) {
    if (operand.SharesStorage(old)) base = operand;
  });
  const bool is_addressed = addressed_.contains(&old.storage());
  const bool fits =
      HasLayoutOf(old, made) &&
      (!is_addressed || Provable(TranslateNumber(old.offset()) == Scalar(made.offset())));
  if (base && (IsWritten(old) || is_addressed)) {
    TM_CHECK_VALUE(fits && made.SharesStorage(Lookup(*base)), "the result of ",
                   node.op->Describe(node.args),
                   " is a view of storage that the trace writes to or passes to as_strided, so its "
                   "replacement must be the same view");
    return made;
  }
  const Storage* storage = &made.storage();
  const bool aliasing_shows = (IsWritten(old) && new_bound_.contains(storage)) ||
                              new_written_.contains(storage) ||
                              (!base && IsExposed(old) && new_exposed_.contains(storage));
  return fits && !aliasing_shows ? made : CopyToLayoutOf(old, made);
}

bool Replayer::HasLayoutOf(const Tensor& old, const Tensor& replacement) {
  const Shape strides = TranslateSizes(old.strides());
  for (int64_t dim = 0; dim < old.rank(); ++dim) {
    if (!replacement.size(dim).Is(1) && !Provable(strides[dim] == replacement.stride(dim))) {
      return false;
    }
  }
  return true;
}

Tensor Replayer::CopyToLayoutOf(const Tensor& old, const Tensor& replacement) {
  const bool overlaps = !Provable(!HasInternalOverlap(old));
  return prims::copy(replacement, overlaps ? ContiguousStrides(replacement.shape())
                                           : TranslateSizes(old.strides()));
}

void Replayer::Bind(const Tensor& old, const Tensor& replacement) {
  tensors_.insert_or_assign(old.id(), replacement);
  new_bound_.insert(&replacement.storage());
  if (IsWritten(old)) new_written_.insert(&replacement.storage());
  if (IsExposed(old)) new_exposed_.insert(&replacement.storage());
}

void Replayer::AssumeGuards() {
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

Tensor Replayer::Lookup(const Tensor& old) {
  const auto found = tensors_.find(old.id());
  TM_CHECK_VALUE(found != tensors_.end(), "the rewritten trace has no value for a ", old,
                 ": it is not an input, a weight or the result of an earlier node");
  return found->second;
}

bool Replayer::IsTranslatable(const Scalar& old) const {
  bool known = true;
  ForEachSymbol(
      old, [&](const Symbol& symbol) { known &= !symbol.from_data || symbols_.contains(&symbol); });
  return known;
}

Scalar Replayer::TranslateNumber(const Scalar& old) const {
  if (old.is_constant()) return old;
  return Substitute(old, [&](const Symbol& symbol) -> std::optional<Scalar> {
    if (!symbol.from_data) return std::nullopt;
    const auto found = symbols_.find(&symbol);
    TM_CHECK_VALUE(found != symbols_.end(), "the rewritten trace has no value for ", symbol.name,
                   ", which a replaced node computed: lower the trace first");
    return found->second;
  });
}

Shape Replayer::TranslateSizes(SymInts old) const {
  Shape sizes;
  for (const SymInt size : old) sizes.push_back(ToSymInt(TranslateNumber(size)));
  return sizes;
}

Index Replayer::TranslateIndex(const Index& old) {
  const auto translate = [&](SymInt& number) { number = ToSymInt(TranslateNumber(number)); };
  Index index = old;
  translate(index.integer);
  translate(index.slice.step);
  if (index.slice.start) translate(*index.slice.start);
  if (index.slice.stop) translate(*index.slice.stop);
  if (index.tensor.defined()) index.tensor = Lookup(index.tensor);
  return index;
}

Value Replayer::Translate(const Value& old) {
  if (old.is_tensor()) return Lookup(old.tensor());
  if (old.is_number()) return TranslateNumber(old.number());
  if (old.kind() == Value::Kind::kInts) return TranslateSizes(old.sym_ints());
  if (old.is_list()) return Value::List(TranslateAll(old.Items()));
  if (old.kind() == Value::Kind::kIndices) {
    std::vector<Index> indices;
    for (const Index& index : old.indices()) indices.push_back(TranslateIndex(index));
    return Indices(indices);
  }
  TM_CHECK_AS(kUnsupported, !HoldsParts(old), "a leaf that takes ", old, " cannot be rewritten");
  return old;
}

std::vector<Value> Replayer::TranslateAll(Values old) {
  std::vector<Value> values;
  values.reserve(old.size());
  for (const Value& value : old) values.push_back(Translate(value));
  return values;
}

Trace Replayer::Finish() {
  Boundary boundary = source_.boundary();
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
  return Trace(recorder_, std::move(boundary))
      .Inheriting(source_, std::move(guards_), std::move(layout_guards));
}

}  // namespace tensormeta
