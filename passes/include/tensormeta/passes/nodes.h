// What a node reads, makes and writes.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "tensormeta/meta/graph.h"
#include "tensormeta/meta/node.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {

// Whether the node has no decomposition, so that a backend must run it as it is.
inline bool IsLeaf(const Node& node) { return node.op->Has(kLeaf); }

// The leaves below `node`, or `node` itself, in the order in which they run. The assertions of a
// leaf's meta function come beside the leaf: before it, unless they read what it computes.
void ForEachLeaf(const Node& node, absl::FunctionRef<void(const Node&)> visit);
// The same, and before a leaf with graphs the leaves that those may run.
void ForEachLeafWithin(const Node& node, absl::FunctionRef<void(const Node&)> visit);

void ForEachOperand(const Node& node, absl::FunctionRef<void(const Tensor&)> visit);
// The results that are not operands passed through.
void ForEachNewResult(const Node& node, absl::FunctionRef<void(const Tensor&)> visit);
// The target of each write, at any depth.
void ForEachWrite(const Node& node, absl::FunctionRef<void(const Tensor&)> visit);
// Whether `tensor` is on the storage of one of the node's operands.
bool AliasesOperand(const Node& node, const Tensor& tensor);
bool IsAssertion(const Node& node);
// Whether running it matters apart from its results and writes: it asserts, draws random numbers,
// or calls an op with an effect.
bool HasEffect(const Node& node);
// Whether the argument at `position` is its parameter's default.
bool HasDefault(const Node& node, size_t position);

// Visits the symbols in numbers, and in the sizes, strides and offsets of tensors. They may repeat.
void ForEachSymbol(const Value& value, absl::FunctionRef<void(const Symbol&)> visit);
// The symbols from data in the node's arguments, and in the sizes of its operands.
std::vector<const Symbol*> SymbolsRead(const Node& node);
// The symbols from data that first appear in the results of the node or of those below it.
std::vector<const Symbol*> SymbolsMade(const Node& node);

}  // namespace tensormeta
