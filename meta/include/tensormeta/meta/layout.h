// Eager's rules for strides. None of them guards unless it says so: symbolic sizes are treated as
// ordinary ones, greater than 1.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/types/span.h"
#include "tensormeta/meta/sym_int.h"
#include "tensormeta/meta/tensor.h"

namespace tensormeta {

enum class MemoryFormat : uint8_t { kContiguous, kPreserve, kChannelsLast, kChannelsLast3d };

Shape ContiguousStrides(SymInts shape);
// Dense strides with the dimensions in `order`, outermost first.
Shape DenseStrides(SymInts shape, Ints order);
// Raises if the rank does not suit `format`, which must not be kPreserve.
Shape FormatStrides(SymInts shape, MemoryFormat format);
// The strides of torch.empty_like(a).
Shape PreservedStrides(const Tensor& a);
// The strides of an elementwise result of `shape`, to which the operands broadcast.
Shape ElementwiseStrides(SymInts shape, absl::Span<const Tensor* const> operands);
// Whether an elementwise result of this shape is contiguous, whatever operands follow `first`. An
// inner size of 1 makes two strides equal, and leaves their order to those operands.
inline bool DictatesRowMajor(const Tensor& first) {
  if (!first.Has(Tensor::kRowMajor)) return false;
  for (int64_t dim = 1; dim < first.rank(); ++dim) {
    if (first.shape()[dim].Is(1)) return false;
  }
  return true;
}
// The dimensions from outermost to innermost.
Dims DimOrder(const Tensor& a);

// Exactly Tensor.is_contiguous(), for all sizes.
SymBool ContiguityCondition(const Tensor& a, MemoryFormat format = MemoryFormat::kContiguous);
// Whether that is provable.
bool IsContiguous(const Tensor& a, MemoryFormat format = MemoryFormat::kContiguous);
// Whether some order of the dimensions is provably contiguous.
bool IsDense(SymInts shape, SymInts strides);
inline bool IsDense(const Tensor& a) { return IsDense(a.shape(), a.strides()); }
// Channels-last if the strides look like it. Convolutions and pooling keep this format.
MemoryFormat SuggestedFormat(const Tensor& a);

// The strides with which `a` can be viewed as `shape`, which has as many elements. `holds` is
// Provable, or Guard to find views that exist only at the example sizes.
std::optional<Shape> ViewStrides(const Tensor& a, SymInts shape, bool (*holds)(SymBool) = Provable);

// Whether several elements share an address through a stride of 0.
SymBool HasInternalOverlap(const Tensor& a);
// As in eager, tensors that are not dense are kUnknown, which no check rejects.
enum class Overlap : uint8_t { kNone, kFull, kPartial, kUnknown };
Overlap OverlapOf(const Tensor& a, const Tensor& b);

void AppendTo(std::string& out, MemoryFormat format);

}  // namespace tensormeta
