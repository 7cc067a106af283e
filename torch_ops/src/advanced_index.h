// NumPy's advanced indexing, with eager's layouts and errors.
#pragma once

#include <utility>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Tensors of positions, and masks, each applied at a dimension of the indexed tensor.
struct AdvancedIndex {
  void Add(int64_t dim, Tensor tensor) {
    dims.push_back(dim);
    tensors.push_back(std::move(tensor));
  }
  bool IsOneMask() const;

  // Increasing. A mask also covers the dimensions that follow its own.
  Dims dims;
  TensorList tensors;
};

inline bool IsMask(const Tensor& index) {
  return index.dtype() == kBool || index.dtype() == kUInt8;
}
// How many dimensions it uses up.
inline int64_t DimsIndexedBy(const Tensor& index) { return IsMask(index) ? index.rank() : 1; }

// Raises unless the user's `index` suits `a`. The functions below take that for granted.
void CheckIndices(const Tensor& a, const AdvancedIndex& index);
// The rank of a[index].
int64_t IndexedRank(const Tensor& a, const AdvancedIndex& index);
// a[index].
Tensor ReadIndexed(const Tensor& a, const AdvancedIndex& index);
// A copy of `a` after a[index] = values, or += with every repeat counted. It has any layout.
Tensor WithIndexed(const Tensor& a, const AdvancedIndex& index, const Operand& values,
                   bool accumulate);

// Raises if a position is known at compile time and is not from `least` to below `size`.
void CheckKnownPositions(const Tensor& index, SymInt least, SymInt size, ErrorKind kind);

// For each element of `mask`, how many are true up to and including it, in row-major order.
Tensor RunningCount(const Tensor& mask);
// The slices of `values` along `dim` that `count` numbers from 1. A count of 0 reads zeros.
Tensor TakeCounted(const Tensor& values, int64_t dim, const Tensor& count);

}  // namespace tensormeta::torch
