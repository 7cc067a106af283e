// Ops that read an image at points that a tensor gives.
#include "interpolation.h"
#include "window.h"

namespace tensormeta::onnx {
namespace {

enum Mode : uint8_t { kNearest, kLinear, kCubic };
enum Outside : uint8_t { kZeros, kBorder, kReflection };

struct Sampling {
  int mode = kLinear;
  int outside = kZeros;
  bool align_corners = false;
};

// `points` moved to within an axis of `size`, unless what lies outside is zero.
Tensor Inside(const Tensor& points, SymInt size, const Sampling& how) {
  if (how.outside != kReflection)
    return how.outside == kBorder ? clang::Clamp(points, 0, size - 1) : points;
  const double margin = how.align_corners ? 0 : 0.5;
  const SymInt period = Max(2 * (how.align_corners ? size - 1 : size), 1);
  const Tensor phase = clang::remainder(points + margin, period);
  return clang::Clamp(clang::minimum(phase, period - phase) - margin, 0, size - 1);
}

// `x` is [images, channels, axes...]. `image` and each axis's `points`, in pixels, broadcast
// together. The result has their shape, and then the channels.
Tensor Sampled(const Tensor& x, const Tensor& image, Tensors points, const Sampling& how) {
  const int64_t axes = std::ssize(points);
  const int64_t taps = how.mode == kNearest ? 1 : 2 * how.mode;
  const int64_t rank = image.rank();
  const Dims tap_dims = DimRange(rank, rank + axes);
  TensorList indices = {clang::unsqueeze(image, tap_dims)};
  Tensor weights = Full({}, 1, points[0]);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const SymInt size = x.size(axis + 2);
    TM_CHECK(size > 0, "X must not be empty along a spatial axis");
    const Tensor point = clang::unsqueeze(
        how.mode == kCubic ? points[axis] : Inside(points[axis], size, how), tap_dims);
    const Tensor offsets =
        Along(Positions(taps, point.dtype(), x) - (taps - 1) / 2, rank + axis, rank + axes);
    const Tensor at = (how.mode == kNearest ? clang::round(point) : clang::floor(point)) + offsets;
    if (how.mode != kNearest) {
      const Tensor distances = clang::abs(at - point);
      weights = weights *
                (how.mode == kCubic ? CubicWeights(distances, -0.75) : LinearWeights(distances));
    }
    const Tensor moved = how.mode == kCubic ? Inside(at, size, how) : at;
    const Tensor exists = clang::eq(clang::Clamp(moved, 0, size - 1), moved);
    weights = clang::where(exists, weights, 0);
    indices.push_back(convert(clang::where(exists, moved, 0), kInt64));
  }
  const Tensor samples = clang::index(clang::movedim(x, {1}, {-1}), indices);
  const Tensor factors = clang::unsqueeze(weights, {-1});
  const Tensor terms = samples * factors;
  return clang::sum(clang::where(clang::eq(factors, 0), 0, terms), tap_dims);
}

Tensor GridSample(const Tensor& x, const Tensor& grid, std::string_view mode,
                  std::string_view padding_mode, bool align_corners) {
  const Sampling how = {
      (Choice("mode", mode, {"nearest", "linear", "bilinear", "cubic", "bicubic"}) + 1) / 2,
      Choice("padding_mode", padding_mode, {"zeros", "border", "reflection"}), align_corners};
  CheckMinRank(x, 3, "X");
  CheckRank(grid, x.rank(), "grid");
  CheckDType(grid.dtype(), kFloats, "grid");
  const int64_t axes = x.rank() - 2;
  CheckShapeIs(grid, WithSize(WithSize(grid.shape(), 0, x.size(0)), axes + 1, axes), "grid");
  TensorList points;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Tensor unit = (Widen(clang::select(grid, -1, axes - 1 - axis)) + 1) / 2;
    const SymInt size = x.size(axis + 2);
    points.push_back(align_corners ? unit * (size - 1) : unit * size - 0.5);
  }
  const Tensor image = clang::positions(points[0].shape(), 0, x.device());
  return convert(clang::movedim(Sampled(x, image, points, how), {-1}, {1}), x.dtype());
}

Tensor AffineGrid(const Tensor& theta, const Sizes& size, bool align_corners) {
  TM_CHECK(size.size() == 4 || size.size() == 5, "size must have 4 or 5 entries, not ",
           size.size());
  CheckShape(size);
  const int64_t axes = std::ssize(size) - 2;
  CheckShapeIs(theta, {size[0], axes, axes + 1}, "theta");
  const SymInts image = SymInts(size).subspan(2);
  const Tensor wide = Widen(theta);
  TensorList coordinates;
  for (int64_t axis = axes - 1; axis >= 0; --axis) {
    const Tensor at = convert(clang::positions(image, axis, theta.device()), wide.dtype()) * 2;
    coordinates.push_back(clang::expand(
        (align_corners ? at / Max(image[axis] - 1, 1) : (at + 1) / image[axis]) - 1, image));
  }
  coordinates.push_back(Full(image, 1, wide));
  const Tensor base = clang::flatten(clang::stack(coordinates, -1), 0, -2);
  return convert(clang::unflatten(clang::matmul(base, clang::transpose(wide)), 1, image),
                 theta.dtype());
}

Tensor DeformConv(const Tensor& x, const Tensor& w, const Tensor& offset, const MaybeTensor& bias,
                  const MaybeTensor& mask, SymInts kernel_shape, int64_t group,
                  int64_t offset_group, Ints strides, Ints dilations, Ints pads) {
  CheckMinRank(x, 3, "X");
  CheckRank(w, x.rank(), "W");
  CheckPositive(group, "group");
  CheckPositive(offset_group, "offset_group");
  Window window(w.shape().subspan(2), strides, dilations, pads, "NOTSET");
  TM_CHECK(kernel_shape.empty() || Require(Equal(kernel_shape, window.kernel)),
           "kernel_shape is not that of W");
  TM_CHECK(x.size(1) == w.size(1) * group, "X has ", x.size(1),
           " channels, where W and group call for ", w.size(1) * group);
  const Shape counts = window.Place(x);
  const SymInt batch = x.size(0);
  const SymInt kernel = Product(window.kernel);
  const SymInt places = Product(counts);
  CheckShapeIs(offset, Joined({batch, offset_group * kernel * window.rank()}, counts), "offset");
  // Each offset group is an image of its own. Points are [images, kernel, places].
  const Tensor moves =
      clang::reshape(Widen(offset), {batch * offset_group, kernel, window.rank(), places});
  const Shape grid = Joined(window.kernel, counts);
  TensorList points;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const Tensor within = clang::positions(grid, axis, x.device()) * window.dilations[axis];
    const Tensor regular =
        within + clang::positions(grid, window.rank() + axis, x.device()) * window.strides[axis];
    const Tensor moved = clang::select(moves, 2, axis) - window.low[axis];
    points.push_back(moved + clang::reshape(clang::expand(regular, grid), {kernel, places}));
  }
  const Tensor images = clang::flatten(clang::unflatten(Widen(x), 1, {offset_group, -1}), 0, 1);
  Tensor samples = Sampled(images, clang::positions(points[0].shape(), 0, x.device()), points, {});
  if (mask) samples = samples * clang::reshape(*mask, {batch * offset_group, kernel, places, 1});
  const Tensor columns = clang::reshape(clang::movedim(samples, {-1}, {1}),
                                        {batch, group, w.size(1) * kernel, places});
  const Tensor filters = clang::unflatten(clang::flatten(Widen(w), 1, -1), 0, {group, -1});
  const Tensor result =
      clang::reshape(clang::matmul(filters, columns), Joined({batch, w.size(0)}, counts));
  if (bias) CheckShapeIs(*bias, {w.size(0)}, "B");
  return convert(bias ? result + Along(*bias, 1, x.rank()) : result, x.dtype());
}

Tensor RoiAlign(const Tensor& x, const Tensor& rois, const Tensor& batch_indices,
                std::string_view mode, int64_t height, int64_t width, int64_t sampling_ratio,
                double spatial_scale, std::optional<std::string_view> transform, int64_t opset) {
  const bool averages = Choice("mode", mode, {"avg", "max"}) == 0;
  const bool half_pixel = transform ? Choice("coordinate_transformation_mode", *transform,
                                             {"half_pixel", "output_half_pixel"}) == 0
                                    : opset >= 16;
  CheckRank(x, 4, "X");
  CheckRank(batch_indices, 1, "batch_indices");
  CheckShapeIs(rois, {batch_indices.size(0), 4}, "rois");
  CheckPositive(height, "output_height");
  CheckPositive(width, "output_width");
  const Tensor boxes = Widen(rois) * spatial_scale - (half_pixel ? 0.5 : 0.0);
  // Everything is [rois, height, width, samples down, samples across, corner down, corner across].
  constexpr int64_t kRank = 7;
  const auto steps = [&](SymInt count, int64_t dim) {
    return Along(Positions(count, boxes.dtype(), x), dim, kRank);
  };
  TensorList indices = {Along(batch_indices, 0, kRank)};
  Tensor weights = Full({}, 1, boxes);
  Tensor count = weights;
  Tensor used = clang::full({}, true, kBool, x.device());
  for (const int64_t axis : {0, 1}) {
    const int64_t bins = axis == 0 ? height : width;
    const SymInt size = x.size(axis + 2);
    TM_CHECK(size > 0, "X must not be empty along a spatial axis");
    const Tensor start = Along(clang::select(boxes, 1, 1 - axis), 0, kRank);
    const Tensor extent = Along(clang::select(boxes, 1, 3 - axis), 0, kRank) - start;
    const Tensor bin = (half_pixel ? extent : clang::maximum(extent, 1)) / bins;
    const Tensor samples =
        sampling_ratio > 0 ? Full({}, sampling_ratio, boxes) : clang::maximum(clang::ceil(bin), 0);
    const SymInt most =
        sampling_ratio > 0
            ? sampling_ratio
            : SizeIn(clang::amax(clang::pad(clang::flatten(samples), {0}, {1}, 1), {0}));
    const Tensor sample = steps(most, 3 + axis);
    const Tensor centre = sample + 0.5;
    const Tensor fraction = centre / clang::maximum(samples, 1);
    const Tensor point = start + (steps(bins, 1 + axis) + fraction) * bin;
    const Tensor inside = clang::Clamp(point, 0, size - 1);
    const Tensor corners = steps(2, 5 + axis);
    const Tensor at = clang::floor(inside) + corners;
    const Tensor share = LinearWeights(clang::abs(at - inside));
    weights = weights * clang::where(clang::eq(clang::Clamp(point, -1, size), point), share, 0);
    used = used & clang::lt(sample, samples);
    count = count * samples;
    indices.push_back(convert(clang::minimum(at, size - 1), kInt64));
  }
  const Tensor values = clang::index(clang::movedim(Widen(x), {1}, {-1}), indices);
  const Tensor terms = values * clang::unsqueeze(weights, {-1});
  const Tensor kept = clang::where(clang::unsqueeze(used, {-1}), terms, averages ? 0 : -kInfinity);
  const Tensor total = (averages ? clang::sum : clang::amax)(kept, {3, 4, 5, 6});
  const Tensor divisor = count.rank() == 0 ? count : Along(clang::flatten(count), 0, 4);
  const Tensor pooled =
      averages ? total / clang::maximum(divisor, 1) : clang::where(clang::eq(divisor, 0), 0, total);
  return convert(clang::movedim(pooled, {-1}, {1}), x.dtype());
}

Tensor MaxRoiPool(const Tensor& x, const Tensor& rois, Ints pooled_shape, double spatial_scale) {
  CheckRank(x, 4, "X");
  CheckRank(rois, 2, "rois");
  CheckShapeIs(rois, {rois.size(0), 5}, "rois");
  const Shape bins = PerAxis(pooled_shape, 2, 1, "pooled_shape");
  const Tensor scaled = Widen(rois) * spatial_scale;
  const Tensor magnitudes = clang::floor(clang::abs(scaled) + 0.5);
  const Tensor boxes = clang::sign(scaled) * magnitudes;
  Tensor result = clang::take(x, 0, convert(clang::select(rois, 1, 0), kInt64));
  // The last axis is pooled, and the two then change places.
  for (const int64_t axis : {1, 0}) {
    const Tensor start = Along(clang::select(boxes, 1, 2 - axis), 0, 5);
    const Tensor bin =
        clang::maximum(Along(clang::select(boxes, 1, 4 - axis), 0, 5) - start + 1, 1) / bins[axis];
    const Tensor index = Along(Positions(bins[axis], boxes.dtype(), x), 3, 5);
    const Tensor at = Positions(result.size(3), boxes.dtype(), x) - start;
    const Tensor begun = clang::ge(at, clang::floor(index * bin));
    const Tensor covered = begun & clang::lt(at, clang::ceil((index + 1) * bin));
    result = clang::transpose(
        clang::amax(clang::where(covered, clang::unsqueeze(result, {3}), -kInfinity), {4}));
  }
  return clang::where(clang::eq(result, -kInfinity), 0, result);
}

}  // namespace

TM_ONNX_FAMILY(sampling);
TM_ONNX_OP(GridSample,
           "GridSample(X, grid, *, mode='linear', padding_mode='zeros', align_corners=False)",
           kReals);
TM_ONNX_OP(AffineGrid, "AffineGrid(theta, size, *, align_corners=False)", kFloats);
TM_ONNX_OP(
    DeformConv,
    "DeformConv(X, W, offset, B=None, mask=None, *, kernel_shape=[], group=1, offset_group=1, "
    "strides=[], dilations=[], pads=[])",
    kFloats);
TM_ONNX_OP(RoiAlign,
           "RoiAlign(X, rois, batch_indices, *, mode='avg', output_height=1, output_width=1, "
           "sampling_ratio=0, spatial_scale=1.0, coordinate_transformation_mode=None, opset=29)",
           kFloats);
TM_ONNX_OP(MaxRoiPool, "MaxRoiPool(X, rois, *, pooled_shape, spatial_scale=1.0)", kFloats);

}  // namespace tensormeta::onnx
