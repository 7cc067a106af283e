// Edits of shapes and lists of dimensions. Every `dim` is canonical.
#pragma once

#include <cstdint>

#include "tensormeta/meta/sym_int.h"

namespace tensormeta {

inline Shape ToShape(SymInts sizes) { return {sizes.begin(), sizes.end()}; }

Shape WithSize(SymInts shape, int64_t dim, SymInt size);
Shape WithInserted(SymInts shape, int64_t dim, SymInt size);
Shape WithoutDims(SymInts shape, Ints dims);
// The sizes at `dims`, in that order.
Shape SizesAt(SymInts shape, Ints dims);
Shape Joined(SymInts first, SymInts second);

// begin, begin + 1, ..., end - 1.
Dims DimRange(int64_t begin, int64_t end);
// The dimensions below `rank` that are not in `dims`.
Dims OtherDims(int64_t rank, Ints dims);
inline bool Contains(Ints dims, int64_t dim) {
  for (const int64_t own : dims) {
    if (own == dim) return true;
  }
  return false;
}

}  // namespace tensormeta
