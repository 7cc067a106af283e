#include "symbolic/facts.h"

#include <atomic>
#include <cstddef>
#include <tuple>
#include <utility>

#include "symbolic/normal_form.h"
#include "symbolic/prover.h"
#include "symbolic/ranges.h"
#include "symbolic/rewrite.h"
#include "tensormeta/meta/error.h"

namespace tensormeta::algebra {
namespace {

// Forgetting a consequence is safe, so a long chain of them is cut.
constexpr int kMaxConsequences = 256;
// Trying to solve for an atom takes a pass over the equation, so only a few are tried.
constexpr size_t kMaxAtomsToSolveFor = 8;

// Of two equal atoms the greater is replaced, so that what remains is simple and has an example.
auto Expendability(const Expr* atom) {
  return std::tuple(atom->from_data, atom->depth, atom->symbol && !atom->symbol->range.example);
}

// Solves value == 0 for one of its atoms.
std::optional<std::pair<const Expr*, SymInt>> Solve(const Polynomial& value) {
  const bool has_data = Intern(value).expr()->from_data;
  std::optional<std::pair<const Expr*, SymInt>> best;
  size_t tried = 0;
  for (const Expr* atom : value.Atoms()) {
    // What the inputs give must not come to depend on data.
    if (has_data && !atom->from_data) continue;
    if (best && Expendability(atom) <= Expendability(best->first)) continue;
    if (++tried > kMaxAtomsToSolveFor) break;
    const Polynomial coefficient = value.CoefficientOf(atom);
    if (coefficient != 1 && coefficient != -1) continue;
    const SymInt solution = Intern(Polynomial(atom) - value * coefficient);
    const bool simpler =
        atom->symbol || solution.is_constant() || solution.expr()->size <= atom->size;
    if (simpler && !Mentions(solution, atom)) best = {atom, solution};
  }
  return best;
}

}  // namespace

void Facts::Learn(SymBool condition) {
  if (condition.is_constant()) return;
  NewEpoch();
  LearnWithConsequences(condition);
  // Those may respell it: min(a, max(b, 0)) == 1 makes that min(a, b) from then on.
  LearnWithConsequences(condition);
  known_.insert(condition.expr());
  NewEpoch();
}

void Facts::LearnWithConsequences(SymBool condition) {
  pending_ = {condition};
  for (int i = 0; i < kMaxConsequences && !pending_.empty(); ++i) {
    const SymBool next = pending_.front();
    pending_.pop_front();
    try {
      LearnOne(next);
    } catch (const Error&) {
      NewEpoch();  // A consequence was too large to state.
    }
  }
}

void Facts::LearnOne(SymBool condition) {
  condition = Rewrite(condition);
  if (condition.is_constant() || !known_.insert(condition.expr()).second) return;
  const Expr* expr = condition.expr();
  if (expr->kind != Kind::kAnd) {
    for (const Symbol* symbol : FreeSymbols(condition)) {
      conditions_by_symbol_[symbol->value.expr()].push_back(condition);
    }
  }
  switch (expr->kind) {
    case Kind::kAnd:
      for (const Scalar& part : expr->operands) pending_.push_back(ToSymBool(part));
      break;
    case Kind::kOr:
      LearnOneOf(expr);
      break;
    case Kind::kAtLeast:
    case Kind::kAtMost: {
      const Polynomial slack = Slack(expr);
      const SymBool tight = IsZero(slack);
      if (ProveNotNegative(-slack)) pending_.push_back(tight);
      if (!tight.is_constant() && Knows((!tight).expr())) pending_.push_back(IsPositive(slack));
      LearnNotNegative(slack);
      break;
    }
    case Kind::kEqual:
      LearnZero(Slack(expr));
      break;
    case Kind::kNotEqual:
      LearnNotZero(Slack(expr));
      break;
    default:
      break;
  }
  NewEpoch();
}

void Facts::LearnNotNegative(const Polynomial& value) {
  if (const Expr* atom = value.lone_atom()) {
    const Wide coefficient = value.terms()[0].coefficient;
    const Wide limit = FloorQuotient(value.constant(), Magnitude(coefficient));
    const Interval bound = coefficient > 0 ? Interval{.lo = -limit} : Interval{.hi = limit};
    bounds_[atom] = Intersection(BoundsOf(atom), bound);
    // Said of n // d, it becomes a bound on n.
    if (atom->kind == Kind::kFloorDiv) pending_.push_back(IsNotNegative(value));
  } else {
    const Polynomial* lemma = &lemmas_.emplace_back(value);
    for (const Expr* atom : value.Atoms()) lemmas_by_atom_[atom].push_back(lemma);
    if (value.variable_term_count() == 1 && value.constant() < 0) {
      for (const Expr* atom : value.Atoms()) pending_.push_back(SymInt(atom) != 0);
    }
  }
  for (const Polynomial& implied : ImpliedByExtremum(value))
    pending_.push_back(IsNotNegative(implied));
}

void Facts::LearnZero(const Polynomial& value) {
  const Expr* lone = value.lone_atom();
  if (lone != nullptr && lone->kind == Kind::kMod) {
    LearnMultiple(lone->expanded(0) + value.constant(), lone->expanded(1));
  }
  // d * (n // d) == n says that d divides n.
  for (const Expr* atom : value.Atoms()) {
    if (atom->kind != Kind::kFloorDiv) continue;
    const Polynomial numerator = atom->expanded(0);
    const Polynomial divisor = atom->expanded(1);
    const auto ratio = ExactQuotient(value, divisor * Polynomial(atom) - numerator);
    if (ratio && !RangeOf(*ratio).Contains(0)) LearnMultiple(numerator, divisor);
  }
  const auto solution = Solve(value);
  // A symbol that is replaced is not seen again, but other atoms have lemmas of their own.
  if (!solution || !solution->first->symbol) {
    LearnNotNegative(value);
    LearnNotNegative(-value);
  }
  if (solution) Replace(solution->first, solution->second);
}

void Facts::LearnNotZero(const Polynomial& value) {
  if (value.terms().size() == 1 && value.lone_atom() == nullptr) {
    for (const Expr* atom : value.Atoms()) pending_.push_back(SymInt(atom) != 0);
  }
  if (ProveNotNegative(value)) {
    pending_.push_back(IsPositive(value));
  } else if (ProveNotNegative(-value)) {
    pending_.push_back(IsPositive(-value));
  }
}

void Facts::LearnMultiple(const Polynomial& value, const Polynomial& divisor) {
  multiples_.push_back({value, divisor});
  const Wide least = RangeOf(value).lo;
  if (divisor.is_constant() && IsInformative(least)) {
    pending_.push_back(IsNotNegative(value - least - FloorRemainder(-least, divisor.constant())));
  }
}

void Facts::LearnOneOf(const Expr* alternatives) {
  SymBool possible = false;
  for (const Scalar& part : alternatives->operands) {
    if (!Provable(!ToSymBool(part))) possible = possible | ToSymBool(part);
  }
  pending_.push_back(possible);
}

void Facts::Replace(const Expr* atom, SymInt value) {
  const Interval range = RangeOf(atom);
  if (IsInformative(range.lo)) pending_.push_back(value >= Narrow(range.lo));
  if (IsInformative(range.hi)) pending_.push_back(value <= Narrow(range.hi));
  replacements_[atom] = value;
  if (auto stale = conditions_by_symbol_.extract(atom)) {
    pending_.insert(pending_.end(), stale.mapped().rbegin(), stale.mapped().rend());
  }
}

void Facts::NewEpoch() {
  static std::atomic<uint64_t> last = kNoFacts;
  epoch_ = last.fetch_add(1, std::memory_order_relaxed) + 1;
  ranges_.clear();
}

Interval Facts::BoundsOf(const Expr* atom) const {
  const auto found = bounds_.find(atom);
  return found == bounds_.end() ? Interval() : found->second;
}

absl::Span<const Polynomial* const> Facts::LemmasAbout(const Expr* atom) const {
  const auto found = lemmas_by_atom_.find(atom);
  if (found == lemmas_by_atom_.end()) return {};
  return found->second;
}

std::optional<SymInt> Facts::ReplacementOf(const Expr* atom) const {
  const auto found = replacements_.find(atom);
  return found == replacements_.end() ? std::nullopt : std::optional(found->second);
}

const Interval* Facts::CachedRange(const Expr* expr) const {
  const auto found = ranges_.find(expr);
  return found == ranges_.end() ? nullptr : &found->second;
}

}  // namespace tensormeta::algebra
