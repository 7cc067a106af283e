#include "names.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/print.h"

namespace tensormeta {
namespace {

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield",    "__debug__"});

// What printed code calls.
constexpr auto kReserved = std::to_array<std::string_view>(
    {"_", "torch", "clang", "prims", "min", "max", "float", "complex", "int", "bool", "math"});

}  // namespace

bool IsKeyword(std::string_view text) {
  return std::ranges::find(kKeywords, text) != kKeywords.end();
}

std::string Identifier(std::string_view text) {
  std::string name;
  for (const char c : text) name += absl::ascii_isalnum(c) ? c : '_';
  if (name.empty() || absl::ascii_isdigit(name.front())) name.insert(0, "_");
  if (IsKeyword(name)) name += '_';
  return name;
}

std::string CommentText(std::string_view text) {
  const bool plain = std::ranges::none_of(text, [](char c) { return absl::ascii_iscntrl(c); });
  return plain ? std::string(text) : Quoted(text);
}

Names::Names(const Trace& trace) {
  for (const std::string_view name : kReserved) taken_.emplace(name);
  for (const Input& input : trace.inputs()) {
    ForEachSymbol(input.value, [&](const Symbol& symbol) { taken_.insert(symbol.name); });
  }
  for (const Node* node : trace.nodes()) {
    for (const Symbol* symbol : SymbolsMade(*node)) taken_.insert(symbol->name);
  }
  for (const auto* group : {&trace.inputs(), &trace.captured()}) {
    for (const Input& input : *group) {
      if (input.value.is_tensor() && !names_.contains(input.value.tensor().id())) {
        names_.emplace(input.value.tensor().id(), Claim(input.name));
      }
    }
  }
  const auto name_operand = [&](const Tensor& tensor) { NameOperand(tensor); };
  int64_t count = 0;
  for (const Node* node : trace.nodes()) {
    ForEachOperand(*node, name_operand);
    ForEachTensor(node->result, [&](const Tensor& result) {
      if (!names_.contains(result.id())) names_.emplace(result.id(), Claim(Text("t", count++)));
    });
  }
  for (const Value& output : trace.outputs()) ForEachTensor(output, name_operand);
}

void Names::NameOperand(const Tensor& tensor) {
  if (names_.contains(tensor.id())) return;
  names_.emplace(tensor.id(), Claim(Text("outer", unlisted_.size())));
  unlisted_.push_back(tensor);
}

const std::string& Names::Of(const Tensor& tensor) const {
  static const std::string kUnknown = "_";
  const auto found = names_.find(tensor.id());
  return found == names_.end() ? kUnknown : found->second;
}

std::string Names::Claim(std::string_view wanted) {
  const std::string stem = Identifier(wanted);
  std::string name = stem;
  for (int64_t suffix = 1; !taken_.insert(name).second; ++suffix) name = Text(stem, "_", suffix);
  return name;
}

}  // namespace tensormeta
