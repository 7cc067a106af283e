#include "tensormeta/prims/views.h"

#include <bit>

#include "prims/internal/flop_rules.h"
#include "prims/internal/view_inverses.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

Tensor SameView(const Tensor& a) { return a.View(a.shape(), a.strides(), a.offset()); }

Tensor BroadcastInDim(const Tensor& a, SymInts shape, Ints dims) {
  TM_CHECK(std::ssize(dims) == a.rank(), "dims must have an entry for each dimension of a");
  CheckSortedDims(dims, std::ssize(shape));
  Shape all_strides(shape.size());
  SymInt* const strides = all_strides.data();  // Indexing would ask each time if they are inline.
  int64_t own = a.rank() - 1;
  for (int64_t dim = std::ssize(shape) - 1; dim >= 0; --dim) {
    if (own >= 0 && dims[own] == dim) {
      const SymInt size = a.shape()[own];
      const bool stays = Provable(size == shape[dim]);
      const bool repeats = !stays && Provable(size == 1);
      if (!stays) {
        TM_CHECK(repeats ? shape[dim] >= 0 : size == shape[dim], "dimension ", own, " (", size,
                 ") cannot become ", shape[dim]);
      }
      strides[dim] = repeats ? 0 : a.strides()[own];
      --own;
    } else if (shape[dim].Is(1)) {
      strides[dim] = dim + 1 < std::ssize(shape) ? shape[dim + 1] * strides[dim + 1] : 1;
    } else {
      CheckShape({shape[dim]});
    }
  }
  return a.View(shape, all_strides, a.offset());
}

Tensor Reshape(const Tensor& a, SymInts shape) {
  CheckShape(shape);
  TM_CHECK(Product(shape) == a.numel(), "shape ", shape, " does not have ", a.numel(), " elements");
  const std::optional<Shape> strides = ViewStrides(a, shape);
  TM_CHECK(strides.has_value(), "strides ", a.strides(), " allow no view of shape ", shape);
  return a.View(shape, *strides, a.offset());
}

Tensor Squeeze(const Tensor& a, Ints dims) {
  CheckSortedDims(dims, a.rank());
  for (const int64_t dim : dims) {
    TM_CHECK(a.size(dim) == 1, "dimension ", dim, " must have size 1, not ", a.size(dim));
  }
  return a.View(WithoutDims(a.shape(), dims), WithoutDims(a.strides(), dims), a.offset());
}

Tensor Transpose(const Tensor& a, Ints permutation) {
  uint64_t seen = 0;
  for (const int64_t dim : permutation) {
    CheckCanonicalDim(dim, a.rank());
    seen |= uint64_t{1} << dim;
  }
  TM_CHECK(std::ssize(permutation) == a.rank() && std::popcount(seen) == a.rank(),
           "permutation must have each dimension once");
  return a.View(SizesAt(a.shape(), permutation), SizesAt(a.strides(), permutation), a.offset());
}

Tensor SliceDim(const Tensor& a, int64_t dim, SymInt start, SymInt stop, SymInt step) {
  CheckCanonicalDim(dim, a.rank());
  TM_CHECK(Require(start >= 0) && Require(start <= stop) && Require(stop <= a.size(dim)),
           "start and stop must be in order, from 0 to ", a.size(dim));
  TM_CHECK(step > 0, "step must be positive");
  const SymInt length = step.Is(1) ? stop - start : CeilDiv(stop - start, step);
  // A step beyond the end is never taken, and may be too large to multiply.
  const bool unused_step = step.word() > INT32_MAX && Provable(length <= 1);
  return a.View(WithSize(a.shape(), dim, length),
                WithSize(a.strides(), dim, a.stride(dim) * (unused_step ? 1 : step)),
                a.offset() + start * a.stride(dim));
}

Tensor Diagonal(const Tensor& a, int64_t dim1, int64_t dim2) {
  const Dims dims = {dim1, dim2};
  CheckSortedDims(dims, a.rank());
  TM_CHECK(a.size(dim1) == a.size(dim2), "the two dimensions must have the same size");
  return a.View(Joined(WithoutDims(a.shape(), dims), {a.size(dim1)}),
                Joined(WithoutDims(a.strides(), dims), {a.stride(dim1) + a.stride(dim2)}),
                a.offset());
}

Tensor Unfold(const Tensor& a, int64_t dim, SymInt size, SymInt step) {
  CheckCanonicalDim(dim, a.rank());
  TM_CHECK(size >= 0 & size <= a.size(dim), "size must be from 0 to ", a.size(dim));
  TM_CHECK(step > 0, "step must be positive");
  const SymInt windows = FloorDiv(a.size(dim) - size, step) + 1;
  return a.View(Joined(WithSize(a.shape(), dim, windows), {size}),
                Joined(WithSize(a.strides(), dim, a.stride(dim) * step), {a.stride(dim)}),
                a.offset());
}

Tensor AsStrided(const Tensor& a, SymInts shape, SymInts strides, SymInt offset) {
  CheckWithinStorage(a, shape, strides, offset);
  NoteLayoutRead(a);
  return a.View(shape, strides, offset);
}

// For the views whose elements are made of several of the operand's, or of parts of them.
SymInt Rescaled(SymInt count, int64_t from_bytes, int64_t to_bytes) {
  return FloorDiv(count * from_bytes, to_bytes);
}

Shape RescaledStrides(const Tensor& a, int64_t count, DType dtype) {
  Shape strides;
  for (const SymInt stride : a.strides().first(count)) {
    strides.push_back(Rescaled(stride, ItemSize(a.dtype()), ItemSize(dtype)));
  }
  return strides;
}

Tensor Bitcast(const Tensor& a, DType dtype) {
  CheckBitcast(a, dtype);
  const int64_t from = ItemSize(a.dtype());
  const int64_t to = ItemSize(dtype);
  if (from == to) return a.View(a.shape(), a.strides(), a.offset(), dtype);
  const int64_t last = a.rank() - 1;
  return a.View(WithSize(a.shape(), last, Rescaled(a.size(last), from, to)),
                Joined(RescaledStrides(a, last, dtype), {1}), Rescaled(a.offset(), from, to),
                dtype);
}

Tensor ViewAsReal(const Tensor& a) {
  TM_CHECK(!a.Has(Tensor::kConj), "a must not be a conjugate view");
  const DType dtype = RealType(a.dtype());
  return a.View(Joined(a.shape(), {2}), Joined(RescaledStrides(a, a.rank(), dtype), {1}),
                a.offset() * 2, dtype);
}

Tensor ViewAsComplex(const Tensor& a) {
  CheckViewsAsComplex(a);
  const DType dtype = ComplexType(a.dtype());
  const int64_t last = a.rank() - 1;
  return a.View(a.shape().first(last), RescaledStrides(a, last, dtype), FloorDiv(a.offset(), 2),
                dtype);
}

Tensor ConjView(const Tensor& a) {
  return SameView(a).SetFlag(Tensor::kConj, !a.Has(Tensor::kConj));
}

Tensor NegView(const Tensor& a) { return SameView(a).SetFlag(Tensor::kNeg, !a.Has(Tensor::kNeg)); }

Tensor Detach(const Tensor& a, bool requires_grad) {
  if (requires_grad) CheckCanRequireGrad(a.dtype());
  return a.Detached().SetFlag(Tensor::kRequiresGrad, requires_grad);
}

Tensor Packed(const Tensor& a) { return copy(a, ContiguousStrides(a.shape())); }

Tensor ShapeBack(Values args, const Tensor& value) {
  return Reshaped(value, args[0].tensor().shape());
}

bool RepeatsNothing(Values args) {
  return Provable(Product(args[1].sym_ints()) == args[0].tensor().numel());
}

Tensor TransposeBack(Values args, const Tensor& value) {
  const Ints permutation = args[1].ints();
  Dims inverse(permutation.size());
  for (int64_t dim = 0; dim < value.rank(); ++dim) inverse[permutation[dim]] = dim;
  return transpose(value, inverse);
}

bool SkipsNothing(Values args) { return args[4].number().Is(1); }

Tensor Splice(Values args, const Tensor& value) {
  const Tensor& whole = args[0].tensor();
  const int64_t dim = args[1].integer();
  const SymInt start = ToSymInt(args[2].number());
  const SymInt stop = ToSymInt(args[3].number());
  TensorList parts;
  if (!start.Is(0)) parts.push_back(slice(whole, dim, 0, start));
  parts.push_back(value);
  if (!Provable(stop == whole.size(dim))) parts.push_back(slice(whole, dim, stop, whole.size(dim)));
  return cat(parts, dim);
}

Tensor BitcastBack(Values args, const Tensor& value) {
  return bitcast(Packed(value), args[0].tensor().dtype());
}

template <const UnaryOp& kInverse, bool kNeedsPacking = false>
ViewInverse UndoneBy() {
  const auto invert = [](Values /*args*/, const Tensor& value) {
    return kInverse(kNeedsPacking ? Packed(value) : value);
  };
  return {.invert = invert, .reinterprets = true};
}

}  // namespace

Tensor Reshaped(const Tensor& a, SymInts shape) {
  if (Identical(a.shape(), shape)) return a;
  return reshape(ViewStrides(a, shape) ? a : Packed(a), shape);
}

TM_FAMILY(views, Layer::kPrims);
TM_OP(broadcast_in_dim, BroadcastInDim, "broadcast_in_dim(a, shape, dims)", kView);
TM_OP(reshape, Reshape, "reshape(a, shape)", kView);
TM_OP(squeeze, Squeeze, "squeeze(a, dims)", kView);
TM_OP(transpose, Transpose, "transpose(a, permutation)", kView);
TM_OP(slice, SliceDim, "slice(a, dim, start, stop, step=1)", kView);
TM_OP(diagonal, Diagonal, "diagonal(a, dim1, dim2)", kView);
TM_OP(unfold, Unfold, "unfold(a, dim, size, step)", kView);
TM_OP(as_strided, AsStrided, "as_strided(a, shape, strides, offset)", kView);
TM_OP(bitcast, Bitcast, "bitcast(a, dtype)", kView | kNoGrad);
TM_OP(view_as_real, ViewAsReal, "view_as_real(a)", kView, kComplexes | kComplex32);
TM_OP(view_as_complex, ViewAsComplex, "view_as_complex(a)", kView);
TM_OP(conj_view, ConjView, "conj_view(a)", kView, kComplexes | kComplex32);
TM_OP(neg_view, NegView, "neg_view(a)", kView);
TM_OP(detach, Detach, "detach(a, requires_grad=False)", kView);

TM_RULE(ViewInverses, {ShapeBack}, reshape, squeeze, detach);
TM_RULE(ViewInverses, {ShapeBack, RepeatsNothing}, broadcast_in_dim);
TM_RULE(ViewInverses, {TransposeBack}, transpose);
TM_RULE(ViewInverses, {Splice, SkipsNothing}, slice);
TM_RULE(ViewInverses, {.invert = BitcastBack, .reinterprets = true}, bitcast);
TM_RULE(ViewInverses, UndoneBy<view_as_complex, true>(), view_as_real);
TM_RULE(ViewInverses, UndoneBy<view_as_real, true>(), view_as_complex);
TM_RULE(ViewInverses, UndoneBy<conj_view>(), conj_view);
TM_RULE(ViewInverses, UndoneBy<neg_view>(), neg_view);
TM_NO_RULE(ViewInverses, "a write through it is scattered by position", diagonal, unfold,
           as_strided);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::prims
