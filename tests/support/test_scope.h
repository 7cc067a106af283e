// A SymbolScope without a trace around it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tensormeta/meta/context.h"
#include "tensormeta/meta/symbols.h"
#include "tensormeta/meta/text.h"

namespace tensormeta {

// The current scope for as long as it lives.
class TestScope final : private SymbolScope::Host {
 public:
  SymbolScope* operator->() { return &scope_; }

  std::vector<std::string> Guards() const {
    std::vector<std::string> printed;
    for (const ValueGuard& guard : scope_.guards()) printed.push_back(Text(guard.condition));
    return printed;
  }

  std::vector<std::string> assertions;
  // The values of symbols from data, by name.
  std::map<std::string, Scalar> data;
  int computed = 0;
  Site site{.file = "model.py", .line = 7};

 private:
  void RecordAssertion(SymBool condition) override { assertions.push_back(Text(condition)); }
  const Site* CurrentSite() override { return &site; }
  std::optional<Scalar> ComputeExample(const Symbol& symbol) override {
    ++computed;
    return data.contains(symbol.name) ? std::optional(data.at(symbol.name)) : std::nullopt;
  }

  SymbolScope scope_{*this};
  Scoped<SymbolScope*> current_{context.symbols, &scope_};
};

}  // namespace tensormeta
