// Comparisons of symbolic integers, and their combinations. None consults the current trace.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "symbolic/memo.h"
#include "symbolic/normal_form.h"
#include "symbolic/ranges.h"

namespace tensormeta {
namespace algebra {
namespace {

// Without the common factors that cannot change its sign: b*s - b*t gives s - t.
Polynomial WithoutPositiveFactors(const Polynomial& value) {
  Term common = value.CommonFactor();
  common.factors.erase(std::remove_if(common.factors.begin(), common.factors.end(),
                                      [](const Expr* factor) { return factor->range.lo < 1; }),
                       common.factors.end());
  return common.factors.empty() ? value : Divide(value, Polynomial::Of({common})).quotient;
}

// The range of one side of a relation. What is built from sizes fits in an int64 as they do.
Interval SideRange(const Polynomial& side) {
  const Interval range = DeclaredRange(side);
  const bool fits = side.terms().size() == 1 || IsInformative(range.lo);
  return fits ? Intersection(range, {kLeast, kGreatest}) : range;
}

SymBool Relation(Kind kind, Polynomial side, Wide bound) {
  return SymBool(Intern(kind, NumberKind::kBool, {Intern(std::move(side)), Narrow(bound)}));
}

// value >= 0 without its min or max, if all cases but one are settled: min(n, 512) >= n.
std::optional<SymBool> SplitExtremum(const Polynomial& value) {
  const Term* term = OnlyExtremum(value);
  if (term == nullptr) return std::nullopt;
  const Expr* extremum = term->lone_atom();
  const bool needs_all = (extremum->kind == Kind::kMin) == (term->coefficient > 0);
  SymBool open = needs_all;
  size_t open_count = 0;
  for (size_t i = 0; i < extremum->operands.size(); ++i) {
    const Polynomial replaced = value.Replace(extremum, extremum->expanded(i));
    if (!replaced.FitsInt64()) return std::nullopt;
    const SymBool part = IsNotNegative(replaced);
    if (!part.is_constant()) {
      open = part;
      ++open_count;
    } else if (part.is_true() != needs_all) {
      return part;
    }
  }
  return open_count <= 1 ? std::optional(open) : std::nullopt;
}

// side >= bound.
SymBool AtLeast(const Polynomial& side, Wide bound, bool negated) {
  const Interval range = SideRange(side);
  if (range.lo >= bound) return !negated;
  if (range.hi < bound) return negated;
  const Expr* atom = side.lone_atom();
  if (atom != nullptr && atom->kind == Kind::kFloorDiv && atom->operands[1].is_constant()) {
    const Polynomial slack = atom->expanded(0) - atom->expanded(1) * bound;
    if (slack.FitsInt64()) return IsNotNegative(negated ? -slack - 1 : slack);
  }
  return negated ? Relation(Kind::kAtMost, side, bound - 1) : Relation(Kind::kAtLeast, side, bound);
}

bool Simpler(const Scalar& a, const Scalar& b) {
  // Smaller first, so that `d != 0 and n % d == 0` prints in the order that Python needs.
  return a.expr()->size != b.expr()->size ? a.expr()->size < b.expr()->size : Compare(a, b) < 0;
}

// The kAnd or kOr of the conditions.
SymBool Junction(Kind kind, const std::vector<SymBool>& conditions) {
  const bool decisive = kind == Kind::kOr;
  std::vector<Scalar> operands;
  for (const SymBool condition : conditions) {
    if (condition.is_constant()) {
      if (condition.is_true() == decisive) return decisive;
    } else if (Live(condition.expr()).kind == kind) {
      const std::vector<Scalar>& parts = condition.expr()->operands;
      operands.insert(operands.end(), parts.begin(), parts.end());
    } else {
      operands.emplace_back(condition);
    }
  }
  std::sort(operands.begin(), operands.end(), Simpler);
  operands.erase(std::unique(operands.begin(), operands.end(),
                             [](const Scalar& a, const Scalar& b) { return Identical(a, b); }),
                 operands.end());
  if (operands.empty()) return !decisive;
  if (operands.size() == 1) return ToSymBool(operands[0]);
  for (const Scalar& operand : operands) {
    if (operand.expr()->kind == Kind::kAnd || operand.expr()->kind == Kind::kOr) continue;
    const Scalar opposite = !ToSymBool(operand);
    if (std::binary_search(operands.begin(), operands.end(), opposite, Simpler)) return decisive;
  }
  return SymBool(Intern(kind, NumberKind::kBool, std::move(operands)));
}

SymBool Negation(const Expr* condition) {
  const auto flipped = [condition](Kind kind, Wide shift) {
    const Wide bound = condition->expanded(1).constant() + shift;
    return Relation(kind, condition->expanded(0), bound);
  };
  switch (condition->kind) {
    case Kind::kAtLeast:
      return flipped(Kind::kAtMost, -1);
    case Kind::kAtMost:
      return flipped(Kind::kAtLeast, 1);
    case Kind::kEqual:
      return flipped(Kind::kNotEqual, 0);
    case Kind::kNotEqual:
      return flipped(Kind::kEqual, 0);
    case Kind::kNot:
      return condition->condition(0);
    case Kind::kAnd:
    case Kind::kOr: {
      std::vector<SymBool> parts;
      parts.reserve(condition->operands.size());
      for (const Scalar& operand : condition->operands) parts.push_back(!ToSymBool(operand));
      return Junction(condition->kind == Kind::kAnd ? Kind::kOr : Kind::kAnd, parts);
    }
    default:
      return SymBool(Intern(Kind::kNot, NumberKind::kBool, {condition->value()}));
  }
}

// A test of a choice between two constants is a test of its condition: int(flag) != 0.
std::optional<SymBool> SplitSelect(const Polynomial& value, SymBool (*test)(const Polynomial&)) {
  const Expr* atom = value.lone_atom();
  if (atom == nullptr || atom->kind != Kind::kSelect || !atom->operands[1].is_constant() ||
      !atom->operands[2].is_constant()) {
    return std::nullopt;
  }
  const bool if_true = test(value.Replace(atom, atom->expanded(1))).is_true();
  const bool if_false = test(value.Replace(atom, atom->expanded(2))).is_true();
  if (if_true == if_false) return if_true;
  return if_true ? atom->condition(0) : !atom->condition(0);
}

}  // namespace

SymBool IsNotNegative(const Polynomial& value) {
  Polynomial slack = WithoutPositiveFactors(value);
  if (slack.is_constant()) return slack.constant() >= 0;
  if (const std::optional<SymBool> split = SplitExtremum(slack)) return *split;
  if (const std::optional<SymBool> split = SplitSelect(slack, IsNotNegative)) return *split;
  slack = slack.DividedBy(slack.Content());
  const Wide constant = slack.constant();
  if (slack.terms()[0].coefficient > 0) return AtLeast(slack - constant, -constant, false);
  return AtLeast(constant - slack, constant + 1, true);
}

SymBool IsPositive(const Polynomial& value) { return !IsNotNegative(-value); }

SymBool IsZero(const Polynomial& value) {
  Polynomial gap = WithoutPositiveFactors(value);
  if (gap.is_constant()) return gap.is_zero();
  if (const std::optional<SymBool> split = SplitSelect(gap, IsZero)) return *split;
  const Wide content = gap.Content();
  if (gap.constant() % content != 0) return false;
  gap = gap.DividedBy(gap.terms()[0].coefficient > 0 ? content : -content);
  const Polynomial side = gap - gap.constant();
  const Interval range = SideRange(side);
  if (!range.Contains(-gap.constant())) return false;
  if (range.is_point()) return true;
  if (OnlyExtremum(gap) != nullptr && gap.FitsInt64()) {
    const SymBool at_least = IsNotNegative(gap);
    const SymBool at_most = IsNotNegative(-gap);
    if (at_least.is_constant() || at_most.is_constant()) return at_least & at_most;
  }
  return Relation(Kind::kEqual, side, -gap.constant());
}

Polynomial Slack(const Expr* relation) {
  const Polynomial excess = relation->expanded(0) - relation->expanded(1);
  return relation->kind == Kind::kAtMost ? -excess : excess;
}

}  // namespace algebra

using algebra::KeyOf;
using algebra::Kind;
using algebra::kNoFacts;
using algebra::Memo;
using algebra::Polynomial;
using algebra::Question;

SymBool symbolic::Equal(SymInt a, SymInt b) {
  return Memo<SymBool>::Get(Question::kEqual, kNoFacts, a.word(), b.word(),
                            [=] { return IsZero(Polynomial(a) - Polynomial(b)); });
}

SymBool symbolic::Less(SymInt a, SymInt b) {
  if (a.Is(algebra::kGreatest) || b.Is(algebra::kLeast)) return false;
  return Memo<SymBool>::Get(Question::kLess, kNoFacts, a.word(), b.word(),
                            [=] { return IsPositive(Polynomial(b) - Polynomial(a)); });
}

SymBool symbolic::Not(SymBool a) {
  return Memo<SymBool>::Get(Question::kNot, kNoFacts, KeyOf(a.expr()), 0,
                            [=] { return algebra::Negation(a.expr()); });
}

SymBool symbolic::And(SymBool a, SymBool b) {
  if (b.is_constant()) return b.is_true() ? a : b;
  return Memo<SymBool>::Get(Question::kAnd, kNoFacts, KeyOf(a.expr()), KeyOf(b.expr()),
                            [=] { return algebra::Junction(Kind::kAnd, {a, b}); });
}

SymBool symbolic::Or(SymBool a, SymBool b) {
  if (b.is_constant()) return b.is_true() ? b : a;
  return Memo<SymBool>::Get(Question::kOr, kNoFacts, KeyOf(a.expr()), KeyOf(b.expr()),
                            [=] { return algebra::Junction(Kind::kOr, {a, b}); });
}

SymBool Equal(SymInts a, SymInts b) {
  if (a.size() != b.size()) return false;
  SymBool equal = true;
  for (size_t i = 0; i < a.size() && !equal.is_false(); ++i) equal = equal & (a[i] == b[i]);
  return equal;
}

}  // namespace tensormeta
