// What a family of ONNX ops includes: the core language, and the rules that the layer shares.
#pragma once

#include <initializer_list>
#include <limits>

#include "onnx_ops/internal/op.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::onnx {

using clang::convert;
using clang::Full;
using clang::Iota;
using clang::Widen;

using MaybeInt = std::optional<int64_t>;
using MaybeAxes = std::optional<Axes>;
using MaybeSizes = std::optional<Sizes>;
using MaybeDType = std::optional<DType>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr DTypeSet kIntegers = kInts | kWideUnsigned;
inline constexpr DTypeSet kNumeric = kIntegers | kFloats;
// Far above any real stride, kernel or count in an attribute, and safe to multiply.
inline constexpr int64_t kMaxAttribute = (int64_t{1} << 31) - 1;

// An axis counted from the start. Unlike a dimension in PyTorch, a scalar has none.
int64_t Axis(int64_t axis, int64_t rank);
// Each of them, in the order given. None may repeat.
Dims AxesOf(Ints axes, int64_t rank);
// The position of `given` among `choices`, for the attribute `name`.
int Choice(std::string_view name, std::string_view given,
           std::initializer_list<std::string_view> choices);
void CheckRank(const Tensor& a, int64_t rank, std::string_view name);
void CheckMinRank(const Tensor& a, int64_t rank, std::string_view name);
void CheckShapeIs(const Tensor& a, SymInts shape, std::string_view name);
void CheckPositive(int64_t attribute, std::string_view name);

// Either of two symbolic sizes may be the 1, so the result may be a conditional.
Shape Broadcast(SymInts a, SymInts b);
// `a` with each size 1 or that of `shape`, so that the core language can broadcast it. `shape` is
// from Broadcast.
Tensor Stretch(const Tensor& a, SymInts shape);
// Both, stretched to their common shape.
TensorPair Stretch(const Tensor& a, const Tensor& b);
// The same, for an operand that may not make `shape` grow.
Tensor StretchOneWay(const Tensor& a, SymInts shape, std::string_view name);
// The matrix product, whose batch dimensions broadcast by those rules.
Tensor MatrixProduct(const Tensor& a, const Tensor& b);

// PyTorch has no arithmetic on uint16, uint32 and uint64, so int64 carries their bits.
inline Tensor Carried(const Tensor& a) {
  return kWideUnsigned.Has(a.dtype()) ? clang::convert(a, kInt64) : a;
}
// The same in a form that compares as `a` does, and back.
Tensor Ordered(const Tensor& a);
Tensor FromOrdered(const Tensor& a, DType dtype);

// The one element of `a`, as a 0-d tensor.
Tensor AsScalar(const Tensor& a, std::string_view name);
// The same as a number, which is known or else read at run time.
inline Scalar NumberIn(const Tensor& a, std::string_view name) {
  return ReadScalar(AsScalar(a, name));
}
inline SymInt IntegerIn(const Tensor& a, std::string_view name) {
  CheckDType(a.dtype(), kIntegers, name);
  return ToSymInt(NumberIn(a, name));
}
// A size that `count`, a 0-d tensor that is never negative, holds at run time.
SymInt SizeIn(const Tensor& count);
// int64 positions, with the negative ones counted from `size`.
Tensor Wrapped(const Tensor& indices, SymInt size);
// A vector as a tensor of `rank` dimensions that runs along `axis`.
Tensor Along(const Tensor& vector, int64_t axis, int64_t rank);
// Each slice along `axis`, `times` times in a row.
Tensor RepeatEach(const Tensor& a, int64_t axis, SymInt times);
inline Tensor Positions(SymInt count, DType dtype, const Tensor& like) {
  return clang::convert(Iota(count, like.device()), dtype);
}

}  // namespace tensormeta::onnx

#define TM_ONNX_FAMILY(name) TM_FAMILY(name, Layer::kOnnx)
// TM_ONNX_OP(Body, "schema", dtypes, traits)
#define TM_ONNX_OP(...) static const OnnxOp TM_UNIQUE_NAME(kOp, __LINE__)(this_family, __VA_ARGS__)
