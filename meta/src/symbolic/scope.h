// The inside of a SymbolScope.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "meta/internal/collection.h"
#include "symbolic/facts.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {

class SymbolScope::State {
 public:
  State(SymbolScope& scope, Host& host);

  algebra::Facts& facts() { return facts_; }
  const std::vector<ValueGuard>& guards() const { return guards_; }

  void Declare(const Scalar& value);
  Scalar NewSymbol(NumberKind kind, const DimOptions& range);

  // Each of these learns `condition`. The first records nothing: it holds by construction.
  void Assume(SymBool condition);
  void Assert(SymBool condition);
  void AddGuard(SymBool condition);

  // With `compute`, asks the host for a value from data that is not at hand.
  std::optional<Scalar> ExampleOf(const Symbol& symbol, bool compute);

  bool Rollback(size_t mark);

  // What is assumed between these two is then forgotten. LeaveGraph takes the mark that EnterGraph
  // gave, and gives the symbols that were made since.
  size_t EnterGraph(SymBool premise);
  std::vector<const Symbol*> LeaveGraph(size_t mark);
  bool inside_graph() const { return graph_depth_ > 0; }

  // A trace holds handles in too many places to list, and their first owners may go meanwhile.
  void Mark(Marker& marker) const { marker.KeepEra(era_); }

 private:
  struct Event {
    enum Type : uint8_t { kAssumed, kGuarded, kNewSymbol };
    Type type;
    // The condition, or the symbol.
    const Expr* expr;
  };

  void Log(Event event);
  void Learn(SymBool condition);
  void LearnAllAgain();

  SymbolScope& scope_;
  Host& host_;
  algebra::Facts facts_;
  std::vector<Event> log_;
  std::vector<ValueGuard> guards_;
  absl::flat_hash_map<std::string, const Symbol*> symbols_by_name_;
  // The symbols that this trace's ops made, with their examples once those are computed.
  absl::flat_hash_map<const Symbol*, std::optional<Scalar>> made_;
  size_t next_number_ = 0;
  int graph_depth_ = 0;
  uint32_t era_;
  Root root_{this};
};

}  // namespace tensormeta
