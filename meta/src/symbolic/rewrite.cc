#include "symbolic/rewrite.h"

#include <cstddef>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "symbolic/facts.h"
#include "symbolic/memo.h"
#include "symbolic/normal_form.h"
#include "symbolic/ranges.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {
namespace algebra {
namespace {

using Mapping = absl::FunctionRef<Scalar(const Expr*)>;

Polynomial MapAtoms(const Polynomial& polynomial, Mapping map) {
  Wide constant = 0;
  std::vector<Term> terms;
  for (const Term& term : polynomial.terms()) {
    Wide coefficient = term.coefficient;
    std::optional<Polynomial> product;
    for (const Expr* factor : term.factors) {
      const Scalar value = map(factor);
      if (value.is_constant()) {
        coefficient = CheckedMul(coefficient, value.integer());
      } else {
        const Polynomial expanded(ToSymInt(value));
        product = product ? *product * expanded : expanded;
      }
    }
    if (!product) {
      constant = CheckedAdd(constant, coefficient);
      continue;
    }
    for (const Term& part : product->terms()) {
      terms.push_back({CheckedMul(part.coefficient, coefficient), part.factors});
    }
  }
  terms.push_back({constant, {}});
  return Polynomial::Of(std::move(terms));
}

Scalar ToScalar(Polynomial polynomial) {
  if (polynomial.is_constant()) return Narrow(polynomial.constant());
  return InternSum(std::move(polynomial));
}

// A part that cannot be computed does not matter if another decides: d != 0 and n % d == 0.
SymBool MapJunction(const Expr& junction, Mapping map) {
  const bool decisive = junction.kind == Kind::kOr;
  SymBool result = !decisive;
  std::exception_ptr failure;
  for (const Scalar& operand : junction.operands) {
    try {
      const SymBool part = ToSymBool(map(operand.expr()));
      result = decisive ? result | part : result & part;
    } catch (const Error&) {
      failure = std::current_exception();
    }
    if (result.is_constant() && result.is_true() == decisive) return result;
  }
  if (failure) std::rethrow_exception(failure);
  return result;
}

// The same operation on the mapped children.
Scalar Rebuild(const Expr& expr, Mapping map) {
  const auto operand = [&](size_t i) {
    return expr.operands[i].is_constant() ? expr.operands[i] : map(expr.operands[i].expr());
  };
  const auto integer = [&](size_t i) { return ToSymInt(operand(i)); };
  switch (expr.kind) {
    case Kind::kSymbol:
      return expr.value();
    case Kind::kPolynomial:
      return ToScalar(MapAtoms(expr.polynomial, map));
    case Kind::kFloorDiv:
      return FloorDiv(integer(0), integer(1));
    case Kind::kMod:
      return Mod(integer(0), integer(1));
    case Kind::kMin:
    case Kind::kMax: {
      SymInt result = integer(0);
      for (size_t i = 1; i < expr.operands.size(); ++i) {
        result = expr.kind == Kind::kMin ? Min(result, integer(i)) : Max(result, integer(i));
      }
      return result;
    }
    case Kind::kSelect: {
      const SymBool condition = ToSymBool(operand(0));
      if (condition.is_constant()) return operand(condition.is_true() ? 1 : 2);
      return Select(condition, integer(1), integer(2));
    }
    case Kind::kFloor:
      return FloorToInt(operand(0));
    case Kind::kCeil:
      return CeilToInt(operand(0));
    case Kind::kTruncate:
      return integer(0);
    case Kind::kPower:
      return PowerOfType(expr.type, operand(0), operand(1));
    case Kind::kAtLeast:
      return integer(0) >= integer(1);
    case Kind::kAtMost:
      return integer(0) <= integer(1);
    case Kind::kEqual:
      return integer(0) == integer(1);
    case Kind::kNotEqual:
      return integer(0) != integer(1);
    case Kind::kFloatLess:
      return operand(0) < operand(1);
    case Kind::kFloatAtMost:
      return operand(0) <= operand(1);
    case Kind::kFloatEqual:
      return operand(0) == operand(1);
    case Kind::kNot:
      return !ToSymBool(operand(0));
    case Kind::kAnd:
    case Kind::kOr:
      return MapJunction(expr, map);
    case Kind::kToFloat:
      return ToFloat(operand(0));
    case Kind::kAdd:
      return operand(0) + operand(1);
    case Kind::kSubtract:
      return operand(0) - operand(1);
    case Kind::kMultiply:
      return operand(0) * operand(1);
    case Kind::kDivide:
      return operand(0) / operand(1);
    case Kind::kNegate:
      return -operand(0);
    case Kind::kSquareRoot:
      return SquareRoot(operand(0));
  }
  return expr.value();
}

// d * (n // d) is n where d divides n.
SymInt UndoExactDivisions(SymInt value) {
  Polynomial sum(value);
  for (const Expr* atom : sum.Atoms()) {
    if (atom->kind != Kind::kFloorDiv) continue;
    const Polynomial coefficient = sum.CoefficientOf(atom);
    const std::optional<Polynomial> times = ExactQuotient(coefficient, atom->expanded(1));
    if (times && IsExactDivision(atom)) {
      sum = sum - coefficient * Polynomial(atom) + *times * atom->expanded(0);
    }
  }
  return Intern(std::move(sum));
}

Scalar RewriteNode(const Expr* expr);

Scalar RewriteAfresh(const Expr* expr, const Facts& facts) {
  // A chain of equalities is followed only as far as the stack allows.
  thread_local size_t nesting = 0;
  if (nesting > kMaxExprDepth) return expr->value();
  const Scoped deeper(nesting, nesting + 1);
  try {
    const Scalar rebuilt = Rebuild(*expr, RewriteNode);
    if (rebuilt.is_constant() || !rebuilt.is_int()) return rebuilt;
    if (const std::optional<SymInt> replacement = facts.ReplacementOf(rebuilt.expr())) {
      return Rewrite(*replacement);
    }
    const Interval range = RangeOf(rebuilt.expr());
    if (range.is_point()) return Narrow(range.lo);
    return facts.multiples().empty() ? rebuilt : UndoExactDivisions(ToSymInt(rebuilt));
  } catch (const Error&) {
    return expr->value();  // It divides by zero in a branch that is not taken, or is too large.
  }
}

Scalar RewriteNode(const Expr* expr) {
  const Facts* facts = CurrentFacts();
  if (facts == nullptr) return Live(expr).value();
  return Memo<Scalar>::Get(Question::kRewrite, facts->epoch(), KeyOf(expr), 0,
                           [=] { return RewriteAfresh(&Live(expr), *facts); });
}

// `value` as a number of the symbol's kind. Expressions were simplified within its range.
Scalar CheckedValue(const Symbol& symbol, const Scalar& value) {
  const NumberKind kind = symbol.value.kind();
  TM_CHECK_TYPE(value.kind() <= kind, symbol.name, " cannot be ", value,
                ", which is a wider kind of number");
  if (kind == NumberKind::kComplex && value.is_constant()) {
    return Scalar::Complex(value.real(), value.imag());
  }
  if (kind == NumberKind::kFloat) return ToFloat(value);
  if (kind != NumberKind::kInt) return value;
  const SymInt integer = ToSymInt(value);
  if (!value.is_constant()) return integer;
  const Interval range = symbol.value.expr()->range;
  TM_CHECK_VALUE(value.integer() >= range.lo, symbol.name, " is ", value,
                 ", but was declared with min=", symbol.range.min);
  TM_CHECK_VALUE(value.integer() <= range.hi, symbol.name, " is ", value,
                 ", but was declared with max=", symbol.range.max);
  return value.integer();
}

Scalar SubstituteNode(const Expr* expr, const SymbolValues& values) {
  if (Live(expr).symbol != nullptr) {
    const std::optional<Scalar> value = values(*expr->symbol);
    return value ? CheckedValue(*expr->symbol, *value) : expr->value();
  }
  const Scalar result =
      Rebuild(*expr, [&values](const Expr* child) { return SubstituteNode(child, values); });
  // An integer that SymInt boxes is a plain constant as a Scalar.
  const bool boxed = !result.is_constant() && result.expr()->kind == Kind::kPolynomial &&
                     result.expr()->polynomial.is_constant();
  return boxed ? Scalar(Narrow(result.expr()->polynomial.constant())) : result;
}

}  // namespace

SymInt Rewrite(SymInt value) {
  return value.is_constant() ? value : ToSymInt(RewriteNode(value.expr()));
}

SymBool Rewrite(SymBool condition) {
  return condition.is_constant() ? condition : ToSymBool(RewriteNode(condition.expr()));
}

}  // namespace algebra

SymInt Simplify(SymInt value) { return algebra::Rewrite(value); }

Scalar Substitute(const Scalar& value, const SymbolValues& values) {
  return value.is_constant() ? value : algebra::SubstituteNode(value.expr(), values);
}

}  // namespace tensormeta
