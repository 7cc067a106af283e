// Conversions between element types.
#include <cmath>

#include "family.h"
#include "folding.h"
#include "quantized.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::onnx {
namespace {

// A power of two, which is float32's exponent alone.
Tensor ToExponent(const Tensor& input, bool saturate, std::string_view round_mode) {
  constexpr int64_t kFractionBits = 23;
  constexpr int64_t kUnit = int64_t{1} << kFractionBits;
  constexpr int64_t kCarries[] = {kUnit - 1, 0, kUnit / 2};
  const int64_t carry = kCarries[Choice("round_mode", round_mode, {"up", "down", "nearest"})];
  const Tensor x = clang::abs(convert(input, kFloat32));
  const Tensor bits = convert(prims::bitcast(x, kInt32), kInt64);
  const Tensor exponent =
      clang::minimum(clang::shift_right(bits + carry, kFractionBits), saturate ? 254 : 255);
  return prims::bitcast(convert(clang::where(clang::IsNan(x), 255, exponent), kUInt8),
                        kFloat8E8M0FNU);
}

Tensor ToFloat8(const Tensor& input, DType to, bool saturate) {
  const Tensor x = convert(input, input.dtype() == kFloat64 ? kFloat64 : kFloat32);
  if (saturate) return convert(clang::Clamp(x, Lowest(to), Highest(to)), to);
  if (to != kFloat8E4M3FN) return convert(x, to);
  // Some versions of PyTorch saturate this type. Above 464 it rounds to the pattern of NaN.
  return convert(clang::where(clang::gt(clang::abs(x), 464), std::nan(""), x), to);
}

Tensor Cast(const Tensor& input, DType to, bool saturate, std::string_view round_mode) {
  if (input.dtype() == to) return input;
  if (to == kFloat8E8M0FNU) return ToExponent(input, saturate, round_mode);
  if (kFloat8s.Has(to)) return ToFloat8(input, to, saturate);
  return Folded(convert(input, to), input, [&](const Scalar& value) {
    return value.is_constant() || !IsFloating(to) || IsExact(value) ? Element(value) : std::nullopt;
  });
}

Tensor CastLike(const Tensor& input, const Tensor& target, bool saturate,
                std::string_view round_mode) {
  return Cast(input, target.dtype(), saturate, round_mode);
}

Tensor BitCast(const Tensor& input, DType to) {
  TM_CHECK_TYPE(ItemSize(to) == ItemSize(input.dtype()), to, " is not as wide as ", input.dtype());
  return to == input.dtype() ? input : prims::bitcast(input, to);
}

// A scale or zero point, for the tensor, an axis or blocks along it, in a form that broadcasts.
Tensor Spread(const Tensor& given, const Tensor& x, int64_t axis, int64_t block_size,
              std::string_view name) {
  TM_CHECK_VALUE(block_size >= 0, "block_size must not be negative");
  if (given.rank() == 0 || (given.rank() == 1 && given.size(0).Is(1))) return AsScalar(given, name);
  axis = Axis(axis, x.rank());
  if (block_size == 0) {
    CheckShapeIs(given, {x.size(axis)}, name);
    return Along(given, axis, x.rank());
  }
  CheckShapeIs(given, WithSize(x.shape(), axis, CeilDiv(x.size(axis), block_size)), name);
  return clang::take(given, axis, clang::floor_divide(Iota(x.size(axis), x.device()), block_size));
}

Tensor QuantizeLinear(const Tensor& x, const Tensor& scale, const MaybeTensor& zero_point,
                      int64_t axis, int64_t block_size, MaybeDType output_dtype,
                      MaybeDType precision, bool saturate) {
  const DType to = output_dtype.value_or(zero_point ? zero_point->dtype() : kUInt8);
  CheckDType(to, kInt8 | kUInt8 | kInt16 | kUInt16 | kInt32 | kFloat8s, "the output");
  TM_CHECK_TYPE(!zero_point || zero_point->dtype() == to,
                "y_zero_point must have the output's type, ", to);
  const DType dtype = precision.value_or(kFloats.Has(scale.dtype()) ? scale.dtype() : kFloat32);
  const Tensor divisor = Spread(convert(scale, dtype), x, axis, block_size, "y_scale");
  const Tensor scaled = Widen(convert(x, dtype) / divisor);
  const Operand zero = zero_point ? Operand(Spread(convert(*zero_point, scaled.dtype()), x, axis,
                                                   block_size, "y_zero_point"))
                                  : 0;
  return IsFloating(to) ? ToFloat8(scaled + zero, to, saturate)
                        : Saturated(clang::round(scaled) + zero, to);
}

Tensor DequantizeLinear(const Tensor& x, const Tensor& scale, const MaybeTensor& zero_point,
                        int64_t axis, int64_t block_size, MaybeDType output_dtype) {
  Tensor wide = convert(x, kFloat32);
  if (zero_point) {
    CheckSameDType(x, *zero_point, "x and x_zero_point");
    wide = wide - Spread(convert(*zero_point, kFloat32), x, axis, block_size, "x_zero_point");
  }
  const DType dtype = output_dtype.value_or(kFloats.Has(scale.dtype()) ? scale.dtype() : kFloat32);
  return convert(wide * Spread(convert(scale, kFloat32), x, axis, block_size, "x_scale"), dtype);
}

// Pack's view of a row: groups of `group` digits in `radix`, each stored in `bits` bits.
struct Packing {
  Packing(MaybeInt given_bits, MaybeInt given_radix, MaybeInt group_size) {
    TM_CHECK_VALUE(given_bits ? !given_radix && !group_size : given_radix && group_size,
                   "give either bits, or both radix and group_size");
    TM_CHECK_VALUE(!given_bits || (*given_bits >= 1 && *given_bits <= 8),
                   "bits must be from 1 to 8");
    radix = given_bits ? int64_t{1} << *given_bits : *given_radix;
    group = group_size.value_or(1);
    TM_CHECK_VALUE(radix >= 2 && radix <= 256 && group >= 1,
                   "radix must be from 2 to 256, and group_size positive");
    SymInt limit = 1;
    for (int64_t i = 0; i < group; ++i) {
      places.emplace_back(limit);
      limit *= radix;
    }
    bits = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(limit.word() - 1)));
  }

  Tensor Places(const Tensor& like) const {
    return clang::constant(places, {group}, kInt64, like.device());
  }

  int64_t radix;
  int64_t group;
  int64_t bits;
  std::vector<Scalar> places;
};

// The last dimension, padded with zeros or cut, as `count` groups of `size`.
Tensor Grouped(const Tensor& a, SymInt count, int64_t size) {
  const Tensor padded = clang::pad(a, {0}, {size}, 0);
  return clang::unflatten(clang::narrow(padded, -1, 0, count * size), -1, {count, size});
}

// The same stream of bits, from words of `from` bits to `count` words of `to`.
Tensor Rechunked(const Tensor& words, int64_t from, int64_t to, SymInt count) {
  const Tensor stream = Grouped(Fields(words, from, 1), count, to);
  return clang::sum(clang::shift_left(stream, Iota(to, words.device())), {-1});
}

Tensor Pack(const Tensor& x, int64_t axis, MaybeInt bits, MaybeInt radix, MaybeInt group_size,
            DType output_type) {
  CheckDType(output_type, kUInt8 | kUInt32, "output_type");
  axis = Axis(axis, x.rank());
  const Packing packing(bits, radix, group_size);
  const SymInt groups = CeilDiv(x.size(axis), packing.group);
  const Tensor digits =
      Grouped(convert(clang::movedim(x, {axis}, {-1}), kInt64), groups, packing.group);
  const Tensor codes = clang::sum(digits * packing.Places(x), {-1});
  const int64_t width = 8 * ItemSize(output_type);
  const Tensor words = Rechunked(codes, packing.bits, width, CeilDiv(groups * packing.bits, width));
  return convert(clang::movedim(words, {-1}, {axis}), output_type);
}

Tensor Unpack(const Tensor& x, const Tensor& count, int64_t axis, MaybeInt bits, MaybeInt radix,
              MaybeInt group_size) {
  axis = Axis(axis, x.rank());
  const Packing packing(bits, radix, group_size);
  const SymInt length = SizeIn(AsScalar(count, "count"));
  const SymInt groups = CeilDiv(length, packing.group);
  const int64_t width = 8 * ItemSize(x.dtype());
  TM_CHECK(x.size(axis) == CeilDiv(groups * packing.bits, width), x.size(axis),
           " words do not hold ", length, " codes");
  const Tensor words = convert(clang::movedim(x, {axis}, {-1}), kInt64);
  const Tensor codes = clang::unsqueeze(Rechunked(words, width, packing.bits, groups), {-1});
  const Tensor digits =
      clang::remainder(clang::floor_divide(codes, packing.Places(x)), packing.radix);
  const Tensor row = clang::narrow(clang::flatten(digits, -2, -1), -1, 0, length);
  return convert(clang::movedim(row, {-1}, {axis}), kUInt8);
}

}  // namespace

Tensor Saturated(const Tensor& whole, DType dtype) {
  // float32 would round the ends of int32 out of its range.
  const Tensor exact = dtype == kInt32 ? convert(whole, kFloat64) : whole;
  return convert(clang::Clamp(exact, Lowest(dtype), Highest(dtype)), dtype);
}

Tensor Fields(const Tensor& words, int64_t word_bits, int64_t bits) {
  const Tensor shifts = Positions(word_bits / bits, words.dtype(), words) * bits;
  const Tensor fields =
      clang::shift_right(clang::unsqueeze(words, {-1}), shifts) & ((1 << bits) - 1);
  return clang::flatten(fields, -2, -1);
}

TensorTriple DynamicQuantizeLinear(const Tensor& x) {
  const Tensor low = clang::minimum(clang::amin(x, AllDims(x)), 0);
  const Tensor range = clang::maximum(clang::amax(x, AllDims(x)), 0) - low;
  const Tensor step = range / 255;
  const Tensor scale = clang::where(clang::eq(range, 0), 1, step);
  const Tensor zero = clang::round(clang::Clamp(-low / scale, 0, 255));
  return {Saturated(clang::round(x / scale) + zero, kUInt8), scale, convert(zero, kUInt8)};
}

TM_ONNX_FAMILY(quantization);
TM_ONNX_OP(Cast, "Cast(input, *, to, saturate=True, round_mode='up')");
TM_ONNX_OP(CastLike, "CastLike(input, target_type, *, saturate=True, round_mode='up')");
TM_ONNX_OP(BitCast, "BitCast(input, *, to)");
TM_ONNX_OP(QuantizeLinear,
           "QuantizeLinear(x, y_scale, y_zero_point=None, *, axis=1, block_size=0, "
           "output_dtype=None, precision=None, saturate=True)",
           kFloats | kInt32);
TM_ONNX_OP(
    DequantizeLinear,
    "DequantizeLinear(x, x_scale, x_zero_point=None, *, axis=1, block_size=0, output_dtype=None)",
    kIntegers | kFloat8s);
TM_ONNX_OP(DynamicQuantizeLinear, "DynamicQuantizeLinear(x)", kFloat32);
TM_ONNX_OP(Pack, "Pack(X, *, axis=-1, bits=None, radix=None, group_size=None, output_type=uint8)",
           kUInt8);
TM_ONNX_OP(Unpack, "Unpack(X, count, *, axis=-1, bits=None, radix=None, group_size=None)",
           kUInt8 | kUInt32);

TM_ONNX_OP(QuantizeLinear,
           "ms_QuantizeLinear(x, y_scale, y_zero_point=None, *, axis=1, block_size=0, "
           "output_dtype=None, precision=None, saturate=True)",
           kFloats);
TM_ONNX_OP(DequantizeLinear,
           "ms_DequantizeLinear(x, x_scale, x_zero_point=None, *, axis=1, block_size=0, "
           "output_dtype=None)",
           kIntegers);

}  // namespace tensormeta::onnx
