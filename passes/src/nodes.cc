#include "tensormeta/passes/nodes.h"

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta {
namespace {

using Symbols = std::vector<const Symbol*>;

// Lists each symbol from data once, in order.
class DataSymbols {
 public:
  void Add(const Symbol& symbol) {
    if (symbol.from_data && set_.insert(&symbol).second) list_.push_back(&symbol);
  }
  void AddAll(Values values) {
    for (const Value& value : values) ForEachSymbol(value, [&](const Symbol& in) { Add(in); });
  }
  bool Has(const Symbol* symbol) const { return set_.contains(symbol); }
  const Symbols& list() const { return list_; }

 private:
  Symbols list_;
  absl::flat_hash_set<const Symbol*> set_;
};

void AddSymbolsMade(const Node& node, DataSymbols& made) {
  if (!IsLeaf(node)) {
    for (const Node* child : node.children) AddSymbolsMade(*child, made);
    return;
  }
  DataSymbols in_result;
  in_result.AddAll({&node.result, 1});
  if (in_result.list().empty()) return;
  DataSymbols read;
  read.AddAll(node.args);
  for (const Symbol* symbol : in_result.list()) {
    if (!read.Has(symbol)) made.Add(*symbol);
  }
}

}  // namespace

void ForEachLeaf(const Node& node, absl::FunctionRef<void(const Node&)> visit) {
  if (!IsLeaf(node)) {
    for (const Node* child : node.children) ForEachLeaf(*child, visit);
    return;
  }
  if (node.children.empty()) return visit(node);

  DataSymbols made;
  AddSymbolsMade(node, made);
  std::vector<const Node*> after;
  for (const Node* child : node.children) {
    // A meta function may call ops to work out its result. Those do not run.
    ForEachLeaf(*child, [&](const Node& inner) {
      if (!IsAssertion(inner)) return;
      const auto is_made = [&](const Symbol* symbol) { return made.Has(symbol); };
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

void ForEachLeafWithin(const Node& node, absl::FunctionRef<void(const Node&)> visit) {
  ForEachLeaf(node, [&](const Node& leaf) {
    ForEachGraph(leaf, [&](const Graph& graph) {
      for (const Node* inner : graph.nodes()) ForEachLeafWithin(*inner, visit);
    });
    visit(leaf);
  });
}

void ForEachOperand(const Node& node, absl::FunctionRef<void(const Tensor&)> visit) {
  for (const Value& arg : node.args) ForEachTensor(arg, visit);
}

void ForEachNewResult(const Node& node, absl::FunctionRef<void(const Tensor&)> visit) {
  if (node.result.is_tensor()) {
    const Tensor& result = node.result.tensor();
    bool passed_through = false;
    ForEachOperand(node, [&](const Tensor& operand) { passed_through |= operand.Is(result); });
    if (!passed_through) visit(result);
    return;
  }
  absl::flat_hash_set<const void*> operands;
  ForEachOperand(node, [&](const Tensor& operand) { operands.insert(operand.id()); });
  ForEachTensor(node.result, [&](const Tensor& result) {
    if (!operands.contains(result.id())) visit(result);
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
  } else {
    ForEachGraph(node, [&](const Graph& graph) {
      for (const Node* inner : graph.nodes()) ForEachWrite(*inner, visit);
    });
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
  ForEachLeafWithin(node, [&](const Node& leaf) { found |= leaf.op->Has(kRandom | kEffect); });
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
  DataSymbols symbols;
  symbols.AddAll(node.args);
  return symbols.list();
}

std::vector<const Symbol*> SymbolsMade(const Node& node) {
  DataSymbols symbols;
  AddSymbolsMade(node, symbols);
  return symbols.list();
}

}  // namespace tensormeta
