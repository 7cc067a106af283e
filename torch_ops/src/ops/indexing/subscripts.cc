#include "tensormeta/torch_ops/subscripts.h"

#include <algorithm>

#include "advanced_index.h"
#include "autocast_tables.h"
#include "clang_ops/internal/vmap.h"
#include "family.h"
#include "nested/rules.h"
#include "overlap.h"
#include "regroup.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::torch {
namespace {

int64_t DimsUsedBy(const Index& index) {
  if (index.kind == Index::kTensor) return DimsIndexedBy(index.tensor);
  return index.kind == Index::kInteger || index.kind == Index::kSlice ? 1 : 0;
}

// A subscript in two steps: the view that its integers, slices and new axes make, and the tensors
// that index that view.
class Subscript {
 public:
  Subscript(const Tensor& self, Indices indices) : view_(self), unused_dims_(self.rank()) {
    for (const Index& index : indices) unused_dims_ -= DimsUsedBy(index);
    TM_CHECK_INDEX(unused_dims_ >= 0, "there are too many indices for ", self.rank(),
                   self.rank() == 1 ? " dimension" : " dimensions",
                   self.rank() == 0 ? ": .item() reads a 0-d tensor" : "");
    for (const Index& index : indices) Apply(index);
  }

  const Tensor& view() const { return view_; }
  const AdvancedIndex& advanced() const { return advanced_; }
  bool is_basic() const { return advanced_.tensors.empty(); }

 private:
  void Apply(const Index& index) {
    switch (index.kind) {
      case Index::kNewAxis:
        view_ = clang::unsqueeze(view_, {dim_++});
        return;
      case Index::kEllipsis:
        dim_ += unused_dims_;
        return;
      case Index::kInteger:
        return ApplyInteger(index.integer);
      case Index::kBoolean:
        return IndexNewAxis(clang::full({index.integer}, 0, kInt64, view_.device()));
      case Index::kSlice:
        return ApplySlice(index.slice);
      case Index::kTensor:
        return ApplyTensor(index.tensor);
    }
  }

  void ApplyInteger(SymInt position) { view_ = clang::select(view_, dim_, position); }

  void ApplySlice(const Slice& slice) {
    TM_CHECK_VALUE(slice.step > 0, "the step of a slice must be positive, not ", slice.step,
                   ": use flip to reverse");
    const bool whole = !slice.start && !slice.stop && slice.step.Is(1) && dim_ < view_.rank();
    if (!whole) view_ = clang::slice(view_, dim_, slice.start, slice.stop, slice.step);
    ++dim_;
  }

  // A 0-d tensor stands for the Python number that it holds, unless under vmap it holds many.
  void ApplyTensor(const Tensor& index) {
    if (index.rank() > 0 || IsInexact(index.dtype()) ||
        (!IsMask(index) && (records_for_vmap || IsBatched(index)))) {
      advanced_.Add(dim_, index);
      dim_ += DimsIndexedBy(index);
    } else if (IsMask(index)) {
      IndexNewAxis(clang::unsqueeze(index, {0}));
    } else {
      ApplyInteger(ToSymInt(ReadScalar(index)));
    }
  }

  // True and False add a dimension, of which they keep all or nothing.
  void IndexNewAxis(const Tensor& index) {
    view_ = clang::unsqueeze(view_, {dim_});
    advanced_.Add(dim_++, index);
  }

  Tensor view_;
  AdvancedIndex advanced_;
  // Those that an ellipsis stands for.
  int64_t unused_dims_;
  int64_t dim_ = 0;
};

Tensor Read(const Tensor& self, const AdvancedIndex& index) {
  CheckIndices(self, index);
  CheckDType(self.dtype(), kUnpackedDTypes);
  return ReadIndexed(self, index);
}

Tensor GetItem(const Tensor& self, Indices indices) {
  const Subscript subscript(self, indices);
  if (subscript.is_basic()) return ViewOf(self, subscript.view());
  return Read(subscript.view(), subscript.advanced());
}

// Eager runs this case as masked_fill_, which asks less of its operands.
bool IsMaskedFill(const AdvancedIndex& index, const Operand& values, bool accumulate) {
  return index.IsOneMask() && !accumulate &&
         (!values.is_tensor() ||
          (values.tensor().device().is_cpu() && Provable(values.tensor().numel() == 1)));
}

Tensor Updated(const Tensor& self, const AdvancedIndex& index, const Operand& values,
               bool accumulate) {
  CheckIndices(self, index);
  const bool fills = IsMaskedFill(index, values, accumulate);
  CheckDType(self.dtype(),
             (kCommonDTypes | kComplex32 | (fills ? DTypeSet() : kFloat8s)) - kFloat8E8M0FNU);
  if (!values.is_tensor()) return WithIndexed(self, index, values, accumulate);
  const Tensor& source = values.tensor();
  if (fills) return WithIndexed(self, index, clang::squeeze(source, AllDims(source)), accumulate);
  CheckSameDType(self, source, "the indexed tensor and the values");
  if (source.rank() > 0) CheckSameDevice(self, source, "the indexed tensor and the values");
  return WithIndexed(self, index, source, accumulate);
}

Tensor UpdateInPlace(const Tensor& self, const AdvancedIndex& index, const Operand& values,
                     bool accumulate) {
  const Tensor updated = Updated(self, index, values, accumulate);
  if (!IsMaskedFill(index, values, accumulate)) {
    if (values.is_tensor()) CheckNoOverlap(self, values.tensor());
    for (const Tensor& tensor : index.tensors) CheckNoOverlap(self, tensor);
  }
  TM_CHECK_AS(kUnsupported, !HasInternalOverlap(self), "several elements of the indexed tensor ",
              "share one address, and PyTorch has deprecated such writes: call .clone() first");
  return WriteInPlace(self, updated);
}

// As in NumPy, an assigned value may have extra leading dimensions of size 1.
Operand WithRankAtMost(const Operand& value, int64_t rank) {
  const Dims extra = DimRange(0, std::ssize(value.shape()) - std::max<int64_t>(rank, 0));
  for (const int64_t dim : extra) {
    TM_CHECK(value.shape()[dim] == 1, "the value's shape ", value.shape(),
             " has more dimensions than the indexed part, which has ", rank);
  }
  return extra.empty() ? value : clang::squeeze(value.tensor(), extra);
}

Tensor SetItem(const Tensor& self, Indices indices, const Operand& value) {
  if (!value.is_tensor()) CheckDType(self.dtype(), kUnpackedDTypes);
  // The narrow floats overflow to infinity here.
  if (!value.is_tensor() && !(kHalves | kFloat8s).Has(self.dtype())) {
    CheckFits(value.number(), self.dtype());
  }
  if (indices.size() == 1 && indices[0].kind == Index::kBoolean) {
    return Guard(indices[0].integer == 0) ? self : SetItem(self, {Index::kNewAxis}, value);
  }
  const Subscript subscript(self, indices);
  const Tensor& part = subscript.view();
  const AdvancedIndex& index = subscript.advanced();
  const Operand source = WithRankAtMost(value, IndexedRank(part, index));
  CheckWritable(self);
  const Tensor written =
      subscript.is_basic() ? clang::copy_(part, source) : UpdateInPlace(part, index, source, false);
  return part.Is(self) ? written : self;
}

AdvancedIndex FromList(const Tensor& self, const Value& indices) {
  TM_CHECK_TYPE(indices.is_list(), "indices must be a tuple of tensors, not ", indices);
  AdvancedIndex index;
  int64_t dim = 0;
  for (const Value& item : indices.Items()) {
    TM_CHECK_TYPE(item.is_tensor() || item.is_none(), "an index must be a tensor or None, not ",
                  item);
    if (item.is_tensor()) index.Add(dim, item.tensor());
    dim += item.is_tensor() ? DimsIndexedBy(item.tensor()) : 1;
  }
  TM_CHECK_INDEX(dim <= self.rank(), "the indices cover ", dim, " dimensions, and the input has ",
                 self.rank());
  TM_CHECK_INDEX(!index.tensors.empty(), "indices must hold at least one tensor");
  return index;
}

Tensor IndexRead(const Tensor& self, const Value& indices) {
  return Read(self, FromList(self, indices));
}

Tensor IndexPut(const Tensor& self, const Value& indices, const Tensor& values, bool accumulate) {
  return Updated(self, FromList(self, indices), values, accumulate);
}

Tensor IndexPutInPlace(const Tensor& self, const Value& indices, const Tensor& values,
                       bool accumulate) {
  return UpdateInPlace(self, FromList(self, indices), values, accumulate);
}

Tensor IndexPutImpl(const Tensor& self, const Value& indices, const Tensor& values, bool accumulate,
                    bool /*unsafe*/) {
  return IndexPutInPlace(self, indices, values, accumulate);
}

AdvancedIndex Clamped(const Tensor& self, const Value& indices) {
  AdvancedIndex index = FromList(self, indices);
  for (size_t i = 0; i < index.dims.size(); ++i) {
    Tensor& positions = index.tensors[i];
    TM_CHECK(positions.dtype() == kInt64 || positions.dtype() == kInt32,
             "an index tensor must be int64 or int32, not ", positions.dtype());
    const SymInt size = self.size(index.dims[i]);
    positions = clang::minimum(clang::maximum(positions, -size), size - 1);
  }
  return index;
}

Tensor UnsafeMaskedIndex(const Tensor& self, const Tensor& mask, const Value& indices,
                         const Scalar& fill) {
  const AdvancedIndex index = Clamped(self, indices);
  // An empty dimension gets an element, which the mask then hides.
  Tensor source = self;
  for (const int64_t dim : index.dims) {
    source = PaddedAlong(source, dim, 0, Max(1 - self.size(dim), 0));
  }
  return clang::where(mask, Read(source, index), CastNumber(fill, self.dtype()));
}

Tensor UnsafeMaskedIndexPutAccumulate(const Tensor& self, const Tensor& mask, const Value& indices,
                                      const Tensor& values) {
  if (Guard(self.numel() == 0)) return self;
  return Updated(self, Clamped(self, indices), clang::where(mask, values, false), true);
}

}  // namespace

TM_TORCH_FAMILY(subscripts);

TM_OP(getitem, GetItem, "Tensor::__getitem__(self, indices)", kView);
TM_OP(setitem, SetItem, "Tensor::__setitem__(self, indices, value)", kMutates);
TM_OP(index, IndexRead, "aten::index(self, indices)", kOwnLayout | kOut | kExactOut | kNoOverlap);
TM_OP(index_put, IndexPut, "index_put(self, indices, values, accumulate=False)",
      kMethod | kLikeInput);
TM_OP(index_put_, IndexPutInPlace, "index_put_(self, indices, values, accumulate=False)",
      kMethod | kMutates);
TM_OP(index_put_impl_, IndexPutImpl,
      "_index_put_impl_(self, indices, values, accumulate=False, unsafe=False)", kMutates);
TM_OP(unsafe_masked_index, UnsafeMaskedIndex, "_unsafe_masked_index(self, mask, indices, fill)",
      kPlain, kCommonDTypes | kComplex32);
TM_OP(unsafe_masked_index_put_accumulate, UnsafeMaskedIndexPutAccumulate,
      "_unsafe_masked_index_put_accumulate(self, mask, indices, values)", kLikeInput,
      kCommonDTypes | kComplex32);

TM_ALIAS("aten._unsafe_index", "aten.index");
TM_ALIAS("aten._unsafe_index_put", "aten.index_put");

TM_RULE(AutocastRules, {.accelerator = Cast::kWidest}, index_put);
TM_RULE(NestedRules, nested::GetItem, getitem);
TM_RULE(NestedRules, nested::SetItem, setitem);

}  // namespace tensormeta::torch
