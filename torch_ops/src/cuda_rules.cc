#include "cuda_rules.h"

#include <vector>

#include "matrices.h"

namespace tensormeta::torch {
namespace {

Shape StridesIn(Order order, SymInts shape) {
  return order == Order::kRowMajor ? ContiguousStrides(shape) : matrices::ColumnMajorStrides(shape);
}

// The dtype that the operands promote to, so that the order of the two in `a / b` does not matter.
DType CommonType(const OpBase& op, Values args) {
  Promotion promotion;
  for (size_t i = 0; i < args.size(); ++i) {
    if (args[i].is_tensor()) promotion.AddTensor(args[i].tensor().dtype(), args[i].tensor().rank());
    if (args[i].is_number() && op.schema().params[i].type.base == ParamType::kOperand) {
      promotion.AddNumber(args[i].number_kind());
    }
  }
  return promotion.Result();
}

Value RunWidened(const OpBase& op, Values args, DType narrow) {
  const DType wide = narrow == kBool ? kUInt8 : ComputeType(narrow);
  Arguments widened;
  bool names_dtype = false;
  for (const Value& arg : args) {
    names_dtype = names_dtype || arg.kind() == Value::Kind::kDType;
    widened.push_back(MapTensors(arg, [&](const Tensor& a) {
      const bool is_narrow = a.dtype() == narrow || a.dtype() == RealType(narrow);
      return is_narrow ? clang::convert(a, IsComplex(a.dtype()) ? wide : RealType(wide)) : a;
    }));
  }
  return MapTensors(op.RunBody(widened), [&](const Tensor& a) {
    if (names_dtype || RealType(a.dtype()) != RealType(wide)) return a;
    return clang::convert(a, IsComplex(a.dtype()) ? narrow : RealType(narrow));
  });
}

// A result that Settle leaves alone. A leaf's is new, and no one has seen it yet.
Value Reordered(const OpBase& op, const CudaKernel& kernel, const Value& result) {
  std::vector<Value> items = result.is_list() ? result.Items() : std::vector{result};
  const Tensor a = items[kernel.ordered].tensor();
  const Shape strides = StridesIn(*kernel.order, a.shape());
  items[kernel.ordered] = op.Has(kLeaf) ? Tensor::Strided(a.shape(), strides, a.dtype(), a.device())
                                        : WithStrides(a, strides);
  return result.is_list() ? Value::List(items) : items[0];
}

void CheckOnCuda(const OpBase& op, Values args, const CudaKernel& kernel, DType dtype) {
  TM_CHECK_AS(kNotImplemented, !kernel.lacks.Has(dtype) || !op.dtypes().Has(dtype),
              "CUDA has no kernel for ", dtype,
              ", though the CPU may: convert the input, or call "
              "it on the CPU");
  if (kernel.check != nullptr) kernel.check(args);
}

}  // namespace

Value RunOnDevice(const OpBase& op, Values args, const Tensor& input) {
  const CudaKernel* kernel = CudaRules().Find(op);
  // A derived form calls the plain op, which answers for it.
  if (kernel == nullptr || &op.plain() != &op) {
    op.CheckDTypeOf(args);
    return op.RunBody(args);
  }
  const DType dtype = input.dtype();
  const DTypeSet more = kernel->adds | kernel->widens;
  if (input.device().is_cpu()) {
    TM_CHECK_AS(kNotImplemented, !IsNotOnCpu(op),
                "only CUDA has this kernel, and the input is on "
                "the CPU");
    TM_CHECK_AS(kNotImplemented, !more.Has(dtype), "input must be ", op.dtypes(), ", not ", dtype,
                ", for which only CUDA has a kernel");
  }
  CheckDType(dtype, input.device().is_cpu() ? op.dtypes() : op.dtypes() | more);
  if (IsOnCuda(input)) CheckOnCuda(op, args, *kernel, dtype);
  const DType common = kernel->widens.Has(kComplex32) ? CommonType(op, args) : dtype;
  const Value result = kernel->widens.Has(common) ? RunWidened(op, args, common) : op.RunBody(args);
  const bool reorders = IsOnCuda(input) && kernel->order && op.Has(kLeaf | kOwnLayout);
  return reorders ? Reordered(op, *kernel, result) : result;
}

std::optional<Shape> StridesOnDevice(const OpBase& op, const Tensor& result) {
  const CudaKernel* kernel = IsOnCuda(result) ? CudaRules().Find(op) : nullptr;
  if (kernel == nullptr || !kernel->order) return std::nullopt;
  return StridesIn(*kernel->order, result.shape());
}

void CheckCapability(int least) {
  TM_CHECK(context.capability >= least, "this kernel needs CUDA compute capability ", least / 10,
           ".", least % 10, ", and the target has ", context.capability / 10, ".",
           context.capability % 10);
}

}  // namespace tensormeta::torch
