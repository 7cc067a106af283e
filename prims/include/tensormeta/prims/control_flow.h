// Branches and loops. A graph's inputs are its parameters and then the very tensors in `captured`,
// and it writes to none. Results are on new storage. From Python a graph is given as a function,
// and the last argument may be left out.
#pragma once

#include "tensormeta/meta/graph.h"
#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// The outputs of `true_graph` if `pred` holds, and otherwise those of `false_graph`. Only that
// graph runs. A size in which they differ is a new symbol.
//   1. `pred` is a bool, or a bool tensor with one element.
//   2. The graphs have no parameters.
//   3. Their outputs agree in number, dtype, device and rank.
// Example: cond(lt(sin(tensor(1.0)), 0.0), neg, abs, [tensor([-1, 2])]) gives [1, 2]
extern const Op<TensorList(const Operand& pred, const Value& true_graph, const Value& false_graph,
                           Tensors captured)>
    cond;

// Starting from `init`, replaces the carries by the first outputs of `body_graph` for as long as
// `cond_graph` gives true. The results are the last carries, and then each further output of the
// body, stacked along a new first dimension whose size is a new symbol: the number of trips.
//   1. Each graph has a parameter for each carry.
//   2. `cond_graph` gives one bool tensor with one element.
//   3. A carry keeps its dtype, device and rank. It keeps each size too, unless the parameter has a
//      symbol of its own there. Then so does the result.
//   4. The sizes of a stacked output are the same on every trip.
// Example: while_loop(lambda i: lt(i, 5), lambda i: [add(i, i), i], [tensor(1)])
// gives [8, [1, 2, 4]]
extern const Op<TensorList(const Value& cond_graph, const Value& body_graph, Tensors init,
                           Tensors captured)>
    while_loop;

// For each position along the first dimension of `xs`, from the last if `reverse`, calls
// `body_graph` on the carries and the slices there. Its first outputs are the next carries. The
// results are the last carries, and then each further output, stacked at its slices' position.
//   1. There is a tensor in `xs`, and all have the same first size.
//   2. The graph has a parameter for each of `init`, and then for each of `xs`.
//   3. A carry keeps its dtype, device and shape.
//   4. The sizes of a stacked output are the same on every trip.
// Example: scan(lambda c, x: [add(c, x), c], [tensor(0)], [tensor([1, 2, 3])], False)
// gives [6, [0, 1, 3]]
extern const Op<TensorList(const Value& body_graph, Tensors init, Tensors xs, bool reverse,
                           Tensors captured)>
    scan;

// A scan without carries, so its trips are independent.
//   1. There is a tensor in `xs`, and all have the same first size.
//   2. The graph has a parameter for each of `xs`.
//   3. The sizes of an output are the same on every trip.
// Example: map(neg, [tensor([1, 2])]) gives [-1, -2]
extern const Op<TensorList(const Value& body_graph, Tensors xs, Tensors captured)> map;

}  // namespace tensormeta::prims

namespace tensormeta {

// The functions below take bodies that may read any tensor of the enclosing program.

using Branch = absl::FunctionRef<TensorList()>;

// Records prims::cond. If `pred` is known, it calls that branch alone, in place. `operands` are
// listed first among the captured tensors.
TensorList Cond(const Operand& pred, Branch if_true, Branch if_false, Tensors operands = {});

enum class CarrySizes : bool {
  kFixed,
  // The body is recorded again, with a symbol for each size that it changed, until none is left.
  kMayChange,
};

// Records prims::while_loop. `body` gives the next carries, and then any outputs to stack.
TensorList WhileLoop(absl::FunctionRef<Tensor(Tensors carries)> condition, GraphBody body,
                     Tensors init, CarrySizes sizes = CarrySizes::kFixed);

// Records prims::scan. `body` gives the next carries, and then any outputs to stack.
TensorList Scan(absl::FunctionRef<TensorList(Tensors carries, Tensors slices)> body, Tensors init,
                Tensors xs, bool reverse = false);

// Records prims::map.
TensorList Map(GraphBody body, Tensors xs);

// Records the graph's nodes again, here, on one operand for each of its inputs. For a graph of
// another trace, `outer_symbols` gives the values here of that trace's symbols from data.
TensorList CallGraph(const Graph& graph, Tensors operands, const SymbolValues& outer_symbols = {});

}  // namespace tensormeta
