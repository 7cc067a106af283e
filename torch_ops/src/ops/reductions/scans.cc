#include "tensormeta/torch_ops/scans.h"

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "nested/rules.h"
#include "prims/internal/flop_rules.h"
#include "reducing.h"
#include "tensormeta/prims/reductions.h"

namespace tensormeta::torch {
namespace {

using namespace reducing;

// Eager runs no kernel on a 0-d or empty tensor, so those may have any dtype.
bool NeedsScan(const Tensor& a, DTypeSet dtypes) {
  if (a.rank() == 0 || (!dtypes.Has(a.dtype()) && Guard(a.numel() == 0))) return false;
  CheckDType(a.dtype(), dtypes, "the dtype");
  return true;
}

template <const prims::AlongDimOp& scan>
Tensor RunningTotal(const Tensor& self, int64_t dim, MaybeDType dtype) {
  dim = CanonicalDim(dim, self.rank());
  Tensor input = clang::convert(self, TotalType(self, dtype));
  if (!NeedsScan(input, scan.dtypes())) return input;
  return clang::convert(scan(clang::Widen(input), dim), input.dtype());
}

// In place, integers are not widened.
template <const prims::AlongDimOp& scan>
Tensor RunningTotalInPlace(const Tensor& self, int64_t dim, MaybeDType dtype) {
  TM_CHECK(dtype.value_or(self.dtype()) == self.dtype(), "in place, dtype (", dtype,
           ") must be the input's, ", self.dtype());
  return WriteInPlace(self, RunningTotal<scan>(self, dim, self.dtype()));
}

template <const prims::AlongDimOp& scan>
TensorPair RunningExtreme(const Tensor& self, int64_t dim) {
  dim = CanonicalDim(dim, self.rank());
  if (!NeedsScan(self, scan.dtypes())) {
    return {self, clang::full(self.shape(), 0, kInt64, self.device())};
  }
  const Tensor values = scan(self, dim);
  // The position is that of the latest element to reach the extreme.
  const Tensor reaches = clang::eq(self, values) | NanMask(self);
  const Tensor positions = clang::positions(self.shape(), dim, self.device());
  return {values, prims::cummax(clang::where(reaches, positions, 0), dim)};
}

Tensor LogCumSumExp(const Tensor& self, int64_t dim) {
  CanonicalDim(dim, self.rank());

  return Tensor(self.shape(), self.dtype(), self.device());
}

constexpr Trait kForms = kMethod | kOut;

// Each element gets exp(self - result) times the cotangent, summed over the results from it on. The
// sum is taken in logarithms, so a real cotangent is split by sign.
Tensor LogCumSumExpGradient(const Backward& out, const Tensor& self, int64_t dim) {
  const auto from_logarithm = [&](const Tensor& logarithm) {
    const Tensor reversed = clang::flip(logarithm - out.value, {dim});
    return clang::exp(clang::flip(logcumsumexp(reversed, dim), {dim}) + self);
  };
  if (IsComplex(self.dtype())) return Conj(from_logarithm(clang::log(Conj(out.grad))));
  const auto of_positive = [&](const Tensor& grad) {
    const Tensor counts = clang::gt(grad, 0);
    const Tensor logarithm = clang::log(clang::where(counts, grad, 1));
    return from_logarithm(clang::where(counts, logarithm, Lowest(self.dtype())));
  };
  const Tensor raised = of_positive(out.grad);
  return raised - of_positive(-out.grad);
}

}  // namespace

TM_TORCH_FAMILY(scans);

TM_OP(cumsum, RunningTotal<prims::cumsum>, "cumsum(self, dim, *, dtype=None)", kForms);
TM_OP(cumsum_, RunningTotalInPlace<prims::cumsum>, "Tensor::cumsum_(self, dim, *, dtype=None)",
      kMutates);
TM_OP(cumprod, RunningTotal<prims::cumprod>, "cumprod(self, dim, *, dtype=None)", kForms);
TM_OP(cumprod_, RunningTotalInPlace<prims::cumprod>, "Tensor::cumprod_(self, dim, *, dtype=None)",
      kMutates);
TM_OP(cummax, RunningExtreme<prims::cummax>, "cummax(self, dim) -> (values, indices)",
      kForms | kExactOut);
TM_OP(cummin, RunningExtreme<prims::cummin>, "cummin(self, dim) -> (values, indices)",
      kForms | kExactOut);
TM_OP(logcumsumexp, LogCumSumExp, "logcumsumexp(self, dim)", kForms | kExactOut | kLeaf, kInexacts);

TM_ALIAS("aten._logcumsumexp", "torch.logcumsumexp");

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32UnlessTyped}, cumsum, cumprod);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_RULE(NestedRules, nested::AlongDim, cumsum, cumsum_, cumprod, cumprod_, cummax, cummin,
        logcumsumexp);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::SameOp, this_family);

TM_GRADIENT(logcumsumexp, LogCumSumExpGradient);

}  // namespace tensormeta::torch
