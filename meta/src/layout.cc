#include "tensormeta/meta/layout.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace {

using Operands = absl::Span<const Tensor* const>;

Dims FormatOrder(size_t rank, MemoryFormat format) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (format != MemoryFormat::kContiguous)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

bool RankSuits(size_t rank, MemoryFormat format) {
  if (format == MemoryFormat::kChannelsLast) return rank == 4;
  return format != MemoryFormat::kChannelsLast3d || rank == 5;
}

bool IsEmpty(SymInts shape) {
  return std::any_of(shape.begin(), shape.end(), [](SymInt size) { return size.Is(0); });
}

// The stride of `a` along `dim` of the `shape` that it broadcasts to.
double BroadcastStride(const Tensor& a, SymInts shape, int64_t dim) {
  const int64_t own = dim - std::ssize(shape) + a.rank();
  if (own < 0 || (a.shape()[own].Is(1) && !shape[dim].Is(1))) return 0;
  return Typical(a.strides()[own]);
}

// Positive if `inner` belongs outside `outer`, negative if not, and 0 if no operand can tell.
int CompareDims(SymInts shape, Operands operands, int64_t inner, int64_t outer) {
  for (const Tensor* a : operands) {
    if (a == nullptr) continue;
    const double inner_stride = BroadcastStride(*a, shape, inner);
    const double outer_stride = BroadcastStride(*a, shape, outer);
    if (inner_stride == 0 || outer_stride == 0) continue;
    if (inner_stride != outer_stride) return inner_stride > outer_stride ? 1 : -1;
    if (Typical(shape[inner]) > Typical(shape[outer])) return 1;
  }
  return 0;
}

// Broadcast dimensions compare with nothing, so this is no strict order, and only an insertion
// sort from the innermost dimension gives eager's result.
Dims SortedDims(SymInts shape, Operands operands) {
  const int64_t rank = std::ssize(shape);
  Dims order = FormatOrder(rank, MemoryFormat::kContiguous);
  for (int64_t next = rank - 2; next >= 0; --next) {
    int64_t at = next;
    for (int64_t other = next + 1; other < rank; ++other) {
      const int comparison = CompareDims(shape, operands, order[other], order[at]);
      if (comparison < 0) break;
      if (comparison > 0) std::swap(order[std::exchange(at, other)], order[other]);
    }
  }
  return order;
}

template <class Predicate>
bool All(Operands operands, Predicate holds) {
  return std::all_of(operands.begin(), operands.end(),
                     [&](const Tensor* a) { return a != nullptr && holds(*a); });
}

}  // namespace

Shape ContiguousStrides(SymInts shape) {
  Shape strides(shape.size());
  SymInt stride = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    strides[i] = stride;
    if (i > 0 && !shape[i].Is(0)) stride *= shape[i];
  }
  return strides;
}

Shape DenseStrides(SymInts shape, Ints order) {
  Shape strides(shape.size());
  SymInt stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    if (i > 0 && !shape[order[i]].Is(0)) stride *= shape[order[i]];
  }
  return strides;
}

Shape FormatStrides(SymInts shape, MemoryFormat format) {
  if (format == MemoryFormat::kContiguous) return ContiguousStrides(shape);
  TM_CHECK(format != MemoryFormat::kPreserve, format, " needs a tensor to take the format from");
  TM_CHECK(RankSuits(shape.size(), format), format, " needs ",
           format == MemoryFormat::kChannelsLast ? 4 : 5, " dimensions, not ", shape.size());
  return DenseStrides(shape, FormatOrder(shape.size(), format));
}

Shape PreservedStrides(const Tensor& a) {
  if (a.Has(Tensor::kRowMajor) || IsDense(a)) return {a.strides().begin(), a.strides().end()};
  return DenseStrides(a.shape(), DimOrder(a));
}

Shape ElementwiseStrides(SymInts shape, Operands operands) {
  // These differ from the general rule only in the strides of dimensions of size 1, which later
  // decide whether a tensor looks channels-last.
  if (!operands.empty() &&
      All(operands, [&](const Tensor& a) { return Identical(a.shape(), shape); })) {
    for (const MemoryFormat format : {MemoryFormat::kContiguous, MemoryFormat::kChannelsLast}) {
      if (All(operands, [&](const Tensor& a) { return IsContiguous(a, format); })) {
        return FormatStrides(shape, format);
      }
    }
    const SymInts strides = operands[0]->strides();
    if (All(operands, [&](const Tensor& a) { return Identical(a.strides(), strides); }) &&
        IsDense(shape, strides)) {
      return {strides.begin(), strides.end()};
    }
  }
  return DenseStrides(shape, SortedDims(shape, operands));
}

Dims DimOrder(const Tensor& a) { return SortedDims(a.shape(), {&a}); }

SymBool ContiguityCondition(const Tensor& a, MemoryFormat format) {
  if (format == MemoryFormat::kPreserve) format = MemoryFormat::kContiguous;
  if (format == MemoryFormat::kContiguous && a.Has(Tensor::kRowMajor)) return true;
  if (!RankSuits(a.rank(), format)) return false;
  const Dims order = FormatOrder(a.rank(), format);
  SymBool condition = true;
  SymInt expected = 1;
  for (size_t i = order.size(); i-- > 0 && !condition.is_false();) {
    const SymInt size = a.shape()[order[i]];
    const SymBool in_step = a.strides()[order[i]] == expected;
    if (!in_step.is_true()) condition = condition & (size == 1 | in_step);
    if (i > 0) expected *= size;
  }
  if (condition.is_true() || format != MemoryFormat::kContiguous) return condition;
  for (const SymInt size : a.shape()) condition = condition | size == 0;
  return condition;
}

bool IsContiguous(const Tensor& a, MemoryFormat format) {
  return Provable(ContiguityCondition(a, format));
}

bool IsDense(SymInts shape, SymInts strides) {
  if (IsEmpty(shape)) return true;
  absl::InlinedVector<std::pair<double, size_t>, 6> by_stride;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (!Provable(shape[i] == 1)) by_stride.emplace_back(Typical(strides[i]), i);
  }
  std::sort(by_stride.begin(), by_stride.end());
  SymInt expected = 1;
  for (const auto& [typical, dim] : by_stride) {
    if (!Provable(strides[dim] == expected)) return false;
    expected *= shape[dim];
  }
  return true;
}

MemoryFormat SuggestedFormat(const Tensor& a) {
  if ((a.rank() != 4 && a.rank() != 5) || a.stride(1).Is(0) || IsEmpty(a.shape())) {
    return MemoryFormat::kContiguous;
  }
  const MemoryFormat format =
      a.rank() == 4 ? MemoryFormat::kChannelsLast : MemoryFormat::kChannelsLast3d;
  const Dims order = FormatOrder(a.rank(), format);
  double extent = 0;
  for (size_t i = order.size(); i-- > 0;) {
    const double stride = Typical(a.stride(order[i]));
    // Shapes such as [N, 1, 1, 1] fit both formats, and count as contiguous.
    const bool ambiguous = i == 0 && extent == Typical(a.stride(1));
    if (stride < extent || ambiguous) return MemoryFormat::kContiguous;
    extent = stride * Typical(a.size(order[i]));
  }
  return format;
}

std::optional<Shape> ViewStrides(const Tensor& a, SymInts shape, bool (*holds)(SymBool)) {
  if (Identical(a.shape(), shape) && IsEmpty(shape)) {
    return Shape(a.strides().begin(), a.strides().end());
  }
  if (a.Has(Tensor::kRowMajor) || a.rank() == 0 || IsEmpty(a.shape())) {
    return ContiguousStrides(shape);
  }
  // Each run of dimensions that steps evenly through memory must become whole new dimensions.
  Shape strides(shape.size());
  size_t unplaced = shape.size();
  SymInt step = a.strides().back();
  SymInt run = 1;
  for (size_t dim = a.rank(); dim-- > 0;) {
    run *= a.shape()[dim];
    if (dim > 0 && holds(a.shape()[dim - 1] == 1 | a.strides()[dim - 1] == run * step)) continue;
    SymInt placed = 1;
    while (unplaced > 0 && (dim == 0 || shape[unplaced - 1].Is(1) || !holds(placed == run))) {
      strides[--unplaced] = placed * step;
      placed *= shape[unplaced];
    }
    if (dim == 0) break;
    if (!holds(placed == run)) return std::nullopt;
    step = a.strides()[dim - 1];
    run = 1;
  }
  return strides;
}

SymBool HasInternalOverlap(const Tensor& a) {
  SymBool overlaps = false;
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    if (a.strides()[dim].Is(0)) overlaps = overlaps | a.shape()[dim] > 1;
  }
  return overlaps.is_false() ? overlaps : overlaps & a.numel() != 0;
}

Overlap OverlapOf(const Tensor& a, const Tensor& b) {
  if (a.Is(b)) return Overlap::kFull;
  if (!a.SharesStorage(b) || IsEmpty(a.shape()) || IsEmpty(b.shape())) return Overlap::kNone;
  if (!IsDense(a) || !IsDense(b)) return Overlap::kUnknown;
  const auto bytes = [](const Tensor& t) {
    return std::pair(t.offset() * ItemSize(t.dtype()),
                     (t.offset() + t.numel()) * ItemSize(t.dtype()));
  };
  const auto [a_begin, a_end] = bytes(a);
  const auto [b_begin, b_end] = bytes(b);
  if (Provable(a_begin == b_begin & a_end == b_end)) {
    return Provable(Equal(a.strides(), b.strides())) ? Overlap::kFull : Overlap::kPartial;
  }
  if (Provable(a_end <= b_begin | b_end <= a_begin)) return Overlap::kNone;
  const bool apart = Provable(a_begin != b_begin | a_end != b_end);
  return apart && Provable(a_begin < b_end & b_begin < a_end) ? Overlap::kPartial
                                                              : Overlap::kUnknown;
}

void AppendTo(std::string& out, MemoryFormat format) {
  constexpr std::array<std::string_view, 4> kNames = {"contiguous_format", "preserve_format",
                                                      "channels_last", "channels_last_3d"};
  out += kNames[static_cast<size_t>(format)];
}

}  // namespace tensormeta
