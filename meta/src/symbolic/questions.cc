// Requiring and guarding: the questions about symbols that a trace records.
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "symbolic/ranges.h"
#include "symbolic/rewrite.h"
#include "symbolic/scope.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace {

using algebra::Kind;

std::optional<Scalar> ExampleOf(const Symbol& symbol, bool compute) {
  if (context.symbols != nullptr) return context.symbols->state().ExampleOf(symbol, compute);
  return symbol.range.example ? std::optional<Scalar>(*symbol.range.example) : std::nullopt;
}

std::optional<Scalar> OnExamples(const Scalar& value, bool compute) {
  const Scalar result =
      Substitute(value, [compute](const Symbol& symbol) { return ExampleOf(symbol, compute); });
  return result.is_constant() ? std::optional(result) : std::nullopt;
}

Scalar Rewritten(const Scalar& value) {
  if (value.is_bool()) return algebra::Rewrite(ToSymBool(value));
  return value.is_int() ? Scalar(algebra::Rewrite(ToSymInt(value))) : value;
}

// The value on the examples, if that needs no tensor to be computed.
std::optional<Scalar> ExampleAtHand(const Scalar& value) {
  try {
    if (std::optional<Scalar> example = OnExamples(value, false)) return example;
    return OnExamples(Rewritten(value), false);
  } catch (const Error&) {
    return std::nullopt;  // It divides by zero or overflows there.
  }
}

// What is wanted of `value`: "whether n >= 5", or "the value of n".
std::string Wanted(const Scalar& value) {
  return Text(value.is_bool() ? "whether " : "the value of ", value);
}

// For a relation on `symbol` alone, the ranges that would settle it.
std::string SettlingRanges(const Expr* relation, const Symbol& symbol) {
  if (!relation->is_relation() || AsSymbol(relation->operands[0]) != &symbol) return "";
  const algebra::Wide bound = relation->expanded(1).constant();
  const algebra::Wide above = relation->kind == Kind::kAtLeast ? bound : bound + 1;
  const algebra::Wide below = relation->kind == Kind::kAtMost ? bound : bound - 1;
  const algebra::Interval declared = symbol.value.expr()->range;
  std::string text;
  for (const auto& [keyword, limit] : {std::pair("min", above), std::pair("max", below)}) {
    if (!declared.Contains(limit)) continue;
    text += Text(text.empty() ? ": " : " or ", "Dim(", Quoted(symbol.name), ", ", keyword, "=",
                 algebra::Narrow(limit), ")");
  }
  return text;
}

[[noreturn]] void FailOutsideTrace(const Scalar& value) {
  const Symbol& symbol = *FreeSymbols(value).front();
  TM_FAIL(kUndecidable, "cannot tell ", Wanted(value),
          " from the declared ranges, and outside a trace no assumption can be recorded. Make the "
          "call inside tensormeta.trace or tensormeta.infer, or declare a range that settles it",
          SettlingRanges(value.expr(), symbol));
}

[[noreturn]] void FailWithoutExample(const Scalar& value) {
  const Symbol* missing = nullptr;
  for (const Symbol* symbol : FreeSymbols(value)) {
    if (ExampleOf(*symbol, false)) continue;
    if (missing == nullptr || symbol->from_data) missing = symbol;
  }
  if (missing == nullptr) TM_FAIL(kUndecidable, "cannot tell ", Wanted(value), " on the examples");
  const std::string& name = missing->name;
  if (missing->from_data) {
    // A symbol alone has a name that the user has never seen.
    const std::string subject =
        AsSymbol(value) != nullptr ? "the answer" : Text("cannot tell ", Wanted(value), ": ", name);
    TM_FAIL(kDataDependent, subject,
            " depends on a tensor's values. Trace with real tensors as examples, which records a "
            "guard, or state what holds with tensormeta.check()");
  }
  if (!missing->value.is_int()) {
    TM_FAIL(kUndecidable, "cannot tell ", Wanted(value), ": ", name,
            " is known only at run time and has no example. Pass a constant, or state what holds "
            "with tensormeta.check()");
  }
  TM_FAIL(kUndecidable, "cannot tell ", Wanted(value), ": ", name,
          " has no example. Give it one with Dim(", Quoted(name),
          ", example=...), which records a guard, or declare a range that settles it",
          SettlingRanges(value.expr(), *missing));
}

SymbolScope::State& ScopeToRecord(const Scalar& value) {
  if (context.symbols == nullptr) FailOutsideTrace(value);
  return context.symbols->state();
}

// The value that a branch follows.
Scalar Followed(const Scalar& value) {
  ScopeToRecord(value).Declare(value);
  if (const std::optional<Scalar> example = ExampleAtHand(value)) return *example;
  const Scalar rewritten = Rewritten(value);
  if (const std::optional<Scalar> example = OnExamples(rewritten, true)) return *example;
  FailWithoutExample(rewritten);
}

// Guards on what is not yet known of `condition`, each part of a conjunction by itself.
void RecordGuard(SymBool condition) {
  if (Provable(condition)) return;
  SymbolScope::State& scope = ScopeToRecord(condition);
  // A guard outlives what a graph has learned, so it must not be restated in those terms.
  if (scope.inside_graph() && OnExamples(condition, false)) return scope.AddGuard(condition);
  const SymBool asked = condition;
  const SymBool rewritten = algebra::Rewrite(condition);
  // False here means that the examples break an assertion, and the guard must still be recorded.
  if (!rewritten.is_constant()) condition = rewritten;
  const Expr* expr = condition.expr();
  if (expr->kind == Kind::kAnd) {
    for (const Scalar& part : expr->operands) RecordGuard(ToSymBool(part));
    return;
  }
  if (expr->kind == Kind::kOr) {
    SymBool possible = false;
    for (const Scalar& part : expr->operands) {
      if (!Provable(!ToSymBool(part))) possible = possible | ToSymBool(part);
    }
    if (!possible.is_constant()) condition = possible;
  }
  scope.AddGuard(condition);
  // What was just learned may rewrite the question another way, and hide its answer.
  if (!Provable(asked)) scope.Assume(asked);
}

// That a float is `constant`, which == alone cannot say of NaN or of the sign of zero.
SymBool IsExactly(const Scalar& value, const Scalar& constant) {
  if (std::isnan(constant.real()) || std::isnan(constant.imag())) return value != value;  // NOLINT
  if (value.is_float() && constant.Is(0)) return (value == 0.0) & (1.0 / value == 1.0 / constant);
  return value == constant;
}

}  // namespace

bool symbolic::Require(SymBool condition) {
  if (symbolic::Provable(condition)) return true;
  if (symbolic::Provable(!condition)) return false;
  SymbolScope::State& scope = ScopeToRecord(condition);
  scope.Declare(condition);
  // A graph may not run on the examples at all.
  const std::optional<Scalar> example =
      scope.inside_graph() ? std::nullopt : ExampleAtHand(condition);
  if (example && example->Is(0)) {
    // The caller may catch the error and branch on it.
    RecordGuard(!condition);
    return false;
  }
  scope.Assert(condition);
  return true;
}

bool symbolic::Guard(SymBool condition) {
  if (symbolic::Provable(condition)) return true;
  if (symbolic::Provable(!condition)) return false;
  const bool holds = !Followed(condition).Is(0);
  RecordGuard(holds ? condition : !condition);
  return holds;
}

int64_t symbolic::GuardInt(SymInt value) {
  const algebra::Interval range = algebra::RangeOf(algebra::Polynomial(algebra::Rewrite(value)));
  if (range.is_point()) return algebra::Narrow(range.lo);
  const int64_t example = Followed(value).integer();
  RecordGuard(value == example);
  return example;
}

Scalar GuardScalar(const Scalar& value) {
  if (value.is_constant()) return value;
  if (value.is_bool()) return Guard(ToSymBool(value));
  if (value.is_int()) return GuardInt(ToSymInt(value));
  const Scalar example = Followed(value);
  RecordGuard(IsExactly(value, example));
  return example;
}

std::optional<int64_t> Example(SymInt value) {
  if (value.is_constant()) return value.word();
  algebra::Live(value.expr());
  const std::optional<Scalar> example = ExampleAtHand(value);
  return example ? std::optional(example->integer()) : std::nullopt;
}

}  // namespace tensormeta
