#include "tensormeta/torch_ops/reductions.h"

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "cuda_rules.h"
#include "forms.h"
#include "nested/rules.h"
#include "prims/internal/flop_rules.h"
#include "reducing.h"
#include "tensormeta/clang_ops/softmax.h"

namespace tensormeta::torch {
namespace {

using namespace reducing;

Tensor Total(const clang::ReductionOp& op, const Tensor& self, Ints dims, bool keepdim,
             DType dtype) {
  if (dtype == self.dtype() && kFullFloats.Has(dtype)) return op(self, dims, keepdim);
  CheckDType(dtype, kCommonDTypes, "the dtype");
  return clang::convert(op(Accumulable(self, dtype), dims, keepdim), dtype);
}

Tensor SumOver(const Tensor& self, MaybeInts dim, bool keepdim, MaybeDType dtype) {
  return Total(clang::sum, self, ReducedDims(self, dim), keepdim, TotalType(self, dtype));
}

Tensor NanSum(const Tensor& self, MaybeInts dim, bool keepdim, MaybeDType dtype) {
  TM_CHECK(!IsComplex(self.dtype()) || !self.device().is_cpu(),
           "the CPU cannot skip NaN in complex tensors: sum .real and .imag apart");
  if (dtype && IsInexact(self.dtype()) && self.device().is_cpu()) {
    CheckDType(*dtype, kReals | kBool, "dtype");
  }
  const Tensor numbers = IsInexact(self.dtype()) ? clang::where(NanMask(self), 0, self) : self;
  return SumOver(numbers, dim, keepdim, dtype);
}

Tensor Mean(const Tensor& self, MaybeInts dim, bool keepdim, MaybeDType asked) {
  const DType dtype = asked.value_or(self.dtype());
  CheckInexact(dtype, asked ? "dtype" : "input");
  const Dims dims = ReducedDims(self, dim);
  CheckDType(dtype, kInexacts, "the dtype");
  return clang::convert(clang::mean(clang::convert(self, ComputeType(dtype)), dims, keepdim),
                        dtype);
}

Tensor NanMean(const Tensor& self, MaybeInts dim, bool keepdim, MaybeDType dtype) {
  CheckDType(self.dtype(), kInexacts);
  if (dtype) CheckDType(*dtype, kInexacts, "dtype");

  return NanSum(self, dim, keepdim, dtype) / SumOver(clang::eq(self, self), dim, keepdim, {});
}

Tensor Prod(const Tensor& self, MaybeDType dtype) {
  return Total(clang::prod, self, AllDims(self), false, TotalType(self, dtype));
}

Tensor ProdDim(const Tensor& self, int64_t dim, bool keepdim, MaybeDType dtype) {
  return Total(clang::prod, self, {dim}, keepdim, TotalType(self, dtype));
}

Tensor SumToSize(const Tensor& self, SymInts size) {
  TM_CHECK(BroadcastsTo(size, self.shape()), "size ", size,
           " must broadcast to the input's shape, ", self.shape());
  if (size.empty()) return sum(self);
  const int64_t extra = self.rank() - std::ssize(size);
  Dims dims = DimRange(0, extra);
  SymBool shrinks = extra > 0;
  for (int64_t dim = extra; dim < self.rank(); ++dim) {
    if (!Provable(size[dim - extra] == 1)) continue;
    dims.push_back(dim);
    shrinks = shrinks | self.size(dim) != 1;
  }
  if (!Guard(shrinks)) return self;
  const Tensor total = kFloat8s.Has(self.dtype())
                           ? clang::convert(SumOver(self, dims, true, kFloat32), self.dtype())
                           : sum(self, Ints(dims), true);
  return clang::squeeze(total, DimRange(0, extra));
}

Tensor Trace(const Tensor& self) {
  TM_CHECK(self.rank() == 2, "input must be a matrix, and has ", self.rank(), " dimensions");
  return SumOver(clang::diagonal(self), {}, false, {});
}

Tensor LogSumExp(const Tensor& self, Ints dim, bool keepdim) {
  TM_CHECK(!dim.empty() || keepdim || self.rank() == 0 || Require(self.numel() == 0),
           "dim must name the dimensions to reduce");
  return clang::logsumexp(self, ReducedDims(self, dim), keepdim);
}

void CheckHasElements(const Tensor& self) {
  TM_CHECK(self.numel() != 0, "an empty tensor has no extreme: pass a dim that is not empty");
}

template <const clang::ReductionOp& extreme>
Tensor ExtremeOver(const Tensor& self, MaybeInts dim, bool keepdim) {
  if (!dim || dim->empty()) CheckHasElements(self);
  return extreme(self, ReducedDims(self, dim), keepdim);
}

template <const clang::ReductionOp& extreme>
Tensor ExtremeOfAll(const Tensor& self) {
  return ExtremeOver<extreme>(self, {}, false);
}

TensorPair AMinMax(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  const MaybeInts dims = dim ? MaybeInts(Ints(&*dim, 1)) : std::nullopt;
  return {ExtremeOver<clang::amin>(self, dims, keepdim),
          ExtremeOver<clang::amax>(self, dims, keepdim)};
}

using LocateOp = decltype(clang::argmax);

template <const LocateOp& locate>
Tensor PositionOfExtreme(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  CheckOrdered(self.dtype());
  TM_CHECK(self.dtype() != kBool, "input must not be bool: convert it with .int()");
  if (dim) return locate(self, *dim, keepdim);
  TM_CHECK_INDEX(self.numel() != 0,
                 "an empty tensor has no position to give: pass a dim that is not empty");
  const Tensor position = locate(clang::flatten(self), 0);
  return keepdim ? clang::unsqueeze(position, AllDims(self)) : position;
}

template <const clang::ReductionOp& extreme, const LocateOp& locate>
TensorPair ExtremeAndPosition(const Tensor& self, int64_t dim, bool keepdim) {
  CheckOrdered(self.dtype());
  return {extreme(self, {dim}, keepdim), locate(self, dim, keepdim)};
}

template <const BinaryOp& extreme>
Tensor ExtremeOfTwo(const Tensor& self, const Tensor& other) {
  CheckOrdered(self.dtype());
  CheckOrdered(other.dtype());
  return extreme(self, other);
}

template <const clang::ReductionOp& test>
Tensor Logical(const Tensor& self, MaybeInts dim, bool keepdim) {
  Tensor result = dim ? test(self, *dim, keepdim) : test(self, AllDims(self), keepdim);
  // Masks were once uint8, and still stay so.
  return self.dtype() == kUInt8 ? clang::convert(result, kUInt8) : result;
}

template <const clang::ReductionOp& test>
Tensor LogicalOut(const Tensor& self, MaybeInts dim, bool keepdim, const Tensor& out) {
  TM_CHECK(out.dtype() == kBool || out.dtype() == kUInt8, "out must be bool or uint8, not ",
           out.dtype());
  const auto& plain = &test == &clang::all ? all : any;
  return WriteOut(plain, {self}, out, clang::convert(plain(self, dim, keepdim), out.dtype()));
}

template <const clang::ReductionOp& test>
Tensor LogicalOfMask(const Tensor& self) {
  TM_CHECK(self.dtype() == kBool, "input must be bool, not ", self.dtype());
  return test(self, AllDims(self));
}

Tensor CountNonzero(const Tensor& self, MaybeInts dim) {
  return SumOver(clang::convert(self, kBool), dim, false, {});
}

Tensor HashTensor(const Tensor& self, Ints dim, bool keepdim, int64_t mode) {
  TM_CHECK(mode == 0, "mode must be 0, not ", mode);
  TM_CHECK(!dim.empty() || Require(self.numel() != 0),
           "an empty tensor has no hash: pass a dim that is not empty");
  const Dims dims = ReducedDims(self, dim);
  CheckNotEmptyAlong(self, dims);
  return Tensor(ReducedShape(self, dims, keepdim), kUInt64, self.device());
}

constexpr DTypeSet kConvertible = kAllDTypes - kFloat4E2M1FNX2;
constexpr Trait kForms = kMethod | kOut;
constexpr Trait kExactForms = kForms | kExactOut;

// Only the element that is named gets the gradient, even among equal ones.
Tensor PositionedExtremeGradient(const Backward& out, const Tensor& self, int64_t dim,
                                 bool keepdim) {
  return value_selecting_reduction_backward(out.grad, dim, out.values[1], self.shape(), keepdim);
}

}  // namespace

TM_TORCH_FAMILY(reductions);

TM_OP(sum, SumOver, "sum.dim_IntList(self, dim=None, keepdim=False, *, dtype=None)", kForms);
TM_OP(nansum, NanSum, "nansum(self, dim=None, keepdim=False, *, dtype=None)", kForms);
TM_OP(mean, Mean, "mean.dim(self, dim=None, keepdim=False, *, dtype=None)", kForms);
TM_OP(nanmean, NanMean, "nanmean(self, dim=None, keepdim=False, *, dtype=None)", kForms);
TM_OP(prod, Prod, "prod(self, *, dtype=None)", kMethod);
TM_OP(prod_dim, ProdDim, "prod.dim_int(self, dim, keepdim=False, *, dtype=None)", kForms);
TM_OP(sum_to_size, SumToSize, "Tensor::sum_to_size(self, *size)", kView);
TM_OP(trace, Trace, "trace(self)", kMethod, kNumbers);
TM_OP(logsumexp, LogSumExp, "logsumexp(self, dim, keepdim=False)", kForms);

TM_OP(amax, ExtremeOver<clang::amax>, "amax(self, dim=[], keepdim=False)", kExactForms);
TM_OP(amin, ExtremeOver<clang::amin>, "amin(self, dim=[], keepdim=False)", kExactForms);
TM_OP(aminmax, AMinMax, "aminmax(self, *, dim=None, keepdim=False) -> (min, max)", kExactForms);
TM_OP(argmax, PositionOfExtreme<clang::argmax>, "argmax(self, dim=None, keepdim=False)",
      kExactForms);
TM_OP(argmin, PositionOfExtreme<clang::argmin>, "argmin(self, dim=None, keepdim=False)",
      kExactForms);

// A 0-d integer tensor is `other`, so that overload comes before the one that takes `dim`.
TM_OP(max, ExtremeOfAll<clang::amax>, "max(self)", kExactForms);
TM_OP(max_other, ExtremeOfTwo<clang::maximum>, "max.other(self, other)", kForms | kElementwise);
TM_OP(max_dim, ExtremeAndPosition<clang::amax, clang::argmax>,
      "max.dim(self, dim, keepdim=False) -> (values, indices)", kExactForms);
TM_OP(min, ExtremeOfAll<clang::amin>, "min(self)", kExactForms);
TM_OP(min_other, ExtremeOfTwo<clang::minimum>, "min.other(self, other)", kForms | kElementwise);
TM_OP(min_dim, ExtremeAndPosition<clang::amin, clang::argmin>,
      "min.dim(self, dim, keepdim=False) -> (values, indices)", kExactForms);

TM_OP(all, Logical<clang::all>, "all.dims(self, dim=None, keepdim=False)", kMethod, kConvertible);
TM_OP(all_out, LogicalOut<clang::all>, "all.dims_out(self, dim=None, keepdim=False, *, out)",
      kWritesOut);
TM_OP(any, Logical<clang::any>, "any.dims(self, dim=None, keepdim=False)", kMethod, kConvertible);
TM_OP(any_out, LogicalOut<clang::any>, "any.dims_out(self, dim=None, keepdim=False, *, out)",
      kWritesOut);
TM_OP(is_all_true, LogicalOfMask<clang::all>, "_is_all_true(self)", kMethod);
TM_OP(is_any_true, LogicalOfMask<clang::any>, "_is_any_true(self)", kMethod);
TM_OP(count_nonzero, CountNonzero, "count_nonzero.dim_IntList(self, dim=None)", kMethod,
      kConvertible);

TM_OP(hash_tensor, HashTensor, "hash_tensor(self, dim=[], *, keepdim=False, mode=0)",
      kExactForms | kLeaf, kReals | kBool);

TM_ALIAS("special::logsumexp", "logsumexp");

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32UnlessTyped}, sum);
TM_RULE(AutocastRules, {.cpu = Cast::kFloat32, .accelerator = Cast::kFloat32UnlessTyped}, prod,
        prod_dim);
TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, trace);
TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, logsumexp);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_RULE(NestedRules, nested::Reduction, this_family);
TM_NO_RULE(NestedRules, "it does not reduce chosen dimensions", sum_to_size, trace);
TM_NO_RULE(FlopRules, kNoProducts, this_family);
TM_RULE(CudaRules, {.widens = kComplex32}, sum, prod, prod_dim, nansum, nanmean);
TM_RULE(CudaRules, {.widens = kBool | kComplex32}, trace);

TM_RULE(BatchingRules, batching::SameOp, sum, mean, prod_dim, logsumexp, amax, amin, max_dim,
        min_dim);
TM_RULE(BatchingRules, batching::Loop, hash_tensor);

TM_GRADIENT(max, SharedAmongEqual);
TM_GRADIENT(min, SharedAmongEqual);
TM_GRADIENT(max_dim, PositionedExtremeGradient);
TM_GRADIENT(min_dim, PositionedExtremeGradient);
TM_NO_RULE(GradientRules, "the result is an integer", hash_tensor);

}  // namespace tensormeta::torch
