// The gradients of branches and loops. Each computes its graph again, and so saves only operands.
#include <algorithm>

#include "autograd/calls.h"
#include "autograd/engine.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/prims/control_flow.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

TensorList Chained(std::initializer_list<Tensors> parts) {
  TensorList all;
  for (const Tensors part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

TensorList Picked(Tensors tensors, absl::Span<const size_t> positions) {
  TensorList picked;
  for (const size_t position : positions) picked.push_back(tensors[position]);
  return picked;
}

// The positions in [begin, end) at which `holds`.
template <class Predicate>
std::vector<size_t> Where(size_t begin, size_t end, Predicate holds) {
  std::vector<size_t> positions;
  for (size_t i = begin; i < end; ++i) {
    if (holds(i)) positions.push_back(i);
  }
  return positions;
}

void CheckRepeatable(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    TM_CHECK_AS(kUnsupported, IsRepeatable(*node), Located(*node),
                " is in a branch or a loop, which the backward pass computes again, and would not "
                "give the same values: call it outside, and pass its result in");
  }
}

// Calls `graph` on `inputs`, and gives the gradients of those at `wanted`, with zeros for none.
TensorList PullBack(const Graph& graph, Tensors inputs, Tensors cotangents,
                    absl::Span<const size_t> wanted) {
  const BackwardOptions options{.create_graph = context.grad_enabled};
  const size_t first = context.recorder->nodes().size();
  TensorList outputs;
  {
    const Scoped with_grad(context.grad_enabled, true);
    outputs = CallGraph(graph, inputs);
  }
  Tape tape;
  std::vector<Tape::Variable> targets;
  for (const size_t position : wanted) targets.push_back(tape.VariableOf(inputs[position]));
  tape.Follow(*context.recorder, first);
  std::vector<Tape::Variable> roots;
  TensorList seeds;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!cotangents[i].defined()) continue;
    // Outside a branch, a size in which the two differ is a symbol.
    CheckSameShape(cotangents[i], outputs[i], "a result and its gradient");
    roots.push_back(tape.VariableOf(outputs[i]));
    seeds.push_back(cotangents[i]);
  }
  TensorList gradients = Backpropagate(tape, roots, seeds, targets, options);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!gradients[i].defined()) gradients[i] = ZerosLike(inputs[wanted[i]]);
  }
  return gradients;
}

// In a checkpointed region, what was computed again may not require grad.
TensorList Differentiable(Tensors tensors, absl::Span<const bool> needed) {
  TensorList result(tensors.begin(), tensors.end());
  for (size_t i = 0; i < result.size(); ++i) {
    if (needed[i] && !result[i].requires_grad()) result[i] = prims::detach(result[i], true);
  }
  return result;
}

TensorList OfCond(Values args, Tensors cotangents, absl::Span<const bool> needed) {
  const size_t skipped = needed.size() - args[3].tensors().size();
  const TensorList captured = Differentiable(args[3].tensors(), needed.subspan(skipped));
  const auto wanted = Where(0, captured.size(), [&](size_t i) { return needed[skipped + i]; });
  const TensorList found = Cond(
      args[0].operand(), [&] { return PullBack(AsGraph(args[1]), captured, cotangents, wanted); },
      [&] { return PullBack(AsGraph(args[2]), captured, cotangents, wanted); });
  TensorList gradients(needed.size());
  for (size_t i = 0; i < wanted.size(); ++i) gradients[skipped + wanted[i]] = found[i];
  return gradients;
}

// A loop's operands, in the order of its body's inputs.
struct Loop {
  const Graph& body;
  Tensors init;
  Tensors xs;
  Tensors captured;
  bool reverse = false;
};

// One trip, with the carries that entered it in place of its stacked outputs.
TensorList TripKeepingCarries(const Loop& loop, Tensors carries, Tensors slices) {
  const TensorList outputs = CallGraph(loop.body, Chained({carries, slices, loop.captured}));
  return Chained({Tensors(outputs).first(carries.size()), carries});
}

// Goes through the trips backwards, given the carries that entered each. It carries the gradients
// of those, and the sums of the captured tensors' gradients.
TensorList ReverseTrips(const Loop& loop, Tensors entered, Tensors cotangents,
                        absl::Span<const bool> needed) {
  const size_t carries = loop.init.size();
  const size_t params = carries + loop.xs.size();
  const auto carried = Where(0, carries, [&](size_t i) { return IsInexact(loop.init[i].dtype()); });
  const auto sliced = Where(carries, params, [&](size_t i) { return needed[i]; });
  const auto summed = Where(params, needed.size(), [&](size_t i) { return needed[i]; });
  const auto stacked =
      Where(carries, cotangents.size(), [&](size_t i) { return cotangents[i].defined(); });
  std::vector<size_t> wanted = carried;
  wanted.insert(wanted.end(), summed.begin(), summed.end());
  wanted.insert(wanted.end(), sliced.begin(), sliced.end());

  TensorList start;
  for (const size_t i : carried) {
    start.push_back(cotangents[i].defined() ? cotangents[i] : ZerosLike(loop.init[i]));
  }
  for (const size_t i : summed) start.push_back(ZerosLike(loop.captured[i - params]));
  const auto trip = [&](Tensors state, Tensors slices) {
    TensorList arriving(cotangents.size());
    for (size_t i = 0; i < carried.size(); ++i) arriving[carried[i]] = state[i];
    for (size_t i = 0; i < stacked.size(); ++i) arriving[stacked[i]] = slices[params + i];
    TensorList found =
        PullBack(loop.body, Chained({slices.first(params), loop.captured}), arriving, wanted);
    for (size_t i = carried.size(); i < state.size(); ++i)
      found[i] = clang::add(state[i], found[i]);
    return found;
  };
  const TensorList found =
      Scan(trip, start, Chained({entered, loop.xs, Picked(cotangents, stacked)}), !loop.reverse);
  TensorList gradients(needed.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (needed[wanted[i]]) gradients[wanted[i]] = found[i];
  }
  return gradients;
}

// With grad, so that every carry that can have a gradient requires one.
TensorList EnteringCarries(const Loop& loop, const Graph* condition) {
  if (loop.init.empty()) return {};
  const Scoped with_grad(context.grad_enabled, true);
  const auto scanned = [&](Tensors carries, Tensors slices) {
    return TripKeepingCarries(loop, carries, slices);
  };
  const auto test = [&](Tensors carries) {
    return CallGraph(*condition, Chained({carries, loop.captured})).at(0);
  };
  const TensorList all =
      condition == nullptr
          ? Scan(scanned, loop.init, loop.xs, loop.reverse)
          : WhileLoop(test, [&](Tensors carries) { return scanned(carries, {}); }, loop.init);
  return {all.begin() + std::ssize(loop.init), all.end()};
}

TensorList OfLoop(const OpBase& op, Values args, Tensors cotangents,
                  absl::Span<const bool> needed) {
  const bool is_while = &op == &prims::while_loop;
  const Tensors init = &op == &prims::map ? Tensors() : args[is_while ? 2 : 1].tensors();
  const Tensors xs = is_while ? Tensors() : args[&op == &prims::map ? 1 : 2].tensors();
  const TensorList operands = Differentiable(Chained({init, xs, args.back().tensors()}), needed);
  const Loop loop{.body = AsGraph(args[is_while ? 1 : 0]),
                  .init = Tensors(operands).first(init.size()),
                  .xs = Tensors(operands).subspan(init.size(), xs.size()),
                  .captured = Tensors(operands).subspan(init.size() + xs.size()),
                  .reverse = &op == &prims::scan && args[3].integer() != 0};
  const TensorList entered = EnteringCarries(loop, is_while ? &AsGraph(args[0]) : nullptr);
  return ReverseTrips(loop, entered, cotangents, needed);
}

}  // namespace

TensorList DifferentiateGraphs(const OpBase& op, Values args, Tensors cotangents,
                               absl::Span<const bool> needed) {
  const bool is_loop = &op == &prims::scan || &op == &prims::map || &op == &prims::while_loop;
  if (!is_loop && &op != &prims::cond) FailNoGradient(op);
  for (const Value& arg : args) {
    if (const auto* graph = arg.object<Graph>()) CheckRepeatable(*graph);
  }
  const Scoped no_autocast(context.autocast, {});
  return is_loop ? OfLoop(op, args, cotangents, needed) : OfCond(args, cotangents, needed);
}

TM_NO_RULE(GradientRules, "the backward pass differentiates its graphs", prims::cond,
           prims::while_loop, prims::scan, prims::map);

}  // namespace tensormeta
