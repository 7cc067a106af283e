// A call of a dense op with nested tensors among its arguments, and the two ways to carry it out.
#pragma once

#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "tensormeta/torch_ops/nested.h"

namespace tensormeta::torch {

inline const NestedTensor* AsNested(const Value& value) { return value.object<NestedTensor>(); }

inline int64_t ComponentRank(const NestedTensor& a) { return a.rank() - a.depth(); }
// `dims` count from the components' first dimension.
bool IsPackedAlong(const NestedTensor& a, Ints dims);

// Calls an op by its path, on dense or nested operands.
Value Invoke(std::string_view path, Values positional, absl::Span<const Keyword> keywords = {});

// Runs `body`, and names the component in any error.
Value InComponent(const NestedTensor& nested, int64_t component, absl::FunctionRef<Value()> body);

// Raises unless both have the same levels and groups.
void CheckSameGrouping(const NestedTensor& a, const NestedTensor& b);
// The same for the lengths of two packed tensors: by proof, or else by a run-time assertion.
void CheckSameLengths(const NestedTensor& a, const NestedTensor& b);

class NestedCall {
 public:
  NestedCall(const OverloadSet& callee, Values positional, absl::Span<const Keyword> keywords);

  const OpBase& op() const { return *op_; }
  // The first nested operand.
  const NestedTensor& self() const { return *self_; }
  // Raises unless no other operand is nested, and this one is at `position`.
  void CheckNestedOnlyAt(size_t position) const;

  // None if the op has no such parameter.
  const Value& arg(std::string_view name) const;
  const Value& at(size_t position) const { return args_[position]; }
  size_t arg_count() const { return args_.size(); }
  void Set(std::string_view name, Value value);
  void SetAt(size_t position, Value value) { args_[position] = std::move(value); }

  // The dimensions that the call names, counted from the first level. `rank` is what they index.
  Dims NamedDims(int64_t rank) const;
  // Makes them count from the components' first dimension, and returns them. None may be a level.
  Dims ShiftDims(int64_t rank);

  // Whether all nested operands are packed alike. Their lengths must then be equal.
  bool PackedAlike() const;
  // One dense call, on the packed values.
  Value OnValues() const;
  // The same, with the structure around each result, whose packed dimension is given.
  Value OnValues(int64_t packed_dim) const;

  // A dense call for each component. `share` gives a component's part of a dense operand, which is
  // otherwise passed whole.
  using Share = absl::FunctionRef<Tensor(const Tensor& dense, int64_t component)>;
  std::vector<Value> EachComponent(std::optional<Share> share = std::nullopt) const;
  // The same, with the results nested again.
  Value PerComponent(std::optional<Share> share = std::nullopt) const;

 private:
  Value Nest(Values results) const;

  const OpBase* op_;
  Arguments args_;
  Value kept_self_;
  const NestedTensor* self_ = nullptr;
};

}  // namespace tensormeta::torch
