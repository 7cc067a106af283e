// Ops that rearrange, join and split tensors.
#include "family.h"
#include "tensormeta/meta/known_values.h"

namespace tensormeta::onnx {
namespace {

std::tuple<Value> Identity(const Value& input) { return input; }

Tensor Reshape(const Tensor& data, const Sizes& given, bool allowzero) {
  Shape shape = given;
  bool open = false;
  for (int64_t dim = 0; dim < std::ssize(shape); ++dim) {
    SymInt& size = shape[dim];
    const bool is_size = Provable(size >= 0);
    open = open || (!is_size && !size.is_constant());
    if (allowzero) continue;
    if (dim >= data.rank()) {
      TM_CHECK(size != 0, "the 0 at position ", dim, " of shape ", given, " has no size to copy");
    } else if (size.Is(0) || !is_size) {
      size = Select(size == 0, data.size(dim), size);
    } else if (size.word() != data.size(dim).word()) {
      // A size that was computed and came to 0 would be replaced, which no model intends.
      if (!Require(size != 0 | data.size(dim) == 0)) size = data.size(dim);
    }
  }
  if (!open) return clang::reshape(data, shape);
  // Any entry may be the -1 at run time.
  Tensor sizes =
      clang::constant({shape.begin(), shape.end()}, {shape.size()}, kInt64, data.device());
  const Tensor rest =
      clang::floor_divide(data.numel(), clang::maximum(-clang::prod(sizes, {0}), 1));
  sizes = clang::where(clang::eq(sizes, -1), rest, sizes);
  for (int64_t dim = 0; dim < std::ssize(shape); ++dim) {
    if (!shape[dim].is_constant() && !Provable(shape[dim] >= 0))
      shape[dim] = SizeIn(clang::select(sizes, 0, dim));
  }
  return clang::reshape(data, shape);
}

Tensor Flatten(const Tensor& input, int64_t axis) {
  if (axis != input.rank()) axis = Axis(axis, input.rank());
  return clang::reshape(input,
                        {Product(input.shape().first(axis)), Product(input.shape().subspan(axis))});
}

Tensor Squeeze(const Tensor& data, const MaybeAxes& axes) {
  if (axes && !axes->empty()) return clang::squeeze(data, AxesOf(*axes, data.rank()));
  Dims ones;
  for (int64_t dim = 0; dim < data.rank(); ++dim) {
    const SymBool is_one = data.size(dim) == 1;
    TM_CHECK_AS(kUnsupported, Provable(is_one) || Provable(!is_one) || Example(data.size(dim)),
                "without axes, the result's rank depends on whether ", data.size(dim),
                " is 1: declare the model's inputs with sizes, ranges or examples that settle it");
    if (Guard(is_one)) ones.push_back(dim);
  }
  return clang::squeeze(data, ones);
}

Tensor Unsqueeze(const Tensor& data, const Axes& axes) {
  return clang::unsqueeze(data, AxesOf(axes, data.rank() + std::ssize(axes)));
}

Tensor Transpose(const Tensor& data, std::optional<Ints> perm) {
  Dims order = perm ? AxesOf(*perm, data.rank()) : AllDims(data);
  if (!perm) std::reverse(order.begin(), order.end());
  return clang::permute(data, order);
}

Tensor Expand(const Tensor& input, const Sizes& given) {
  CheckShape(given);
  const Shape shape = Broadcast(input.shape(), given);
  return clang::expand(Stretch(input, shape), shape);
}

Tensor Tile(const Tensor& input, const Sizes& repeats) {
  TM_CHECK(std::ssize(repeats) == input.rank(), "repeats ", repeats,
           " must have an entry for each of the ", input.rank(), " axes");
  Tensor result = input;
  for (int64_t dim = 0; dim < input.rank(); ++dim) {
    TM_CHECK(repeats[dim] >= 0, "repeats ", repeats, " must not be negative");
    if (repeats[dim].Is(1)) continue;
    const Shape shape = WithInserted(result.shape(), dim, repeats[dim]);
    result = clang::flatten(clang::expand(clang::unsqueeze(result, {dim}), shape), dim, dim + 1);
  }
  return result;
}

Tensor Concat(Tensors inputs, int64_t axis) {
  TM_CHECK_VALUE(!inputs.empty(), "there must be at least one input");
  for (const Tensor& a : inputs) CheckSameDType(inputs[0], a, "the inputs");
  Tensor result = clang::cat(inputs, Axis(axis, inputs[0].rank()));
  const auto is_known = [](const Tensor& a) { return a.storage().known_values != nullptr; };
  if (result.rank() != 1 || !IsInteger(result.dtype()) || is_known(result) ||
      context.symbols == nullptr || !result.size(0).is_constant() ||
      result.size(0).word() > kMaxKnownValues || std::ranges::none_of(inputs, is_known)) {
    return result;
  }
  // A shape with one size from data must not lose the others.
  Shape sizes;
  for (const Tensor& a : inputs) sizes = Joined(sizes, ReadSizes(a));
  SetKnownValues(result, [&](Ints position) { return Scalar(sizes[position[0]]); });
  return result;
}

TensorList Pieces(const Tensor& input, int64_t axis, SymInts sizes) {
  CheckShape(sizes);
  TM_CHECK(Sum(sizes) == input.size(axis), "split ", sizes, " must add up to ", input.size(axis),
           ", the size of axis ", axis);
  TensorList pieces;
  SymInt start = 0;
  for (const SymInt size : sizes) {
    pieces.push_back(clang::narrow(input, axis, start, size));
    start += size;
  }
  return pieces;
}

// `count` pieces of `each`, of which the last may be shorter.
TensorList EvenPieces(const Tensor& input, int64_t axis, int64_t count, SymInt each) {
  TM_CHECK_AS(kUnsupported, count <= kMaxOutputs, "up to ", kMaxOutputs,
              " pieces are supported, not ", count);
  Shape sizes(count, each);
  if (count > 0) sizes.back() = input.size(axis) - each * (count - 1);
  return Pieces(input, axis, sizes);
}

TensorList Split(const Tensor& input, const MaybeSizes& split, int64_t axis, MaybeInt num_outputs,
                 int64_t outputs) {
  axis = Axis(axis, input.rank());
  if (split && !split->empty()) return Pieces(input, axis, *split);
  const int64_t count = num_outputs.value_or(outputs);
  CheckPositive(count, "num_outputs");
  const SymInt size = input.size(axis);
  if (num_outputs) return EvenPieces(input, axis, count, CeilDiv(size, count));
  TM_CHECK(Mod(size, count) == 0, "axis ", axis, ", of size ", size,
           ", does not split evenly into ", count);
  return EvenPieces(input, axis, count, FloorDiv(size, count));
}

std::tuple<TensorList> SplitToSequence(const Tensor& input, const MaybeTensor& split, int64_t axis,
                                       bool keepdims) {
  axis = Axis(axis, input.rank());
  if (split && split->rank() > 0) return Pieces(input, axis, ReadSizes(*split));
  const SymInt each = split ? IntegerIn(*split, "split") : 1;
  TM_CHECK(each > 0, "split must be positive, not ", each);
  TensorList pieces = EvenPieces(input, axis, GuardInt(CeilDiv(input.size(axis), each)), each);
  if (split || keepdims) return pieces;
  for (Tensor& piece : pieces) piece = clang::squeeze(piece, {axis});
  return pieces;
}

// Exporters write the ends of int64 for "all the way", and those would overflow.
constexpr int64_t kFar = int64_t{1} << 62;

Tensor SliceBackward(const Tensor& data, int64_t axis, SymInt start, SymInt end, SymInt step) {
  const SymInt size = data.size(axis);
  const auto place = [&](SymInt bound, int64_t least) {
    if (bound.is_constant() && bound.word() >= kFar) return size - 1;
    if (bound.is_constant() && bound.word() <= -kFar) return Min(least, size - 1);
    return Min(Max(WrapIndex(bound, size), least), size - 1);
  };
  const Tensor window = clang::slice(data, axis, place(end, -1) + 1, place(start, 0) + 1);
  return clang::slice(clang::flip(window, {axis}), axis, std::nullopt, std::nullopt,
                      -Max(step, -std::numeric_limits<int64_t>::max()));
}

Tensor SliceOf(const Tensor& data, const Sizes& starts, const Sizes& ends, const MaybeAxes& axes,
               const MaybeSizes& steps) {
  const Dims dims = AxesOf(axes ? Dims(*axes) : DimRange(0, std::ssize(starts)), data.rank());
  TM_CHECK(starts.size() == dims.size() && ends.size() == dims.size() &&
               (!steps || steps->size() == dims.size()),
           "starts, ends, axes and steps must have the same length");
  const auto bound = [](SymInt given) {
    return given.is_constant() && given.word() <= -kFar ? 0 : given;
  };
  Tensor result = data;
  for (size_t i = 0; i < dims.size(); ++i) {
    const SymInt step = steps ? (*steps)[i] : 1;
    TM_CHECK(step != 0, "a step must not be 0");
    result = Guard(step > 0) ? clang::slice(result, dims[i], bound(starts[i]), bound(ends[i]), step)
                             : SliceBackward(result, dims[i], starts[i], ends[i], step);
  }
  return result;
}

enum PadMode : uint8_t { kConstant, kReflect, kEdge, kWrap };

// Pads one axis with its own elements.
Tensor PadFromInside(const Tensor& data, int64_t axis, SymInt low, SymInt high, int mode) {
  const SymInt start = Max(-low, 0);
  const SymInt size = data.size(axis) - start + Min(high, 0);
  const Tensor kept = clang::narrow(data, axis, start, size);
  const Tensor at = Iota(data.size(axis) + low + high, data.device()) - Max(low, 0);
  if (mode == kEdge) return clang::take(kept, axis, clang::Clamp(at, 0, size - 1));
  if (mode == kWrap) return clang::take(kept, axis, clang::remainder(at, Max(size, 1)));
  const Tensor phase = clang::remainder(at, Max(2 * size - 2, 1));
  return clang::take(kept, axis, clang::minimum(phase, Max(2 * size - 2, 0) - phase));
}

// Pads one axis with `value`, to exactly the sum of the sizes, whatever their signs.
Tensor PadAxis(const Tensor& data, int64_t axis, SymInt low, SymInt high, const Scalar& value) {
  const Shape none(data.rank());
  const Tensor padded = clang::pad(data, WithSize(none, axis, Max(low, 0)),
                                   WithSize(none, axis, Max(high, 0)), value);
  return clang::narrow(padded, axis, Max(-low, 0), data.size(axis) + low + high);
}

Tensor Pad(const Tensor& data, const Sizes& pads, const MaybeTensor& constant_value,
           const MaybeAxes& axes, std::string_view mode_name, double value) {
  const int mode = Choice("mode", mode_name, {"constant", "reflect", "edge", "wrap"});
  const Dims dims = axes ? AxesOf(*axes, data.rank()) : AllDims(data);
  TM_CHECK(pads.size() == 2 * dims.size(), "pads ", pads, " must have two entries for each of ",
           dims.size(), " axes");
  const bool has_value = mode == kConstant && constant_value && !constant_value->numel().Is(0);
  const Scalar fill = has_value ? NumberIn(*constant_value, "constant_value") : value;
  Tensor result = data;
  for (size_t i = 0; i < dims.size(); ++i) {
    const SymInt low = pads[i];
    const SymInt high = pads[i + dims.size()];
    if (low.Is(0) && high.Is(0)) continue;
    TM_CHECK(data.size(dims[i]) + low + high >= 0, "pads ", pads, " remove more than all of axis ",
             dims[i]);
    result = mode == kConstant ? PadAxis(result, dims[i], low, high, fill)
                               : PadFromInside(result, dims[i], low, high, mode);
  }
  return result;
}

Tensor CenterCropPad(const Tensor& data, const Sizes& shape, std::optional<Ints> axes) {
  const Dims dims = axes ? AxesOf(*axes, data.rank()) : AllDims(data);
  TM_CHECK(shape.size() == dims.size(), "shape ", shape, " must have an entry for each of ",
           dims.size(), " axes");
  CheckShape(shape);
  Tensor result = data;
  for (size_t i = 0; i < dims.size(); ++i) {
    const SymInt growth = shape[i] - data.size(dims[i]);
    const SymInt low = Select(growth >= 0, FloorDiv(growth, 2), -FloorDiv(-growth, 2));
    result = PadAxis(result, dims[i], low, growth - low, 0);
  }
  return result;
}

bool HasDepthFirst(const Tensor& input, int64_t blocksize, std::string_view mode) {
  CheckRank(input, 4, "input");
  CheckPositive(blocksize, "blocksize");
  return Choice("mode", mode, {"DCR", "CRD"}) == 0;
}

Tensor DepthToSpace(const Tensor& input, int64_t block, std::string_view mode) {
  const bool depth_first = HasDepthFirst(input, block, mode);
  TM_CHECK(Mod(input.size(1), block * block) == 0, "the channels (", input.size(1),
           ") must be a multiple of blocksize squared");
  const SymInt channels = FloorDiv(input.size(1), block * block);
  const Tensor blocks =
      depth_first
          ? clang::permute(clang::unflatten(input, 1, {block, block, channels}), {0, 3, 4, 1, 5, 2})
          : clang::permute(clang::unflatten(input, 1, {channels, block, block}),
                           {0, 1, 4, 2, 5, 3});
  return clang::reshape(blocks,
                        {input.size(0), channels, input.size(2) * block, input.size(3) * block});
}

Tensor SpaceToDepth(const Tensor& input, int64_t block, std::string_view mode) {
  const bool depth_first = HasDepthFirst(input, block, mode);
  TM_CHECK(Require(Mod(input.size(2), block) == 0) && Require(Mod(input.size(3), block) == 0),
           "the height and width, ", input.shape().last(2), ", must be multiples of blocksize");
  const Tensor blocks =
      clang::reshape(input, {input.size(0), input.size(1), FloorDiv(input.size(2), block), block,
                             FloorDiv(input.size(3), block), block});
  return clang::flatten(
      clang::permute(blocks, depth_first ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4}), 1, 3);
}

}  // namespace

TM_ONNX_FAMILY(shapes);
TM_ONNX_OP(Identity, "Identity(input)");
TM_ONNX_OP(Reshape, "Reshape(data, shape, *, allowzero=False)");
TM_ONNX_OP(Flatten, "Flatten(input, *, axis=1)");
TM_ONNX_OP(Squeeze, "Squeeze(data, axes=None)");
TM_ONNX_OP(Unsqueeze, "Unsqueeze(data, axes)");
TM_ONNX_OP(Transpose, "Transpose(data, *, perm=None)");
TM_ONNX_OP(Expand, "Expand(input, shape)");
TM_ONNX_OP(Tile, "Tile(input, repeats)");
TM_ONNX_OP(Concat, "Concat(*inputs, axis)");
TM_ONNX_OP(Split, "Split(input, split=None, *, axis=0, num_outputs=None, outputs=1)");
TM_ONNX_OP(SplitToSequence, "SplitToSequence(input, split=None, *, axis=0, keepdims=True)");
TM_ONNX_OP(SliceOf, "Slice(data, starts, ends, axes=None, steps=None)");
TM_ONNX_OP(Pad, "Pad(data, pads, constant_value=None, axes=None, *, mode='constant', value=0.0)");
TM_ONNX_OP(CenterCropPad, "CenterCropPad(input_data, shape, *, axes=None)");
TM_ONNX_OP(DepthToSpace, "DepthToSpace(input, *, blocksize, mode='DCR')");
TM_ONNX_OP(SpaceToDepth, "SpaceToDepth(input, *, blocksize, mode='DCR')");

}  // namespace tensormeta::onnx
