#include "recurrence.h"

#include <optional>
#include <vector>

#include "family.h"
#include "tensormeta/prims/control_flow.h"
#include "tensormeta/torch_ops/activations.h"
#include "tensormeta/torch_ops/dropout.h"
#include "tensormeta/torch_ops/matmul.h"
#include "tensormeta/torch_ops/searching.h"

namespace tensormeta::torch {
namespace {

// One direction of one layer. Where `present` is given and false, a sequence keeps its states.
TensorList RunDirection(const Network& net, int64_t position, const Tensor& input,
                        const MaybeTensor& present) {
  const size_t count = net.params.size() / (net.layers * net.directions);
  const Tensors own = net.params.subspan(position * count, count);
  const auto bias = [&](size_t i) { return net.has_biases ? MaybeTensor(own[i]) : std::nullopt; };
  const bool projects = count % 2 == 1;

  const auto step = [&](Tensors states, Tensors slices) {
    TensorList next = NextStates(net.cell, slices[0], linear(states[0], own[1], bias(3)), states);
    if (projects) next[0] = linear(next[0], own.back(), std::nullopt);
    for (size_t i = 0; present && i < next.size(); ++i) {
      next[i] = clang::where(slices[1], next[i], states[i]);
    }
    next.push_back(next.front());
    return next;
  };
  TensorList first;
  for (const Tensor& state : net.states) first.push_back(clang::select(state, 0, position));
  // The input's share of the gates does not depend on the state, so it is one large product.
  TensorList xs = {linear(input, own[0], bias(2))};
  if (present) xs.push_back(*present);
  return Scan(step, first, xs, position % net.directions == 1);
}

TensorList RunLayers(const Network& net, Tensor input, const MaybeTensor& present) {
  std::vector<TensorList> last(net.states.size());
  for (int64_t layer = 0; layer < net.layers; ++layer) {
    if (layer > 0 && net.dropout != 0) input = dropout(input, net.dropout, true);
    TensorList outputs;
    for (int64_t direction = 0; direction < net.directions; ++direction) {
      const TensorList results =
          RunDirection(net, layer * net.directions + direction, input, present);
      for (size_t i = 0; i < last.size(); ++i) last[i].push_back(results[i]);
      outputs.push_back(results.back());
    }
    input = outputs.size() == 1 ? outputs[0] : clang::cat(outputs, 2);
  }
  TensorList results = {input};
  for (const TensorList& states : last) results.push_back(clang::stack(states, 0));
  return results;
}

}  // namespace

TensorList NextStates(Cell cell, const Tensor& from_input, const Tensor& from_state,
                      Tensors states) {
  if (cell == Cell::kTanh) return {clang::tanh(from_input + from_state)};
  if (cell == Cell::kRelu) return {relu(from_input + from_state)};

  TM_CHECK(IsInexact(from_input.dtype()), "input must be floating, not ", from_input.dtype());
  const SymInt size = states.back().size(-1);
  const auto part = [&](const Tensor& all, int64_t gate) {
    return clang::narrow(all, 1, gate * size, size);
  };
  const auto both = [&](int64_t gate) {
    const Tensor first = part(from_input, gate);
    return first + part(from_state, gate);
  };
  if (cell == Cell::kGru) {
    const Tensor reset = clang::sigmoid(both(0));
    const Tensor update = clang::sigmoid(both(1));
    const Tensor recalled = part(from_state, 2) * reset;
    const Tensor candidate = clang::tanh(part(from_input, 2) + recalled);
    return {(states[0] - candidate) * update + candidate};
  }
  const Tensor admit = clang::sigmoid(both(0));
  const Tensor kept = clang::sigmoid(both(1)) * states[1];
  const Tensor memory = kept + admit * clang::tanh(both(2));
  const Tensor shown = clang::sigmoid(both(3));
  return {shown * clang::tanh(memory), memory};
}

TensorList RunNetwork(const Network& net, const Tensor& input) {
  return RunLayers(net, input, std::nullopt);
}

// The sequences are padded to one length, so that no size depends on the values of `batch_sizes`.
TensorList RunPackedNetwork(const Network& net, const Tensor& data, const Tensor& batch_sizes) {
  const Device device = data.device();
  const Tensor sizes = clang::to_device(batch_sizes, device);
  const Tensor ends = clang::cumsum(sizes, 0);
  const Tensor starts = ends - sizes;

  const Tensor lanes = clang::Iota(net.states[0].size(1), device);
  const Tensor present = clang::lt(lanes, clang::unsqueeze(sizes, {1}));
  const Tensor rows = clang::where(present, clang::unsqueeze(starts, {1}) + lanes, 0);
  const Tensor padded = clang::index(data, {rows});
  TensorList results = RunLayers(net, padded, clang::unsqueeze(present, {2}));

  const Tensor elements = clang::Iota(data.size(0), device);
  const Tensor times = searchsorted(ends, elements, false, true);
  results[0] = clang::index(results[0], {times, elements - clang::index(starts, {times})});
  return results;
}

}  // namespace tensormeta::torch
