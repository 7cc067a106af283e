// Records the graphs of branches and loops, and calls graphs again.
#include "graphs.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "meta/internal/translator.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/control_flow.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta {
namespace {

TensorList Call(const OpBase& prim, std::vector<Value> args) {
  return ReadResult<TensorList>(CallWithGraphs(prim, std::move(args)));
}

std::optional<SymBool> KnownTruth(const Operand& pred) {
  if (pred.kind() != NumberKind::kBool) return std::nullopt;
  if (!pred.is_tensor()) return ToSymBool(pred.number());
  const std::optional<std::vector<Scalar>> values = KnownValues(pred.tensor());
  if (!values || values->size() != 1) return std::nullopt;
  return ToSymBool(values->front());
}

Value RecordBranch(SymBool premise, Branch branch) {
  GraphRecorder graph(premise);
  return graph.Finish(branch());
}

// For each carry, the dimensions whose sizes change from trip to trip.
using Varying = std::vector<Dims>;

void AddCarries(GraphRecorder& graph, Tensors init, const Varying& varying) {
  for (size_t i = 0; i < init.size(); ++i) {
    Shape shape = ToShape(init[i].shape());
    for (const int64_t dim : varying[i]) shape[dim] = GraphRecorder::NewSize();
    const bool keeps_layout = varying[i].empty() && IsDense(init[i]);
    graph.AddParam(init[i], shape,
                   keeps_layout ? ToShape(init[i].strides()) : ContiguousStrides(shape));
  }
}

// Visits each size of a carry with what the body makes of it. The prim reports other mismatches.
void ForEachCarrySize(Tensors carries, Tensors outputs,
                      absl::FunctionRef<void(size_t carry, int64_t dim, SymBool stays)> visit) {
  for (size_t i = 0; i < std::min(carries.size(), outputs.size()); ++i) {
    if (!outputs[i].defined() || carries[i].rank() != outputs[i].rank()) continue;
    for (int64_t dim = 0; dim < carries[i].rank(); ++dim) {
      visit(i, dim, carries[i].size(dim) == outputs[i].size(dim));
    }
  }
}

void RequireSameSizes(Tensors carries, Tensors outputs) {
  ForEachCarrySize(carries, outputs, [&](size_t i, int64_t /*dim*/, SymBool stays) {
    // A mismatch of constants is left to the prim, which names the line.
    TM_CHECK(stays.is_constant() || Require(stays), "a carry must keep its type, but carry ", i,
             " enters the body as ", carries[i], " and leaves it as ", outputs[i]);
  });
}

Value RecordLoopBody(GraphBody body, Tensors init, CarrySizes sizes, Varying& varying) {
  while (true) {
    GraphRecorder graph;
    AddCarries(graph, init, varying);
    TensorList outputs = body(graph.params());
    bool settled = true;
    if (sizes == CarrySizes::kFixed) {
      RequireSameSizes(graph.params(), outputs);
    } else {
      ForEachCarrySize(graph.params(), outputs, [&](size_t i, int64_t dim, SymBool stays) {
        if (Contains(varying[i], dim) || Provable(stays)) return;
        varying[i].push_back(dim);
        settled = false;
      });
    }
    if (settled) return graph.Finish(std::move(outputs));
  }
}

void AddSlices(GraphRecorder& graph, Tensors xs) {
  for (const Tensor& x : xs) {
    const SymInts shape = x.shape().subspan(1);
    graph.AddParam(x, shape, ContiguousStrides(shape));
  }
}

class Inliner final : public Translator {
 public:
  Inliner(const Graph& graph, const SymbolValues& outer) : graph_(graph), outer_(outer) {
    grad_allowed_ = context.grad_enabled;
  }

  TensorList Call(Tensors operands) {
    TM_CHECK(operands.size() == graph_.inputs().size(), "the graph has ", graph_.inputs().size(),
             " inputs, but is given ", operands.size(), " operands");
    for (size_t i = 0; i < operands.size(); ++i) BindInput(graph_.inputs()[i], operands[i]);
    const SymBool premise = ToSymBool(TranslateNumber(graph_.premise()));
    TM_CHECK(premise, "the graph may only be called where ", graph_.premise());
    ReplayBody(graph_);
    return ReadResult<TensorList>(Translate(graph_.outputs()));
  }

 private:
  void BindInput(const Tensor& input, const Tensor& operand) {
    const bool same_kind = input.dtype() == operand.dtype() && input.rank() == operand.rank() &&
                           input.device() == operand.device();
    for (int64_t dim = 0; same_kind && dim < input.rank(); ++dim) {
      if (graph_.IsLocal(input.size(dim))) MatchNumber(input.size(dim), operand.size(dim));
    }
    TM_CHECK(same_kind && Require(Equal(TranslateSizes(input.shape()), operand.shape())),
             "an input of the graph is ", input, ", but it is given ", operand);
    // The nodes chose between views and copies by these strides.
    const bool fits = HasLayoutOf(input, operand);
    Bind(input, fits ? operand
                     : prims::copy(operand, Provable(!HasInternalOverlap(input))
                                                ? TranslateSizes(input.strides())
                                                : ContiguousStrides(operand.shape())));
  }

  std::optional<Scalar> LookupSymbol(const Symbol& old) const override {
    if (graph_.IsLocal(old.value)) return Translator::LookupSymbol(old);
    return outer_ ? outer_(old).value_or(old.value) : old.value;
  }

  const Graph& graph_;
  const SymbolValues& outer_;
};

}  // namespace

SymInt CommonLength(Tensors xs) {
  TM_CHECK(!xs.empty(), "there must be a tensor to loop over");
  for (const Tensor& x : xs) {
    TM_CHECK(x.rank() > 0, "a tensor to loop over must have a dimension, and ", x, " has none");
    TM_CHECK(x.size(0) == xs[0].size(0), "the tensors to loop over must have the same length, but ",
             "they are ", xs[0], " and ", x);
  }
  return xs[0].size(0);
}

TensorList Cond(const Operand& pred, Branch if_true, Branch if_false, Tensors operands) {
  const std::optional<SymBool> known = KnownTruth(pred);
  if (known && Provable(*known)) return if_true();
  if (known && Provable(!*known)) return if_false();
  const Value yes = RecordBranch(known ? *known : true, if_true);
  const Value no = RecordBranch(known ? !*known : true, if_false);
  return Call(prims::cond, {known ? Value(*known) : Value(pred), yes, no, operands});
}

TensorList WhileLoop(absl::FunctionRef<Tensor(Tensors carries)> condition, GraphBody body,
                     Tensors init, CarrySizes sizes) {
  Varying varying(init.size());
  const Value body_graph = RecordLoopBody(body, init, sizes, varying);
  GraphRecorder test;
  AddCarries(test, init, varying);
  const Value cond_graph = test.Finish({condition(test.params())});
  return Call(prims::while_loop, {cond_graph, body_graph, init, Tensors()});
}

TensorList Scan(absl::FunctionRef<TensorList(Tensors carries, Tensors slices)> body, Tensors init,
                Tensors xs, bool reverse) {
  CommonLength(xs);
  GraphRecorder graph;
  AddCarries(graph, init, Varying(init.size()));
  AddSlices(graph, xs);
  const Tensors carries = graph.params().first(init.size());
  TensorList outputs = body(carries, graph.params().subspan(init.size()));
  RequireSameSizes(carries, outputs);
  return Call(prims::scan, {graph.Finish(std::move(outputs)), init, xs, reverse, Tensors()});
}

TensorList Map(GraphBody body, Tensors xs) {
  CommonLength(xs);
  GraphRecorder graph;
  AddSlices(graph, xs);
  return Call(prims::map, {graph.Finish(body(graph.params())), xs, Tensors()});
}

TensorList CallGraph(const Graph& graph, Tensors operands, const SymbolValues& outer_symbols) {
  // The nodes hold their casts, and have their sizes from data, already.
  const Scoped no_autocast(context.autocast, {});
  const Scoped any_size(context.data_dependent_shapes, true);
  return Inliner(graph, outer_symbols).Call(operands);
}

}  // namespace tensormeta
