#include "tensormeta/prims/control_flow.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "folding.h"
#include "graphs.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

bool HaveSameKind(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.device() == b.device() && a.rank() == b.rank();
}

// Such as "float32[3] (from model.py:12)".
std::string Sourced(const Graph& graph, const Tensor& output) {
  const Site* site = graph.SiteOf(output);
  return site == nullptr ? Text(output) : Text(output, " (from ", site->file, ":", site->line, ")");
}

void CheckInput(const Graph& graph, size_t position, const Tensor& like, SymInts shape) {
  const Tensor& input = graph.inputs()[position];
  bool fits = input.dtype() == like.dtype() && input.device() == like.device() &&
              input.shape().size() == shape.size();
  for (int64_t dim = 0; fits && dim < input.rank(); ++dim) {
    fits = graph.IsLocal(input.size(dim)) || Require(input.size(dim) == shape[dim]);
  }
  TM_CHECK(fits, "input ", position, " of the graph is ", input, ", but it is given ",
           Tensor(shape, like.dtype(), like.device()));
}

const Graph& Checked(const Value& value, Tensors init, Tensors xs, Tensors captured) {
  const Graph& graph = AsGraph(value);
  TM_CHECK(graph.params().size() == init.size() + xs.size(), "the graph has ",
           graph.params().size(), " parameters, but is given ", init.size() + xs.size());
  TM_CHECK(std::ranges::equal(graph.captured(), captured, {}, &Tensor::id, &Tensor::id),
           "captured must be the very tensors that the graph captured: to use it on others, call "
           "it in a new graph");
  size_t position = 0;
  for (const Tensor& a : init) CheckInput(graph, position++, a, a.shape());
  for (const Tensor& a : xs) CheckInput(graph, position++, a, a.shape().subspan(1));
  return graph;
}

bool IsTruthValue(const Tensor& a) { return a.dtype() == kBool && Require(a.numel() == 1); }

SymInt EitherSize(const Graph& first, SymInt a, const Graph& second, SymInt b) {
  const bool is_local = first.IsLocal(a) || second.IsLocal(b);
  if (!is_local && Provable(a == b)) return a;
  // Bounds that are long formulas would slow every later proof, and settle none.
  constexpr size_t kLongestBounds = 60;
  if (is_local || context.symbols == nullptr || Text(a, b).size() > kLongestBounds) {
    return GraphRecorder::NewSize();
  }
  return context.symbols->NewInt(Max(Min(a, b), 0), Max(a, b));
}

TensorList Conditional(const Operand& pred, const Value& true_graph, const Value& false_graph,
                       Tensors captured) {
  TM_CHECK(pred.is_tensor() ? IsTruthValue(pred.tensor()) : pred.number().is_bool(),
           "the predicate must be a bool, or a bool tensor with one element, not ", pred);
  const Graph& yes = Checked(true_graph, {}, {}, captured);
  const Graph& no = Checked(false_graph, {}, {}, captured);
  TM_CHECK(yes.outputs().size() == no.outputs().size(), "the true branch gives ",
           yes.outputs().size(), " tensors, but the false branch gives ", no.outputs().size());
  TensorList results;
  // Results that have the same pair of sizes, as the layers of a cache do, share a symbol.
  std::map<std::pair<int64_t, int64_t>, SymInt> merged;
  for (size_t i = 0; i < yes.outputs().size(); ++i) {
    const Tensor& a = yes.outputs()[i];
    const Tensor& b = no.outputs()[i];
    TM_CHECK(HaveSameKind(a, b), "the branches must agree in dtype, device and rank, but result ",
             i, " is ", Sourced(yes, a), " in the true branch and ", Sourced(no, b),
             " in the false branch");
    Shape shape;
    for (int64_t dim = 0; dim < a.rank(); ++dim) {
      const auto [entry, is_new] = merged.try_emplace({a.size(dim).word(), b.size(dim).word()});
      if (is_new) entry->second = EitherSize(yes, a.size(dim), no, b.size(dim));
      shape.push_back(entry->second);
    }
    const Dims order = DimOrder(a);
    const bool keeps_order = !IsContiguous(a) && order == DimOrder(b) && IsDense(a) && IsDense(b);
    results.push_back(
        Tensor::Strided(shape, keeps_order ? DenseStrides(shape, order) : ContiguousStrides(shape),
                        a.dtype(), a.device()));
  }
  return results;
}

// The body asserts that fixed sizes stay, since what proves it may be known only there.
TensorList LastCarries(const Graph& body, size_t count) {
  TM_CHECK(body.outputs().size() >= count, "the loop has ", count,
           " carries, but its body gives only ", body.outputs().size(), " tensors");
  TensorList results;
  for (size_t i = 0; i < count; ++i) {
    const Tensor& param = body.params()[i];
    const Tensor& next = body.outputs()[i];
    bool same = HaveSameKind(param, next);
    Shape shape = ToShape(param.shape());
    for (int64_t dim = 0; same && dim < param.rank(); ++dim) {
      if (body.IsLocal(shape[dim])) {
        shape[dim] = GraphRecorder::NewSize();
      } else {
        same = !Provable(shape[dim] != next.size(dim));
      }
    }
    TM_CHECK(same, "a carry must keep its type, but carry ", i, " enters the body as ", param,
             " and leaves it as ", Sourced(body, next));
    const bool resized = !Identical(shape, param.shape());
    results.push_back(Tensor::Strided(shape,
                                      resized ? ContiguousStrides(shape) : ToShape(param.strides()),
                                      param.dtype(), param.device()));
  }
  return results;
}

void AddStacked(const Graph& body, SymInt trips, TensorList& results) {
  for (const Tensor& output : body.outputs().subspan(results.size())) {
    const auto is_local = [&](SymInt size) { return body.IsLocal(size); };
    TM_CHECK_AS(kUnsupported, std::ranges::none_of(output.shape(), is_local), "the body gives ",
                Sourced(body, output),
                ", which cannot be stacked, since its size may differ from trip to trip: pad it to "
                "a size that is known outside the loop");
    results.emplace_back(WithInserted(output.shape(), 0, trips), output.dtype(), output.device());
  }
}

TensorList Loop(const Value& cond_graph, const Value& body_graph, Tensors init, Tensors captured) {
  const Graph& test = Checked(cond_graph, init, {}, captured);
  const Graph& body = Checked(body_graph, init, {}, captured);
  TM_CHECK(test.outputs().size() == 1, "the condition must give one tensor, not ",
           test.outputs().size());
  const Tensor& answer = test.outputs()[0];
  TM_CHECK(answer.dtype() == kBool && !Provable(answer.numel() != 1),
           "the condition must give a bool tensor with one element, not ", Sourced(test, answer));
  TensorList results = LastCarries(body, init.size());
  if (body.outputs().size() > init.size()) AddStacked(body, GraphRecorder::NewSize(), results);
  return results;
}

TensorList ScanSlices(const Value& body_graph, Tensors init, Tensors xs, bool /*reverse*/,
                      Tensors captured) {
  const SymInt length = CommonLength(xs);
  const Graph& body = Checked(body_graph, init, xs, captured);
  TensorList results = LastCarries(body, init.size());
  AddStacked(body, length, results);
  return results;
}

TensorList MapSlices(const Value& body_graph, Tensors xs, Tensors captured) {
  return ScanSlices(body_graph, {}, xs, false, captured);
}

}  // namespace

TM_FAMILY(control_flow, Layer::kPrims);
TM_OP(cond, Conditional, "cond(pred, true_graph, false_graph, captured)");
TM_OP(while_loop, Loop, "while_loop(cond_graph, body_graph, init, captured)");
TM_OP(scan, ScanSlices, "scan(body_graph, init, xs, reverse, captured)");
TM_OP(map, MapSlices, "map(body_graph, xs, captured)");

TM_NO_RULE(FoldingRules, "its result comes from a sub-graph", this_family);
TM_NO_RULE(FlopRules, "Flops counts the nodes of its sub-graphs", this_family);

}  // namespace tensormeta::prims
