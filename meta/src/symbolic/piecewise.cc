// Min, max and select of symbolic integers.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "symbolic/facts.h"
#include "symbolic/memo.h"
#include "symbolic/normal_form.h"
#include "symbolic/prover.h"
#include "symbolic/rewrite.h"

namespace tensormeta {
namespace algebra {
namespace {

Kind Opposite(Kind kind) { return kind == Kind::kMin ? Kind::kMax : Kind::kMin; }

// The kind of sign * extremum.
Kind Signed(const Expr* extremum, Wide sign) {
  return sign > 0 ? extremum->kind : Opposite(extremum->kind);
}

bool IsSignedExtremum(const Term& term) {
  const Expr* atom = term.lone_atom();
  return atom != nullptr && atom->is_extremum() && Magnitude(term.coefficient) == 1;
}

// Whether the min or max of `a` and `b` is always `a`.
bool Wins(Kind kind, SymInt a, SymInt b) {
  if (b.Is(kind == Kind::kMin ? kGreatest : kLeast)) return true;
  const Polynomial excess = Polynomial(Rewrite(a)) - Polynomial(Rewrite(b));
  return ProveNotNegative(kind == Kind::kMax ? excess : -excess);
}

// The values of which `value` is the min or max: max(a, b) + 1 gives a + 1 and b + 1.
std::vector<SymInt> Candidates(Kind kind, SymInt value) {
  const Polynomial sum(value);
  if (sum.lone_atom() == nullptr || !IsSignedExtremum(sum.terms()[0]) ||
      Signed(sum.lone_atom(), sum.terms()[0].coefficient) != kind) {
    return {value};
  }
  std::vector<SymInt> candidates;
  for (size_t i = 0; i < sum.lone_atom()->operands.size(); ++i) {
    Polynomial candidate = sum.Replace(sum.lone_atom(), sum.lone_atom()->expanded(i));
    if (!candidate.FitsInt64()) return {value};
    candidates.push_back(Intern(std::move(candidate)));
  }
  return candidates;
}

SymInt Extremum(Kind kind, SymInt a, SymInt b) {
  if (Wins(kind, a, b)) return a;
  if (Wins(kind, b, a)) return b;
  std::vector<SymInt> left = Candidates(kind, a);
  std::vector<SymInt> right = Candidates(kind, b);
  const auto drop_losers = [kind](std::vector<SymInt>& values, const std::vector<SymInt>& rivals) {
    std::erase_if(values, [&](SymInt value) {
      return std::any_of(rivals.begin(), rivals.end(),
                         [&](SymInt rival) { return Wins(kind, rival, value); });
    });
  };
  if (left.size() + right.size() > 2) {
    drop_losers(left, right);
    drop_losers(right, left);
  }
  std::vector<Scalar> operands(left.begin(), left.end());
  operands.insert(operands.end(), right.begin(), right.end());
  if (operands.size() == 1) return ToSymInt(operands[0]);
  std::sort(operands.begin(), operands.end(),
            [](const Scalar& x, const Scalar& y) { return Compare(x, y) < 0; });
  return SymInt(Intern(kind, NumberKind::kInt, std::move(operands)));
}

// Moves the rest of `sum` into the extremum that is `term`, if terms cancel there.
std::optional<SymInt> Absorb(const Polynomial& sum, const Term& term) {
  const Expr* extremum = term.lone_atom();
  if (sum.CoefficientOf(extremum) != term.coefficient) return std::nullopt;
  std::vector<Polynomial> merged;
  size_t before = sum.variable_term_count() - 1;
  size_t after = 0;
  for (size_t i = 0; i < extremum->operands.size(); ++i) {
    const Polynomial operand = extremum->expanded(i);
    merged.push_back(sum.Replace(extremum, operand));
    if (!merged.back().FitsInt64()) return std::nullopt;
    before += operand.variable_term_count();
    after += merged.back().variable_term_count();
  }
  if (after >= before) return std::nullopt;
  SymInt result = InternSum(merged[0]);
  for (size_t i = 1; i < merged.size(); ++i) {
    result = Extremum(Signed(extremum, term.coefficient), result, InternSum(merged[i]));
  }
  return result;
}

// `sum` without two extrema that switch at the same point and cancel: min(a, b) + max(a, b).
std::optional<Polynomial> CancelPair(const Polynomial& sum, const Expr* x, const Expr* y) {
  if (x->operands.size() != 2 || y->operands.size() != 2) return std::nullopt;
  const Polynomial x_gap = x->expanded(0) - x->expanded(1);
  const Polynomial y_gap = y->expanded(0) - y->expanded(1);
  if (x_gap != y_gap && x_gap != -y_gap) return std::nullopt;
  // Which operand y takes while x takes its first.
  const size_t partner = (x_gap == y_gap) == (x->kind == y->kind) ? 0 : 1;
  Polynomial first = sum.Replace(x, x->expanded(0)).Replace(y, y->expanded(partner));
  const Polynomial second = sum.Replace(x, x->expanded(1)).Replace(y, y->expanded(1 - partner));
  // An extremum that is inside the other would come back.
  if (first != second || Mentions(x->value(), y) || Mentions(y->value(), x)) return std::nullopt;
  return first;
}

// The selection, if it is one of its branches, their min or their max.
std::optional<SymInt> SelectWithoutBranch(const Expr* relation, SymInt if_true, SymInt if_false) {
  const Polynomial gap = Polynomial(if_true) - Polynomial(if_false);
  const Polynomial slack = Slack(relation);
  if (relation->kind == Kind::kEqual) {
    return ExactQuotient(gap, slack) ? std::optional(if_false) : std::nullopt;
  }
  for (const Polynomial& boundary : {slack, slack + 1}) {
    const std::optional<Polynomial> slope = ExactQuotient(gap, boundary);
    if (!slope || !slope->is_constant()) continue;
    return slope->constant() > 0 ? Max(if_true, if_false) : Min(if_true, if_false);
  }
  return std::nullopt;
}

}  // namespace

const Term* OnlyExtremum(const Polynomial& sum) {
  if (sum.terms().size() > kMaxTermsToMerge) return nullptr;
  const Term* found = nullptr;
  for (const Term& term : sum.terms()) {
    for (const Expr* factor : term.factors) {
      if (!factor->is_extremum()) continue;
      if (found != nullptr || term.lone_atom() == nullptr) return nullptr;
      found = &term;
    }
  }
  return found;
}

std::vector<Polynomial> ImpliedByExtremum(const Polynomial& value) {
  const Term* term = OnlyExtremum(value);
  if (term == nullptr || Signed(term->lone_atom(), term->coefficient) != Kind::kMin) return {};
  const Expr* extremum = term->lone_atom();
  std::vector<Polynomial> implied;
  implied.reserve(extremum->operands.size());
  for (size_t i = 0; i < extremum->operands.size(); ++i) {
    implied.push_back(value.Replace(extremum, extremum->expanded(i)));
  }
  return implied;
}

std::optional<SymInt> MergeExtrema(const Polynomial& sum) {
  std::vector<const Expr*> earlier;
  for (const Term& term : sum.terms()) {
    if (!IsSignedExtremum(term)) continue;
    for (const Expr* other : earlier) {
      if (auto shorter = CancelPair(sum, other, term.lone_atom())) return InternSum(*shorter);
    }
    earlier.push_back(term.lone_atom());
  }
  for (const Term& term : sum.terms()) {
    if (!IsSignedExtremum(term)) continue;
    if (std::optional<SymInt> merged = Absorb(sum, term)) return merged;
  }
  return std::nullopt;
}

}  // namespace algebra

using algebra::Kind;
using algebra::Memo;
using algebra::Question;

SymInt symbolic::Min(SymInt a, SymInt b) {
  return Memo<SymInt>::Get(Question::kMin, algebra::CurrentEpoch(), a.word(), b.word(),
                           [=] { return algebra::Extremum(Kind::kMin, a, b); });
}

SymInt symbolic::Max(SymInt a, SymInt b) {
  return Memo<SymInt>::Get(Question::kMax, algebra::CurrentEpoch(), a.word(), b.word(),
                           [=] { return algebra::Extremum(Kind::kMax, a, b); });
}

SymInt Select(SymBool condition, SymInt if_true, SymInt if_false) {
  if (if_true.word() == if_false.word() || Provable(condition)) return if_true;
  if (Provable(!condition)) return if_false;
  const Expr* test = condition.expr();
  if (test->kind == Kind::kAtLeast || test->kind == Kind::kNotEqual || test->kind == Kind::kNot) {
    return Select(!condition, if_false, if_true);
  }
  if (test->is_relation()) {
    if (const auto simpler = algebra::SelectWithoutBranch(test, if_true, if_false)) return *simpler;
  }
  return SymInt(Intern(Kind::kSelect, NumberKind::kInt, {condition, if_true, if_false}));
}

}  // namespace tensormeta
