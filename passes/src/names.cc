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
  ForEachNode(trace.nodes(), [&](const Node& node) {
    for (const Symbol* symbol : SymbolsMade(node)) taken_.insert(symbol->name);
    ForEachGraph(node, [&](const Graph& graph) {
      ForEachSymbol(graph.params(), [&](const Symbol& symbol) { taken_.insert(symbol.name); });
    });
  });
  for (const auto* group : {&trace.inputs(), &trace.captured()}) {
    for (const Input& input : *group) {
      if (input.value.is_tensor() && !names_.contains(input.value.tensor().id())) {
        names_.emplace(input.value.tensor().id(), Claim(input.name));
      }
    }
  }
  NameNodes(trace.nodes());
  for (const Value& output : trace.outputs()) {
    ForEachTensor(output, [&](const Tensor& tensor) { NameOperand(tensor); });
  }
}

void Names::NameNodes(Nodes nodes) {
  for (const Node* node : nodes) {
    ForEachOperand(*node, [&](const Tensor& operand) { NameOperand(operand); });
    for (size_t i = 0; i < node->args.size(); ++i) {
      const auto* graph = node->args[i].object<Graph>();
      if (graph == nullptr) continue;
      names_.emplace(graph, Claim(node->op->schema().params[i].name));
      const size_t start = open_.size();
      for (const Tensor& param : graph->params()) NameResult(param);
      NameNodes(graph->nodes());
      ended_.insert(open_.begin() + start, open_.end());
      open_.resize(start);
    }
    ForEachTensor(node->result, [&](const Tensor& result) { NameResult(result); });
  }
}

void Names::NameResult(const Tensor& tensor) {
  if (names_.contains(tensor.id())) return;
  names_.emplace(tensor.id(), Claim(Text("t", results_++)));
  open_.push_back(tensor.id());
}

void Names::NameOperand(const Tensor& tensor) {
  if (ended_.erase(tensor.id()) > 0) unlisted_.push_back(tensor);
  if (names_.contains(tensor.id())) return;
  names_.emplace(tensor.id(), Claim(Text("outer", unlisted_.size())));
  unlisted_.push_back(tensor);
}

const std::string& Names::Of(const Tensor& tensor) const { return Find(tensor.id()); }

const std::string& Names::Of(const Graph& graph) const { return Find(&graph); }

const std::string& Names::Find(const void* key) const {
  static const std::string kUnknown = "_";
  const auto found = names_.find(key);
  return found == names_.end() ? kUnknown : found->second;
}

std::string Names::Claim(std::string_view wanted) {
  const std::string stem = Identifier(wanted);
  std::string name = stem;
  while (!taken_.insert(name).second) name = Text(stem, "_", ++suffixes_[stem]);
  return name;
}

}  // namespace tensormeta
