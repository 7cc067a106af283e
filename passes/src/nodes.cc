#include "tensormeta/passes/nodes.h"

#include <algorithm>
#include <optional>

#include "tensormeta/meta/runtime.h"

namespace tensormeta {
namespace {

using Symbols = std::vector<const Symbol*>;

bool Includes(const Symbols& symbols, const Symbol* symbol) {
  return std::ranges::find(symbols, symbol) != symbols.end();
}

void AddDataSymbols(const Value& value, Symbols& symbols) {
  ForEachSymbol(value, [&](const Symbol& symbol) {
    if (symbol.from_data && !Includes(symbols, &symbol)) symbols.push_back(&symbol);
  });
}

void AddSymbolsMade(const Node& node, Symbols& made) {
  if (!IsLeaf(node)) {
    for (const Node* child : node.children) AddSymbolsMade(*child, made);
    return;
  }
  Symbols in_result;
  AddDataSymbols(node.result, in_result);
  if (in_result.empty()) return;
  const Symbols read = SymbolsRead(node);
  for (const Symbol* symbol : in_result) {
    if (!Includes(read, symbol) && !Includes(made, symbol)) made.push_back(symbol);
  }
}

}  // namespace

void ForEachLeaf(const Node& node, absl::FunctionRef<void(const Node&)> visit) {
  if (!IsLeaf(node)) {
    for (const Node* child : node.children) ForEachLeaf(*child, visit);
    return;
  }
  if (node.children.empty()) return visit(node);

  const Symbols made = SymbolsMade(node);
  std::vector<const Node*> after;
  for (const Node* child : node.children) {
    // A meta function may call ops to work out its result. Those do not run.
    ForEachLeaf(*child, [&](const Node& inner) {
      if (!IsAssertion(inner)) return;
      const auto is_made = [&](const Symbol* symbol) { return Includes(made, symbol); };
      if (std::ranges::any_of(SymbolsRead(inner), is_made)) {
        after.push_back(&inner);
      } else {
        visit(inner);
      }
    });
  }
  visit(node);
  for (const Node* assertion : after) visit(*assertion);
}

void ForEachOperand(const Node& node, absl::FunctionRef<void(const Tensor&)> visit) {
  for (const Value& arg : node.args) ForEachTensor(arg, visit);
}

void ForEachNewResult(const Node& node, absl::FunctionRef<void(const Tensor&)> visit) {
  ForEachTensor(node.result, [&](const Tensor& result) {
    bool passed_through = false;
    ForEachOperand(node, [&](const Tensor& operand) { passed_through |= operand.Is(result); });
    if (!passed_through) visit(result);
  });
}

void ForEachWrite(const Node& node, absl::FunctionRef<void(const Tensor&)> visit) {
  if (!IsLeaf(node)) {
    for (const Node* child : node.children) ForEachWrite(*child, visit);
  } else if (node.op->Has(kMutates)) {
    ForEachTensor(node.args.front(), visit);
  } else if (node.op->Has(kWritesOut)) {
    ForEachTensor(node.args.back(), visit);
  } else if (node.op->Has(kEffect) && node.op->layer() == Layer::kCustom) {
    // Nothing says which operands it leaves alone.
    ForEachOperand(node, visit);
  }
}

bool AliasesOperand(const Node& node, const Tensor& tensor) {
  bool shares = false;
  ForEachOperand(node, [&](const Tensor& operand) { shares |= operand.SharesStorage(tensor); });
  return shares;
}

bool IsAssertion(const Node& node) { return node.op == &prims::check; }

bool HasEffect(const Node& node) {
  bool found = false;
  ForEachLeaf(node, [&](const Node& leaf) {
    const OpBase& op = *leaf.op;
    const bool only_writes = op.Has(kMutates | kWritesOut) && op.layer() != Layer::kCustom;
    found |= IsAssertion(leaf) || op.Has(kRandom) || (op.Has(kEffect) && !only_writes);
  });
  return found;
}

bool HasDefault(const Node& node, size_t position) {
  const std::optional<Value>& fallback = node.op->schema().params[position].default_value;
  return fallback && Identical(*fallback, node.args[position]);
}

void ForEachSymbol(const Value& value, absl::FunctionRef<void(const Symbol&)> visit) {
  const auto in_number = [&](const Scalar& number) {
    if (number.is_constant()) return;
    for (const Symbol* symbol : FreeSymbols(number)) visit(*symbol);
  };
  ForEachSymbolic(value, in_number);
  ForEachTensor(value, [&](const Tensor& tensor) {
    for (const SymInt size : tensor.shape()) in_number(size);
    for (const SymInt stride : tensor.strides()) in_number(stride);
    in_number(tensor.offset());
  });
}

std::vector<const Symbol*> SymbolsRead(const Node& node) {
  Symbols symbols;
  for (const Value& arg : node.args) AddDataSymbols(arg, symbols);
  return symbols;
}

std::vector<const Symbol*> SymbolsMade(const Node& node) {
  Symbols symbols;
  AddSymbolsMade(node, symbols);
  return symbols;
}

}  // namespace tensormeta
