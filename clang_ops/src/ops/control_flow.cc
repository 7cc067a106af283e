// The core language has no control flow of its own. These are the batching rules of the prims.
#include "tensormeta/prims/control_flow.h"

#include <utility>
#include <vector>

#include "batched_storages.h"
#include "clang_ops/internal/vmap.h"
#include "prims/internal/view_inverses.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/prims/reductions.h"

namespace tensormeta::clang {
namespace {

// For each of several tensors, whether it has the batch in front.
using InBatch = std::vector<bool>;

// Which outputs differ between examples, if the parameters do as given.
InBatch OutputsInBatch(const Batch& batch, const Value& function, const InBatch& params) {
  const Graph& graph = AsGraph(function);
  BatchedStorages storages(batch.randomness());
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Tensor& input = graph.inputs()[i];
    if (i < params.size() ? params[i] : batch.Has(input)) storages.AddInput(input);
  }
  storages.Settle(graph.nodes());
  InBatch outputs;
  for (const Tensor& output : graph.outputs()) outputs.push_back(storages.Has(output));
  return outputs;
}

// A carry that the examples share, such as a counter, stays shared unless some trip changes that.
InBatch ParamsInBatch(const Batch& batch, const Value& body, InBatch params, size_t carries) {
  for (InBatch before; before != params;) {
    before = params;
    const InBatch outputs = OutputsInBatch(batch, body, params);
    for (size_t i = 0; i < carries; ++i) params[i] = params[i] || outputs[i];
  }
  return params;
}

// The graph on the whole batch. Its first `carries` outputs have the batch in front if their
// parameters do, and the others always.
TensorList CallBatched(const Batch& batch, const Value& function, Tensors params = {},
                       const InBatch& in_batch = {}, size_t carries = 0) {
  const Graph& graph = AsGraph(function);
  VmapRecorder vmap(batch.size(), batch.randomness());
  TensorList operands;
  for (size_t i = 0; i < params.size(); ++i) {
    operands.push_back(in_batch[i] ? vmap.Example(params[i]) : params[i]);
  }
  for (const Tensor& a : graph.captured()) {
    operands.push_back(batch.Has(a) ? vmap.Example(batch(a)) : a);
  }
  TensorList outputs = CallGraph(graph, operands);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i >= carries || in_batch[i]) outputs[i] = vmap.Stacked(outputs[i]);
  }
  vmap.Finish();
  return outputs;
}

TensorList Starts(const Batch& batch, Tensors init, const InBatch& in_batch) {
  TensorList starts;
  for (size_t i = 0; i < init.size(); ++i) starts.push_back(in_batch[i] ? batch(init[i]) : init[i]);
  return starts;
}

// A loop's results, each with the batch in front.
TensorList Ends(const Batch& batch, TensorList results, const InBatch& in_batch, size_t carries) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (i >= carries) {
      results[i] = transpose(results[i], 0, 1);
    } else if (!in_batch[i]) {
      results[i] = expand(results[i], batch.Before(results[i].shape()));
    }
  }
  return results;
}

// For each example, the tensors on the side that its predicate chooses.
TensorList Choose(const Tensor& predicates, Tensors if_true, Tensors if_false) {
  TensorList chosen;
  for (size_t i = 0; i < if_false.size(); ++i) {
    const Shape column = WithSize(Shape(if_false[i].rank(), 1), 0, predicates.size(0));
    chosen.push_back(where(prims::Reshaped(predicates, column), if_true[i], if_false[i]));
  }
  return chosen;
}

TensorList BatchCond(const Batch& batch, const Operand& pred, const Value& true_graph,
                     const Value& false_graph, Tensors /*captured*/) {
  const auto if_true = [&] { return CallBatched(batch, true_graph); };
  const auto if_false = [&] { return CallBatched(batch, false_graph); };
  if (!pred.is_tensor() || !batch.Has(pred.tensor())) return Cond(pred, if_true, if_false);
  const TensorList first = if_true();
  return Choose(batch(pred.tensor()), first, if_false());
}

TensorList BatchWhileLoop(const Batch& batch, const Value& cond_graph, const Value& body_graph,
                          Tensors init, Tensors /*captured*/) {
  const size_t count = init.size();
  InBatch in_batch = ParamsInBatch(batch, body_graph, batch.Flags(init), count);
  // Then the loop runs until the last example stops, and the others keep their carries meanwhile.
  const bool stop_apart = OutputsInBatch(batch, cond_graph, in_batch).front();
  if (stop_apart) in_batch.assign(count, true);
  const auto running = [&](Tensors carries) {
    return CallBatched(batch, cond_graph, carries, in_batch).front();
  };
  const auto any_running = [&](Tensors carries) {
    const Tensor each = running(carries);
    return prims::sum(each, AllDims(each));
  };
  const auto step = [&](Tensors carries) {
    TensorList next = CallBatched(batch, body_graph, carries, in_batch, count);
    return stop_apart ? Choose(running(carries), next, carries) : next;
  };
  return Ends(batch, WhileLoop(any_running, step, Starts(batch, init, in_batch)), in_batch, count);
}

// With the loop's own dimension first, and then the batch.
TensorList Sequences(const Batch& batch, Tensors xs) {
  TensorList sequences;
  for (const Tensor& x : xs) sequences.push_back(batch.Has(x) ? transpose(batch(x), 0, 1) : x);
  return sequences;
}

TensorList Both(Tensors first, Tensors second) {
  TensorList both(first.begin(), first.end());
  both.insert(both.end(), second.begin(), second.end());
  return both;
}

TensorList BatchScan(const Batch& batch, const Value& body_graph, Tensors init, Tensors xs,
                     bool reverse, Tensors /*captured*/) {
  const size_t count = init.size();
  const InBatch in_batch = ParamsInBatch(batch, body_graph, batch.Flags(Both(init, xs)), count);
  const auto step = [&](Tensors carries, Tensors slices) {
    return CallBatched(batch, body_graph, Both(carries, slices), in_batch, count);
  };
  const TensorList starts = Starts(batch, init, in_batch);
  return Ends(batch, Scan(step, starts, Sequences(batch, xs), reverse), in_batch, count);
}

TensorList BatchMap(const Batch& batch, const Value& body_graph, Tensors xs, Tensors /*captured*/) {
  const InBatch in_batch = batch.Flags(xs);
  const auto step = [&](Tensors slices) {
    return CallBatched(batch, body_graph, slices, in_batch);
  };
  return Ends(batch, Map(step, Sequences(batch, xs)), in_batch, 0);
}

}  // namespace

OpFamily control_flow_family = {"control_flow", Layer::kClang};

TM_BATCHING(prims::cond, BatchCond);
TM_BATCHING(prims::while_loop, BatchWhileLoop);
TM_BATCHING(prims::scan, BatchScan);
TM_BATCHING(prims::map, BatchMap);

}  // namespace tensormeta::clang
