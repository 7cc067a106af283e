#include "tensormeta/passes/nodes.h"

#include <algorithm>

namespace tensormeta {
namespace {

using Symbols = std::vector<const Symbol*>;

bool Includes(const Symbols& symbols, const Symbol* symbol) {
  return std::ranges::find(symbols, symbol) != symbols.end();
}

void AddDataSymbols(const Scalar& number, Symbols& symbols) {
  if (number.is_constant()) return;
  for (const Symbol* symbol : FreeSymbols(number)) {
    if (symbol->from_data && !Includes(symbols, symbol)) symbols.push_back(symbol);
  }
}

void AddDataSymbols(const Value& value, Symbols& symbols) {
  ForEachSymbolic(value, [&](const Scalar& number) { AddDataSymbols(number, symbols); });
  ForEachTensor(value, [&](const Tensor& tensor) {
    for (const SymInt size : tensor.shape()) AddDataSymbols(Scalar(size), symbols);
    for (const SymInt stride : tensor.strides()) AddDataSymbols(Scalar(stride), symbols);
    AddDataSymbols(Scalar(tensor.offset()), symbols);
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
      if (!inner.op->Has(kEffect) || !inner.result.is_none()) return;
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

bool Contains(const Node& node, Trait traits) {
  return node.op->Has(traits) || std::ranges::any_of(node.children, [&](const Node* child) {
           return Contains(*child, traits);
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
