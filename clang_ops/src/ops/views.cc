#include "tensormeta/clang_ops/views.h"

#include <algorithm>
#include <utility>

#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "prims/internal/view_inverses.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/expression.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::clang {
namespace {

Tensor Noted(const Tensor& source, Tensor result) {
  NoteViewOrCopy(source, result);
  return result;
}

Tensor View(const Tensor& a, SymInts sizes) {
  const Shape shape = InferShape(sizes, a.numel());
  if (Identical(shape, a.shape())) return a;
  // Some views exist only at the example's sizes, and guards then make them provable.
  TM_CHECK(a.Has(Tensor::kRowMajor) || ViewStrides(a, shape) || ViewStrides(a, shape, Guard),
           "the input's strides ", a.strides(), " allow no view of shape ", shape,
           ": use reshape, which copies when it must");
  return Noted(a, prims::reshape(a, shape));
}

Tensor Reshape(const Tensor& a, SymInts sizes) {
  const Shape shape = InferShape(sizes, a.numel());
  if (Identical(shape, a.shape())) return a;
  const bool viewable = a.Has(Tensor::kRowMajor) || ViewStrides(a, shape);
  return Noted(a,
               prims::reshape(viewable ? a : prims::copy(a, ContiguousStrides(a.shape())), shape));
}

Tensor Flatten(const Tensor& a, int64_t first, int64_t last) {
  first = CanonicalDim(first, a.rank());
  last = CanonicalDim(last, a.rank());
  TM_CHECK(first <= last, "the first dimension (", first, ") must not come after the last (", last,
           ")");
  if (a.rank() == 0) return reshape(a, {1});
  Shape shape = ToShape(a.shape().first(first));
  shape.push_back(Product(a.shape().subspan(first, last - first + 1)));
  return reshape(a, Joined(shape, a.shape().subspan(last + 1)));
}

Tensor Unflatten(const Tensor& a, int64_t dim, SymInts sizes) {
  const SymInt size = a.size(dim);
  dim = CanonicalDim(dim, a.rank());
  const Shape head = Joined(a.shape().first(dim), InferShape(sizes, size));
  return reshape(a, Joined(head, a.shape().subspan(dim + 1)));
}

Tensor Expand(const Tensor& a, SymInts sizes) {
  const int64_t rank = std::ssize(sizes);
  const int64_t added = rank - a.rank();
  TM_CHECK(added >= 0, "shape ", sizes, " has fewer dimensions than the input, ", a.shape());
  Shape shape = ToShape(sizes);
  for (int64_t dim = added; dim < rank; ++dim) {
    if (shape[dim].Is(-1)) shape[dim] = a.size(dim - added);
  }
  if (Identical(shape, a.shape())) return a;
  CheckShape(shape);
  TM_CHECK(BroadcastsTo(a.shape(), shape), "shape ", a.shape(), " does not broadcast to ", shape,
           ": only sizes of 1 can change");
  return prims::broadcast_in_dim(a, shape, DimRange(added, rank));
}

Tensor Squeeze(const Tensor& a, Ints dims) {
  const Dims dropped = SortedDims(dims, a.rank());
  for (const int64_t dim : dropped) {
    TM_CHECK(a.size(dim) == 1, "dimension ", dim, " must have size 1, not ", a.size(dim));
  }
  return dropped.empty() ? a : prims::squeeze(a, dropped);
}

Tensor Unsqueeze(const Tensor& a, Ints dims) {
  if (dims.empty()) return a;
  const int64_t rank = a.rank() + std::ssize(dims);
  const Dims kept = OtherDims(rank, CanonicalDims(dims, rank));
  Shape shape(rank, 1);
  for (int64_t dim = 0; dim < a.rank(); ++dim) shape[kept[dim]] = a.shape()[dim];
  return prims::broadcast_in_dim(a, shape, kept);
}

Tensor Permuted(const Tensor& a, Ints order) {
  return std::is_sorted(order.begin(), order.end()) ? a : prims::transpose(a, order);
}

Tensor Permute(const Tensor& a, Ints dims) {
  TM_CHECK(std::ssize(dims) == a.rank(), "the order ", dims, " must name each of the input's ",
           a.rank(), " dimensions");
  return Permuted(a, CanonicalDims(dims, a.rank()));
}

Tensor Transpose(const Tensor& a, int64_t dim0, int64_t dim1) {
  dim0 = CanonicalDim(dim0, a.rank());
  dim1 = CanonicalDim(dim1, a.rank());
  if (dim0 == dim1) return a;
  Dims order = AllDims(a);
  std::swap(order[dim0], order[dim1]);
  return prims::transpose(a, order);
}

Tensor MoveDim(const Tensor& a, Ints source, Ints destination) {
  TM_CHECK(source.size() == destination.size(), "source ", source, " and destination ", destination,
           " must have the same length");
  const Dims from = CanonicalDims(source, a.rank());
  const Dims to = CanonicalDims(destination, a.rank());
  if (a.rank() == 0) return a;
  Dims order(a.rank());
  for (size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  const Dims staying = OtherDims(a.rank(), from);
  const Dims free = OtherDims(a.rank(), to);
  for (size_t i = 0; i < staying.size(); ++i) order[free[i]] = staying[i];
  return Permuted(a, order);
}

Tensor Sliced(const Tensor& a, int64_t dim, SymInt start, SymInt stop, SymInt step = 1) {
  const bool whole = start.Is(0) && stop.word() == a.size(dim).word() && step.Is(1);
  return whole ? a : prims::slice(a, dim, start, stop, step);
}

int64_t DimToIndex(const Tensor& a, int64_t dim) {
  TM_CHECK_INDEX(a.rank() > 0, "a 0-d tensor has no dimension to index");
  return CanonicalDim(dim, a.rank());
}

SymInt ClampBound(SymInt bound, SymInt size) {
  // No size comes near these, which stand for "to the end" and would overflow in arithmetic.
  constexpr int64_t kFar = int64_t{1} << 62;
  if (bound.word() >= kFar && !size.is_constant()) return size;
  if (Provable(bound >= 0)) return Min(bound, size);
  if (Provable(bound < 0)) return Max(bound + size, 0);
  return Min(Max(WrapIndex(bound, size), 0), size);
}

bool HasUnknownSign(std::optional<SymInt> bound) {
  return bound && !bound->is_constant() && !Provable(*bound >= 0) && !Provable(*bound < 0);
}

bool HasChoice(const Scalar& value) {
  const Operation operation = OperationOf(value);
  return operation.name == "select" || std::ranges::any_of(operation.operands, HasChoice);
}

// With such a bound a length names the size several times, so that of repeated slices would grow
// exponentially. A slice of such a slice therefore gets run-time numbers of its own.
Tensor SlicedByUnknownSign(const Tensor& a, int64_t dim, SymInt start, SymInt stop, SymInt step) {
  if (context.symbols == nullptr || !HasChoice(a.size(dim))) {
    return Sliced(a, dim, start, stop, step);
  }
  const auto named = [](SymInt value) {
    return value.is_constant() ? value : ToSymInt(prims::item(full({}, value, kInt64, Device())));
  };
  const SymInt first = named(start);
  return Sliced(a, dim, first, first + named(stop - start), step);
}

Tensor SliceDim(const Tensor& a, int64_t dim, std::optional<SymInt> start,
                std::optional<SymInt> stop, SymInt step) {
  dim = DimToIndex(a, dim);
  TM_CHECK(step > 0, "the step must be positive, not ", step, ": use flip to reverse");
  const SymInt size = a.size(dim);
  const SymInt first = start ? ClampBound(*start, size) : 0;
  const auto sliced = HasUnknownSign(start) || HasUnknownSign(stop) ? SlicedByUnknownSign : Sliced;
  if (!stop) return sliced(a, dim, first, size, step);
  const SymInt last = ClampBound(*stop, size);
  const auto is_far = [](SymInt bound) {
    return bound.is_constant() && (bound.word() > INT32_MAX || bound.word() < INT32_MIN);
  };
  // Sums of such bounds could overflow.
  if (is_far(*stop) || is_far(start.value_or(0)))
    return sliced(a, dim, first, Max(last, first), step);
  if (Provable(first <= last)) return sliced(a, dim, first, last, step);
  // The length names the size once where it can, or that of repeated crops would double each time.
  const SymInt from = start && Provable(*start >= 0) ? *start : first;
  const SymInt to = Provable(*stop < 0) ? size + *stop : last;
  return sliced(a, dim, first, first + Max(to - from, 0), step);
}

Tensor Narrow(const Tensor& a, int64_t dim, SymInt start, SymInt length) {
  TM_CHECK(a.rank() > 0, "a 0-d tensor has no dimension to narrow");
  dim = CanonicalDim(dim, a.rank());
  const SymInt size = a.size(dim);
  TM_CHECK(length >= 0, "the length (", length, ") must not be negative");
  TM_CHECK_INDEX(Require(start >= -size) && Require(start <= size), "the start (", start,
                 ") is out of range for dimension ", dim, " of size ", size);
  start = WrapIndex(start, size);
  TM_CHECK(length <= size - start, "start (", start, ") plus length (", length,
           ") exceeds the size (", size, ") of dimension ", dim);
  return Sliced(a, dim, start, start + length);
}

Tensor SelectDim(const Tensor& a, int64_t dim, SymInt index) {
  dim = DimToIndex(a, dim);
  const SymInt size = a.size(dim);
  TM_CHECK_INDEX(Require(index >= -size) && Require(index < size), "index ", index,
                 " is out of range for dimension ", dim, " of size ", size);
  index = WrapIndex(index, size);
  return prims::squeeze(Sliced(a, dim, index, index + 1), {dim});
}

Tensor Diagonal(const Tensor& a, SymInt offset, int64_t dim1, int64_t dim2) {
  dim1 = CanonicalDim(dim1, a.rank());
  dim2 = CanonicalDim(dim2, a.rank());
  TM_CHECK(dim1 != dim2, "dim1 and dim2 must be different dimensions, and both are ", dim1);
  const SymInt row = Min(Max(-offset, 0), a.size(dim1));
  const SymInt column = Min(Max(offset, 0), a.size(dim2));
  const SymInt length = Min(a.size(dim1) - row, a.size(dim2) - column);
  // An empty diagonal keeps the input's offset.
  const bool empty = length.Is(0);
  const Tensor rows = Sliced(a, dim1, empty ? 0 : row, empty ? 0 : row + length);
  const Tensor square = Sliced(rows, dim2, empty ? 0 : column, empty ? 0 : column + length);
  return prims::diagonal(square, std::min(dim1, dim2), std::max(dim1, dim2));
}

Tensor StoredPart(const Tensor& a, int64_t part) {
  return select(prims::view_as_real(a.Has(Tensor::kConj) ? prims::conj_view(a) : a), -1, part);
}

Tensor Real(const Tensor& a) { return IsComplex(a.dtype()) ? StoredPart(a, 0) : a; }

Tensor Imag(const Tensor& a) {
  TM_CHECK(IsComplex(a.dtype()), "only a complex tensor has an imaginary part, and this is ",
           a.dtype());
  const Tensor stored = StoredPart(a, 1);
  return a.Has(Tensor::kConj) ? prims::neg_view(stored) : stored;
}

Tensor Conjugate(const Tensor& a) { return IsComplex(a.dtype()) ? prims::conj_view(a) : a; }

Tensor BroadcastGradient(const Backward& out, const Tensor& a, SymInts shape, Ints dims) {
  Shape aligned(shape.size(), 1);
  for (int64_t dim = 0; dim < a.rank(); ++dim) aligned[dims[dim]] = a.size(dim);
  return squeeze(SumToShape(out.grad, aligned), OtherDims(std::ssize(shape), dims));
}

Tensor DiagonalGradient(const Backward& out, const Tensor& a, int64_t dim1, int64_t dim2) {
  const Tensor rows = positions(a.shape(), dim1, a.device());
  const Tensor on_diagonal = eq(rows, positions(a.shape(), dim2, a.device()));
  return where(on_diagonal, unsqueeze(movedim(out.grad, {-1}, {dim1}), {dim2}), 0);
}

// Where each element of `a` is in its storage, counted from `origin`.
Tensor Addresses(const Tensor& a, SymInt origin) {
  Tensor addresses = full({}, a.offset() - origin, kInt64, a.device());
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    addresses = addresses + positions(a.shape(), dim, a.device()) * a.stride(dim);
  }
  return addresses;
}

SymInt EndAddress(const Tensor& a) {
  SymInt end = a.offset() + 1;
  for (int64_t dim = 0; dim < a.rank(); ++dim) end += Max(a.size(dim) - 1, 0) * a.stride(dim);
  return end;
}

// Sums the cotangent by address. Elements of `a` that have one address share what it received.
Tensor AsStridedGradient(const Backward& out, const Tensor& a, SymInts /*shape*/,
                         SymInts /*strides*/, SymInt offset) {
  const SymInt origin = Min(a.offset(), offset);
  const Shape span = {Max(EndAddress(a), EndAddress(out.value)) - origin};
  const Tensor own = Addresses(a, origin);
  Tensor received = take(TakeAdjoint(out.grad, span, 0, Addresses(out.value, origin)), 0, own);
  if (IsDense(a)) return received;
  return received / take(TakeAdjoint(Full(a.shape(), 1, own), span, 0, own), 0, own);
}

}  // namespace

TM_FAMILY(views, Layer::kClang);
TM_OP(view, View, "view(a, shape)", kView);
TM_OP(reshape, Reshape, "reshape(a, shape)", kView);
TM_OP(flatten, Flatten, "flatten(a, first=0, last=-1)", kView);
TM_OP(unflatten, Unflatten, "unflatten(a, dim, sizes)", kView);
TM_OP(expand, Expand, "expand(a, shape)", kView);
TM_OP(squeeze, Squeeze, "squeeze(a, dims)", kView);
TM_OP(unsqueeze, Unsqueeze, "unsqueeze(a, dims)", kView);
TM_OP(permute, Permute, "permute(a, dims)", kView);
TM_OP(transpose, Transpose, "transpose(a, dim0=-2, dim1=-1)", kView);
TM_OP(movedim, MoveDim, "movedim(a, source, destination)", kView);
TM_OP(slice, SliceDim, "slice(a, dim, start=None, stop=None, step=1)", kView);
TM_OP(narrow, Narrow, "narrow(a, dim, start, length)", kView);
TM_OP(select, SelectDim, "select(a, dim, index)", kView);
TM_OP(diagonal, Diagonal, "diagonal(a, offset=0, dim1=-2, dim2=-1)", kView);
TM_OP(real, Real, "real(a)", kView);
TM_OP(imag, Imag, "imag(a)", kView);
TM_OP(conj, Conjugate, "conj(a)", kView);

TM_GRADIENT(prims::broadcast_in_dim, BroadcastGradient);
TM_GRADIENT(prims::reshape, [](const Backward& out, const Tensor& a, SymInts /*shape*/) {
  return reshape(out.grad, a.shape());
});
TM_GRADIENT(prims::squeeze, [](const Backward& out, const Tensor& /*a*/, Ints dims) {
  return unsqueeze(out.grad, dims);
});
TM_GRADIENT(prims::transpose, [](const Backward& out, const Tensor& a, Ints permutation) {
  Dims inverse(a.rank());
  for (int64_t dim = 0; dim < a.rank(); ++dim) inverse[permutation[dim]] = dim;
  return Permuted(out.grad, inverse);
});
TM_GRADIENT(prims::slice,
            [](const Backward& out, const Tensor& a, int64_t dim, SymInt start, SymInt /*stop*/,
               SymInt step) { return SliceAdjoint(out.grad, a.shape(), dim, start, step); });
TM_GRADIENT(prims::diagonal, DiagonalGradient);
TM_GRADIENT(prims::unfold,
            [](const Backward& out, const Tensor& a, int64_t dim, SymInt /*size*/, SymInt step) {
              return UnfoldAdjoint(out.grad, a.shape(), dim, step);
            });
TM_GRADIENT(prims::as_strided, AsStridedGradient);
TM_GRADIENT(prims::view_as_real, [](const Backward& out) {
  const Tensor real_part = select(out.grad, -1, 0);
  return complex(real_part, select(out.grad, -1, 1));
});
TM_GRADIENT(prims::view_as_complex,
            [](const Backward& out) { return stack({real(out.grad), imag(out.grad)}, -1); });
TM_GRADIENT(prims::conj_view, [](const Backward& out) { return conj(out.grad); });
TM_GRADIENT(prims::neg_view, [](const Backward& out) { return -out.grad; });
TM_NO_RULE(GradientRules, "the result is a new leaf", prims::detach);

namespace {

Tensor BatchBroadcast(const Batch& batch, const Tensor& a, SymInts shape, Ints dims) {
  return prims::broadcast_in_dim(batch(a), batch.Before(shape), batching::WithBatchDim(dims));
}

// Where a write could tell a copy from a view, the examples lie so that it is a view.
Tensor BatchReshape(const Batch& batch, const Tensor& a, SymInts shape) {
  return prims::Reshaped(batch(a), batch.Before(shape));
}

Tensor BatchTranspose(const Batch& batch, const Tensor& a, Ints permutation) {
  return prims::transpose(batch(a), batching::WithBatchDim(permutation));
}

Tensor BatchAsStrided(const Batch& batch, const Tensor& a, SymInts shape, SymInts strides,
                      SymInt offset) {
  const Tensor all = batch(a);
  return prims::as_strided(all, batch.Before(shape), Joined({all.stride(0)}, strides), offset);
}

}  // namespace

TM_BATCHING(prims::broadcast_in_dim, BatchBroadcast);
TM_BATCHING(prims::reshape, BatchReshape);
TM_BATCHING(prims::transpose, BatchTranspose);
TM_BATCHING(prims::as_strided, BatchAsStrided);
TM_RULE(BatchingRules, batching::SameOp, prims::squeeze, prims::slice, prims::diagonal,
        prims::unfold, prims::bitcast, prims::view_as_real, prims::view_as_complex,
        prims::conj_view, prims::neg_view, prims::detach);

}  // namespace tensormeta::clang
