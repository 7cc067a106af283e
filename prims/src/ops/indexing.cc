#include "tensormeta/prims/indexing.h"

#include "folding.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

Tensor Like(const Tensor& a, SymInts shape) { return Tensor(shape, a.dtype(), a.device()); }

void CheckIndex(const Tensor& a, const Tensor& index) {
  CheckDType(index.dtype(), kInt64, "an index");
  CheckSameDevice(a, index, "a and its index");
}

void CheckUpdate(const Tensor& a, const Tensor& update, SymInts shape) {
  TM_CHECK(Equal(update.shape(), shape), "the new values must have shape ", shape);
  CheckSameDType(a, update, "a and the new values");
  CheckSameDevice(a, update, "a and the new values");
}

Tensor Take(const Tensor& a, int64_t dim, const Tensor& index) {
  CheckIndex(a, index);
  CheckCanonicalDim(dim, a.rank());
  return Like(a, Joined(Joined(a.shape().first(dim), index.shape()), a.shape().subspan(dim + 1)));
}

void CheckPointwiseIndex(const Tensor& a, int64_t dim, const Tensor& index) {
  CheckIndex(a, index);
  CheckCanonicalDim(dim, a.rank());
  TM_CHECK(index.rank() == a.rank(), "index must have the rank of a");
  for (const int64_t other : OtherDims(a.rank(), {dim})) {
    TM_CHECK(index.size(other) <= a.size(other), "index must be no larger than a in dimension ",
             other);
  }
}

Tensor Gather(const Tensor& a, int64_t dim, const Tensor& index) {
  CheckPointwiseIndex(a, dim, index);
  return Like(a, index.shape());
}

Tensor Scatter(const Tensor& a, int64_t dim, const Tensor& index, const Tensor& source,
               std::string_view combine) {
  CheckPointwiseIndex(a, dim, index);
  CheckUpdate(a, source, index.shape());
  TM_CHECK(combine == "replace" || combine == "sum" || combine == "prod" || combine == "amax" ||
               combine == "amin",
           "combine must be 'replace', 'sum', 'prod', 'amax' or 'amin'");
  if (combine == "amax" || combine == "amin") CheckDType(a.dtype(), kReals | kBool);
  return Like(a, a.shape());
}

Shape IndexedShape(const Tensor& a, Tensors indices) {
  TM_CHECK(!indices.empty() && std::ssize(indices) <= a.rank(), "there must be from 1 to ",
           a.rank(), " indices");
  for (const Tensor& index : indices) {
    CheckIndex(a, index);
    CheckSameShape(indices[0], index, "the indices");
  }
  return Joined(indices[0].shape(), a.shape().subspan(indices.size()));
}

Tensor IndexRead(const Tensor& a, Tensors indices) { return Like(a, IndexedShape(a, indices)); }

Tensor IndexPut(const Tensor& a, Tensors indices, const Tensor& values, bool /*accumulate*/) {
  CheckUpdate(a, values, IndexedShape(a, indices));
  return Like(a, a.shape());
}

using namespace folding;

Element Taken(const Call& call, Ints position) {
  const int64_t dim = call[1].integer();
  const Tensor& index = call[2].tensor();
  Dims source = ToDims(position.first(dim));
  source.push_back(call.IndexAt(index, position.subspan(dim, index.rank())));
  source.insert(source.end(), position.begin() + dim + index.rank(), position.end());
  return call.At(0, source);
}

Element Gathered(const Call& call, Ints position) {
  Dims source = ToDims(position);
  source[call[1].integer()] = call.IndexAt(call[2].tensor(), position);
  return call.At(0, source);
}

Element Indexed(const Call& call, Ints position) {
  const Tensors indices = call[1].tensors();
  const int64_t rank = indices[0].rank();
  Dims source;
  for (size_t dim = 0; dim < indices.size(); ++dim) {
    const int64_t index = call.IndexAt(indices[dim], position.first(rank));
    source.push_back(index < 0 ? index + call[0].tensor().shape()[dim].word() : index);
  }
  source.insert(source.end(), position.begin() + rank, position.end());
  return call.At(0, source);
}

}  // namespace

TM_FAMILY(indexing, Layer::kPrims);
TM_OP(take, Take, "take(a, dim, index)");
TM_OP(gather, Gather, "gather(a, dim, index)");
TM_OP(scatter, Scatter, "scatter(a, dim, index, source, combine='replace')");
TM_OP(index, IndexRead, "index(a, indices)");
TM_OP(index_put, IndexPut, "index_put(a, indices, values, accumulate=False)");

TM_RULE(FoldingRules, Taken, take);
TM_RULE(FoldingRules, Gathered, gather);
TM_RULE(FoldingRules, Indexed, index);
TM_NO_RULE(FoldingRules, kNotForSizes, scatter, index_put);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::prims
