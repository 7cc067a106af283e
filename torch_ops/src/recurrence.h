// Whole recurrent networks, as one scan for each layer and direction.
#pragma once

#include <cstdint>

#include "tensormeta/meta/tensor.h"

namespace tensormeta::torch {

enum class Cell : uint8_t { kTanh, kRelu, kGru, kLstm };

// How many rows of the weights there are for each feature of the state.
constexpr int64_t GateCount(Cell cell) {
  if (cell == Cell::kLstm) return 4;
  return cell == Cell::kGru ? 3 : 1;
}

// The next states, from what the input and the hidden state each add to the gates.
TensorList NextStates(Cell cell, const Tensor& from_input, const Tensor& from_state,
                      Tensors states);

struct Network {
  Cell cell;
  Tensors states;
  Tensors params;
  bool has_biases;
  int64_t layers;
  int64_t directions;
  // 0 outside training.
  double dropout;
};

// Of a network that has been checked. These give the output, and then the final states.
// `input` is [length, batch, features].
TensorList RunNetwork(const Network& net, const Tensor& input);
TensorList RunPackedNetwork(const Network& net, const Tensor& data, const Tensor& batch_sizes);

}  // namespace tensormeta::torch
