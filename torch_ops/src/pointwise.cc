#include "pointwise.h"

namespace tensormeta::torch {

DType Checked(DType dtype, DTypeSet allowed) {
  CheckDType(dtype, allowed, "the dtype");
  return dtype;
}

void CheckNotComplex(const Operand& a, std::string_view name) {
  TM_CHECK(a.kind() != NumberKind::kComplex, name, " must be real, and is complex");
}

void CheckNoComplexGrad(const Tensor& a) {
  TM_CHECK(!IsComplex(a.dtype()) || !a.requires_grad() || !context.grad_enabled,
           "a complex input must not require grad, since this op has no derivative for it");
}

void CheckHasTensor(const Operand& a, const Operand& b) {
  TM_CHECK_TYPE(a.is_tensor() || b.is_tensor(), "at least one operand must be a tensor");
}

Tensor ElementwiseResult(OperandRefs operands, DType dtype) {
  const Common common = CommonOf(operands);
  const Operand& first = *operands[0];
  if (first.is_tensor() && DictatesRowMajor(first.tensor()) &&
      Identical(first.shape(), common.shape)) {
    return Tensor(common.shape, dtype, common.device);
  }
  absl::InlinedVector<Tensor, 3> converted(operands.size());
  absl::InlinedVector<const Tensor*, 3> tensors(operands.size(), nullptr);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i]->is_tensor()) continue;
    const Tensor& a = operands[i]->tensor();
    // Conversion makes an expanded operand dense, which gives it a say in the order.
    converted[i] =
        a.dtype() == dtype ? a : Tensor::Strided(a.shape(), PreservedStrides(a), dtype, a.device());
    tensors[i] = &converted[i];
  }
  return Tensor::Strided(common.shape, ElementwiseStrides(common.shape, tensors), dtype,
                         common.device);
}

Tensor AsUnary(const Tensor& result, const Tensor& self, DType dtype) {
  if (self.Has(Tensor::kRowMajor) && result.Has(Tensor::kRowMajor)) return result;
  const Operand operand = self;
  return WithStrides(result, ElementwiseResult({&operand}, dtype).strides());
}

Tensor Widened(const Operand& operand, const Tensor& like) {
  // An accelerator's kernel takes a value from the host as a parameter, in the wider dtype.
  const bool is_parameter =
      !like.device().is_cpu() && (!operand.is_tensor() || operand.tensor().device().is_cpu());
  const DType dtype = is_parameter ? ComputeType(like.dtype()) : like.dtype();
  const Tensor rounded = operand.is_tensor()
                             ? clang::convert(operand.tensor(), dtype)
                             : clang::full({}, operand.number(), dtype, like.device());
  return dtype == ComputeType(dtype) ? rounded : clang::Widen(rounded);
}

Tensor Narrowed(const Tensor& value, const Tensor& like) {
  const bool widened = value.dtype() == ComputeType(like.dtype());
  return WithStrides(widened ? clang::convert(value, like.dtype()) : value, like.strides());
}

Tensor Replacing(const Tensor& self, const Tensor& result) {
  if (!context.grad_enabled || !self.requires_grad() || result.requires_grad()) return result;
  return clang::where(clang::full({}, true, kBool, self.device()), result, self);
}

void CheckFillValue(const Scalar& value, DType dtype, SymInt numel) {
  if (value.Is(0)) return;
  CheckDType(dtype, kAllDTypes - kFloat4E2M1FNX2, "the dtype");
  // Eager sets a single element through a double, which lets a narrow float become infinite.
  const bool lenient = numel.Is(1) && IsFloating(dtype) && !kFullFloats.Has(dtype);
  CheckFits(value, lenient ? kFloat64 : dtype);
}

}  // namespace tensormeta::torch
