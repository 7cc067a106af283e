#include "tensormeta/clang_ops/dims.h"

#include <algorithm>
#include <optional>

namespace tensormeta {
namespace {

// Whether `size` is to be repeated to reach `other`.
bool Repeats(SymInt size, SymInt other) {
  if (size.is_constant()) return size.Is(1);
  if (Provable(size == 1)) return true;
  return Example(size) == 1 && Example(other) != 1 && !Provable(size == other) && Guard(size == 1);
}

}  // namespace

void FailDim(int64_t dim, int64_t count) {
  TM_FAIL(kIndex, "dim ", dim, " is out of range: it must be from ", -count, " to ", count - 1);
}

Dims CanonicalDims(Ints dims, int64_t rank) {
  if (dims.size() == 1) return {CanonicalDim(dims[0], rank)};
  Dims canonical;
  for (const int64_t given : dims) {
    const int64_t dim = CanonicalDim(given, rank);
    TM_CHECK(!Contains(canonical, dim), "dimension ", dim, " is repeated in ", dims);
    canonical.push_back(dim);
  }
  return canonical;
}

Dims SortedDims(Ints dims, int64_t rank) {
  Dims sorted = CanonicalDims(dims, rank);
  if (rank == 0) sorted.clear();
  if (sorted.size() > 1) std::sort(sorted.begin(), sorted.end());
  return sorted;
}

Shape BroadcastShapes(SymInts a, SymInts b) {
  Shape shape = ToShape(a.size() >= b.size() ? a : b);
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const SymInt left = a[a.size() - back];
    const SymInt right = b[b.size() - back];
    SymInt& size = shape[shape.size() - back];
    if (left.word() == right.word()) continue;
    if (left.Is(1) || (!right.Is(1) && Repeats(left, right))) {
      size = right;
    } else if (Repeats(right, left)) {
      size = left;
    } else {
      TM_CHECK(left == right, "shapes ", a, " and ", b, " do not broadcast: at dimension -", back,
               " the sizes are ", left, " and ", right, ", and neither is 1");
      size = right.is_constant() ? right : Simplify(left);
    }
  }
  return shape;
}

bool BroadcastsTo(SymInts shape, SymInts target) {
  if (shape.size() > target.size()) return false;
  target.remove_prefix(target.size() - shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    if (!Repeats(shape[i], target[i]) && !Require(shape[i] == target[i])) return false;
  }
  return true;
}

Shape InferShape(SymInts shape, SymInt numel) {
  Shape inferred = ToShape(shape);
  SymInt* open = nullptr;
  SymInt known = 1;
  for (SymInt& size : inferred) {
    if (size.Is(-1)) {
      TM_CHECK(open == nullptr, "only one size may be -1, and the shape is ", shape);
      open = &size;
    } else {
      TM_CHECK(size >= 0, "a size must be -1 or not negative, and the shape is ", shape);
      known *= size;
    }
  }
  if (open == nullptr) {
    TM_CHECK(known == numel, "shape ", shape, " has ", known, " elements, and the input has ",
             numel);
    return inferred;
  }
  TM_CHECK(known != 0, "the -1 in shape ", shape, " could be any size, since another size is 0");
  TM_CHECK(Mod(numel, known) == 0, "shape ", shape, " needs a multiple of ", known,
           " elements, and the input has ", numel);
  *open = FloorDiv(numel, known);
  return inferred;
}

SymInt WrapIndex(SymInt index, SymInt size) {
  if (Provable(index >= 0)) return index;
  return Provable(index < 0) ? index + size : Select(index < 0, index + size, index);
}

}  // namespace tensormeta
