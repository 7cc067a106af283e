#include "tensormeta/torch_ops/splits.h"

#include <algorithm>

#include "clang_ops/internal/gradient.h"
#include "family.h"
#include "nested/rules.h"
#include "regroup.h"

namespace tensormeta::torch {
namespace {

SymInt SizeToSplit(const Tensor& self, int64_t dim) {
  TM_CHECK(self.rank() > 0, "a 0-d tensor has no dimension to split");
  return self.size(dim);
}

// A trace has a fixed number of outputs, so a symbolic count is guarded.
int64_t PieceCount(SymInt count) {
  const int64_t pieces = GuardInt(count);
  TM_CHECK_AS(kUnsupported, pieces <= kMaxOutputs, "that makes ", pieces,
              " tensors, and one call may return up to ", kMaxOutputs, ": use a view instead");
  return pieces;
}

// The last piece takes what the others leave.
TensorList PiecesOfSize(const Tensor& self, int64_t dim, SymInt length, int64_t count) {
  TensorList pieces;
  pieces.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    const SymInt start = i * length;
    pieces.push_back(ViewOf(
        self, clang::narrow(self, dim, start, i + 1 < count ? length : self.size(dim) - start)));
  }
  return pieces;
}

TensorList Split(const Tensor& self, SymInt split_size, int64_t dim) {
  TM_CHECK(split_size >= 0, "split_size (", split_size, ") must not be negative");
  const SymInt size = SizeToSplit(self, dim);
  TM_CHECK(split_size > 0 | size == 0, "split_size may be 0 only for an empty dimension, and ",
           "dimension ", dim, " has size ", size);
  if (Provable(size <= split_size)) return {ViewOf(self, self)};
  const SymInt whole = FloorDiv(size, split_size);
  SymInt count;
  if (whole.is_constant() && Provable(whole * split_size == size)) {
    count = Select(size == 0, 1, whole);
  } else {
    count = Max(CeilDiv(size, Max(split_size, 1)), 1);
  }
  return PiecesOfSize(self, dim, split_size, PieceCount(count));
}

TensorList SplitWithSizes(const Tensor& self, SymInts sizes, int64_t dim) {
  const SymInt size = SizeToSplit(self, dim);
  for (const SymInt length : sizes) {
    TM_CHECK(length >= 0, "the sizes ", sizes, " must not be negative");
  }
  TM_CHECK(Sum(sizes) == size, "the sizes ", sizes, " add up to ", Sum(sizes), ", and dimension ",
           dim, " has size ", size);
  TensorList pieces;
  SymInt start = 0;
  for (const SymInt length : sizes) {
    pieces.push_back(ViewOf(self, clang::narrow(self, dim, start, length)));
    start += length;
  }
  return pieces;
}

// Pieces are rounded up in size, so there may be fewer than were asked for.
TensorList Chunk(const Tensor& self, SymInt chunks, int64_t dim) {
  TM_CHECK(chunks > 0, "chunks (", chunks, ") must be positive");
  const SymInt size = SizeToSplit(self, dim);
  const SymInt length = CeilDiv(size, chunks);
  const bool all =
      Provable(length * chunks == size) || Guard((chunks - 1) * length < size | size == 0);
  return PiecesOfSize(self, dim, length, PieceCount(all ? chunks : CeilDiv(size, length)));
}

// The first pieces are one longer than the rest.
TensorList TensorSplit(const Tensor& self, SymInt sections, int64_t dim) {
  const SymInt size = SizeToSplit(self, dim);
  TM_CHECK(sections > 0, "the number of sections (", sections, ") must be positive");
  const int64_t count = PieceCount(sections);
  TensorList pieces;
  SymInt start = 0;
  for (int64_t i = 0; i < count; ++i) {
    const SymInt stop = (i + 1) * FloorDiv(size, count) + Min(i + 1, Mod(size, count));
    pieces.push_back(ViewOf(self, clang::slice(self, dim, start, stop)));
    start = stop;
  }
  return pieces;
}

TensorList TensorSplitAt(const Tensor& self, SymInts indices, int64_t dim) {
  SizeToSplit(self, dim);
  TensorList pieces;
  SymInt start = 0;
  for (const SymInt stop : indices) {
    pieces.push_back(ViewOf(self, clang::slice(self, dim, start, stop)));
    start = stop;
  }
  pieces.push_back(ViewOf(self, clang::slice(self, dim, start)));
  return pieces;
}

// NumPy's names for the first three dimensions. A vector has columns alone.
enum Axis : uint8_t { kVertical, kHorizontal, kDepth };

int64_t DimOf(const Tensor& self, Axis axis) {
  const int64_t least_rank = axis == kHorizontal ? 1 : std::max(axis + 1, 2);
  TM_CHECK(self.rank() >= least_rank, "the input must have at least ", least_rank,
           least_rank == 1 ? " dimension" : " dimensions");
  return std::min<int64_t>(axis, self.rank() - 1);
}

template <Axis kAxis>
TensorList SplitEvenly(const Tensor& self, SymInt sections) {
  const int64_t dim = DimOf(self, kAxis);
  TM_CHECK(Require(sections > 0) && Require(Mod(self.size(dim), sections) == 0),
           "the number of sections (", sections, ") must be a divisor of ", self.size(dim),
           ", the size of dimension ", dim, ": tensor_split allows unequal sections");
  return PiecesOfSize(self, dim, FloorDiv(self.size(dim), sections), PieceCount(sections));
}

template <Axis kAxis>
TensorList SplitAt(const Tensor& self, SymInts indices) {
  return TensorSplitAt(self, indices, DimOf(self, kAxis));
}

TensorList Unbind(const Tensor& self, int64_t dim) {
  const int64_t count = PieceCount(self.size(dim));
  TensorList slices;
  slices.reserve(count);
  for (int64_t i = 0; i < count; ++i) slices.push_back(clang::select(self, dim, i));
  return slices;
}

constexpr Trait kViews = kView | kMethod;

TensorList CotangentsOfPieces(const Backward& out) {
  TensorList pieces;
  for (size_t i = 0; i < out.grads.size(); ++i) pieces.push_back(out.GradOrZeros(i));
  return pieces;
}

template <class Sizes>
Tensor SplitGradient(const Backward& out, const Tensor& /*self*/, Sizes /*sizes*/, int64_t dim) {
  return clang::cat(CotangentsOfPieces(out), dim);
}

}  // namespace

TM_TORCH_FAMILY(splits);

TM_OP(split, Split, "split(self, split_size, dim=0)", kViews);
TM_OP(split_sizes, SplitWithSizes, "split.sizes(self, split_size, dim=0)", kViews);
TM_OP(split_with_sizes, SplitWithSizes, "split_with_sizes(self, split_sizes, dim=0)", kViews);
TM_OP(chunk, Chunk, "chunk(self, chunks, dim=0)", kViews);
TM_OP(tensor_split, TensorSplit, "tensor_split.sections(self, sections, dim=0)", kViews);
TM_OP(tensor_split_indices, TensorSplitAt, "tensor_split.indices(self, indices, dim=0)", kViews);
TM_OP(hsplit, SplitEvenly<kHorizontal>, "hsplit(self, sections)", kViews);
TM_OP(vsplit, SplitEvenly<kVertical>, "vsplit(self, sections)", kViews);
TM_OP(dsplit, SplitEvenly<kDepth>, "dsplit(self, sections)", kViews);
TM_OP(hsplit_indices, SplitAt<kHorizontal>, "hsplit.array(self, *indices)", kViews);
TM_OP(vsplit_indices, SplitAt<kVertical>, "vsplit.array(self, *indices)", kViews);
TM_OP(dsplit_indices, SplitAt<kDepth>, "dsplit.array(self, *indices)", kViews);
TM_OP(unbind, Unbind, "unbind(self, dim=0)", kViews);

// These differ only in what autograd checks.
TM_ALIAS("unsafe_split", "split");
TM_ALIAS("unsafe_split_with_sizes", "split_with_sizes");
TM_ALIAS("unsafe_chunk", "chunk");

TM_RULE(NestedRules, nested::Split, split, split_sizes, split_with_sizes, chunk, tensor_split,
        tensor_split_indices);
TM_RULE(NestedRules, nested::Unbind, unbind);

// One join, where the decomposition would pad each piece to the whole size.
TM_GRADIENT(split, SplitGradient<SymInt>);
TM_GRADIENT(chunk, SplitGradient<SymInt>);
TM_GRADIENT(split_sizes, SplitGradient<SymInts>);
TM_GRADIENT(split_with_sizes, SplitGradient<SymInts>);
TM_GRADIENT(unbind, [](const Backward& out, const Tensor& /*self*/, int64_t dim) {
  return clang::stack(CotangentsOfPieces(out), dim);
});

}  // namespace tensormeta::torch
