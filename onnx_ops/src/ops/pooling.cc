// Pools, as reductions of views of their windows.
#include "tensormeta/prims/views.h"
#include "window.h"

namespace tensormeta::onnx {
namespace {

Dims KernelDims(const Window& window) { return DimRange(window.rank() + 2, 2 * window.rank() + 2); }

// The position of each element of `x` among all of them, with the spatial axes in either order.
Tensor FlatPositions(const Tensor& x, bool column_major) {
  Dims order = AllDims(x);
  if (column_major) std::reverse(order.begin() + 2, order.end());
  return clang::permute(clang::reshape(Iota(x.numel(), x.device()), SizesAt(x.shape(), order)),
                        order);
}

TensorList MaxPool(const Tensor& x, SymInts kernel_shape, TM_WINDOW_PARAMS, bool ceil_mode,
                   bool storage_order, int64_t outputs) {
  Window window(kernel_shape, TM_WINDOW_ARGS);
  const Shape counts = window.Place(x, ceil_mode);
  const Tensor patches =
      window.Patches(x, counts, IsFloating(x.dtype()) ? -kInfinity : Lowest(x.dtype()));
  const Tensor greatest = clang::amax(patches, KernelDims(window));
  if (outputs < 2) return {greatest};
  const int64_t last = x.rank();
  const Tensor places =
      clang::flatten(window.Patches(FlatPositions(x, storage_order), counts, -1), last, -1);
  const Tensor values = clang::flatten(patches, last, -1);
  const Tensor is_greatest = clang::eq(values, clang::unsqueeze(greatest, {last}));
  const Tensor wins = is_greatest | clang::IsNan(values);
  const Tensor first = clang::argmax(wins & clang::ge(places, 0), last, true);
  return {greatest, clang::squeeze(clang::gather(places, last, first), {last})};
}

Tensor AveragePool(const Tensor& x, SymInts kernel_shape, TM_WINDOW_PARAMS, bool ceil_mode,
                   bool count_include_pad) {
  Window window(kernel_shape, TM_WINDOW_ARGS);
  const Shape counts = window.Place(x, ceil_mode);
  const Tensor sums = clang::sum(window.Patches(Widen(x), counts, 0), KernelDims(window));
  // The part of a last window that sticks out is not counted, as in PyTorch. ONNX's own tests count
  // it if the node has no pads, which exporters always write.
  if (count_include_pad ? !ceil_mode || pads.empty()
                        : !ceil_mode && Sum(Joined(window.low, window.high)).Is(0)) {
    return convert(sums / Product(kernel_shape), x.dtype());
  }
  Tensor ones = Full(Joined({1, 1}, x.shape().subspan(2)), 1, sums);
  if (count_include_pad) {
    ones = clang::pad(ones, window.low, window.high, 1);
    window.low = window.high = Shape(window.rank());
  }
  return convert(sums / clang::sum(window.Patches(ones, counts, 0), KernelDims(window)), x.dtype());
}

Tensor Norm(const Tensor& a, Ints dims, bool keep, int64_t p) {
  CheckPositive(p, "p");
  const Tensor sums = clang::sum(clang::pow(clang::abs(Widen(a)), p), dims, keep);
  return convert(clang::pow(sums, 1 / static_cast<double>(p)), a.dtype());
}

Tensor LpPool(const Tensor& x, SymInts kernel_shape, TM_WINDOW_PARAMS, bool ceil_mode, int64_t p) {
  Window window(kernel_shape, TM_WINDOW_ARGS);
  const Shape counts = window.Place(x, ceil_mode);
  return Norm(window.Patches(x, counts, 0), KernelDims(window), false, p);
}

Dims SpatialDims(const Tensor& x) {
  CheckMinRank(x, 2, "X");
  return DimRange(2, x.rank());
}

Tensor GlobalAveragePool(const Tensor& x) { return clang::mean(x, SpatialDims(x), true); }
Tensor GlobalMaxPool(const Tensor& x) { return clang::amax(x, SpatialDims(x), true); }
Tensor GlobalLpPool(const Tensor& x, int64_t p) { return Norm(x, SpatialDims(x), true, p); }

Tensor MaxUnpool(const Tensor& x, const Tensor& indices, const MaybeSizes& output_shape,
                 SymInts kernel_shape, Ints strides, Ints pads) {
  const Window window(kernel_shape, strides, {}, pads, "NOTSET");
  CheckRank(x, window.rank() + 2, "X");
  CheckShapeIs(indices, x.shape(), "I");
  Shape shape = ToShape(x.shape());
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    shape[axis + 2] = (shape[axis + 2] - 1) * window.strides[axis] + window.span(axis) -
                      window.low[axis] - window.high[axis];
  }
  if (output_shape) {
    TM_CHECK(output_shape->size() == shape.size(), "output_shape must have ", shape.size(),
             " entries");
    shape = *output_shape;
  }
  CheckShape(shape);
  const Tensor zeros = Full({Product(shape)}, 0, x);
  const Tensor at = clang::flatten(indices);
  return clang::reshape(clang::scatter(zeros, 0, at, clang::flatten(x), "replace"), shape);
}

Tensor LRN(const Tensor& x, int64_t size, double alpha, double beta, double bias) {
  CheckMinRank(x, 2, "X");
  CheckPositive(size, "size");
  const Tensor wide = Widen(x);
  const Shape none(x.rank());
  const Tensor squares =
      clang::pad(wide * wide, WithSize(none, 1, (size - 1) / 2), WithSize(none, 1, size / 2), 0);
  const Tensor sums = clang::sum(prims::unfold(squares, 1, size, 1), {-1});
  return convert(wide / clang::pow(sums * (alpha / static_cast<double>(size)) + bias, beta),
                 x.dtype());
}

}  // namespace

#define TM_POOL_SCHEMA "(X, *, kernel_shape, " TM_WINDOW_SCHEMA ", ceil_mode=False"

TM_ONNX_FAMILY(pooling);
TM_ONNX_OP(MaxPool, "MaxPool" TM_POOL_SCHEMA ", storage_order=False, outputs=1)",
           kFloats | kInt8 | kUInt8);
TM_ONNX_OP(AveragePool, "AveragePool" TM_POOL_SCHEMA ", count_include_pad=False)", kFloats);
TM_ONNX_OP(LpPool, "LpPool" TM_POOL_SCHEMA ", p=2)", kFloats);
TM_ONNX_OP(GlobalAveragePool, "GlobalAveragePool(X)", kFloats);
TM_ONNX_OP(GlobalMaxPool, "GlobalMaxPool(X)", kFloats);
TM_ONNX_OP(GlobalLpPool, "GlobalLpPool(X, *, p=2)", kFloats);
TM_ONNX_OP(MaxUnpool, "MaxUnpool(X, I, output_shape=None, *, kernel_shape, strides=[], pads=[])",
           kFloats);
TM_ONNX_OP(LRN, "LRN(X, *, size, alpha=0.0001, beta=0.75, bias=1.0)", kFloats);

#undef TM_POOL_SCHEMA

}  // namespace tensormeta::onnx
