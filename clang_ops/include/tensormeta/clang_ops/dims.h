// Dimensions as users give them, and shapes that broadcast.
#pragma once

#include <cstdint>

#include "tensormeta/meta/tensor.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta {

[[noreturn]] void FailDim(int64_t dim, int64_t count);
// `dim` counted from the start. As in PyTorch, a 0-d tensor takes 0 and -1, which give 0.
inline int64_t CanonicalDim(int64_t dim, int64_t rank) {
  const int64_t count = rank > 0 ? rank : 1;
  if (dim < -count || dim >= count) FailDim(dim, count);
  return dim < 0 ? dim + count : dim;
}
// Each of them, in the order given. None may repeat.
Dims CanonicalDims(Ints dims, int64_t rank);
// The same in increasing order, and none for a 0-d tensor: what a prim takes.
Dims SortedDims(Ints dims, int64_t rank);
inline Dims AllDims(const Tensor& a) { return DimRange(0, a.rank()); }

// Two sizes that are not known to be 1 must be equal, unless exactly one is 1 on the examples.
Shape BroadcastShapes(SymInts a, SymInts b);
// Whether `shape` broadcasts to `target` without growing it. If so, the trace now requires it.
bool BroadcastsTo(SymInts shape, SymInts target);

// `shape` with its -1, if it has one, filled in so that it has `numel` elements.
Shape InferShape(SymInts shape, SymInt numel);

// A position that may count from the end, counted from the start. It is not checked.
SymInt WrapIndex(SymInt index, SymInt size);

}  // namespace tensormeta
