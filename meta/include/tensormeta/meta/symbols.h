// Declaring symbols, evaluating expressions, and what one trace knows about its symbols.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensormeta/meta/scalar.h"
#include "tensormeta/meta/site.h"
#include "tensormeta/meta/sym_int.h"

namespace tensormeta {

struct DimOptions {
  std::optional<int64_t> min = 1;
  std::optional<int64_t> max;
  std::optional<int64_t> example;
};

// A symbolic integer. Equal declarations give the same symbol.
SymInt Dim(std::string_view name, const DimOptions& options = {});

// A number of any value, known only at run time.
Scalar NumberSymbol(std::string_view name, NumberKind kind);

struct Symbol {
  std::string name;
  // The expression that is this symbol alone.
  Scalar value;
  // As declared, for integers.
  DimOptions range;
  // Whether an op gives it a value, as opposed to an input.
  bool from_data = false;
};

// The symbol that `value` is, or null if it is a constant or a larger expression.
const Symbol* AsSymbol(const Scalar& value);
// Each symbol in `value`, once.
std::vector<const Symbol*> FreeSymbols(const Scalar& value);

// Gives a symbol's replacement, or nothing to keep it.
using SymbolValues = std::function<std::optional<Scalar>(const Symbol&)>;
// `value` with symbols replaced. Replacing all of them by constants evaluates it.
Scalar Substitute(const Scalar& value, const SymbolValues& values);

// A condition on sizes or run-time values that a branch relied on.
struct ValueGuard {
  SymBool condition;
  const Site* site = nullptr;
};

// The symbols of one trace and the facts learned about them. Provable, Require and Guard consult
// the scope in the thread's Context.
class SymbolScope {
 public:
  // What a scope needs from the trace that owns it.
  class Host {
   public:
    virtual ~Host() = default;
    virtual void RecordAssertion(SymBool condition) = 0;
    virtual const Site* CurrentSite() = 0;
    // The value that a symbol from data has on the example inputs, if there are real ones.
    virtual std::optional<Scalar> ComputeExample(const Symbol& symbol) = 0;
  };

  explicit SymbolScope(Host& host);
  SymbolScope(const SymbolScope&) = delete;
  SymbolScope& operator=(const SymbolScope&) = delete;
  ~SymbolScope();

  // Notes the symbols in an input's size or value. Within a scope, one name is one symbol.
  void Declare(const Scalar& value);
  // Symbols whose values an op computes.
  SymInt NewInt(std::optional<SymInt> min, std::optional<SymInt> max);
  Scalar NewNumber(NumberKind kind);

  const std::vector<ValueGuard>& guards() const;

  // A point in the undo log. Taken for every recorded op, so it costs a load.
  size_t Mark() const { return log_size_; }
  // Forgets what was required since `mark`, and keeps guards. Returns false, forgetting nothing,
  // if one of those guards reads a symbol made since then: the nodes that compute it must stay.
  bool Rollback(size_t mark);

  class State;
  State& state() { return *state_; }

 private:
  size_t log_size_ = 0;
  std::unique_ptr<State> state_;
};

}  // namespace tensormeta
