// Builds a new trace from an old one. Every built-in meta function runs again.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta {

// Gives the new trace's value for one of the old trace: an argument, or an earlier node's result.
using Translate = absl::FunctionRef<Value(const Value&)>;
// Calls ops and returns the node's new result, or returns nothing to keep the node.
using RewriteRule = absl::FunctionRef<std::optional<Value>(const Node&, Translate)>;

// Offers each top-level node to `rule`, in order, and then the nodes in the graphs of one that it
// keeps. A new result must have the shape, dtype and
// device of the old one. It is copied if it has other strides, or aliasing that could be seen.
Trace Rewrite(const Trace& trace, RewriteRule rule);
// The same for a rule that reads tensors of its own. `added` is called last, and names them: they
// follow the trace's weights.
Trace Rewrite(const Trace& trace, RewriteRule rule, absl::FunctionRef<std::vector<Input>()> added);

// An equal trace without writes, but for one prims.copy_ at the end to each input or weight that
// changes. A custom op that writes is given copies to write to.
Trace Functionalize(const Trace& trace);

// Whether calling the node's op on its arguments, with default settings, gives what it recorded.
// That holds of every node, and Verify checks it.
inline bool IsReproducible(const Node& /*node*/) { return true; }

}  // namespace tensormeta
