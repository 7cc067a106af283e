#include "tensormeta/torch_ops/view_copies.h"

#include <algorithm>

#include "advanced_index.h"
#include "clang_ops/internal/gradient.h"
#include "family.h"
#include "regroup.h"
#include "tensormeta/prims/copies.h"

namespace tensormeta::torch {
namespace {

// These ops lack kView, so the layer copies what this returns.
template <auto& view_op, class R, class... A>
R CopyOf(A... args) {
  return view_op(args...);
}

Tensor Itself(const Tensor& self) { return self; }

Tensor ViewAsRealCopy(const Tensor& self) {
  return view_as_real(self.Has(Tensor::kConj) ? clang::clone(self) : self);
}

Tensor ReshapeCopy(const Tensor& self, SymInts size) {
  return Regrouped(self, InferShape(size, self.numel()));
}

Tensor NarrowCopy(const Tensor& self, int64_t dim, SymInt start, SymInt length) {
  TM_CHECK(self.rank() == 0 || dim < self.rank(), "dim ", dim, " is out of range for ", self.rank(),
           " dimensions");
  return clang::narrow(self, dim, start, length);
}

// How many elements of storage `a` reaches over, from the start of the storage.
SymInt Extent(const Tensor& a) {
  SymInt last = a.offset();
  for (int64_t dim = 0; dim < a.rank(); ++dim) last += (a.size(dim) - 1) * a.stride(dim);
  return Select(a.numel() == 0, 0, last + 1);
}

bool RepeatsElements(const Tensor& a) { return Guard(HasInternalOverlap(a)); }

// Whether a dimension steps by less than those with smaller strides reach, as unfold's may.
bool MayOverlap(const Tensor& a) {
  if (a.Has(Tensor::kRowMajor) || Provable(a.numel() == 0)) return false;
  Dims order = AllDims(a);
  std::ranges::sort(order, {}, [&](int64_t dim) { return Typical(a.stride(dim)); });
  SymInt reach = 0;
  for (const int64_t dim : order) {
    if (!a.size(dim).Is(1) && Typical(a.stride(dim) - reach) <= 0) return true;
    reach += a.stride(dim) * (a.size(dim) - 1);
  }
  return false;
}

// Eager copies the whole storage, so the result has the strides and even the offset of `self`.
Tensor PlacedLike(const Tensor& self, const Tensor& values) {
  if (RepeatsElements(self)) return WithStrides(values, PreservedStrides(self));
  TM_CHECK_AS(kUnsupported, !MayOverlap(self),
              "the input's elements may overlap in memory (strides ", self.strides(),
              "): call .clone() on it first");
  if (Provable(self.offset() == 0)) return WithStrides(values, self.strides());
  const Tensor placed = prims::copy(values, self.strides());
  const Tensor storage = as_strided(placed, {Extent(placed)}, {1});
  return as_strided(PaddedAlong(storage, 0, self.offset(), 0), self.shape(), self.strides(),
                    self.offset());
}

// `src` as the new elements of `part`.
Tensor Replacement(const Tensor& part, const Tensor& src) {
  TM_CHECK(Equal(src.shape(), part.shape()), "src must have the shape of the part it replaces, ",
           part.shape(), ", not ", src.shape());
  return clang::to_device(clang::convert(src, part.dtype()), part.device());
}

Tensor Spliced(const Tensor& self, const Tensor& middle, int64_t dim, SymInt start) {
  return clang::cat({clang::slice(self, dim, 0, start), middle,
                     clang::slice(self, dim, start + middle.size(dim))},
                    dim);
}

Tensor SelectScatter(const Tensor& self, const Tensor& src, int64_t dim, SymInt index) {
  const Tensor row = Replacement(clang::select(self, dim, index), src);
  const SymInt start = WrapIndex(index, self.size(dim));
  return PlacedLike(self, Spliced(self, clang::unsqueeze(row, {dim}), dim, start));
}

Tensor SliceScatter(const Tensor& self, const Tensor& src, int64_t dim, std::optional<SymInt> start,
                    std::optional<SymInt> end, SymInt step) {
  const Tensor values = Replacement(clang::slice(self, dim, start, end, step), src);
  dim = CanonicalDim(dim, self.rank());
  const SymInt size = self.size(dim);
  if (step.Is(1)) {
    const SymInt first = Min(Max(WrapIndex(start.value_or(0), size), 0), size);
    return PlacedLike(self, Spliced(self, values, dim, first));
  }
  const Tensor positions = clang::slice(clang::Iota(size, self.device()), 0, start, end, step);
  return PlacedLike(self, WithIndexed(self, {{dim}, {positions}}, values, false));
}

Tensor DiagonalScatter(const Tensor& self, const Tensor& src, SymInt offset, int64_t dim1,
                       int64_t dim2) {
  const Tensor values = Replacement(clang::diagonal(self, offset, dim1, dim2), src);
  const Tensor steps = clang::Iota(values.size(-1), self.device());
  const Tensor rows = steps + Max(-offset, 0);
  const Tensor updated =
      clang::index_put(clang::movedim(self, {dim1, dim2}, {0, 1}), {rows, steps + Max(offset, 0)},
                       clang::movedim(values, {-1}, {0}));
  return PlacedLike(self, clang::movedim(updated, {0, 1}, {dim1, dim2}));
}

Tensor AsStridedScatter(const Tensor& self, const Tensor& src, SymInts size, SymInts stride,
                        std::optional<SymInt> storage_offset) {
  const Tensor base = RepeatsElements(self) ? clang::clone(self) : self;
  const Tensor part = as_strided(base, size, stride, storage_offset);
  const Tensor values = Replacement(part, src);
  CheckNoInternalOverlap(part);
  const SymInt extent = Max(Extent(base), Extent(part));
  const Tensor addresses =
      as_strided(clang::Iota(extent, self.device()), size, stride, part.offset());
  const Tensor storage = clang::index_put(as_strided(base, {extent}, {1}, 0), {addresses}, values);
  return as_strided(storage, base.shape(), base.strides(), base.offset());
}

constexpr Trait kCopies = kOut | kExactOut;
constexpr Trait kScatters = kMethod | kOwnLayout;

}  // namespace

TM_TORCH_FAMILY(view_copies);

TM_OP(view_copy, ReshapeCopy, "view_copy(self, size)", kCopies);
TM_OP(view_dtype_copy, CopyOf<view_dtype>, "view_copy.dtype(self, dtype)", kCopies);
TM_OP(reshape_copy, ReshapeCopy, "aten::_reshape_copy(self, size)");
TM_OP(alias_copy, Itself, "alias_copy(self)", kCopies);
TM_OP(detach_copy, Itself, "detach_copy(self)", kCopies);
TM_OP(view_as_real_copy, ViewAsRealCopy, "view_as_real_copy(self)", kCopies);
TM_OP(view_as_complex_copy, CopyOf<view_as_complex>, "view_as_complex_copy(self)", kCopies);
TM_OP(expand_copy, CopyOf<expand>, "expand_copy(self, size, *, implicit=False)", kCopies);
TM_OP(squeeze_copy, CopyOf<squeeze>, "squeeze_copy(self)", kCopies);
TM_OP(squeeze_dims_copy, CopyOf<squeeze_dims>, "squeeze_copy.dims(self, dim)", kCopies);
TM_OP(unsqueeze_copy, CopyOf<unsqueeze>, "unsqueeze_copy(self, dim)", kCopies);
TM_OP(permute_copy, CopyOf<permute>, "permute_copy(self, dims)", kCopies);
TM_OP(transpose_copy, CopyOf<transpose>, "transpose_copy(self, dim0, dim1)", kCopies);
TM_OP(t_copy, CopyOf<t>, "t_copy(self)", kCopies);
TM_OP(select_copy, CopyOf<select>, "select_copy(self, dim, index)", kCopies);
TM_OP(narrow_copy, NarrowCopy, "narrow_copy(self, dim, start, length)", kCopies | kMethod);
TM_OP(slice_copy, CopyOf<slice>, "slice_copy(self, dim=0, start=None, end=None, step=1)", kCopies);
TM_OP(diagonal_copy, CopyOf<diagonal>, "diagonal_copy(self, offset=0, dim1=0, dim2=1)", kCopies);
TM_OP(unfold_copy, CopyOf<unfold>, "unfold_copy(self, dimension, size, step)", kCopies);
TM_OP(as_strided_copy, CopyOf<as_strided>,
      "as_strided_copy(self, size, stride, storage_offset=None)", kCopies);
TM_OP(split_copy, CopyOf<split>, "split_copy(self, split_size, dim=0)");
TM_OP(split_with_sizes_copy, CopyOf<split_with_sizes>,
      "split_with_sizes_copy(self, split_sizes, dim=0)");
TM_OP(unbind_copy, CopyOf<unbind>, "unbind_copy(self, dim=0)");

TM_OP(select_scatter, SelectScatter, "select_scatter(self, src, dim, index)", kScatters);
TM_OP(slice_scatter, SliceScatter, "slice_scatter(self, src, dim=0, start=None, end=None, step=1)",
      kScatters);
TM_OP(diagonal_scatter, DiagonalScatter, "diagonal_scatter(self, src, offset=0, dim1=0, dim2=1)",
      kScatters);
TM_OP(as_strided_scatter, AsStridedScatter,
      "as_strided_scatter(self, src, size, stride, storage_offset=None)", kScatters);

TM_REFUSE("torch.slice_inverse", "it reads outside its input: use slice_scatter");
TM_REFUSE("Tensor.slice_inverse", "it reads outside its input: use slice_scatter");

// Eager gives the input the gradient of the part that was replaced, and none of the rest.
TM_GRADIENT_IF(
    as_strided_scatter,
    [](const Tensor& self, const Tensor&, SymInts, SymInts, std::optional<SymInt>) {
      return self.requires_grad();
    },
    [](const Backward& out) -> Tensor {
      out.NotImplemented("its input, for which eager's is wrong: use slice_scatter or index_put");
    });

}  // namespace tensormeta::torch
