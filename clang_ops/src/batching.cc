#include "clang_ops/internal/batching.h"

#include <algorithm>
#include <vector>

#include "prims/internal/view_inverses.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/prims/control_flow.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

TensorList TensorsIn(Values args) {
  TensorList tensors;
  for (const Value& arg : args) ForEachTensor(arg, [&](const Tensor& a) { tensors.push_back(a); });
  return tensors;
}

Arguments Mapped(Values args, absl::FunctionRef<Tensor(const Tensor&)> replace) {
  Arguments mapped;
  for (const Value& arg : args) mapped.push_back(MapTensors(arg, replace));
  return mapped;
}

Value CallOn(const OpBase& op, Arguments args) { return op.Call(absl::MakeSpan(args)); }

// A dimension that counts from the end stays as it is.
Value PastBatch(const Value& dims) {
  const auto shifted = [](int64_t dim) { return dim < 0 ? dim : dim + 1; };
  if (dims.is_number()) return shifted(dims.integer());
  Dims all;
  for (const int64_t dim : dims.ints()) all.push_back(shifted(dim));
  return all;
}

}  // namespace

TensorList Batch::operator()(Tensors tensors) const {
  TensorList all;
  for (const Tensor& a : tensors) all.push_back((*this)(a));
  return all;
}

std::vector<bool> Batch::Flags(Tensors tensors) const {
  std::vector<bool> flags;
  for (const Tensor& a : tensors) flags.push_back(Has(a));
  return flags;
}

Shape Batch::Before(SymInts shape) const { return Joined({size_}, shape); }

bool NeedsBatchingRule(const OpBase& op) {
  const auto holds_tensors = [](const Param& param) {
    return param.type.base <= ParamType::kOperands || param.type.base == ParamType::kIndices;
  };
  return op.Has(kLeaf) &&
         (op.Has(kRandom) || std::ranges::any_of(op.schema().params, holds_tensors));
}

namespace batching {

std::optional<Value> SameOp(const Batch& batch, const OpBase& op, Values args) {
  Arguments shifted(args.begin(), args.end());
  for (size_t i = 0; i < args.size(); ++i) {
    const std::string& name = op.schema().params[i].name;
    if (name != "dim" && name != "dims" && name != "dim1" && name != "dim2") continue;
    // To torch, no dimension means all of them, and a 0-d tensor has a dimension 0.
    const bool is_vague =
        (!args[i].is_number() && args[i].ints().empty()) || TensorsIn(args).front().rank() == 0;
    if (is_vague && op.layer() != Layer::kPrims) return std::nullopt;
    shifted[i] = PastBatch(args[i]);
  }
  return CallOn(op, Mapped(shifted, [&](const Tensor& a) { return batch(a); }));
}

std::optional<Value> Pointwise(const Batch& batch, const OpBase& op, Values args) {
  const TensorList operands = TensorsIn(args);
  int64_t rank = 0;
  for (const Tensor& a : operands) {
    rank = std::max(rank, a.rank());
    // A 0-d tensor yields to the dtype and device of others, and a batch of them would not.
    const auto is_unlike = [&](const Tensor& b) {
      return b.dtype() != a.dtype() || b.device() != a.device();
    };
    if (a.rank() == 0 && batch.Has(a) && std::ranges::any_of(operands, is_unlike)) {
      return std::nullopt;
    }
  }
  return CallOn(op, Mapped(args, [&](const Tensor& a) {
                  return batch.Has(a) ? clang::unsqueeze(batch(a), DimRange(1, 1 + rank - a.rank()))
                                      : a;
                }));
}

std::optional<Value> OverLastDims(const Batch& batch, const OpBase& op, Values args) {
  const TensorList operands = TensorsIn(args);
  const auto differs = [&](const Tensor& a) { return batch.Has(a); };
  if (std::any_of(operands.begin() + 1, operands.end(), differs)) return std::nullopt;
  return CallOn(op, Mapped(args, [&](const Tensor& a) { return batch.IfBatched(a); }));
}

std::optional<Value> Matrices(const Batch& batch, const OpBase& op, Values args) {
  const TensorList operands = TensorsIn(args);
  // Operands of other ranks broadcast, or are vectors.
  const auto is_alike = [&](const Tensor& a) { return a.rank() == operands.front().rank(); };
  if (!op.Has(kLeaf) || !std::ranges::all_of(operands, is_alike)) return std::nullopt;
  return SameOp(batch, op, args);
}

std::optional<Value> Loop(const Batch& batch, const OpBase& op, Values args) {
  if (!op.Has(kLeaf)) return std::nullopt;
  TensorList stacks;
  for (const Tensor& a : TensorsIn(args)) {
    if (batch.Has(a)) stacks.push_back(batch(a));
  }
  // A random op may have no operand that differs.
  if (stacks.empty()) stacks.push_back(clang::Iota(batch.size(), Device()));
  Value result;
  const TensorList stacked = Map(
      [&](Tensors slices) {
        const Tensor* next = slices.data();
        result =
            CallOn(op, Mapped(args, [&](const Tensor& a) { return batch.Has(a) ? *next++ : a; }));
        return TensorsIn({result});
      },
      stacks);
  const Tensor* next = stacked.data();
  return MapTensors(result, [&](const Tensor& /*slice*/) { return *next++; });
}

Dims WithBatchDim(Ints dims) {
  Dims all = {0};
  for (const int64_t dim : dims) all.push_back(dim + 1);
  return all;
}

Tensor WithExampleStrides(const Tensor& a, SymInts strides) {
  const SymInts shape = a.shape().subspan(1);
  if (Identical(strides, ContiguousStrides(shape)))
    return prims::copy(a, ContiguousStrides(a.shape()));
  SymInt span = Product(shape);
  if (!IsDense(shape, strides)) {
    span = 1;
    for (size_t dim = 0; dim < shape.size(); ++dim) span += Max(shape[dim] - 1, 0) * strides[dim];
  }
  return prims::copy(a, Joined({span}, strides));
}

Tensor Merged(const Tensor& a, int64_t dim) {
  return prims::Reshaped(
      a, WithSize(WithoutDims(a.shape(), {dim}), dim, a.size(dim) * a.size(dim + 1)));
}

}  // namespace batching
}  // namespace tensormeta
