#include "tensormeta/meta/expression.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "symbolic/expr.h"
#include "symbolic/normal_form.h"
#include "tensormeta/meta/error.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {
namespace {

using algebra::Kind;
using algebra::Polynomial;
using algebra::Term;
using Numbers = absl::Span<const Scalar>;

// In the order of Kind. A polynomial is a sum or a product.
constexpr auto kNames = std::to_array<std::string_view>(
    {"symbol", "",      "floordiv", "mod", "min", "max", "select", "floor", "ceil", "trunc",
     "pow",    "ge",    "le",       "eq",  "ne",  "lt",  "le",     "eq",    "not",  "and",
     "or",     "float", "add",      "sub", "mul", "div", "neg",    "sqrt"});
static_assert(kNames.size() == static_cast<size_t>(Kind::kSquareRoot) + 1);

Operation OfPolynomial(const Polynomial& polynomial) {
  const std::vector<Term>& terms = polynomial.terms();
  // The rare integer that SymInt cannot hold in its word is a sum of one constant.
  if (terms.size() > 1 || polynomial.is_constant()) {
    Operation sum{"add"};
    for (const Term& term : terms) {
      sum.operands.push_back(term.factors.empty() ? Scalar(algebra::Narrow(term.coefficient))
                                                  : Scalar(Intern(Polynomial::Of({term}))));
    }
    return sum;
  }
  Operation product{"mul"};
  if (terms[0].coefficient != 1)
    product.operands.emplace_back(algebra::Narrow(terms[0].coefficient));
  for (const Expr* factor : terms[0].factors) product.operands.push_back(factor->value());
  return product;
}

Shape Integers(Numbers numbers) {
  Shape integers;
  for (const Scalar& number : numbers) integers.push_back(ToSymInt(number));
  return integers;
}

// Multiplying sums out could take time and memory out of all proportion to the operands.
Scalar Monomial(Numbers factors) {
  Term term{1};
  for (const Scalar& factor : factors) {
    if (factor.is_constant()) {
      term.coefficient = algebra::CheckedMul(term.coefficient, factor.integer());
      continue;
    }
    TM_CHECK_VALUE(factor.is_int() && factor.expr()->kind != Kind::kPolynomial,
                   "a factor of an integer product must not be a sum or a product");
    term.factors.push_back(factor.expr());
  }
  std::ranges::sort(term.factors,
                    [](const Expr* a, const Expr* b) { return algebra::Compare(a, b) < 0; });
  return Intern(Polynomial::Of({term}));
}

template <class T, class Combine>
Scalar Fold(Numbers numbers, T (*convert)(const Scalar&), Combine combine) {
  return std::accumulate(numbers.begin() + 1, numbers.end(), convert(numbers[0]),
                         [&](T all, const Scalar& next) { return combine(all, convert(next)); });
}

struct Operator {
  std::string_view name;
  // 0 for any number of operands.
  size_t arity;
  Scalar (*apply)(Numbers);
};

constexpr auto kOperators = std::to_array<Operator>({
    {"floordiv", 2, [](Numbers x) -> Scalar { return FloorDiv(ToSymInt(x[0]), ToSymInt(x[1])); }},
    {"mod", 2, [](Numbers x) -> Scalar { return Mod(ToSymInt(x[0]), ToSymInt(x[1])); }},
    {"min", 0, [](Numbers x) { return Fold(x, ToSymInt, Min); }},
    {"max", 0, [](Numbers x) { return Fold(x, ToSymInt, Max); }},
    {"select", 3,
     [](Numbers x) -> Scalar { return Select(ToSymBool(x[0]), ToSymInt(x[1]), ToSymInt(x[2])); }},
    {"floor", 1, [](Numbers x) -> Scalar { return FloorToInt(x[0]); }},
    {"ceil", 1, [](Numbers x) -> Scalar { return CeilToInt(x[0]); }},
    {"trunc", 1, [](Numbers x) -> Scalar { return ToSymInt(x[0]); }},
    {"pow", 2, [](Numbers x) { return algebra::PowerOfType(NumberKind::kFloat, x[0], x[1]); }},
    {"ge", 2, [](Numbers x) -> Scalar { return x[0] >= x[1]; }},
    {"le", 2, [](Numbers x) -> Scalar { return x[0] <= x[1]; }},
    {"lt", 2, [](Numbers x) -> Scalar { return x[0] < x[1]; }},
    {"eq", 2, [](Numbers x) -> Scalar { return x[0] == x[1]; }},
    {"ne", 2, [](Numbers x) -> Scalar { return x[0] != x[1]; }},
    {"not", 1, [](Numbers x) -> Scalar { return !ToSymBool(x[0]); }},
    {"and", 0, [](Numbers x) { return Fold(x, ToSymBool, std::bit_and<>()); }},
    {"or", 0, [](Numbers x) { return Fold(x, ToSymBool, std::bit_or<>()); }},
    {"float", 1, [](Numbers x) { return ToFloat(x[0]); }},
    {"add", 2, [](Numbers x) { return x[0] + x[1]; }},
    {"sub", 2, [](Numbers x) { return x[0] - x[1]; }},
    {"mul", 2, [](Numbers x) { return x[0] * x[1]; }},
    {"div", 2, [](Numbers x) { return x[0] / x[1]; }},
    {"neg", 1, [](Numbers x) { return -x[0]; }},
    {"sqrt", 1, [](Numbers x) { return SquareRoot(x[0]); }},
});

}  // namespace

Operation OperationOf(const Scalar& value) {
  if (value.is_constant()) return {"constant"};
  const Expr& expr = algebra::Live(value.expr());
  if (expr.kind == Kind::kPolynomial) return OfPolynomial(expr.polynomial);
  return {kNames.at(static_cast<size_t>(expr.kind)), expr.operands};
}

Scalar Apply(std::string_view name, NumberKind kind, Numbers operands) {
  const bool integral = std::ranges::all_of(operands, &Scalar::is_integral);
  if (integral && name == "add") return Sum(Integers(operands));
  if (integral && name == "mul") return Monomial(operands);
  const auto* const found = std::ranges::find(kOperators, name, &Operator::name);
  TM_CHECK_VALUE(found != kOperators.end(), "expressions have no operator named ", Quoted(name));
  TM_CHECK_VALUE(found->arity == 0 ? !operands.empty() : operands.size() == found->arity, name,
                 " cannot take ", operands.size(), " operands");
  if (name == "pow" && kind == NumberKind::kInt) {
    TM_CHECK_VALUE(integral && !operands[1].is_constant(),
                   "an integer power must have a symbolic integer as its exponent");
    return algebra::PowerOfType(kind, operands[0], operands[1]);
  }
  const Scalar result = found->apply(operands);
  TM_CHECK_VALUE(result.kind() == kind, name, " does not give that kind of number");
  return result;
}

size_t TreeSize(const Scalar& value) {
  return value.is_constant() ? 1 : algebra::Live(value.expr()).size;
}

Bounds BoundsOf(SymInt value) {
  if (value.is_constant()) return {value.word(), value.word()};
  const bool all_bounded = std::ranges::all_of(FreeSymbols(value), [](const Symbol* symbol) {
    return symbol->range.min && symbol->range.max;
  });
  // n // 4 is at most 2**61 for any n, which is no bound that anyone declared.
  const auto keep = [&](algebra::Wide bound) -> std::optional<int64_t> {
    const bool tells = all_bounded ? algebra::FitsInt64(bound)
                                   : algebra::Magnitude(bound) <= algebra::Wide{1} << 40;
    return tells ? std::optional(algebra::Narrow(bound)) : std::nullopt;
  };
  const Expr& expr = *value.expr();
  if (expr.symbol) return {expr.symbol->range.min, expr.symbol->range.max};
  return {keep(expr.range.lo), keep(expr.range.hi)};
}

}  // namespace tensormeta
