// Sums and products of symbolic integers.
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "symbolic/memo.h"
#include "symbolic/normal_form.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/sym_int.h"

namespace tensormeta {

using algebra::kNoFacts;
using algebra::Memo;
using algebra::Polynomial;
using algebra::Question;

SymInt algebra::InternSum(Polynomial sum) {
  if (sum.variable_term_count() >= 2 && sum.terms().size() <= kMaxTermsToMerge) {
    const Scoped no_facts(context.symbols, nullptr);
    if (const std::optional<SymInt> merged = MergeExtrema(sum)) return *merged;
    if (const std::optional<SymInt> merged = MergeDivisions(sum)) return *merged;
  }
  return Intern(std::move(sum));
}

SymInt SymInt::Boxed(int64_t value) { return SymInt(algebra::InternPolynomial(value)); }

SymInt symbolic::Add(SymInt a, SymInt b) {
  if (a.Is(0)) return b;
  if (b.Is(0)) return a;
  return Memo<SymInt>::Get(Question::kAdd, kNoFacts, a.word(), b.word(),
                           [=] { return InternSum(Polynomial(a) + Polynomial(b)); });
}

SymInt symbolic::Sub(SymInt a, SymInt b) {
  if (b.Is(0)) return a;
  return Memo<SymInt>::Get(Question::kSub, kNoFacts, a.word(), b.word(),
                           [=] { return InternSum(Polynomial(a) - Polynomial(b)); });
}

SymInt symbolic::Mul(SymInt a, SymInt b) {
  if (a.Is(1) || b.Is(0)) return b;
  if (b.Is(1) || a.Is(0)) return a;
  return Memo<SymInt>::Get(Question::kMul, kNoFacts, a.word(), b.word(),
                           [=] { return Intern(Polynomial(a) * Polynomial(b)); });
}

SymInt Sum(SymInts terms) {
  algebra::Wide constant = 0;
  std::vector<algebra::Term> variable;
  for (const SymInt term : terms) {
    if (term.is_constant()) {
      constant += term.word();
    } else {
      const Polynomial expanded(term);
      variable.insert(variable.end(), expanded.terms().begin(), expanded.terms().end());
    }
  }
  if (variable.empty()) return algebra::Narrow(constant);
  variable.push_back({constant, {}});
  return InternSum(Polynomial::Of(std::move(variable)));
}

double symbolic::Typical(SymInt value) { return algebra::Live(value.expr()).typical; }

}  // namespace tensormeta
