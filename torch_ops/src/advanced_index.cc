#include "advanced_index.h"

#include <algorithm>
#include <utility>

#include "family.h"
#include "regroup.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::torch {
namespace {

void CheckHasDimension(const Tensor& mask) {
  TM_CHECK(mask.rank() > 0, "a mask in a list of indices must have a dimension");
}

void CheckIndex(const Tensor& a, int64_t dim, const Tensor& index) {
  TM_CHECK_INDEX(IsMask(index) || index.dtype() == kInt64 || index.dtype() == kInt32,
                 "an index tensor must be int64, int32, bool or uint8, not ", index.dtype());
  TM_CHECK(index.device().is_cpu() || index.device() == a.device(), "an index on ", index.device(),
           " must be on the CPU or with the indexed tensor, on ", a.device());
  TM_CHECK_INDEX(dim + DimsIndexedBy(index) <= a.rank(), "there are too many indices for ",
                 a.rank(), a.rank() == 1 ? " dimension" : " dimensions");
  if (!IsMask(index)) return;

  const SymInts covered = a.shape().subspan(dim, index.rank());
  TM_CHECK_INDEX(Equal(index.shape(), covered), "the mask's shape ", index.shape(),
                 " must be that of the dimensions that it indexes, ", covered);
}

// An index with its masks turned into positions, and all of those broadcast.
class Positions {
 public:
  Positions(const Tensor& a, const AdvancedIndex& index) {
    for (size_t i = 0; i < index.dims.size(); ++i) Add(index.dims[i], index.tensors[i]);
    Broadcast();
    for (size_t i = 0; i < dims_.size(); ++i) {
      const SymInt size = a.size(dims_[i]);
      TM_CHECK_INDEX(!Provable(size == 0) || Require(Product(shape_) == 0), "dimension ", dims_[i],
                     " is empty, so every position is out of range");
      if (Provable(a.numel() > 0)) CheckKnownPositions(tensors_[i], -size, size, ErrorKind::kIndex);
    }
    // The index's dimensions stand where the indexed ones were, if those are next to each other.
    if (dims_.back() - dims_.front() < std::ssize(dims_)) place_ = dims_.front();
  }

  Tensor Read(const Tensor& a) const {
    const Tensor read = clang::index(IndexedFirst(a), tensors_);
    return WithStrides(clang::movedim(read, IndexDims(0), IndexDims(place_)), ResultStrides(a));
  }

  Tensor Put(const Tensor& a, Operand values, bool accumulate) const {
    if (values.is_tensor() && place_ > 0) {
      const Shape shape = Placed(WithoutDims(a.shape(), dims_), shape_);
      TM_CHECK(BroadcastsTo(values.shape(), shape), "the shape of the values, ", values.shape(),
               ", does not broadcast to that of the indexed part, ", shape);
      values =
          clang::movedim(clang::expand(values.tensor(), shape), IndexDims(place_), IndexDims(0));
    }
    const Tensor updated = clang::index_put(IndexedFirst(a), tensors_, values, accumulate);
    return clang::movedim(updated, DimRange(0, std::ssize(dims_)), dims_);
  }

 private:
  void Add(int64_t dim, const Tensor& index) {
    if (!IsMask(index)) {
      dims_.push_back(dim);
      tensors_.push_back(index);
      return;
    }
    CheckHasDimension(index);
    for (const Tensor& positions : clang::NonzeroIndices(index)) Add(dim++, positions);
  }

  void Broadcast() {
    try {
      for (const Tensor& index : tensors_) shape_ = BroadcastShapes(shape_, index.shape());
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kRuntime) throw;
      TM_FAIL(kIndex, "the index tensors must broadcast together, but ", error.reason());
    }
    for (Tensor& index : tensors_) index = clang::convert(clang::expand(index, shape_), kInt64);
  }

  Tensor IndexedFirst(const Tensor& a) const {
    return clang::movedim(a, dims_, DimRange(0, std::ssize(dims_)));
  }

  Dims IndexDims(int64_t first) const { return DimRange(first, first + std::ssize(shape_)); }

  // Entries for the other dimensions and for the index's, in the order of the result.
  Shape Placed(SymInts others, SymInts own) const {
    return Joined(Joined(others.first(place_), own), others.subspan(place_));
  }

  // Eager loops over the input, standing still along the index's dimensions, and over the indices.
  // The result is laid out as for an elementwise op on those.
  Shape ResultStrides(const Tensor& a) const {
    const Shape others = WithoutDims(a.shape(), dims_);
    const Shape shape = Placed(others, shape_);
    const Shape index_shape = Placed(Shape(others.size(), 1), shape_);
    TensorList looped = {
        a.View(shape, Placed(WithoutDims(a.strides(), dims_), Shape(shape_.size())), a.offset())};
    for (const Tensor& index : tensors_) {
      const Shape strides = ViewStrides(index, index_shape).value_or(Shape(shape.size()));
      looped.push_back(index.View(index_shape, strides, 0));
    }
    absl::InlinedVector<const Tensor*, 4> operands;
    for (const Tensor& operand : looped) operands.push_back(&operand);
    return ElementwiseStrides(shape, operands);
  }

  Dims dims_;
  TensorList tensors_;
  Shape shape_;
  int64_t place_ = 0;
};

// `given`, which is for the elements that `mask` selects, spread over all those that it covers.
Tensor ValuesUnderMask(const Tensor& a, int64_t dim, const Tensor& mask, const Tensor& given) {
  CheckHasDimension(mask);
  const int64_t rank = a.rank() - mask.rank() + 1;
  const Tensor values = clang::unsqueeze(given, DimRange(0, rank - given.rank()));
  const Shape others = WithoutDims(a.shape(), DimRange(dim, dim + mask.rank()));
  TM_CHECK(values.rank() == rank && BroadcastsTo(WithoutDims(values.shape(), {dim}), others),
           "the shape of the values, ", given.shape(), ", does not broadcast to ", others,
           " with the number of selected elements inserted at dimension ", dim);
  const SymInt length = values.size(dim);
  if (Provable(length == 1)) return clang::unsqueeze(values, DimRange(dim, dim + mask.rank() - 1));
  const Tensor count = clang::sum(clang::convert(mask, kInt64), AllDims(mask), false);
  TM_CHECK(!Provable(length > Max(mask.numel(), 1)) &&
               clang::RequireAll(clang::eq(count, length) | (length == 1)),
           "there are ", length,
           " values, and there must be one, or one for each element that the mask selects");
  return TakeCounted(values, dim, clang::minimum(RunningCount(mask), length));
}

// No size here depends on how many elements the mask selects.
Tensor PutUnderMask(const Tensor& a, int64_t dim, const Tensor& index, const Operand& values,
                    bool accumulate) {
  const Tensor mask = clang::to_device(clang::convert(index, kBool), a.device());
  Operand update = Conform(values, a.dtype(), {ToShape(values.shape()), a.device()});
  if (!values.shape().empty()) update = ValuesUnderMask(a, dim, mask, update.tensor());
  if (accumulate) update = a + update;
  return clang::where(clang::unsqueeze(mask, DimRange(mask.rank(), a.rank() - dim)), update, a);
}

}  // namespace

bool AdvancedIndex::IsOneMask() const { return tensors.size() == 1 && IsMask(tensors[0]); }

void CheckIndices(const Tensor& a, const AdvancedIndex& index) {
  for (size_t i = 0; i < index.dims.size(); ++i) CheckIndex(a, index.dims[i], index.tensors[i]);
}

int64_t IndexedRank(const Tensor& a, const AdvancedIndex& index) {
  int64_t others = a.rank();
  int64_t own = 0;
  for (const Tensor& tensor : index.tensors) {
    others -= DimsIndexedBy(tensor);
    own = std::max(own, IsMask(tensor) ? 1 : tensor.rank());
  }
  return others + own;
}

Tensor ReadIndexed(const Tensor& a, const AdvancedIndex& index) {
  return Positions(a, index).Read(a);
}

Tensor WithIndexed(const Tensor& a, const AdvancedIndex& index, const Operand& values,
                   bool accumulate) {
  if (index.IsOneMask()) {
    return PutUnderMask(a, index.dims[0], index.tensors[0], values, accumulate);
  }
  return Positions(a, index).Put(a, values, accumulate);
}

void CheckKnownPositions(const Tensor& index, SymInt least, SymInt size, ErrorKind kind) {
  const auto known = KnownValues(index);
  if (!known) return;
  for (const Scalar& value : *known) {
    const SymInt position = ToSymInt(value);
    if (!Provable(position < least | position >= size)) continue;
    Fail(kind, {__FILE__, __LINE__}, {"index ", position, " is out of range for size ", size});
  }
}

Tensor RunningCount(const Tensor& mask) {
  return Regrouped(clang::cumsum(clang::convert(Flattened(mask), kInt64), 0), mask.shape());
}

Tensor TakeCounted(const Tensor& values, int64_t dim, const Tensor& count) {
  return clang::take(PaddedAlong(values, dim, 1, 0), dim, count);
}

}  // namespace tensormeta::torch
