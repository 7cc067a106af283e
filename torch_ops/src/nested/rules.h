// What each category of ops does with nested tensors.
#pragma once

#include <optional>
#include <string_view>

#include "meta/internal/rule_table.h"

namespace tensormeta::torch {

class NestedCall;
class NestedTensor;

namespace nested {

using Rule = Value (*)(NestedCall& call);

// Within components.
Value Elementwise(NestedCall& call);
Value AlongDim(NestedCall& call);
Value Softmax(NestedCall& call);
Value Reduction(NestedCall& call);
Value OverLastDims(NestedCall& call);
// Treats each element alike, and broadcasts against nothing.
Value Unchanged(NestedCall& call);
Value Matmul(NestedCall& call);
Value Attention(NestedCall& call);
Value Convolution(NestedCall& call);
Value NewTensor(NestedCall& call);

// On levels, or within components, by the dimensions that they name.
Value Reorder(NestedCall& call);
Value SelectOne(NestedCall& call);
Value SelectRange(NestedCall& call);
Value Split(NestedCall& call);
Value Unbind(NestedCall& call);
Value Squeeze(NestedCall& call);
Value Unsqueeze(NestedCall& call);
Value Flatten(NestedCall& call);
Value Unflatten(NestedCall& call);
Value Expand(NestedCall& call);
Value GetItem(NestedCall& call);
Value SetItem(NestedCall& call);
Value Cat(NestedCall& call);
Value Stack(NestedCall& call);

// view and reshape, to sizes that are counts, a shape, or lists of shapes.
Value Reshape(std::string_view name, const NestedTensor& self, Values sizes);
Value ToPadded(const NestedTensor& self, const Scalar& padding, std::optional<SymInts> output_size);

// An op without a rule is refused by name. One that treats each element alone has no cause to be.
inline bool IsElementwise(const OpBase& op) { return op.Has(kElementwise); }

}  // namespace nested

TM_RULE_TABLE(NestedRules, nested::Rule, nested::IsElementwise);

}  // namespace tensormeta::torch
