#include "tensormeta/torch_ops/joins.h"

#include <algorithm>
#include <utility>

#include "autocast_tables.h"
#include "family.h"
#include "forms.h"
#include "meta/internal/settings.h"
#include "nested/rules.h"
#include "overlap.h"
#include "regroup.h"
#include "tensormeta/torch_ops/views.h"

namespace tensormeta::torch {
namespace {

void CheckNotEmpty(Tensors tensors) {
  TM_CHECK(!tensors.empty(), "there must be at least one tensor");
}

// Channels-last only if every tensor is.
MemoryFormat CommonFormat(Tensors tensors) {
  const MemoryFormat format = SuggestedFormat(tensors[0]);
  const bool shared =
      format != MemoryFormat::kContiguous &&
      std::ranges::all_of(tensors, [&](const Tensor& a) { return SuggestedFormat(a) == format; });
  return shared ? format : MemoryFormat::kContiguous;
}

// An empty vector, such as torch.tensor([]), goes with tensors of any shape along any dimension.
// It still counts for the dtype, and for autograd.
Tensor CatSkippingEmptyVectors(Tensors tensors, int64_t dim) {
  const bool all_vectors = std::ranges::all_of(tensors, [](auto& a) { return a.rank() == 1; });
  const DType dtype = ResultType(tensors);
  TensorList kept;
  TensorList skipped_with_grad;
  for (const Tensor& a : tensors) {
    TM_CHECK(a.rank() > 0, "0-d tensors cannot be concatenated: use stack");
    CheckSameDevice(tensors[0], a, "the tensors");
    const bool skipped =
        a.rank() == 1 && (all_vectors ? Provable(a.size(0) == 0) : Require(a.size(0) == 0));
    if (!skipped) kept.push_back(clang::convert(a, dtype));
    if (skipped && a.requires_grad()) skipped_with_grad.push_back(a);
  }
  if (kept.empty()) return clang::cat(tensors, 0);
  dim = CanonicalDim(dim, kept[0].rank());
  for (const Tensor& a : skipped_with_grad)
    kept.push_back(Regrouped(a, WithSize(kept[0].shape(), dim, 0)));
  return clang::cat(kept, dim);
}

Tensor Cat(Tensors tensors, int64_t dim) {
  if (std::ranges::any_of(tensors, [](const Tensor& a) { return a.rank() <= 1; })) {
    return CatSkippingEmptyVectors(tensors, dim);
  }
  const Tensor joined = clang::cat(tensors, dim);
  return WithFormat(joined, CommonFormat(tensors));
}

// Eager concatenates and then splits a dimension, so channels-last inputs leave their mark.
Tensor Stack(Tensors tensors, int64_t dim) {
  CheckNotEmpty(tensors);
  const Tensor& first = tensors[0];
  dim = CanonicalDim(dim, first.rank() + 1);
  for (const Tensor& a : tensors) CheckSameShape(first, a, "the tensors");
  if (dim < first.rank()) {
    return Regrouped(Cat(tensors, dim), WithInserted(first.shape(), dim, tensors.size()));
  }
  TensorList columns;
  for (const Tensor& a : tensors) columns.push_back(clang::unsqueeze(a, {dim}));
  return Cat(columns, dim);
}

Tensor HStack(Tensors tensors) {
  CheckNotEmpty(tensors);
  return Cat(atleast_1d_each(tensors), tensors[0].rank() <= 1 ? 0 : 1);
}

Tensor VStack(Tensors tensors) {
  CheckNotEmpty(tensors);
  return Cat(atleast_2d_each(tensors), 0);
}

Tensor DStack(Tensors tensors) {
  CheckNotEmpty(tensors);
  return Cat(atleast_3d_each(tensors), 2);
}

Tensor ColumnStack(Tensors tensors) {
  CheckNotEmpty(tensors);
  TensorList columns;
  for (const Tensor& a : tensors) columns.push_back(clang::unsqueeze(a, DimRange(a.rank(), 2)));
  return Cat(columns, 1);
}

Tensor BlockDiag(Tensors tensors) {
  if (tensors.empty()) {
    if (!context.default_device.is_cpu()) NoteSettingRead();
    return clang::empty({1, 0}, DefaultType(NumberKind::kFloat), context.default_device);
  }
  const TensorList blocks = atleast_2d_each(tensors);
  Shape widths;
  for (const Tensor& block : blocks) {
    TM_CHECK(block.rank() == 2, "a block may have up to 2 dimensions, and one is ", block.shape());
    widths.push_back(block.size(1));
  }
  const DType dtype = ResultType(tensors);
  TensorList rows;
  SymInt before = 0;
  SymInt after = Sum(widths);
  for (const Tensor& block : blocks) {
    after -= block.size(1);
    rows.push_back(clang::pad(clang::convert(block, dtype), {before}, {after}));
    before += block.size(1);
  }
  return clang::cat(rows, 0);
}

TensorList Meshgrid(Tensors tensors, std::optional<std::string_view> indexing) {
  CheckNotEmpty(tensors);
  TM_CHECK(!indexing || indexing == "ij" || indexing == "xy", "indexing must be 'ij' or 'xy'");
  const int64_t rank = std::ssize(tensors);

  Dims dims = DimRange(0, rank);
  if (indexing == "xy" && rank >= 2) std::swap(dims[0], dims[1]);
  Shape shape(rank);
  for (int64_t i = 0; i < rank; ++i) {
    CheckSameDType(tensors[0], tensors[i], "the tensors");
    CheckSameDevice(tensors[0], tensors[i], "the tensors");
    TM_CHECK(tensors[i].rank() <= 1, "the tensors must be vectors or 0-d, and tensor ", i, " is ",
             tensors[i].shape());
    shape[dims[i]] = tensors[i].numel();
  }
  TensorList grids;
  for (int64_t i = 0; i < rank; ++i) {
    grids.push_back(ViewOf(tensors[i], clang::expand(AlongDim(tensors[i], dims[i], rank), shape)));
  }
  return grids;
}

Tensor CartesianProd(Tensors tensors) {
  for (const Tensor& a : tensors) {
    TM_CHECK(a.rank() == 1, "the tensors must be vectors, and one is ", a.shape());
  }
  if (tensors.size() == 1) return tensors[0];
  const TensorList grids = Meshgrid(tensors, "ij");
  return Regrouped(clang::stack(grids, -1), {grids[0].numel(), grids.size()});
}

// Row i holds chunk i of each tensor, flattened, and padded with zeros to the longest chunk.
Tensor ChunkCat(Tensors tensors, int64_t dim, SymInt num_chunks) {
  TM_CHECK(num_chunks > 0, "num_chunks (", num_chunks, ") must be positive");
  CheckNotEmpty(tensors);
  const Tensor& first = tensors[0];
  const bool same_rank =
      std::ranges::all_of(tensors, [&](const Tensor& a) { return a.rank() == first.rank(); });
  if (same_rank) dim = CanonicalDim(dim, first.rank());
  TM_CHECK(dim >= 0, "dim may be negative only if the tensors have the same rank");
  TensorList rows;
  for (const Tensor& a : tensors) {
    TM_CHECK(a.numel() > 0, "the tensors must not be empty, and one is ", a.shape());
    CheckSameDType(first, a, "the tensors");
    TM_CHECK(dim < a.rank(), "dim (", dim, ") must be a dimension of each tensor, and one is ",
             a.shape());
    const SymInts leading = a.shape().first(dim);
    TM_CHECK(Equal(leading, first.shape().first(dim)), "the tensors must have the same sizes ",
             "before dimension ", dim, ", and two are ", first.shape(), " and ", a.shape());
    const SymInt length = CeilDiv(a.size(dim), num_chunks);
    const Tensor padded = PaddedAlong(a, dim, 0, length * num_chunks - a.size(dim));
    rows.push_back(Regrouped(
        padded, Joined(leading, {num_chunks, length * Product(a.shape().subspan(dim + 1))})));
  }
  return Cat(rows, -1);
}

constexpr Trait kJoins = kOut | kOutTypeError | kNoOverlap | kOwnLayout;

}  // namespace

TM_TORCH_FAMILY(joins);

TM_OP(cat, Cat, "cat(tensors, dim=0)", kJoins);
TM_OP(stack, Stack, "stack(tensors, dim=0)", kJoins);
TM_OP(hstack, HStack, "hstack(tensors)", kJoins);
TM_OP(vstack, VStack, "vstack(tensors)", kJoins);
TM_OP(dstack, DStack, "dstack(tensors)", kJoins);
TM_OP(column_stack, ColumnStack, "column_stack(tensors)", kJoins);
TM_OP(block_diag, BlockDiag, "block_diag(*tensors)");
TM_OP(meshgrid, Meshgrid, "meshgrid(*tensors, indexing=None)", kView);
// The product of one vector is that vector.
TM_OP(cartesian_prod, CartesianProd, "cartesian_prod(*tensors)", kView);
TM_OP(chunk_cat, ChunkCat, "_chunk_cat(tensors, dim, num_chunks)", kJoins);

TM_ALIAS("concat", "cat");
TM_ALIAS("concatenate", "cat");
TM_ALIAS("row_stack", "vstack");
TM_ALIAS("_stack", "stack");

TM_RULE(AutocastRules, {.cpu = Cast::kWidest}, cat, stack);
TM_RULE(NestedRules, nested::Cat, cat);
TM_RULE(NestedRules, nested::Stack, stack);

}  // namespace tensormeta::torch
