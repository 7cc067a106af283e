#include "tensormeta/clang_ops/indexing.h"

#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/clang_ops/creation.h"
#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/clang_ops/operands.h"
#include "tensormeta/clang_ops/views.h"
#include "tensormeta/prims/indexing.h"

namespace tensormeta::clang {
namespace {

Tensor IndexFor(const Tensor& a, const Tensor& index) {
  TM_CHECK_INDEX(IsInteger(index.dtype()), "an index must be an integer tensor, not ",
                 index.dtype());
  CheckSameDevice(a, index, "input and index");
  return convert(index, kInt64);
}

Tensor AtLeast1d(const Tensor& a) { return a.rank() == 0 ? unsqueeze(a, {0}) : a; }

// `values` as the elements of `a` that an update of `shape` stores.
Tensor UpdateFor(const Tensor& a, const Operand& values, SymInts shape) {
  if (!values.is_tensor()) return Full(shape, values.number(), a);
  TM_CHECK(BroadcastsTo(values.shape(), shape), "the shape of the values, ", values.shape(),
           ", does not broadcast to that of the indexed part, ", shape);
  return Conform(values, a.dtype(), {ToShape(shape), a.device()}).tensor();
}

Tensor Take(const Tensor& a, int64_t dim, const Tensor& index) {
  dim = CanonicalDim(dim, a.rank());
  return prims::take(AtLeast1d(a), dim, IndexFor(a, index));
}

Tensor PointwiseIndex(const Tensor& a, int64_t dim, const Tensor& given) {
  Tensor index = AtLeast1d(IndexFor(a, given));
  TM_CHECK(index.rank() == a.rank(), "index ", given.shape(),
           " must have as many dimensions as the input");
  for (const int64_t other : OtherDims(a.rank(), {dim})) {
    TM_CHECK(index.size(other) <= a.size(other), "index ", index.shape(),
             " may be larger than the input, ", a.shape(), ", only in dimension ", dim);
  }
  return index;
}

Tensor Gather(const Tensor& a, int64_t dim, const Tensor& index) {
  dim = CanonicalDim(dim, a.rank());
  const Tensor source = AtLeast1d(a);
  const Tensor result = prims::gather(source, dim, PointwiseIndex(source, dim, index));
  return index.rank() == 0 ? squeeze(result, {0}) : result;
}

Tensor Scatter(const Tensor& a, int64_t dim, const Tensor& given, const Operand& source,
               std::string_view combine) {
  dim = CanonicalDim(dim, a.rank());
  const Tensor base = AtLeast1d(a);
  const Tensor index = PointwiseIndex(base, dim, given);
  const Tensor result =
      prims::scatter(base, dim, index, UpdateFor(a, source, index.shape()), combine);
  return a.rank() == 0 ? squeeze(result, {0}) : result;
}

TensorList BroadcastIndices(const Tensor& a, Tensors indices) {
  TM_CHECK_INDEX(!indices.empty() && std::ssize(indices) <= a.rank(), "there are ", indices.size(),
                 " indices for a tensor with ", a.rank(), " dimensions");
  Shape shape;
  for (const Tensor& index : indices) shape = BroadcastShapes(shape, index.shape());
  TensorList broadcast;
  for (const Tensor& index : indices) {
    const Tensor near = index.device().is_cpu() ? to_device(index, a.device()) : index;
    broadcast.push_back(expand(IndexFor(a, near), shape));
  }
  return broadcast;
}

Tensor IndexRead(const Tensor& a, Tensors indices) {
  return prims::index(a, BroadcastIndices(a, indices));
}

Tensor IndexPut(const Tensor& a, Tensors given, const Operand& values, bool accumulate) {
  const TensorList indices = BroadcastIndices(a, given);
  const Shape shape = Joined(indices[0].shape(), a.shape().subspan(indices.size()));
  return prims::index_put(a, indices, UpdateFor(a, values, shape), accumulate);
}

}  // namespace

TM_FAMILY(indexing, Layer::kClang);
TM_OP(take, Take, "take(a, dim, index)");
TM_OP(gather, Gather, "gather(a, dim, index)");
TM_OP(scatter, Scatter, "scatter(a, dim, index, source, combine='replace')");
TM_OP(index, IndexRead, "index(a, indices)");
TM_OP(index_put, IndexPut, "index_put(a, indices, values, accumulate=False)");

}  // namespace tensormeta::clang
