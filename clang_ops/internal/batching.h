// Batching rules, by which vmap turns a call on one example into calls on all of them. A rule takes
// the op's own parameters as they were for one example, and gives results with the batch in front:
//
//   Tensor BatchTranspose(const Batch& batch, const Tensor& a, Ints permutation) {
//     return prims::transpose(batch(a), batching::WithBatchDim(permutation));
//   }
//   TM_BATCHING(prims::transpose, BatchTranspose);
//   TM_RULE(BatchingRules, batching::SameOp, prims::cat, prims::flip);
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "meta/internal/rule_table.h"
#include "tensormeta/meta/op.h"

namespace tensormeta {

// What random ops do: raise, draw for each example, or draw once for all.
enum class Randomness : uint8_t { kError, kDifferent, kSame };

// What a rule knows of the batch.
class Batch {
 public:
  SymInt size() const { return size_; }
  Randomness randomness() const { return randomness_; }

  // Whether `a` differs from example to example.
  virtual bool Has(const Tensor& a) const = 0;
  // `a` for all the examples, along a new first dimension. It is broadcast if it does not differ.
  virtual Tensor operator()(const Tensor& a) const = 0;
  TensorList operator()(Tensors tensors) const;
  // The same if it differs, and otherwise `a` itself.
  Tensor IfBatched(const Tensor& a) const { return Has(a) ? (*this)(a) : a; }
  // Has, of each.
  std::vector<bool> Flags(Tensors tensors) const;
  // `shape` with the batch in front.
  Shape Before(SymInts shape) const;

 protected:
  Batch(SymInt size, Randomness randomness) : size_(size), randomness_(randomness) {}
  ~Batch() = default;

 private:
  SymInt size_;
  Randomness randomness_;
};

// Where a rule gives nothing, a composite's decomposition is batched, and a leaf runs in a Loop.
using BatchingRule = std::optional<Value> (*)(const Batch& batch, const OpBase& op, Values args);

// Prims and torch's leaves that take a tensor or draw random numbers. A composite needs a rule only
// to stay one node.
bool NeedsBatchingRule(const OpBase& op);
TM_RULE_TABLE(BatchingRules, BatchingRule, NeedsBatchingRule);

// Rules that suit many ops.
namespace batching {

// The op itself, with the batch in front of each tensor, and the parameters named dim, dims, dim1
// and dim2 moved past it.
std::optional<Value> SameOp(const Batch& batch, const OpBase& op, Values args);
// The op itself, for one whose operands broadcast.
std::optional<Value> Pointwise(const Batch& batch, const OpBase& op, Values args);
// The op itself, for one that works on the last dimensions of its first tensor, if only that
// differs between examples.
std::optional<Value> OverLastDims(const Batch& batch, const OpBase& op, Values args);
// These two are for leaves, and give nothing for a composite of the same family. The first is the
// op itself, for one that takes stacks of matrices. The second runs it for each example, as
// prims.map.
std::optional<Value> Matrices(const Batch& batch, const OpBase& op, Values args);
std::optional<Value> Loop(const Batch& batch, const OpBase& op, Values args);

// 0, and then each of `dims` one further on.
Dims WithBatchDim(Ints dims);
// A copy of the batched `a`, in which each example has `strides` and lies after the one before.
Tensor WithExampleStrides(const Tensor& a, SymInts strides);
// Merges dimension `dim` with the next, as prims::Reshaped does.
Tensor Merged(const Tensor& a, int64_t dim);

}  // namespace batching

namespace internal {

template <auto rule, class R, class... A>
BatchingRule AsBatchingRule(const Op<R(A...)>& /*op*/) {
  return [](const Batch& batch, const OpBase& /*op*/, Values args) -> std::optional<Value> {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return Value(R(rule(batch, BoxingOf<A>::Read(args[I])...)));
    }(std::index_sequence_for<A...>());
  };
}

}  // namespace internal
}  // namespace tensormeta

// TM_BATCHING(op, function). It does not compile unless the function has the op's parameters.
#define TM_BATCHING(op, function) \
  TM_RULE(BatchingRules, ::tensormeta::internal::AsBatchingRule<function>(op), op)
