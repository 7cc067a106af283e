// To show that a polynomial is not negative, the search removes its deepest atom, either by cases
// or by subtracting a lemma (a polynomial known not to be negative), until intervals settle it.
#include "symbolic/prover.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "symbolic/facts.h"
#include "symbolic/memo.h"
#include "symbolic/normal_form.h"
#include "symbolic/ranges.h"
#include "symbolic/rewrite.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace algebra {
namespace {

using Lemmas = std::vector<Polynomial>;

// How many terms one search may look at, and how many steps one proof may have.
constexpr int64_t kFuel = 1500;
constexpr int kMaxSteps = 10;
// Of the facts about one atom, the newest are tried.
constexpr size_t kMaxFactsPerAtom = 16;

// Adds what `condition` says, as far as lemmas can say it.
void AddLemmas(SymBool condition, Lemmas& lemmas) {
  if (condition.is_constant()) return;
  const Expr* expr = condition.expr();
  if (expr->kind == Kind::kAnd) {
    for (const Scalar& part : expr->operands) AddLemmas(ToSymBool(part), lemmas);
  } else if (expr->kind == Kind::kNotEqual) {
    const Polynomial gap = Slack(expr);
    if (RangeOf(gap).lo >= 0) lemmas.push_back(gap - 1);
    if (RangeOf(gap).hi <= 0) lemmas.push_back(-gap - 1);
  } else if (expr->is_relation()) {
    lemmas.push_back(Slack(expr));
    if (expr->kind == Kind::kEqual) lemmas.push_back(-Slack(expr));
  }
}

class Search {
 public:
  explicit Search(Lemmas assumed) : assumed_(std::move(assumed)) {}

  bool Prove(const Polynomial& value) {
    const Interval range = RangeOf(value);
    if (range.lo >= 0) return true;
    fuel_ -= static_cast<int64_t>(value.terms().size());
    if (range.hi < 0 || fuel_ < 0 || steps_ == kMaxSteps) return false;
    const Scoped deeper(steps_, steps_ + 1);
    const Polynomial goal = value.DividedBy(value.Content());
    for (const Expr* atom : goal.Atoms()) {
      const Polynomial coefficient = goal.CoefficientOf(atom);
      const int sign = SignOf(coefficient);
      if (ProveWithout(goal, atom, coefficient, sign)) return true;
      // Every proof must remove this atom at some step, so the order does not matter.
      if (coefficient.is_constant() || fuel_ < 0) break;
    }
    return false;
  }

 private:
  // 1 if never negative, -1 if never positive, and otherwise 0.
  int SignOf(const Polynomial& value) {
    if (RangeOf(value).hi <= 0) return -1;
    if (Prove(value)) return 1;
    return Prove(-value) ? -1 : 0;
  }

  bool ProveWithout(const Polynomial& goal, const Expr* atom, const Polynomial& coefficient,
                    int sign) {
    Lemmas smaller;
    for (const Polynomial& lemma : LemmasAbout(atom)) {
      std::optional<Polynomial> next = Subtract(goal, coefficient, sign, lemma, atom);
      if (!next) continue;
      if (RangeOf(*next).lo >= 0) return true;
      if (--fuel_ < 0) return false;
      smaller.push_back(*std::move(next));
    }
    if (ProveByCases(goal, atom)) return true;
    return std::any_of(smaller.begin(), smaller.end(),
                       [this](const Polynomial& next) { return Prove(next); });
  }

  // A goal that implies `goal` given `lemma`, and in which `atom` has cancelled.
  static std::optional<Polynomial> Subtract(const Polynomial& goal, const Polynomial& coefficient,
                                            int sign, const Polynomial& lemma, const Expr* atom) {
    const Polynomial in_lemma = lemma.CoefficientOf(atom);
    if (in_lemma.is_zero()) return std::nullopt;
    const std::optional<Polynomial> ratio = ExactQuotient(coefficient, in_lemma);
    if (ratio && RangeOf(*ratio).lo >= 0) return goal - *ratio * lemma;
    const Polynomial scale = in_lemma * sign;
    if (RangeOf(scale).lo < 1) return std::nullopt;
    // An integer is not negative if `scale` times it is above -scale.
    return scale * goal + (scale - 1) - coefficient * sign * lemma;
  }

  Lemmas LemmasAbout(const Expr* atom) {
    Lemmas lemmas = assumed_;
    const Polynomial self(atom);
    if (atom->is_extremum()) {
      for (size_t i = 0; i < atom->operands.size(); ++i) {
        const Polynomial excess = self - atom->expanded(i);
        lemmas.push_back(atom->kind == Kind::kMax ? excess : -excess);
      }
    } else if (atom->kind == Kind::kFloorDiv || atom->kind == Kind::kMod) {
      AddDivisionLemmas(atom, lemmas);
    }
    if (const Facts* facts = CurrentFacts()) {
      const absl::Span<const Polynomial* const> known = facts->LemmasAbout(atom);
      for (size_t i = 0; i < std::min(known.size(), kMaxFactsPerAtom); ++i) {
        lemmas.push_back(*known[known.size() - 1 - i]);
      }
    }
    const Interval range = RangeOf(atom);
    if (IsInformative(range.lo)) lemmas.push_back(self - range.lo);
    if (IsInformative(range.hi)) lemmas.push_back(range.hi - self);
    return lemmas;
  }

  void AddDivisionLemmas(const Expr* atom, Lemmas& lemmas) {
    const Polynomial self(atom);
    const Polynomial numerator = atom->expanded(0);
    const Polynomial divisor = atom->expanded(1);
    if (!Prove(divisor - 1)) return;
    if (atom->kind == Kind::kFloorDiv) {
      const Polynomial zero = divisor * self + Remainder(numerator, divisor) - numerator;
      lemmas.push_back(zero);
      lemmas.push_back(-zero);
    } else {
      if (!divisor.is_constant()) lemmas.push_back(divisor - 1 - self);
      if (RangeOf(numerator).lo >= 0) lemmas.push_back(numerator - self);
    }
  }

  bool ProveByCases(const Polynomial& goal, const Expr* atom) {
    if (atom->kind == Kind::kSelect) {
      Lemmas if_true;
      Lemmas if_false;
      AddLemmas(atom->condition(0), if_true);
      AddLemmas(!atom->condition(0), if_false);
      return ProveCase(goal, atom, atom->expanded(1), if_true) &&
             ProveCase(goal, atom, atom->expanded(2), if_false);
    }
    if (!atom->is_extremum()) return false;
    for (size_t i = 0; i < atom->operands.size(); ++i) {
      const Polynomial winner = atom->expanded(i);
      Lemmas wins;
      for (size_t j = 0; j < atom->operands.size(); ++j) {
        if (j == i) continue;
        const Polynomial excess = winner - atom->expanded(j);
        wins.push_back(atom->kind == Kind::kMax ? excess : -excess);
      }
      fuel_ -= static_cast<int64_t>(wins.size());
      if (fuel_ < 0 || !ProveCase(goal, atom, winner, wins)) return false;
    }
    return true;
  }

  // Whether the goal holds where `atom` is `value` because of `premises`, or they cannot hold.
  bool ProveCase(const Polynomial& goal, const Expr* atom, const Polynomial& value,
                 const Lemmas& premises) {
    Lemmas assumed = premises;
    for (const Polynomial& premise : premises) {
      for (Polynomial& implied : ImpliedByExtremum(premise)) assumed.push_back(std::move(implied));
    }
    for (const Polynomial& lemma : assumed_) assumed.push_back(lemma.Replace(atom, value));
    const bool has_context = !assumed_.empty();
    const Scoped in_case(assumed_, std::move(assumed));
    if (Prove(goal.Replace(atom, value))) return true;
    return has_context && std::any_of(premises.begin(), premises.end(),
                                      [this](const Polynomial& p) { return Prove(-p - 1); });
  }

  Lemmas assumed_;
  int64_t fuel_ = kFuel;
  int steps_ = 0;
};

bool ProveAssuming(const Polynomial& value, const Lemmas& assumed) {
  try {
    return Search(assumed).Prove(value);
  } catch (const Error&) {
    return false;  // The search made a polynomial that is too large.
  }
}

bool IsKnown(const Expr* condition) {
  const Facts* facts = CurrentFacts();
  return facts != nullptr && facts->Knows(condition);
}

bool ProveCondition(const Expr* condition, const Lemmas& assumed);

// Whether one alternative holds wherever those before it do not.
bool ProveAny(const Expr* alternatives, Lemmas assumed) {
  for (const Scalar& part : alternatives->operands) {
    if (ProveCondition(part.expr(), assumed)) return true;
    if (assumed.size() < kMaxFactsPerAtom) AddLemmas(!ToSymBool(part), assumed);
  }
  return false;
}

bool ProveCondition(const Expr* condition, const Lemmas& assumed) {
  if (IsKnown(condition)) return true;
  switch (condition->kind) {
    case Kind::kAtLeast:
    case Kind::kAtMost:
      return ProveAssuming(Slack(condition), assumed);
    case Kind::kEqual:
      return ProveAssuming(-Slack(condition), assumed) && ProveAssuming(Slack(condition), assumed);
    case Kind::kNotEqual:
      return ProveAssuming(Slack(condition) - 1, assumed) ||
             ProveAssuming(-Slack(condition) - 1, assumed);
    case Kind::kAnd:
      return std::all_of(condition->operands.begin(), condition->operands.end(),
                         [&](const Scalar& part) { return ProveCondition(part.expr(), assumed); });
    case Kind::kOr:
      return ProveAny(condition, assumed);
    default:
      return false;
  }
}

bool ProveAfresh(SymBool condition) {
  if (IsKnown(&Live(condition.expr()))) return true;
  const SymBool rewritten = Rewrite(condition);
  return rewritten.is_constant() ? rewritten.is_true() : ProveCondition(rewritten.expr(), {});
}

}  // namespace

bool ProveNotNegative(const Polynomial& value) { return ProveAssuming(value, {}); }

}  // namespace algebra

bool symbolic::Provable(SymBool condition) {
  return algebra::Memo<bool>::Get(algebra::Question::kProvable, algebra::CurrentEpoch(),
                                  algebra::KeyOf(condition.expr()), 0,
                                  [=] { return algebra::ProveAfresh(condition); });
}

}  // namespace tensormeta
