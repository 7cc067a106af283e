#include "spectra.h"

#include <algorithm>
#include <utility>

#include "tensormeta/prims/fourier.h"

namespace tensormeta::torch {
namespace {

// Orders the first `count` of `dims` from the outermost in.
void SortByStride(Dims& dims, size_t count, SymInts strides) {
  std::stable_sort(dims.begin(), dims.begin() + static_cast<int64_t>(count),
                   [&](int64_t a, int64_t b) { return Typical(strides[a]) > Typical(strides[b]); });
}

// The result has the batch dimensions outermost, in the input's order, and then the transformed
// ones. With `halves`, the last of those stays last.
Dims ResultOrder(const Tensor& a, Ints dims, bool halves) {
  // Eager resolves a conjugate view first.
  const Shape strides =
      a.Has(Tensor::kConj) || a.Has(Tensor::kNeg) ? PreservedStrides(a) : ToShape(a.strides());
  // Between equal strides, what decides is that eager fills each gap from the end.
  Dims order = AllDims(a);
  for (size_t i = 0; i < order.size();) {
    if (Contains(dims, order[i])) {
      order[i] = order.back();
      order.pop_back();
    } else {
      ++i;
    }
  }
  SortByStride(order, order.size(), strides);
  Dims signal(dims.begin(), dims.end());
  SortByStride(signal, signal.size() - (halves ? 1 : 0), strides);
  order.insert(order.end(), signal.begin(), signal.end());
  return order;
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
  const Tensor result =
      Scaled(Unscaled(a, dims, forward), scaling, Product(SizesAt(a.shape(), dims)));
  return WithDimOrder(result, ResultOrder(a, dims, false));
}

Tensor RealToComplex(const Tensor& a, Ints dims, Scaling scaling, bool onesided) {
  CheckHasElements(a);
  const Tensor spectrum =
      onesided ? Unscaled(prims::rfft(a, dims.back()), dims.first(dims.size() - 1), true)
               : Unscaled(clang::convert(a, ComplexType(a.dtype())), dims, true);
  return WithDimOrder(Scaled(spectrum, scaling, Product(SizesAt(a.shape(), dims))),
                      ResultOrder(a, dims, true));
}

Tensor ComplexToReal(const Tensor& a, Ints dims, Scaling scaling, SymInt last_size) {
  CheckHasElements(a);
  const Ints others = dims.first(dims.size() - 1);
  const Tensor half = others.empty() ? a : ComplexToComplex(a, others, scaling, false);
  const Tensor signal = Scaled(prims::irfft(half, dims.back(), last_size), scaling, last_size);
  return WithDimOrder(signal, ResultOrder(half, {dims.back()}, true));
}

void CheckTransformable(DType dtype) {
  TM_CHECK((kFullFloats | kComplexes).Has(dtype), "a transform needs 32 or 64 bits of precision, ",
           "and the input is ", dtype, ": convert it first");
}

}  // namespace tensormeta::torch
