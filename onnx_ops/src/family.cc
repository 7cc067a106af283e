#include "family.h"

#include <algorithm>
#include <string>

namespace tensormeta::onnx {
namespace {

constexpr int64_t kSignBit = std::numeric_limits<int64_t>::min();

SymBool Reaches(SymInt size, SymInt target) { return size == 1 | size == target; }

// Nothing if the sizes can never broadcast.
std::optional<SymInt> BroadcastSize(SymInt a, SymInt b) {
  if (a.word() == b.word() || b.Is(1)) return a;
  if (a.Is(1)) return b;
  if (Provable(a == b)) return b.is_constant() ? b : Simplify(a);
  if (Provable(Reaches(b, a))) return a;
  if (Provable(Reaches(a, b))) return b;
  // A size wins if it is 1 only when the other is.
  const bool a_wins = Provable(a != 1 | b == 1);
  const bool b_wins = Provable(b != 1 | a == 1);
  if (a_wins && b_wins) {
    if (!Require(a == b)) return std::nullopt;
    return b.is_constant() ? b : Simplify(a);
  }
  SymInt size = a_wins ? a : b;
  if (!a_wins && !b_wins) {
    // The conditional names one of them twice: the shorter, so that a chain of them stays short.
    const std::string left = Text(a);
    const std::string right = Text(b);
    if (std::pair(right.size(), right) < std::pair(left.size(), left)) std::swap(a, b);
    size = Provable(a >= 1 & b >= 1) ? Max(a, b) : Select(a == 1, b, a);
  }
  // In this form, a later broadcast of either with the result is known to change nothing.
  return Require(Reaches(a, size)) && Require(Reaches(b, size)) ? std::optional(size)
                                                                : std::nullopt;
}

}  // namespace

int64_t Axis(int64_t axis, int64_t rank) {
  TM_CHECK_INDEX(axis >= -rank && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

Dims AxesOf(Ints axes, int64_t rank) {
  Dims dims;
  for (const int64_t given : axes) {
    const int64_t axis = Axis(given, rank);
    TM_CHECK(!Contains(dims, axis), "axis ", axis, " is repeated in ", axes);
    dims.push_back(axis);
  }
  return dims;
}

int Choice(std::string_view name, std::string_view given,
           std::initializer_list<std::string_view> choices) {
  const auto* found = std::find(choices.begin(), choices.end(), given);
  TM_CHECK_VALUE(found != choices.end(), name, " must be one of ", choices, ", not ",
                 Quoted(given));
  return static_cast<int>(found - choices.begin());
}

void CheckRank(const Tensor& a, int64_t rank, std::string_view name) {
  TM_CHECK(a.rank() == rank, name, " must have rank ", rank, ", not shape ", a.shape());
}

void CheckMinRank(const Tensor& a, int64_t rank, std::string_view name) {
  TM_CHECK(a.rank() >= rank, name, " must have rank ", rank, " or more, not shape ", a.shape());
}

void CheckShapeIs(const Tensor& a, SymInts shape, std::string_view name) {
  TM_CHECK(Equal(a.shape(), shape), name, " must have shape ", shape, ", not ", a.shape());
}

void CheckPositive(int64_t attribute, std::string_view name) {
  TM_CHECK_VALUE(attribute > 0 && attribute <= kMaxAttribute, name, " must be from 1 to ",
                 kMaxAttribute, ", not ", attribute);
}

Shape Broadcast(SymInts a, SymInts b) {
  Shape shape = ToShape(a.size() >= b.size() ? a : b);
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const SymInt left = a[a.size() - back];
    const SymInt right = b[b.size() - back];
    const std::optional<SymInt> size = BroadcastSize(left, right);
    TM_CHECK(size.has_value(), "shapes ", a, " and ", b, " do not broadcast: at axis -", back,
             " the sizes are ", left, " and ", right, ", and neither is 1");
    shape[shape.size() - back] = *size;
  }
  return shape;
}

Tensor Stretch(const Tensor& a, SymInts shape) {
  Tensor result = a;
  const SymInts targets = shape.last(a.rank());
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    const SymInt size = a.size(dim);
    if (size.Is(1) || Provable(size == targets[dim]) || Provable(size == 1)) continue;
    // A view must know whether it repeats. This reads position 0 throughout if the size is 1.
    result = clang::take(result, dim, clang::minimum(Iota(targets[dim], a.device()), size - 1));
  }
  return result;
}

TensorPair Stretch(const Tensor& a, const Tensor& b) {
  if (b.rank() == 0 || Identical(a.shape(), b.shape())) return {a, b};
  const Shape shape = Broadcast(a.shape(), b.shape());
  return {Stretch(a, shape), Stretch(b, shape)};
}

Tensor StretchOneWay(const Tensor& a, SymInts shape, std::string_view name) {
  bool fits = a.shape().size() <= shape.size();
  for (int64_t dim = 0; fits && dim < a.rank(); ++dim) {
    fits = Require(Reaches(a.size(dim), shape.last(a.rank())[dim]));
  }
  TM_CHECK(fits, name, ", of shape ", a.shape(), ", does not broadcast to ", shape);
  return Stretch(a, shape);
}

Tensor MatrixProduct(const Tensor& a, const Tensor& b) {
  CheckMinRank(a, 1, "A");
  CheckMinRank(b, 1, "B");
  const SymInt inner = b.size(b.rank() == 1 ? 0 : -2);
  TM_CHECK(a.size(-1) == inner, "the columns of A (", a.size(-1), ") must equal the rows of B (",
           inner, ")");
  if (a.rank() <= 2 || b.rank() <= 2) return clang::matmul(a, b);
  const Shape batch = Broadcast(a.shape().first(a.rank() - 2), b.shape().first(b.rank() - 2));
  const Tensor left = Stretch(a, Joined(batch, a.shape().last(2)));
  return clang::matmul(left, Stretch(b, Joined(batch, b.shape().last(2))));
}

Tensor Ordered(const Tensor& a) {
  return a.dtype() == kUInt64 ? clang::bitwise_xor(Carried(a), kSignBit) : Carried(a);
}

Tensor FromOrdered(const Tensor& a, DType dtype) {
  return clang::convert(dtype == kUInt64 ? clang::bitwise_xor(a, kSignBit) : a, dtype);
}

Tensor AsScalar(const Tensor& a, std::string_view name) {
  TM_CHECK(a.numel() == 1, name, " must have one element, not shape ", a.shape());
  return clang::reshape(a, {});
}

SymInt SizeIn(const Tensor& count) {
  Tensor number = count;
  if (!KnownValues(count)) {
    // An int32 gives a symbol with bounds, without which floats of it are not followed.
    const Tensor wide = convert(count, kInt64);
    number =
        convert(clang::where(clang::gt(wide, kMaxAttribute), -1, clang::maximum(wide, -1)), kInt32);
  }
  const SymInt size = ToSymInt(ReadScalar(number));
  TM_CHECK(size >= 0, "a size must not be negative, and one is ", size);
  return size;
}

Tensor Wrapped(const Tensor& indices, SymInt size) {
  CheckDType(indices.dtype(), kInt32 | kInt64, "indices");
  Tensor wide = clang::convert(indices, kInt64);
  if (const auto known = KnownValues(indices)) {
    for (const Scalar& index : *known) {
      TM_CHECK_INDEX(Require(ToSymInt(index) >= -size) && Require(ToSymInt(index) < size), "index ",
                     index, " is out of range for an axis of size ", size);
    }
    if (std::ranges::all_of(*known, [](const Scalar& index) { return Provable(index >= 0); })) {
      return wide;
    }
  }
  const Tensor negative = clang::lt(wide, 0);
  return clang::where(negative, wide + size, wide);
}

Tensor Along(const Tensor& vector, int64_t axis, int64_t rank) {
  return clang::unsqueeze(vector, OtherDims(rank, {axis}));
}

Tensor RepeatEach(const Tensor& a, int64_t axis, SymInt times) {
  if (times.Is(1)) return a;
  const Tensor repeated =
      clang::expand(clang::unsqueeze(a, {axis + 1}), WithInserted(a.shape(), axis + 1, times));
  return clang::flatten(repeated, axis, axis + 1);
}

}  // namespace tensormeta::onnx
