#include "tensormeta/torch_ops/diagonals.h"

#include "family.h"
#include "regroup.h"
#include "tensormeta/torch_ops/storage_views.h"

namespace tensormeta::torch {
namespace {

// For each element of a matrix, the diagonal that it is on.
Tensor DiagonalNumbers(SymInts shape, Device device) {
  const Tensor rows = clang::positions(shape, 0, device);
  return clang::positions(shape, 1, device) - rows;
}

template <const BinaryOp& keeps>
Tensor Triangle(const Tensor& self, SymInt diagonal) {
  TM_CHECK(self.rank() >= 2, "the input must be a matrix or a batch of matrices");
  const Tensor numbers = DiagonalNumbers(self.shape().last(2), self.device());
  return clang::where(keeps(numbers, diagonal), self, false);
}

Tensor DiagEmbed(const Tensor& self, SymInt offset, int64_t dim1, int64_t dim2) {
  dim1 = CanonicalDim(dim1, self.rank() + 1);
  dim2 = CanonicalDim(dim2, self.rank() + 1);
  TM_CHECK(dim1 != dim2, "dim1 and dim2 must be different dimensions, and both are ", dim1);
  const Tensor by_column = PaddedAlong(self, self.rank() - 1, Max(offset, 0), Max(-offset, 0));
  const SymInt size = by_column.size(-1);
  const Tensor on_diagonal = clang::eq(DiagonalNumbers({size, size}, self.device()), offset);
  const Tensor matrices = clang::where(on_diagonal, clang::unsqueeze(by_column, {-2}), false);
  return clang::movedim(matrices, {-2, -1}, {dim1, dim2});
}

Tensor Diag(const Tensor& self, SymInt diagonal) {
  TM_CHECK(self.rank() == 1 || self.rank() == 2,
           "the input must be a vector or a matrix: ", "diag_embed and diagonal take batches");
  return self.rank() == 1 ? DiagEmbed(self, diagonal, 0, 1) : clang::diagonal(self, diagonal);
}

Tensor DiagFlat(const Tensor& self, SymInt offset) { return Diag(Flattened(self), offset); }

Tensor FillDiagonal(const Tensor& self, const Scalar& fill_value, bool wrap) {
  TM_CHECK(self.rank() >= 2, "the input must have at least 2 dimensions");
  for (const SymInt size : self.shape()) {
    TM_CHECK(self.rank() == 2 || Require(size == self.size(0)),
             "an input with more than 2 dimensions must have the same size in each");
  }
  CheckFits(fill_value, self.dtype(), "fill_value");
  CheckWritable(self);
  Tensor line = self;
  while (line.rank() > 1) line = clang::diagonal(line);
  // In a tall matrix the diagonal starts again after a row, and runs on through memory.
  Tensor rest;
  if (const SymInt period = self.size(1) + 1; wrap && !Provable(self.size(0) <= period)) {
    rest = as_strided(self, {CeilDiv(self.numel(), period) - line.size(0)}, line.strides(),
                      self.offset() + period * self.stride(0));
  }
  clang::copy_(line, fill_value);
  if (rest.defined()) clang::copy_(rest, fill_value);
  return self;
}

constexpr Trait kAllForms = kMethod | kInPlace | kOut | kExactOut;

}  // namespace

TM_TORCH_FAMILY(diagonals);

TM_OP(tril, Triangle<clang::le>, "tril(self, diagonal=0)", kAllForms, kCommonDTypes | kComplex32);
TM_OP(triu, Triangle<clang::ge>, "triu(self, diagonal=0)", kAllForms, kCommonDTypes | kComplex32);
TM_OP(diag_embed, DiagEmbed, "diag_embed(self, offset=0, dim1=-2, dim2=-1)", kMethod);
TM_OP(diag, Diag, "diag(self, diagonal=0)", kMethod | kOut | kExactOut);
TM_OP(diagflat, DiagFlat, "diagflat(self, offset=0)", kMethod);
TM_OP(fill_diagonal_, FillDiagonal, "Tensor::fill_diagonal_(self, fill_value, wrap=False)",
      kMutates, kUnpackedDTypes);

}  // namespace tensormeta::torch
