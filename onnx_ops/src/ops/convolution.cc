// Convolutions, and Col2Im.
#include "tensormeta/prims/convolution.h"

#include "quantized.h"
#include "window.h"

namespace tensormeta::onnx {
namespace {

Window WindowOf(const Tensor& x, const Tensor& w, SymInts kernel_shape, int64_t group,
                TM_WINDOW_PARAMS) {
  CheckMinRank(x, 3, "X");
  CheckRank(w, x.rank(), "W");
  CheckPositive(group, "group");
  TM_CHECK_AS(kUnsupported, x.rank() <= 5, "up to 3 spatial axes are supported, not ",
              x.rank() - 2);
  const SymInts kernel = w.shape().subspan(2);
  TM_CHECK(kernel_shape.empty() || Require(Equal(kernel_shape, kernel)), "kernel_shape ",
           kernel_shape, " is not that of W, ", kernel);
  return {kernel, TM_WINDOW_ARGS};
}

Tensor Conv(const Tensor& x, const Tensor& w, const MaybeTensor& b, SymInts kernel_shape,
            int64_t group, TM_WINDOW_PARAMS) {
  Window window = WindowOf(x, w, kernel_shape, group, TM_WINDOW_ARGS);
  TM_CHECK(x.size(1) == w.size(1) * group, "X has ", x.size(1),
           " channels, where W and group call for ", w.size(1) * group);
  const Shape counts = window.Place(x);
  const Shape none(window.rank());
  if (Equal(window.low, window.high).is_true() &&
      (!window.is_same() || Product(window.strides).Is(1))) {
    return prims::convolution(x, w, b, window.strides, window.low, window.dilations, false, none,
                              group);
  }
  return prims::convolution(window.Covered(x, counts, 0), w, b, window.strides, none,
                            window.dilations, false, none, group);
}

Tensor ConvTranspose(const Tensor& x, const Tensor& w, const MaybeTensor& b, SymInts kernel_shape,
                     int64_t group, TM_WINDOW_PARAMS, Ints output_padding, SymInts output_shape) {
  Window window = WindowOf(x, w, kernel_shape, group, TM_WINDOW_ARGS);
  const Shape none(window.rank());
  const Shape extra = PerAxis(output_padding, window.rank(), 0, "output_padding");
  TM_CHECK_VALUE(output_shape.empty() || std::ssize(output_shape) == window.rank() ||
                     std::ssize(output_shape) == x.rank(),
                 "output_shape ", output_shape, " must have an entry for each spatial axis");
  for (const SymInt size : x.shape().subspan(2))
    TM_CHECK(size > 0, "X must not be empty along a spatial axis");
  Tensor result = prims::convolution(x, w, std::nullopt, window.strides, none, window.dilations,
                                     true, none, group);
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const SymInt whole = result.size(axis + 2) + extra[axis];
    SymInt size = whole - window.low[axis] - window.high[axis];
    if (!output_shape.empty() || window.is_same()) {
      size = output_shape.empty() ? x.size(axis + 2) * window.strides[axis]
                                  : output_shape.last(window.rank())[axis];
      window.Share(axis, Max(whole - size, 0));
    }
    TM_CHECK(size > 0, "the pads leave ", size, " elements along axis ", axis + 2);
    const SymInt missing = Max(window.low[axis] + size - result.size(axis + 2), 0);
    if (!missing.Is(0)) result = clang::pad(result, none, WithSize(none, axis, missing), 0);
    result = clang::narrow(result, axis + 2, window.low[axis], size);
  }
  if (!b) return result;
  CheckSameDType(x, *b, "X and B");
  CheckShapeIs(*b, {result.size(1)}, "B");
  return result + Along(*b, 1, result.rank());
}

// A scale or zero point for the whole tensor, or for each position along `axis`.
Tensor PerChannel(const Tensor& given, SymInt channels, int64_t axis, int64_t rank) {
  const Tensor vector = StretchOneWay(clang::flatten(given), {channels}, "a scale or zero point");
  return Along(convert(vector, kFloat64), axis, rank);
}

// float64 holds every sum of such products exactly.
Tensor Centered(const Tensor& a, const MaybeTensor& zero_point, SymInt channels) {
  CheckDType(a.dtype(), kInt8 | kUInt8);
  CheckMinRank(a, 3, "the input");
  const Tensor wide = convert(a, kFloat64);
  return zero_point ? wide - PerChannel(*zero_point, channels, 0, a.rank()) : wide;
}

Tensor ConvInteger(const Tensor& x, const Tensor& w, const MaybeTensor& x_zero,
                   const MaybeTensor& w_zero, SymInts kernel_shape, int64_t group,
                   TM_WINDOW_PARAMS) {
  CheckMinRank(w, 3, "w");
  const Tensor input = Centered(x, x_zero, 1);
  const Tensor sums = Conv(input, Centered(w, w_zero, w.size(0)), std::nullopt, kernel_shape, group,
                           TM_WINDOW_ARGS);
  return convert(clang::round(sums), kInt32);
}

Tensor QLinearConv(const Tensor& x, const Tensor& x_scale, const Tensor& x_zero, const Tensor& w,
                   const Tensor& w_scale, const Tensor& w_zero, const Tensor& y_scale,
                   const Tensor& y_zero, const MaybeTensor& b, SymInts kernel_shape, int64_t group,
                   TM_WINDOW_PARAMS) {
  CheckDType(y_zero.dtype(), kInt8 | kUInt8, "y_zero_point");
  Tensor sums =
      convert(ConvInteger(x, w, x_zero, w_zero, kernel_shape, group, TM_WINDOW_ARGS), kFloat64);
  if (b) sums = sums + PerChannel(*b, w.size(0), 1, x.rank());
  const Tensor product = AsScalar(x_scale, "x_scale") * w_scale;
  const Tensor scale = PerChannel(product / AsScalar(y_scale, "y_scale"), w.size(0), 1, x.rank());
  const Tensor rounded = clang::round(sums * scale);
  return Saturated(rounded + AsScalar(y_zero, "y_zero_point"), y_zero.dtype());
}

TensorPair CausalConvWithState(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                               const MaybeTensor& past_state, std::string_view activation,
                               int64_t dilation) {
  const bool activates = Choice("activation", activation, {"none", "silu", "swish"}) != 0;
  CheckRank(input, 3, "input");
  CheckRank(weight, 3, "weight");
  CheckShapeIs(weight, {input.size(1), 1, weight.size(2)}, "weight");
  CheckPositive(dilation, "dilation");
  const SymInt history = (weight.size(2) - 1) * dilation;
  const SymInt length = input.size(2);
  const Shape state_shape = WithSize(input.shape(), 2, history);
  if (past_state) CheckShapeIs(*past_state, state_shape, "past_state");
  const Tensor all = clang::cat({past_state ? *past_state : Full(state_shape, 0, input), input}, 2);
  // One more sample lets the kernel fit when there is no input.
  const Tensor padded = clang::pad(Widen(all), {0}, {1}, 0);
  const Tensor kernel = Widen(weight);
  const Tensor sums =
      prims::convolution(padded, kernel, bias ? MaybeTensor(Widen(*bias)) : std::nullopt, {1}, {0},
                         {dilation}, false, {0}, input.size(1));
  const Tensor z = clang::narrow(sums, 2, 0, length);
  return {convert(activates ? z * clang::sigmoid(z) : z, input.dtype()),
          clang::narrow(all, 2, length, history)};
}

Tensor Col2Im(const Tensor& input, const Sizes& image_shape, const Sizes& block_shape, Ints strides,
              Ints dilations, Ints pads) {
  CheckRank(input, 3, "input");
  TM_CHECK(!block_shape.empty() && image_shape.size() == block_shape.size(),
           "image_shape and block_shape must have the same length");
  CheckShape(image_shape);
  Window window(block_shape, strides, dilations, pads, "NOTSET");
  const SymInt pixels = Product(image_shape);
  const Tensor places = clang::reshape(Iota(pixels, input.device()), Joined({1, 1}, image_shape));
  const Shape counts = window.Place(places);
  const SymInt block = Product(block_shape);
  TM_CHECK(Require(Mod(input.size(1), block) == 0) && Require(input.size(2) == Product(counts)),
           "input must have shape [N, C * ", block, ", ", Product(counts), "], not ",
           input.shape());
  // What falls in the padding goes to one spare pixel.
  const Tensor targets =
      clang::reshape(window.Patches(places, counts, pixels), {input.size(2), block});
  const Shape outer = {input.size(0), FloorDiv(input.size(1), block)};
  const Tensor columns = clang::reshape(input, Joined(outer, {block * input.size(2)}));
  const Tensor at = clang::expand(clang::flatten(clang::transpose(targets)), columns.shape());
  const Tensor sums =
      clang::scatter(Full(Joined(outer, {pixels + 1}), 0, input), 2, at, columns, "sum");
  return clang::unflatten(clang::narrow(sums, 2, 0, pixels), 2, image_shape);
}

}  // namespace

#define TM_CONV_SCHEMA "*, kernel_shape=[], group=1, " TM_WINDOW_SCHEMA

TM_ONNX_FAMILY(convolution);
TM_ONNX_OP(Conv, "Conv(X, W, B=None, " TM_CONV_SCHEMA ")", kFloats);
TM_ONNX_OP(ConvTranspose,
           "ConvTranspose(X, W, B=None, " TM_CONV_SCHEMA ", output_padding=[], output_shape=[])",
           kFloats);
TM_ONNX_OP(ConvInteger,
           "ConvInteger(x, w, x_zero_point=None, w_zero_point=None, " TM_CONV_SCHEMA ")",
           kInt8 | kUInt8);
TM_ONNX_OP(QLinearConv,
           "QLinearConv(x, x_scale, x_zero_point, w, w_scale, w_zero_point, y_scale, y_zero_point, "
           "B=None, " TM_CONV_SCHEMA ")",
           kInt8 | kUInt8);
TM_ONNX_OP(CausalConvWithState,
           "CausalConvWithState(input, weight, bias=None, past_state=None, *, activation='none', "
           "dilation=1)",
           kFloats);
TM_ONNX_OP(Col2Im, "Col2Im(input, image_shape, block_shape, *, strides=[], dilations=[], pads=[])",
           kReals);

#undef TM_CONV_SCHEMA

}  // namespace tensormeta::onnx
