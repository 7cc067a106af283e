#include "meta/internal/translator.h"

#include <algorithm>
#include <utility>

#include "tensormeta/meta/known_values.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta {
namespace {

// Whether all that it gives is new tensors and constants.
bool IsPlainLeaf(const Node& node) {
  bool gives_symbol = false;
  ForEachSymbolic(node.result, [&](const Scalar& /*number*/) { gives_symbol = true; });
  return node.op->Has(kLeaf) && !node.op->Has(kView | kMutates | kWritesOut) && !gives_symbol &&
         !HasGraphs(node);
}

}  // namespace

bool HoldsParts(const Value& value) {
  if (value.kind() == Value::Kind::kList) return std::ranges::any_of(value.list(), HoldsParts);
  if (value.kind() != Value::Kind::kObject || value.object<Graph>() != nullptr) return false;
  bool holds = false;
  ForEachTensor(value, [&](const Tensor& /*part*/) { holds = true; });
  ForEachSymbolic(value, [&](const Scalar& /*part*/) { holds = true; });
  return holds;
}

void Translator::Replay(const Node& node) {
  const AtNode at_node(*this, node);
  // The decomposition of an op with graphs must follow from the new ones.
  if (!node.op->Has(kLeaf) && !HasGraphs(node)) return ReplayComposite(node);
  if (node.op == &prims::check) {
    const SymBool condition = ToSymBool(TranslateNumber(node.args.front().number()));
    TM_CHECK(condition, "after rewriting, the assertion ", condition, " always fails");
    return;
  }
  const Value made = CallAgain(node, TranslateArguments(node));
  Match(node, node.result, made, [&](const Tensor& old, const Tensor& same) {
    // A function with a gradient of its own detaches its results, and gives them a history.
    const bool is_detached = node.op->Has(kView) && same.Has(Tensor::kDetached);
    if (is_detached && same.requires_grad() && old.Has(Tensor::kHasGradFn)) {
      same.SetFlag(Tensor::kHasGradFn, true);
    }
    return same;
  });
  AfterLeaf();
}

void Translator::ReplayComposite(const Node& node) {
  Recorder* const recorder = context.recorder;
  if (recorder == nullptr || HoldsParts(node.result) ||
      std::ranges::any_of(node.args, HoldsParts)) {
    for (const Node* child : node.children) Replay(*child);
    return;
  }
  std::vector<Value> args = TranslateAll(node.args);
  if (recorder->has_histories()) {
    for (Value& arg : args) arg = MapTensors(arg, &Tensor::Current);
  }
  const Recorder::Checkpoint start = recorder->BeginCall();
  try {
    for (const Node* child : node.children) Replay(*child);
    Value result = Translate(node.result);
    if (recorder->has_histories()) result = MapTensors(result, &Tensor::Current);
    recorder->EndCall(start, *node.op, absl::MakeSpan(args), result);
  } catch (...) {
    recorder->AbandonCall(start);
    throw;
  }
}

std::vector<Value> Translator::TranslateArguments(const Node& node) {
  // Captured tensors go first: looking one up may record nodes, which must stay outside.
  std::vector<Value> args = TranslateAll(node.args);
  for (Value& arg : args) {
    if (const auto* graph = arg.object<Graph>()) {
      arg = ReplayGraph(*graph);
    }
  }
  if (HasGraphs(node)) ShareCaptured(absl::MakeSpan(args));
  return args;
}

Value Translator::ReplayGraph(const Graph& graph) {
  GraphRecorder recorder(ToSymBool(TranslateNumber(graph.premise())));
  for (const Tensor& param : graph.params()) {
    for (const SymInt size : param.shape()) {
      if (graph.IsLocal(size)) symbols_.insert_or_assign(AsSymbol(size), GraphRecorder::NewSize());
    }
    Bind(param,
         recorder.AddParam(param, TranslateSizes(param.shape()), TranslateSizes(param.strides())));
  }
  ReplayBody(graph);
  TensorList outputs;
  for (const Tensor& output : graph.outputs()) outputs.push_back(Lookup(output));
  return recorder.Finish(std::move(outputs));
}

void Translator::ReplayBody(const Graph& graph) {
  for (const Node* node : graph.nodes()) Replay(*node);
}

Value Translator::CallAgain(const Node& leaf, std::vector<Value> args) {
  const AtNode at_node(*this, leaf);
  if (leaf.op->layer() == Layer::kCustom && leaf.op->Has(kEffect)) {
    ForEachTensor(Value::List(args), ForgetKnownValues);  // It may write to any of them.
  }
  // A meta function from outside the library may read settings, or need its front end.
  const bool is_foreign = leaf.op->layer() == Layer::kCustom && IsPlainLeaf(leaf);
  if (is_foreign && context.recorder != nullptr) return Repeat(leaf, absl::MakeSpan(args));
  return leaf.op->Call(absl::MakeSpan(args));
}

Value Translator::Repeat(const Node& leaf, absl::Span<Value> args) {
  Recorder& recorder = *context.recorder;
  const Recorder::Checkpoint start = recorder.BeginCall();
  try {
    ForEachTensor(leaf.result, [&](const Tensor& old) {
      for (const SymInt size : old.shape()) {
        const Symbol* symbol = AsSymbol(size);
        if (symbol == nullptr || IsTranslatable(size)) continue;
        MatchNumber(size, recorder.symbols().NewInt(symbol->range.min, symbol->range.max));
      }
    });
    for (const Node* child : leaf.children) {
      if (child->op == &prims::check) Translator::Replay(*child);
    }
    bool needs_grad = false;
    for (const Value& arg : args) {
      ForEachTensor(arg, [&](const Tensor& a) { needs_grad |= a.requires_grad(); });
    }
    needs_grad = needs_grad && context.grad_enabled && !leaf.op->Has(kNoGrad);
    Value result = MapTensors(leaf.result, [&](const Tensor& old) {
      const bool on = needs_grad && IsInexact(old.dtype()) && !old.Has(Tensor::kDetached);
      return Tensor::Strided(TranslateSizes(old.shape()), TranslateSizes(old.strides()),
                             old.dtype(), old.device(), ToSymInt(TranslateNumber(old.offset())))
          .SetFlag(Tensor::kRequiresGrad, on)
          .SetFlag(Tensor::kHasGradFn, on);
    });
    recorder.EndCall(start, *leaf.op, args, result);
    return result;
  } catch (...) {
    recorder.AbandonCall(start);
    throw;
  }
}

void Translator::Bind(const Tensor& old, const Tensor& replacement) {
  tensors_.insert_or_assign(old.id(), replacement);
}

std::optional<Scalar> Translator::LookupSymbol(const Symbol& old) const {
  const auto found = symbols_.find(&old);
  return found == symbols_.end() ? std::nullopt : std::optional(found->second);
}

bool Translator::IsTranslatable(const Scalar& old) const {
  return std::ranges::all_of(FreeSymbols(old), [&](const Symbol* symbol) {
    return !symbol->from_data || LookupSymbol(*symbol).has_value();
  });
}

Scalar Translator::TranslateNumber(const Scalar& old) const {
  if (old.is_constant()) return old;
  return Substitute(old, [&](const Symbol& symbol) -> std::optional<Scalar> {
    std::optional<Scalar> found = LookupSymbol(symbol);
    TM_CHECK_VALUE(found.has_value() || !symbol.from_data, "the rewritten trace has no value for ",
                   symbol.name, ", which a replaced node computed: lower the trace first");
    return found;
  });
}

void Translator::Match(const Node& node, const Value& old, const Value& made,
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

void Translator::MatchNumber(const Scalar& old, const Scalar& made) {
  const Symbol* symbol = AsSymbol(old);
  if (symbol != nullptr && symbol->from_data) symbols_.try_emplace(symbol, made);
}

bool Translator::HasLayoutOf(const Tensor& old, const Tensor& replacement) const {
  const Shape strides = TranslateSizes(old.strides());
  for (int64_t dim = 0; dim < old.rank(); ++dim) {
    if (!replacement.size(dim).Is(1) && !Provable(strides[dim] == replacement.stride(dim))) {
      return false;
    }
  }
  return true;
}

Tensor Translator::Lookup(const Tensor& old) {
  const auto found = tensors_.find(old.id());
  TM_CHECK_VALUE(found != tensors_.end(), "the rewritten trace has no value for a ", old,
                 ": it is not an input, a weight or the result of an earlier node");
  return found->second;
}

Shape Translator::TranslateSizes(SymInts old) const {
  Shape sizes;
  for (const SymInt size : old) sizes.push_back(ToSymInt(TranslateNumber(size)));
  return sizes;
}

Index Translator::TranslateIndex(const Index& old) {
  const auto translate = [&](SymInt& number) { number = ToSymInt(TranslateNumber(number)); };
  Index index = old;
  translate(index.integer);
  translate(index.slice.step);
  if (index.slice.start) translate(*index.slice.start);
  if (index.slice.stop) translate(*index.slice.stop);
  if (index.tensor.defined()) index.tensor = Lookup(index.tensor);
  return index;
}

Value Translator::Translate(const Value& old) {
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

std::vector<Value> Translator::TranslateAll(Values old) {
  std::vector<Value> values;
  values.reserve(old.size());
  for (const Value& value : old) values.push_back(Translate(value));
  return values;
}

}  // namespace tensormeta
