// NumPy's advanced indexing, with eager's layouts and errors.
#pragma once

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

// The rank of a[index].
int64_t IndexedRank(const Tensor& a, const AdvancedIndex& index);
// a[index].
Tensor ReadIndexed(const Tensor& a, const AdvancedIndex& index);
// A copy of `a` after a[index] = values, or += with every repeat counted. It has any layout.
Tensor WithIndexed(const Tensor& a, const AdvancedIndex& index, const Operand& values,
                   bool accumulate);

// Raises if a position is known at compile time and is not from `least` to below `size`.
void CheckKnownPositions(const Tensor& index, SymInt least, SymInt size, ErrorKind kind);

// For each element of `mask`, the next of `values` along `dim`. The mask's dimensions replace that
// one. Where the mask is false the result means nothing.
Tensor DealtOut(const Tensor& values, int64_t dim, const Tensor& mask);

}  // namespace tensormeta::torch
