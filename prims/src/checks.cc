#include "tensormeta/prims/checks.h"

#include "prims/internal/devices.h"
#include "tensormeta/meta/layout.h"

namespace tensormeta {
namespace {

// Whether each group of `ratio` elements along the last dimension starts at a multiple of it.
void CheckAligned(const Tensor& a, int64_t ratio) {
  TM_CHECK(Mod(a.offset(), ratio) == 0, "the storage offset (", a.offset(),
           ") must be a multiple of ", ratio, ": call .clone() first");
  for (const SymInt stride : a.strides().first(a.rank() - 1)) {
    TM_CHECK(Mod(stride, ratio) == 0, "all strides but the last must be multiples of ", ratio,
             ", and they are ", a.strides());
  }
}

SymInt LastAddress(SymInts shape, SymInts strides, SymInt offset) {
  for (size_t i = 0; i < shape.size(); ++i) offset += (shape[i] - 1) * strides[i];
  return offset;
}

void CheckLastStrideIsOne(const Tensor& a) {
  TM_CHECK(a.stride(-1) == 1, "the last stride must be 1, not ", a.stride(-1),
           ": call .contiguous() first");
}

}  // namespace

void CheckShape(SymInts shape) {
  for (const SymInt size : shape) {
    TM_CHECK(size >= 0, "sizes must not be negative, and the shape is ", shape);
  }
}

void CheckLayout(SymInts shape, SymInts strides) {
  CheckShape(shape);
  TM_CHECK(shape.size() == strides.size(), "shape ", shape, " and strides ", strides,
           " must have the same length");
  for (const SymInt stride : strides) {
    TM_CHECK(stride >= 0, "strides must not be negative, and they are ", strides);
  }
}

void CheckCanonicalDim(int64_t dim, int64_t rank) {
  TM_CHECK_INDEX(dim >= 0 && dim < rank, "dim (", dim, ") must be at least 0 and below the rank (",
                 rank, ")");
}

void CheckSortedDims(Ints dims, int64_t rank) {
  for (size_t i = 0; i < dims.size(); ++i) {
    CheckCanonicalDim(dims[i], rank);
    TM_CHECK(i == 0 || dims[i - 1] < dims[i], "dims must increase, and they are ", dims);
  }
}

void CheckNotEmptyAlong(const Tensor& a, Ints dims) {
  for (const int64_t dim : dims) {
    TM_CHECK_INDEX(a.size(dim) != 0, "dimension ", dim,
                   " is empty, and this reduction has no value for no elements");
  }
}

void CheckSameShape(const Tensor& a, const Tensor& b, std::string_view names) {
  TM_CHECK(Identical(a.shape(), b.shape()) || Require(Equal(a.shape(), b.shape())), names,
           " must have the same shape, not ", a.shape(), " and ", b.shape());
}

void CheckSameDType(const Tensor& a, const Tensor& b, std::string_view names) {
  TM_CHECK(a.dtype() == b.dtype(), names, " must have the same dtype, not ", a.dtype(), " and ",
           b.dtype());
}

void CheckSameDevice(const Tensor& a, const Tensor& b, std::string_view names) {
  TM_CHECK(a.device() == b.device(), names, " must be on the same device, not ", a.device(),
           " and ", b.device(), AdviceOnDevices(a.device(), b.device()));
}

void CheckNumberSuits(const Scalar& number, DType dtype) {
  TM_CHECK(number.kind() <= KindOf(dtype), "the number ", number,
           " cannot stand for an element of ", dtype);
}

void CheckCanRequireGrad(DType dtype) {
  TM_CHECK(IsInexact(dtype), "only floating and complex tensors can require grad, not ", dtype);
}

void CheckWithinStorage(const Tensor& a, SymInts shape, SymInts strides, SymInt offset) {
  CheckLayout(shape, strides);
  TM_CHECK(offset >= 0, "the storage offset (", offset, ") must not be negative");
  const SymInt last = LastAddress(shape, strides, offset);
  SymInt stored = FloorDiv(a.storage_bytes(), ItemSize(a.dtype()));
  // A resize may have grown the storage to hold `a`.
  if (a.storage().version != 0 && Provable(a.numel() > 0)) {
    stored = Max(stored, LastAddress(a.shape(), a.strides(), a.offset()) + 1);
  }
  TM_CHECK(Product(shape) == 0 | last < stored, "the view reaches element ", last,
           " of a storage that has ", stored);
}

void CheckBitcast(const Tensor& a, DType dtype) {
  TM_CHECK(!a.Has(Tensor::kConj) && !a.Has(Tensor::kNeg),
           "the bytes of a conjugate or negative view are not its values: call .resolve_conj() or "
           ".resolve_neg() first");
  const int64_t ratio = ItemSize(dtype) / ItemSize(a.dtype());
  if (ratio == 1) return;
  TM_CHECK(a.rank() > 0, "a 0-d tensor can be viewed only as a dtype of the same size");
  CheckLastStrideIsOne(a);
  if (ratio == 0) return;
  TM_CHECK(Mod(a.size(-1), ratio) == 0, "the last size (", a.size(-1), ") must be a multiple of ",
           ratio, " to be viewed as ", dtype);
  CheckAligned(a, ratio);
}

void CheckViewsAsComplex(const Tensor& a) {
  CheckDType(a.dtype(), kFullFloats | kFloat16);
  TM_CHECK(a.rank() > 0 && Require(a.size(-1) == 2), "the last dimension must have size 2");
  CheckLastStrideIsOne(a);
  CheckAligned(a, 2);
}

void CheckNoInternalOverlap(const Tensor& target) {
  TM_CHECK(!HasInternalOverlap(target), "several elements of the tensor written to (strides ",
           target.strides(), ") share one address: call .clone() on it first");
}

void CheckNoPartialOverlap(const Tensor& target, const Tensor& source) {
  TM_CHECK(OverlapOf(target, source) != Overlap::kPartial,
           "the tensor written to partly overlaps an operand: call .clone() on that operand first");
}

}  // namespace tensormeta
