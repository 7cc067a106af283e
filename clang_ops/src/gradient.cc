#include "clang_ops/internal/gradient.h"

#include <algorithm>

#include "tensormeta/clang_ops/core.h"
#include "tensormeta/clang_ops/register.h"

namespace tensormeta {
namespace {

bool CanHoldTensors(const Param& param) { return param.type.base <= ParamType::kOperands; }

size_t CountTensors(const Value& value) {
  if (value.kind() <= Value::Kind::kInts) return value.is_tensor() ? 1 : 0;
  size_t count = 0;
  ForEachTensor(value, [&](const Tensor& /*tensor*/) { ++count; });
  return count;
}

// Fills in the results by position, where None keeps its place, and takes their cotangents.
void AddResults(const Value& result, Tensors& cotangents, Backward& out) {
  if (result.is_list()) {
    for (const Value& item : result.Items()) AddResults(item, cotangents, out);
    return;
  }
  out.values.push_back(result.is_tensor() ? result.tensor() : Tensor());
  out.grads.push_back(result.is_tensor() ? cotangents.front() : Tensor());
  cotangents.remove_prefix(CountTensors(result));
}

}  // namespace

Formula::Formula(const Tensor& gradient)
    : source_(&gradient), run_([](const void* source, size_t /*item*/) {
        return *static_cast<const Tensor*>(source);
      }) {}

Formula::Formula(const TensorList& gradients)
    : source_(&gradients), run_([](const void* source, size_t item) {
        return static_cast<const TensorList*>(source)->at(item);
      }) {}

Backward::Backward(const OpBase& op, Values args, const Value& result, Tensors cotangents,
                   absl::Span<const bool> needed)
    : op_(op), args_(args), needed_(needed) {
  AddResults(result, cotangents, *this);
  value = values.front();
  grad = grads.front();
  size_t position = 0;
  for (size_t i = 0; i < args.size(); ++i) {
    const size_t count = CountTensors(args[i]);
    const bool takes_formula = CanHoldTensors(op.schema().params[i]);
    if (takes_formula || count > 0)
      slots_.push_back({i, position, position + count, takes_formula});
    position += count;
  }
}

Tensor Backward::GradOrZeros(size_t result) const {
  return grads[result].defined() ? grads[result] : ZerosLike(values[result]);
}

bool Backward::AnyNeeded(const Slot& slot) const {
  return std::ranges::count(needed_.subspan(slot.begin, slot.end - slot.begin), true) > 0;
}

bool Backward::Needs(size_t parameter) const {
  for (const Slot& slot : slots_) {
    if (slot.takes_formula && parameter-- == 0) return AnyNeeded(slot);
  }
  return false;
}

std::vector<Scalar> Backward::Mask(size_t count) const {
  std::vector<Scalar> mask;
  mask.reserve(count);
  for (size_t i = 0; i < count; ++i) mask.emplace_back(Needs(i));
  return mask;
}

void Backward::NotImplemented(std::string_view what) const {
  TM_FAIL(kUnsupported, "the derivative of ", op_.path(), " is not implemented for ", what);
}

Gradients Backward::Evaluate(std::initializer_list<Formula> formulas) const {
  Gradients gradients;
  gradients.tensors.resize(needed_.size());
  const Formula* next = formulas.begin();
  for (const Slot& slot : slots_) {
    const Formula* formula = slot.takes_formula && next != formulas.end() ? next++ : nullptr;
    if (!AnyNeeded(slot)) continue;
    if (formula == nullptr) {
      NotImplemented(Text("its argument ", op_.schema().params[slot.parameter].name));
    }
    size_t position = slot.begin;
    const Value& argument = args_[slot.parameter];
    const auto compute = [&](const Value& operand, size_t item) {
      if (!operand.is_tensor()) return;
      if (needed_[position]) {
        const Tensor gradient = (*formula)(item);
        if (gradient.defined())
          gradients.tensors[position] = AsGradientOf(gradient, operand.tensor());
      }
      ++position;
    };
    if (argument.is_tensor()) {
      compute(argument, 0);
    } else {
      size_t item = 0;
      for (const Value& operand : argument.Items()) compute(operand, item++);
    }
  }
  return gradients;
}

bool NeedsGradientRule(const OpBase& op) {
  return (op.layer() == Layer::kPrims || op.layer() == Layer::kTorch) && op.Has(kLeaf) &&
         !op.Has(kNoGrad) && &op == &op.plain() &&
         std::ranges::any_of(op.schema().params, CanHoldTensors);
}

const GradientRule* FindGradientRule(const OpBase& op, Values args) {
  // This links the files that hold the prims' rules.
  [[maybe_unused]] static const bool kLinked = (clang::RegisterOps(), true);
  if (&op != &op.plain()) return nullptr;
  const GradientRule* rule = GradientRules().Find(op);
  const bool applies =
      rule != nullptr && (rule->holds == nullptr || rule->holds(rule->condition, args));
  return applies ? rule : nullptr;
}

void FailNoGradient(const OpBase& op) {
  const std::string_view reason = GradientRules().WhyNone(op);
  TM_FAIL(kUnsupported, "the derivative of ", op.path(), " is not implemented",
          reason.empty() ? "" : ": ", reason);
}

Gradients ApplyGradientRule(const GradientRule& rule, const OpBase& op, Values args,
                            const Value& result, Tensors cotangents,
                            absl::Span<const bool> needed) {
  const Scoped no_autocast(context.autocast, {});
  return rule.run(rule.rule, Backward(op, args, result, cotangents, needed));
}

Tensor SumToShape(const Tensor& a, SymInts shape) {
  const int64_t added = a.rank() - std::ssize(shape);
  // Broadcasting has proved or guarded that a size is 1, or else required that it is the result's.
  Dims repeated;
  for (int64_t dim = added; dim < a.rank(); ++dim) {
    const SymInt size = shape[dim - added];
    if (size.word() != a.size(dim).word() && Provable(size == 1)) repeated.push_back(dim);
  }
  if (added == 0) return repeated.empty() ? a : clang::sum(a, repeated, true);
  Dims dims = DimRange(0, added);
  dims.insert(dims.end(), repeated.begin(), repeated.end());
  if (repeated.empty()) return clang::sum(a, dims, false);
  return clang::squeeze(clang::sum(a, dims, true), DimRange(0, added));
}

Tensor AsGradientOf(const Tensor& gradient, const Tensor& operand) {
  Tensor result = SumToShape(gradient, operand.shape());
  CheckSameShape(result, operand, "a gradient and its operand");
  if (IsComplex(result.dtype()) && !IsComplex(operand.dtype())) result = clang::real(result);
  if (result.dtype() != operand.dtype()) result = clang::convert(result, operand.dtype());
  if (result.device() != operand.device()) result = clang::to_device(result, operand.device());
  return result;
}

Tensor Conj(const Tensor& a) { return IsComplex(a.dtype()) ? clang::conj(a) : a; }

Scalar Conj(const Scalar& a) {
  return a.is_complex() && a.is_constant() ? Scalar::Complex(a.real(), -a.imag()) : a;
}

Operand Conj(const Operand& a) {
  return a.is_tensor() ? Operand(Conj(a.tensor())) : Operand(Conj(a.number()));
}

Tensor ZerosLike(const Tensor& a) { return clang::Full(a.shape(), 0, a); }

Tensor PassGradient(const Backward& out) { return out.grad; }

Tensor ZeroGradient(const Backward& out) { return ZerosLike(out.grad); }

}  // namespace tensormeta
