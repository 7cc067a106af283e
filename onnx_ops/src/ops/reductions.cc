// Reductions, running totals, ordering and softmax.
#include "tensormeta/prims/reductions.h"

#include "family.h"
#include "tensormeta/clang_ops/softmax.h"
#include "tensormeta/prims/sorting.h"
#include "tensormeta/torch_ops/scans.h"

namespace tensormeta::onnx {
namespace {

using Reducer = Tensor (*)(const Tensor& a, Ints dims, bool keepdims);

Tensor Summable(const Tensor& a) { return Widen(Carried(a)); }
Tensor Real(const Tensor& a) { return IsFloating(a.dtype()) ? Widen(a) : convert(a, kFloat64); }

Tensor Total(const Tensor& a, Ints dims, bool keep) { return clang::sum(Summable(a), dims, keep); }
Tensor Prod(const Tensor& a, Ints dims, bool keep) { return clang::prod(Summable(a), dims, keep); }
Tensor Mean(const Tensor& a, Ints dims, bool keep) { return clang::mean(Real(a), dims, keep); }
Tensor LogSum(const Tensor& a, Ints dims, bool keep) {
  return clang::log(Total(Real(a), dims, keep));
}
Tensor L1(const Tensor& a, Ints dims, bool keep) {
  return Total(IsSigned(a.dtype()) ? clang::abs(a) : a, dims, keep);
}

Tensor SumSquare(const Tensor& a, Ints dims, bool keep) {
  const Tensor wide = Summable(a);
  return Total(wide * wide, dims, keep);
}

Tensor L2(const Tensor& a, Ints dims, bool keep) {
  return clang::sqrt(SumSquare(Real(a), dims, keep));
}

template <bool kGreatest>
Tensor Extreme(const Tensor& a, Ints dims, bool keep) {
  Tensor ordered = Ordered(a);
  // No elements give the identity, so one of it joins each axis that may be empty.
  const DType dtype = a.dtype() == kUInt64 ? kInt64 : a.dtype();
  for (const int64_t dim : dims) {
    if (Provable(a.size(dim) > 0)) continue;
    const Scalar identity = IsFloating(dtype) ? Scalar(kGreatest ? -kInfinity : kInfinity)
                            : dtype == kBool  ? Scalar(!kGreatest)
                                              : (kGreatest ? Lowest : Highest)(dtype);
    const Shape none(a.rank());
    ordered = clang::pad(ordered, none, WithSize(none, dim, 1), identity);
  }
  return FromOrdered((kGreatest ? clang::amax : clang::amin)(ordered, dims, keep), a.dtype());
}

Tensor LogSumExp(const Tensor& a, Ints dims, bool keep) {
  const Tensor wide = Real(a);
  const Tensor greatest = Extreme<true>(wide, dims, true);
  const Tensor shift = clang::where(clang::eq(clang::abs(greatest), kInfinity), 0, greatest);
  const Tensor result = LogSum(clang::exp(wide - shift), dims, true) + shift;
  return keep ? result : clang::squeeze(result, dims);
}

template <Reducer kReduce>
Tensor Reduce(const Tensor& data, const MaybeAxes& axes, bool keepdims, bool noop_with_empty_axes) {
  Dims dims;
  // Runtimes let an axis repeat here.
  for (const int64_t axis : axes.value_or(Axes())) {
    if (!Contains(dims, Axis(axis, data.rank()))) dims.push_back(Axis(axis, data.rank()));
  }
  if (dims.empty() && !noop_with_empty_axes) dims = AllDims(data);
  return convert(kReduce(data, dims, keepdims), data.dtype());
}

template <bool kGreatest>
Tensor Locate(const Tensor& data, int64_t axis, bool keepdims, bool select_last_index) {
  axis = Axis(axis, data.rank());
  const auto& locate = kGreatest ? clang::argmax : clang::argmin;
  if (!select_last_index) return locate(Ordered(data), axis, keepdims);
  return data.size(axis) - 1 - locate(clang::flip(Ordered(data), {axis}), axis, keepdims);
}

template <const prims::AlongDimOp& kScan, int kIdentity>
Tensor Running(const Tensor& x, const Axes& given, bool exclusive, bool reverse) {
  TM_CHECK(given.size() == 1, "axis must have one element, not ", given.size());
  const int64_t axis = Axis(given[0], x.rank());
  Tensor terms = reverse ? clang::flip(Summable(x), {axis}) : Summable(x);
  if (exclusive) {
    const Shape none(x.rank());
    terms = clang::narrow(clang::pad(terms, WithSize(none, axis, 1), none, kIdentity), axis, 0,
                          x.size(axis));
  }
  const Tensor totals = kScan(terms, axis);
  return convert(reverse ? clang::flip(totals, {axis}) : totals, x.dtype());
}

Tensor LogCumSumExp(const Tensor& x, int64_t axis) {
  return torch::logcumsumexp(x, Axis(axis, x.rank()));
}

// A stable sort, since of equal values ONNX takes the first.
TensorPair TopK(const Tensor& x, const Sizes& k, int64_t axis, bool largest, bool /*sorted*/) {
  axis = Axis(axis, x.rank());
  TM_CHECK(k.size() == 1, "K must have one element, not ", k.size());
  TM_CHECK(Require(k[0] >= 0) && Require(k[0] <= x.size(axis)), "K (", k[0], ") must be from 0 to ",
           x.size(axis));
  const auto [values, indices] = prims::sort(Ordered(x), axis, largest);
  return {FromOrdered(clang::narrow(values, axis, 0, k[0]), x.dtype()),
          clang::narrow(indices, axis, 0, k[0])};
}

Tensor Softmax(const Tensor& a, int64_t axis) { return clang::softmax(a, axis); }
Tensor LogSoftmax(const Tensor& a, int64_t axis) { return clang::log_softmax(a, axis); }

Tensor Hardmax(const Tensor& a, int64_t axis) {
  const Tensor best = clang::argmax(a, axis, true);
  return convert(clang::eq(best, clang::positions(a.shape(), axis, a.device())), a.dtype());
}

// Before opset 13 these work on all the axes from `axis` on, together.
template <Tensor (*kNormalize)(const Tensor&, int64_t)>
Tensor Normalized(const Tensor& input, MaybeInt given, int64_t opset) {
  const int64_t axis =
      Axis(given.value_or(opset < 13 ? std::min<int64_t>(1, input.rank() - 1) : -1), input.rank());
  if (opset >= 13 || axis == input.rank() - 1) return kNormalize(input, axis);
  return clang::reshape(kNormalize(clang::flatten(input, axis, -1), axis), input.shape());
}

}  // namespace

#define TM_REDUCE(name) \
  "Reduce" name "(data, axes=None, *, keepdims=True, noop_with_empty_axes=False)"

TM_ONNX_FAMILY(reductions);
TM_ONNX_OP(Reduce<Total>, TM_REDUCE("Sum"), kNumeric);
TM_ONNX_OP(Reduce<Prod>, TM_REDUCE("Prod"), kNumeric);
TM_ONNX_OP(Reduce<Mean>, TM_REDUCE("Mean"), kNumeric);
TM_ONNX_OP(Reduce<Extreme<true>>, TM_REDUCE("Max"), kNumeric | kBool);
TM_ONNX_OP(Reduce<Extreme<false>>, TM_REDUCE("Min"), kNumeric | kBool);
TM_ONNX_OP(Reduce<L1>, TM_REDUCE("L1"), kNumeric);
TM_ONNX_OP(Reduce<L2>, TM_REDUCE("L2"), kNumeric);
TM_ONNX_OP(Reduce<SumSquare>, TM_REDUCE("SumSquare"), kNumeric);
TM_ONNX_OP(Reduce<LogSum>, TM_REDUCE("LogSum"), kNumeric);
TM_ONNX_OP(Reduce<LogSumExp>, TM_REDUCE("LogSumExp"), kNumeric);
TM_ONNX_OP(Locate<true>, "ArgMax(data, *, axis=0, keepdims=True, select_last_index=False)",
           kNumeric);
TM_ONNX_OP(Locate<false>, "ArgMin(data, *, axis=0, keepdims=True, select_last_index=False)",
           kNumeric);
TM_ONNX_OP(Running<prims::cumsum, 0>, "CumSum(x, axis, *, exclusive=False, reverse=False)",
           kNumeric);
TM_ONNX_OP(Running<prims::cumprod, 1>, "CumProd(x, axis, *, exclusive=False, reverse=False)",
           kNumeric);
TM_ONNX_OP(LogCumSumExp, "LogCumSumExp(X, *, axis=0)", kFloats);
TM_ONNX_OP(TopK, "TopK(X, k, *, axis=-1, largest=True, sorted=True)", kNumeric);
TM_ONNX_OP(Normalized<Softmax>, "Softmax(input, *, axis=None, opset=29)", kFloats);
TM_ONNX_OP(Normalized<LogSoftmax>, "LogSoftmax(input, *, axis=None, opset=29)", kFloats);
TM_ONNX_OP(Normalized<Hardmax>, "Hardmax(input, *, axis=None, opset=29)", kFloats);

#undef TM_REDUCE

}  // namespace tensormeta::onnx
