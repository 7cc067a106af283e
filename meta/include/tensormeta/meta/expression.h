// Symbolic numbers as trees, for code generators and files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "tensormeta/meta/scalar.h"

namespace tensormeta {

// One step of an expression. docs/symbolic.md lists the operators.
struct Operation {
  // Such as "add" or "floordiv". It is "symbol" or "constant" where there are no operands.
  std::string_view name;
  std::vector<Scalar> operands;
};

Operation OperationOf(const Scalar& value);

// The reverse of OperationOf, for a result of that kind. Raises ValueError for an unknown name, or
// operands that OperationOf could not have given.
Scalar Apply(std::string_view name, NumberKind kind, absl::Span<const Scalar> operands);

// The nodes of the whole tree.
size_t TreeSize(const Scalar& value);

// Both ends are included. One is missing where only the width of int64 limits the value.
struct Bounds {
  std::optional<int64_t> min;
  std::optional<int64_t> max;
};

// By the declarations of the symbols alone. The value need not reach them.
Bounds BoundsOf(SymInt value);

}  // namespace tensormeta
