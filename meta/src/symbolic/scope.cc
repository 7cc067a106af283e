#include "symbolic/scope.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "symbolic/ranges.h"
#include "symbolic/table.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace {

using algebra::Kind;
using algebra::Polynomial;

// A loop's guards follow one another, so only the latest are compared with a new one.
constexpr size_t kGuardsToCompare = 64;

std::string Declaration(const Symbol& symbol) {
  if (symbol.from_data) return "a value that an op computed";
  if (!symbol.value.is_int()) return "a run-time number";
  return Text("Dim(", Quoted(symbol.name), ", min=", symbol.range.min, ", max=", symbol.range.max,
              ", example=", symbol.range.example, ")");
}

// For relations on one expression: n >= 5 implies n >= 4 and n != 0.
bool Implies(const Expr* strong, const Expr* weak) {
  if (!strong->is_relation() || !weak->is_relation()) return false;
  if (!Identical(strong->operands[0], weak->operands[0])) return false;
  const algebra::Wide bound = strong->expanded(1).constant();
  const algebra::Wide other = weak->expanded(1).constant();
  algebra::Interval allowed;
  if (strong->kind == Kind::kAtLeast || strong->kind == Kind::kEqual) allowed.lo = bound;
  if (strong->kind == Kind::kAtMost || strong->kind == Kind::kEqual) allowed.hi = bound;
  if (weak->kind == Kind::kAtLeast) return allowed.lo >= other;
  if (weak->kind == Kind::kAtMost) return allowed.hi <= other;
  return weak->kind == Kind::kNotEqual && !allowed.Contains(other);
}

std::optional<int64_t> IfInformative(algebra::Wide bound) {
  return algebra::IsInformative(bound) ? std::optional(algebra::Narrow(bound)) : std::nullopt;
}

}  // namespace

algebra::Facts* algebra::CurrentFacts() {
  return CurrentEpoch() == kNoFacts ? nullptr : &context.symbols->state().facts();
}

uint64_t algebra::CurrentEpoch() {
  return context.symbols == nullptr ? kNoFacts : context.symbols->state().facts().epoch();
}

SymbolScope::State::State(SymbolScope& scope, Host& host)
    : scope_(scope), host_(host), era_(algebra::TheTable().era) {}

void SymbolScope::State::Declare(const Scalar& value) {
  for (const Symbol* symbol : FreeSymbols(value)) {
    const Symbol* first = symbols_by_name_.try_emplace(symbol->name, symbol).first->second;
    TM_CHECK_VALUE(first == symbol, "within a trace one name is one symbol, but ", symbol->name,
                   " is both ", Declaration(*first), " and ", Declaration(*symbol),
                   ". Use one declaration, or two names");
  }
}

Scalar SymbolScope::State::NewSymbol(NumberKind kind, const DimOptions& range) {
  std::string name;
  do {
    name = Text("u", next_number_++);
  } while (symbols_by_name_.contains(name));
  const Expr* expr = algebra::Intern({.name = name, .range = range, .from_data = true}, kind);
  symbols_by_name_[name] = expr->symbol;
  // In a graph it has a value for each trip, or none, and so no example.
  if (!inside_graph()) made_[expr->symbol] = std::nullopt;
  Log({Event::kNewSymbol, expr});
  return expr->value();
}

void SymbolScope::State::Assume(SymBool condition) {
  if (condition.is_constant()) return;
  Log({Event::kAssumed, condition.expr()});
  Learn(condition);
}

void SymbolScope::State::Assert(SymBool condition) {
  Declare(condition);
  host_.RecordAssertion(condition);
  Assume(condition);
}

void SymbolScope::State::AddGuard(SymBool condition) {
  if (condition.is_constant()) return;
  Declare(condition);
  const ValueGuard guard{condition, host_.CurrentSite()};
  const auto implied = [=](const ValueGuard& old) {
    return Implies(condition.expr(), old.condition.expr());
  };
  const auto recent = guards_.end() - std::min(guards_.size(), kGuardsToCompare);
  const auto first = std::find_if(recent, guards_.end(), implied);
  if (first == guards_.end()) {
    guards_.push_back(guard);
  } else {
    // In the old one's place, since a guard in between may divide by what that one kept from 0.
    *first = guard;
    guards_.erase(std::remove_if(first + 1, guards_.end(), implied), guards_.end());
  }
  Log({Event::kGuarded, condition.expr()});
  Learn(condition);
}

std::optional<Scalar> SymbolScope::State::ExampleOf(const Symbol& symbol, bool compute) {
  if (symbol.range.example) return *symbol.range.example;
  const auto found = made_.find(&symbol);
  if (found == made_.end()) return std::nullopt;
  if (found->second || !compute) return found->second;
  const std::optional<Scalar> example = host_.ComputeExample(symbol);
  made_[&symbol] = example;
  return example;
}

bool SymbolScope::State::Rollback(size_t mark) {
  if (mark >= log_.size()) return true;
  const std::vector<Event> undone(log_.begin() + mark, log_.end());
  absl::flat_hash_set<const Symbol*> doomed;
  for (const Event& event : undone) {
    if (event.type == Event::kNewSymbol) doomed.insert(event.expr->symbol);
    if (event.type != Event::kGuarded) continue;
    for (const Symbol* symbol : FreeSymbols(event.expr->value())) {
      if (doomed.contains(symbol)) return false;
    }
  }
  for (const Symbol* symbol : doomed) {
    symbols_by_name_.erase(symbol->name);
    made_.erase(symbol);
    --next_number_;
  }
  log_.erase(std::remove_if(log_.begin() + mark, log_.end(),
                            [](const Event& event) { return event.type != Event::kGuarded; }),
             log_.end());
  scope_.log_size_ = log_.size();
  // Failures that follow a new requirement are rare, so all is learned again rather than undone.
  if (std::ranges::count(undone, Event::kAssumed, &Event::type) > 0) LearnAllAgain();
  return true;
}

size_t SymbolScope::State::EnterGraph(SymBool premise) {
  const size_t mark = log_.size();
  Assume(premise);
  ++graph_depth_;
  return mark;
}

std::vector<const Symbol*> SymbolScope::State::LeaveGraph(size_t mark) {
  --graph_depth_;
  const auto kept = std::remove_if(log_.begin() + mark, log_.end(), [](const Event& event) {
    return event.type == Event::kAssumed;
  });
  if (kept != log_.end()) {
    log_.erase(kept, log_.end());
    scope_.log_size_ = log_.size();
    LearnAllAgain();
  }
  std::vector<const Symbol*> made;
  for (size_t i = mark; i < log_.size(); ++i) {
    if (log_[i].type == Event::kNewSymbol) made.push_back(log_[i].expr->symbol);
  }
  return made;
}

void SymbolScope::State::LearnAllAgain() {
  facts_ = algebra::Facts();
  for (const Event& event : log_) {
    if (event.type != Event::kNewSymbol) Learn(SymBool(event.expr));
  }
}

void SymbolScope::State::Log(Event event) {
  log_.push_back(event);
  scope_.log_size_ = log_.size();
}

void SymbolScope::State::Learn(SymBool condition) {
  const Scoped current(context.symbols, &scope_);
  facts_.Learn(condition);
}

SymbolScope::SymbolScope(Host& host) : state_(std::make_unique<State>(*this, host)) {}

SymbolScope::~SymbolScope() = default;

void SymbolScope::Declare(const Scalar& value) { state_->Declare(value); }

SymInt SymbolScope::NewInt(std::optional<SymInt> min, std::optional<SymInt> max) {
  const Scoped current(context.symbols, this);
  DimOptions range{.min = std::nullopt};
  if (min) range.min = IfInformative(algebra::RangeOf(Polynomial(*min)).lo);
  if (max) range.max = IfInformative(algebra::RangeOf(Polynomial(*max)).hi);
  const SymInt symbol = ToSymInt(state_->NewSymbol(NumberKind::kInt, range));
  if (min) state_->Assume(symbol >= *min);
  if (max) state_->Assume(symbol <= *max);
  return symbol;
}

Scalar SymbolScope::NewNumber(NumberKind kind) {
  return state_->NewSymbol(kind, {.min = std::nullopt});
}

const std::vector<ValueGuard>& SymbolScope::guards() const { return state_->guards(); }

bool SymbolScope::Rollback(size_t mark) { return state_->Rollback(mark); }

}  // namespace tensormeta
