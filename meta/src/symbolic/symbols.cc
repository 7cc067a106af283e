// Declaring symbols, and finding them in expressions.
#include "tensormeta/meta/symbols.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "symbolic/expr.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace {

// Python's keywords, and the names that printed expressions call.
constexpr std::string_view kReservedNames[] = {
    "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
    "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
    "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
    "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield",    "complex",
    "float", "int",      "math",  "max",    "min"};

void CheckName(std::string_view name) {
  const auto is_word = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  TM_CHECK_VALUE(
      !name.empty() && !absl::ascii_isdigit(name[0]) && std::ranges::all_of(name, is_word),
      "a symbol's name must be an identifier of ASCII letters, digits and underscores, "
      "but got ",
      Quoted(name));
  TM_CHECK_VALUE(std::ranges::count(kReservedNames, name) == 0, "a symbol cannot be named ",
                 Quoted(name), ", since expressions print as Python, which uses that name");
}

void CollectSymbols(const Expr* expr, absl::flat_hash_set<const Expr*>& seen,
                    std::vector<const Symbol*>& symbols) {
  if (!seen.insert(expr).second) return;
  if (algebra::Live(expr).symbol != nullptr) symbols.push_back(expr->symbol);
  expr->ForEachChild([&](const Expr* child) { CollectSymbols(child, seen, symbols); });
}

}  // namespace

SymInt Dim(std::string_view name, const DimOptions& options) {
  CheckName(name);
  const auto& [min, max, example] = options;
  TM_CHECK_VALUE(!min || !max || *min <= *max, "the min of ", name, " (", min,
                 ") must not exceed its max (", max, ")");
  TM_CHECK_VALUE(!example || !min || *min <= *example, "the example of ", name, " (", example,
                 ") is below its min (", min, "). Pass a lower min");
  TM_CHECK_VALUE(!example || !max || *example <= *max, "the example of ", name, " (", example,
                 ") is above its max (", max, ")");
  return SymInt(algebra::Intern({.name = std::string(name), .range = options}, NumberKind::kInt));
}

Scalar NumberSymbol(std::string_view name, NumberKind kind) {
  CheckName(name);
  return algebra::Intern({.name = std::string(name), .range = {.min = std::nullopt}}, kind)
      ->value();
}

const Symbol* AsSymbol(const Scalar& value) {
  return value.is_constant() ? nullptr : algebra::Live(value.expr()).symbol;
}

std::vector<const Symbol*> FreeSymbols(const Scalar& value) {
  if (value.is_constant()) return {};
  if (const Symbol* symbol = AsSymbol(value)) return {symbol};
  std::vector<const Symbol*> symbols;
  absl::flat_hash_set<const Expr*> seen;
  CollectSymbols(value.expr(), seen, symbols);
  return symbols;
}

}  // namespace tensormeta
