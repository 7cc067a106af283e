#include "spectra.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "cuda_rules.h"
#include "tensormeta/prims/fourier.h"

namespace tensormeta::torch {
namespace {

// Orders the first `count` of `dims` from the outermost in.
void SortByStride(Dims& dims, size_t count, SymInts strides) {
  std::stable_sort(dims.begin(), dims.begin() + static_cast<int64_t>(count),
                   [&](int64_t a, int64_t b) { return Typical(strides[a]) > Typical(strides[b]); });
}

// Eager resolves a conjugate view first.
Shape StridesOf(const Tensor& a) {
  return a.Has(Tensor::kConj) || a.Has(Tensor::kNeg) ? PreservedStrides(a) : ToShape(a.strides());
}

// One call of the library leaves the other dimensions outermost, in their order, and then `dims`.
Dims OrderAfterPass(SymInts strides, Ints dims) {
  // Between equal strides, what decides is that eager fills each gap from the end.
  Dims order = DimRange(0, std::ssize(strides));
  for (size_t i = 0; i < order.size();) {
    if (Contains(dims, order[i])) {
      order[i] = order.back();
      order.pop_back();
    } else {
      ++i;
    }
  }
  SortByStride(order, order.size(), strides);
  order.insert(order.end(), dims.begin(), dims.end());
  return order;
}

// With `halves`, the last of `dims` stays last.
Dims OrderOnCpu(const Tensor& a, Ints dims, bool halves) {
  const Shape strides = StridesOf(a);
  Dims signal(dims.begin(), dims.end());
  SortByStride(signal, signal.size() - (halves ? 1 : 0), strides);
  return OrderAfterPass(strides, signal);
}

constexpr size_t kCufftDims = 3;

// cuFFT takes the innermost dimensions that are left, pass after pass.
Dims OrderOnCuda(SymInts shape, Shape strides, Ints dims) {
  Dims left(dims.begin(), dims.end());
  Dims order;
  while (!left.empty()) {
    SortByStride(left, left.size(), strides);
    const size_t count = std::min(left.size(), kCufftDims);
    order = OrderAfterPass(strides, Ints(left).last(count));
    strides = DenseStrides(shape, order);
    left.resize(left.size() - count);
  }
  return order;
}

// Whether eager gives cuFFT all the dimensions of a real signal at once.
bool TakesOnePass(Ints dims) {
  return dims.size() <= kCufftDims && !(dims.size() >= 2 && dims[0] == 0 && dims[1] == 1);
}

Dims OrderFromReal(const Tensor& a, SymInts shape, Ints dims, bool onesided) {
  if (!IsOnCuda(a)) return OrderOnCpu(a, dims, true);
  if (TakesOnePass(dims)) return OrderAfterPass(StridesOf(a), dims);
  if (!onesided) return AllDims(a);
  const Dims first = OrderAfterPass(StridesOf(a), {dims.back()});
  return OrderOnCuda(shape, DenseStrides(shape, first), dims.first(dims.size() - 1));
}

// `a` in the dtype in which it is transformed. `size` is that of the signal along dims.back().
Tensor Precise(const Tensor& a, Ints dims, SymInt size) {
  if (RealType(a.dtype()) != kFloat16) return a;
  for (const int64_t dim : dims) {
    const int64_t points = GuardInt(dim == dims.back() ? size : a.size(dim));
    TM_CHECK(std::has_single_bit(static_cast<uint64_t>(points)),
             "in half precision CUDA transforms only sizes that are powers of two, not ", points);
  }
  return clang::Widen(a);
}

void CheckHasElements(const Tensor& a) {
  TM_CHECK(!a.device().is_cpu() || Require(a.numel() > 0),
           "on the CPU a transform needs elements, and ", "the shape is ", a.shape());
}

Tensor Scaled(const Tensor& a, Scaling scaling, SymInt size) {
  if (scaling == Scaling::kNone) return a;
  return a / (scaling == Scaling::kBySize ? Scalar(size) : SquareRoot(size));
}

Tensor Unscaled(const Tensor& a, Ints dims, bool forward) {
  return dims.empty() ? a : prims::fft(a, SortedDims(dims, a.rank()), !forward);
}

}  // namespace

Tensor ComplexToComplex(const Tensor& a, Ints dims, Scaling scaling, bool forward) {
  if (dims.empty()) return clang::clone(a);
  CheckHasElements(a);
  const Tensor spectrum = Unscaled(Precise(a, dims, a.size(dims.back())), dims, forward);
  const Tensor result = Scaled(spectrum, scaling, Product(SizesAt(a.shape(), dims)));
  const Dims order =
      IsOnCuda(a) ? OrderOnCuda(a.shape(), StridesOf(a), dims) : OrderOnCpu(a, dims, false);
  return WithDimOrder(clang::convert(result, a.dtype()), order);
}

Tensor RealToComplex(const Tensor& a, Ints dims, Scaling scaling, bool onesided) {
  CheckHasElements(a);
  const Tensor x = Precise(a, dims, a.size(dims.back()));
  const Tensor spectrum =
      onesided ? Unscaled(prims::rfft(x, dims.back()), dims.first(dims.size() - 1), true)
               : Unscaled(clang::convert(x, ComplexType(x.dtype())), dims, true);
  const Tensor result = Scaled(spectrum, scaling, Product(SizesAt(a.shape(), dims)));
  return WithDimOrder(clang::convert(result, ComplexType(a.dtype())),
                      OrderFromReal(a, result.shape(), dims, onesided));
}

Tensor ComplexToReal(const Tensor& a, Ints dims, Scaling scaling, SymInt last_size) {
  CheckHasElements(a);
  const Tensor x = Precise(a, dims, last_size);
  const Ints others = dims.first(dims.size() - 1);
  const Tensor half = others.empty() ? x : ComplexToComplex(x, others, scaling, false);
  const Tensor signal = Scaled(prims::irfft(half, dims.back(), last_size), scaling, last_size);
  // cuFFT overwrites its input, so it is given a contiguous copy.
  const Dims order = IsOnCuda(a) && TakesOnePass(dims)
                         ? OrderAfterPass(ContiguousStrides(a.shape()), dims)
                         : OrderAfterPass(StridesOf(half), {dims.back()});
  return WithDimOrder(clang::convert(signal, RealType(a.dtype())), order);
}

void CheckTransformable(DType dtype, Device device) {
  const bool is_half = RealType(dtype) == kFloat16;
  TM_CHECK((kFullFloats | kComplexes).Has(dtype) || (is_half && device.type() == DeviceType::kCuda),
           "a transform needs 32 or 64 bits of precision, and the input is ", dtype,
           is_half ? ", which only CUDA takes" : "", ": convert it first");
}

}  // namespace tensormeta::torch
