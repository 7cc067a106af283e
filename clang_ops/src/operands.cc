#include "tensormeta/clang_ops/operands.h"

#include <array>
#include <numeric>

#include "prims/internal/devices.h"
#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {

DType ResultType(OperandRefs operands) {
  Promotion promotion;
  for (const Operand* operand : operands) {
    if (operand->is_tensor()) {
      promotion.AddTensor(operand->tensor().dtype(), operand->tensor().rank());
    } else {
      promotion.AddNumber(operand->kind());
    }
  }
  return promotion.Result();
}

DType ResultType(Tensors tensors) {
  Promotion promotion;
  for (const Tensor& a : tensors) promotion.AddTensor(a.dtype(), a.rank());
  return promotion.Result();
}

Common CommonOf(OperandRefs operands) {
  Common common;
  const Tensor* placed = nullptr;
  for (const Operand* operand : operands) {
    if (!operand->is_tensor()) continue;
    const Tensor& a = operand->tensor();
    if (common.shape.empty()) {
      common.shape.assign(a.shape().begin(), a.shape().end());
    } else if (!Identical(common.shape, a.shape())) {
      common.shape = BroadcastShapes(common.shape, a.shape());
    }
    if (a.rank() == 0 && a.device().is_cpu()) continue;
    TM_CHECK(placed == nullptr || placed->device() == a.device(),
             "the operands must be on one device, not on ", placed->device(), " and ", a.device(),
             AdviceOnDevices(placed->device(), a.device()));
    placed = &a;
    common.device = a.device();
  }
  return common;
}

Operand ConvertOperand(const Operand& operand, DType dtype, Device device) {
  if (!operand.is_tensor()) return CastNumber(operand.number(), dtype);
  Tensor a = operand.tensor();
  if (a.dtype() != dtype) a = clang::convert(a, dtype);
  return a.device() == device ? a : clang::to_device(a, device);
}

Operand BroadcastOperand(const Operand& operand, SymInts shape) {
  if (!operand.is_tensor() || Identical(operand.shape(), shape)) return operand;
  return BroadcastTo(operand.tensor(), shape);
}

Tensor BroadcastTo(const Tensor& a, SymInts shape) {
  static constexpr auto kDims = [] {
    std::array<int64_t, kMaxRank> dims{};
    std::iota(dims.begin(), dims.end(), 0);
    return dims;
  }();
  return prims::broadcast_in_dim(a, shape, Ints(kDims).first(shape.size()).last(a.rank()));
}

Scalar CastNumber(const Scalar& number, DType dtype) {
  if (number.kind() <= KindOf(dtype)) return number;
  if (dtype == kBool) return ToSymBool(number);
  const Scalar real = number.is_complex() ? GuardScalar(number).real() : number;
  return IsFloating(dtype) ? real : ToSymInt(real);
}

}  // namespace tensormeta
