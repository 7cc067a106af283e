#include "tensormeta/clang_ops/indexing.h"

#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/clang_ops/creation.h"
#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/clang_ops/elementwise.h"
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

// For each element of `source`, the product of the others that go to the same place. One other
// zero is kept as a factor, so that the result can be differentiated with respect to it.
Tensor OtherFactors(const Tensor& a, int64_t dim, const Tensor& index, const Tensor& source) {
  const auto of_group = [&](const Tensor& terms, std::string_view combine) {
    const Tensor start = Full(a.shape(), combine == "prod" ? 1 : 0, terms);
    return gather(scatter(start, dim, index, terms, combine), dim, index);
  };
  const Tensor is_zero = eq(source, 0);
  const Tensor nonzero = where(is_zero, 1, source);
  const Tensor zero = where(is_zero, source, 0);
  const Tensor own_count = convert(is_zero, kInt64);
  const Tensor other_count = of_group(own_count, "sum") - own_count;
  const Tensor other_zero = of_group(zero, "sum") - zero;
  const Tensor product = of_group(nonzero, "prod") / nonzero;
  const Tensor with_zeros = product * other_zero;
  const Tensor if_any = where(eq(other_count, 1), with_zeros, 0);
  return where(eq(other_count, 0), product, if_any);
}

Gradients ScatterGradient(const Backward& out, const Tensor& a, int64_t dim, const Tensor& index,
                          const Tensor& source, std::string_view combine) {
  const auto read = [&](const Tensor& from) { return gather(from, dim, index); };
  if (combine == "sum" || combine == "replace") {
    return out.Each([&] { return combine == "sum" ? out.grad : scatter(out.grad, dim, index, 0); },
                    kNoGradient, [&] { return read(out.grad); });
  }
  if (combine == "prod") {
    return out.Each([&] { return scatter(out.grad, dim, index, Conj(source), "prod"); },
                    kNoGradient,
                    [&] {
                      const Tensor scaled = read(out.grad * Conj(a));
                      return scaled * Conj(OtherFactors(a, dim, index, source));
                    });
  }
  // Equal extremes share the gradient.
  const Tensor a_wins = eq(a, out.value);
  const Tensor source_wins = eq(source, read(out.value));
  const Tensor share = out.grad / scatter(convert(a_wins, kInt64), dim, index, source_wins, "sum");
  return out.Each([&] { return share * a_wins; }, kNoGradient,
                  [&] { return read(share) * source_wins; });
}

}  // namespace

TM_FAMILY(indexing, Layer::kClang);
TM_OP(take, Take, "take(a, dim, index)");
TM_OP(gather, Gather, "gather(a, dim, index)");
TM_OP(scatter, Scatter, "scatter(a, dim, index, source, combine='replace')");
TM_OP(index, IndexRead, "index(a, indices)");
TM_OP(index_put, IndexPut, "index_put(a, indices, values, accumulate=False)");

TM_GRADIENT(prims::take, [](const Backward& out, const Tensor& a, int64_t dim, const Tensor& at) {
  return TakeAdjoint(out.grad, a.shape(), dim, at);
});
TM_GRADIENT(prims::gather, [](const Backward& out, const Tensor& a, int64_t dim, const Tensor& at) {
  return GatherAdjoint(out.grad, a.shape(), dim, at);
});
TM_GRADIENT(prims::scatter, ScatterGradient);
TM_GRADIENT(prims::index, [](const Backward& out, const Tensor& a, Tensors indices) {
  return prims::index_put(ZerosLike(a), indices, out.grad, true);
});
TM_GRADIENT(prims::index_put, [](const Backward& out, const Tensor& /*a*/, Tensors indices,
                                 const Tensor& /*values*/, bool accumulate) {
  return out.Each([&] { return accumulate ? out.grad : index_put(out.grad, indices, 0); },
                  kNoGradient, [&] { return prims::index(out.grad, indices); });
});

namespace {

// Indices that read from each example its own positions.
TensorList WithExampleIndex(const Batch& batch, Tensors indices) {
  TensorList all = batch(indices);
  const SymInts shape = all[0].shape();
  all.insert(all.begin(), expand(positions(shape, 0, all[0].device()), shape));
  return all;
}

Tensor BatchTake(const Batch& batch, const Tensor& a, int64_t dim, const Tensor& index) {
  if (!batch.Has(index)) return prims::take(batch(a), dim + 1, index);
  if (!batch.Has(a)) return movedim(prims::take(a, dim, batch(index)), {dim}, {0});
  const Tensor taken =
      prims::index(movedim(batch(a), {dim + 1}, {1}), WithExampleIndex(batch, {index}));
  return movedim(taken, DimRange(1, 1 + index.rank()), DimRange(dim + 1, dim + 1 + index.rank()));
}

Tensor BatchIndex(const Batch& batch, const Tensor& a, Tensors indices) {
  return batch.Has(a) ? prims::index(batch(a), WithExampleIndex(batch, indices))
                      : prims::index(a, batch(indices));
}

Tensor BatchIndexPut(const Batch& batch, const Tensor& a, Tensors indices, const Tensor& values,
                     bool accumulate) {
  return prims::index_put(batch(a), WithExampleIndex(batch, indices), batch(values), accumulate);
}

}  // namespace

TM_BATCHING(prims::take, BatchTake);
TM_BATCHING(prims::index, BatchIndex);
TM_BATCHING(prims::index_put, BatchIndexPut);
TM_RULE(BatchingRules, batching::SameOp, prims::gather, prims::scatter);

}  // namespace tensormeta::clang
