#include "tensormeta/prims/shapes.h"

namespace tensormeta {

Shape WithSize(SymInts shape, int64_t dim, SymInt size) {
  Shape edited = ToShape(shape);
  edited[dim] = size;
  return edited;
}

Shape WithInserted(SymInts shape, int64_t dim, SymInt size) {
  Shape edited = ToShape(shape);
  edited.insert(edited.begin() + dim, size);
  return edited;
}

Shape WithoutDims(SymInts shape, Ints dims) {
  Shape kept;
  for (int64_t dim = 0; dim < std::ssize(shape); ++dim) {
    if (!Contains(dims, dim)) kept.push_back(shape[dim]);
  }
  return kept;
}

Shape SizesAt(SymInts shape, Ints dims) {
  Shape sizes;
  for (const int64_t dim : dims) sizes.push_back(shape[dim]);
  return sizes;
}

Shape Joined(SymInts first, SymInts second) {
  Shape joined = ToShape(first);
  for (const SymInt size : second) joined.push_back(size);
  return joined;
}

Dims DimRange(int64_t begin, int64_t end) {
  Dims dims;
  for (int64_t dim = begin; dim < end; ++dim) dims.push_back(dim);
  return dims;
}

Dims OtherDims(int64_t rank, Ints dims) {
  Dims others;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (!Contains(dims, dim)) others.push_back(dim);
  }
  return others;
}

}  // namespace tensormeta
