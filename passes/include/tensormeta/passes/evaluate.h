// The values that symbols take in one run of a trace.
#pragma once

#include <optional>
#include <unordered_map>

#include "tensormeta/meta/symbols.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta {

class SymbolTable {
 public:
  // A constant, if all its symbols have values.
  Scalar Evaluate(const Scalar& expression) const;

  // Gives a value to the one symbol in `expression` that lacks one, so that the expression equals
  // `actual` if it can. Does nothing if several symbols lack one, or several values would do.
  // Raises GuardError if the value is outside the symbol's declared range.
  void Solve(const Scalar& expression, const Scalar& actual);

 private:
  void Assign(const Symbol& symbol, const Scalar& value);

  std::unordered_map<const Symbol*, Scalar> values_;
};

// Whether a LayoutGuard::kCopies holds at the sizes in `symbols`, or nothing if they are unknown.
std::optional<bool> StillCopies(const LayoutGuard& guard, const SymbolTable& symbols);

}  // namespace tensormeta
