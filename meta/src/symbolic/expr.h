// The nodes of expressions, of which there is one copy each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "symbolic/interval.h"
#include "symbolic/polynomial.h"
#include "tensormeta/meta/scalar.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {
namespace algebra {

enum class Kind : uint8_t {
  kSymbol,
  // Integers. All but kPolynomial are atoms.
  kPolynomial,
  kFloorDiv,
  kMod,
  kMin,
  kMax,
  kSelect,
  kFloor,
  kCeil,
  kTruncate,
  // An integer or a float.
  kPower,
  // An integer expression against a constant. The expression has no constant term and no common
  // coefficient, and its first term is positive, so that each relation has one form.
  kAtLeast,
  kAtMost,
  kEqual,
  kNotEqual,
  // Other truth values. Only symbols and comparisons of floats stand under kNot.
  kFloatLess,
  kFloatAtMost,
  kFloatEqual,
  kNot,
  kAnd,
  kOr,
  // Floats and complex numbers. Rounding forbids algebra, so these stay as they were written.
  kToFloat,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kNegate,
  kSquareRoot,
};

}  // namespace algebra

class Expr {
 public:
  static constexpr uint32_t kForEver = 0;

  algebra::Kind kind = algebra::Kind::kSymbol;
  NumberKind type = NumberKind::kInt;
  // One of these three is used, according to the kind.
  Symbol* symbol = nullptr;
  algebra::Polynomial polynomial;
  std::vector<Scalar> operands;

  // The rest follows from the above.
  size_t hash = 0;
  // Counts a shared part each time it occurs, as printing does.
  size_t size = 1;
  size_t depth = 1;
  bool from_data = false;
  // By the declarations alone. Of a float, it tells only whether it can be negative.
  algebra::Interval range;
  double typical = 0;

  // The table's eras in which it was made, and in which it was last known to be held.
  uint32_t born = kForEver;
  mutable uint32_t reached = kForEver;

  // A freed node is all zeros.
  bool is_freed() const { return size == 0; }
  Scalar value() const { return Scalar::Of(type, this); }
  SymInt integer(size_t i) const { return ToSymInt(operands[i]); }
  SymBool condition(size_t i) const { return ToSymBool(operands[i]); }
  algebra::Polynomial expanded(size_t i) const { return algebra::Polynomial(integer(i)); }
  bool is_extremum() const { return kind == algebra::Kind::kMin || kind == algebra::Kind::kMax; }
  bool is_relation() const {
    return algebra::Kind::kAtLeast <= kind && kind <= algebra::Kind::kNotEqual;
  }
  void ForEachChild(absl::FunctionRef<void(const Expr*)> visit) const;
};

namespace algebra {

// These bound the time and the stack that any walk over an expression takes.
inline constexpr size_t kMaxExprSize = 250'000;
inline constexpr size_t kMaxExprDepth = 200;
void CheckExprSize(size_t size);

[[noreturn, gnu::cold]] void FailFreed();
// For a handle that comes from outside. The parts of a live node are live.
inline const Expr& Live(const Expr* expr) {
  if (expr->is_freed()) FailFreed();
  return *expr;
}

// The one node with these parts, which must be in normal form already.
const Expr* Intern(Kind kind, NumberKind type, std::vector<Scalar> operands);
const Expr* Intern(Symbol symbol, NumberKind type);
// A constant or an atom is given as such.
SymInt Intern(Polynomial polynomial);
// Always a node.
const Expr* InternPolynomial(Polynomial polynomial);

// A total order that is the same in every run. Negative if `a` comes first. Constants come last.
int Compare(const Expr* a, const Expr* b);
int Compare(const Scalar& a, const Scalar& b);

// Whether `part` occurs in `whole`.
bool Mentions(const Scalar& whole, const Expr* part);

}  // namespace algebra
}  // namespace tensormeta
