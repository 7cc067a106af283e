// Recurrent networks. Whole networks decompose into scans, so that a trace need not fix the length
// of a sequence.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

template <class Result, class State>
using CellOp = Op<Result(const Tensor& input, State hx, const Tensor& w_ih, const Tensor& w_hh,
                         const MaybeTensor& b_ih, const MaybeTensor& b_hh)>;
extern const CellOp<Tensor, const Tensor&> rnn_tanh_cell, rnn_relu_cell, gru_cell;
extern const CellOp<TensorPair, Tensors> lstm_cell;

// These give the output, and then the final states.
template <class State>
using RecurrentOp = Op<TensorList(const Tensor& input, State hx, Tensors params, bool has_biases,
                                  int64_t num_layers, double dropout, bool train,
                                  bool bidirectional, bool batch_first)>;
extern const RecurrentOp<const Tensor&> rnn_tanh, rnn_relu, gru;
extern const RecurrentOp<Tensors> lstm;

// The same for packed sequences.
template <class State>
using PackedRecurrentOp = Op<TensorList(const Tensor& data, const Tensor& batch_sizes, State hx,
                                        Tensors params, bool has_biases, int64_t num_layers,
                                        double dropout, bool train, bool bidirectional)>;
extern const PackedRecurrentOp<const Tensor&> rnn_tanh_data, rnn_relu_data, gru_data;
extern const PackedRecurrentOp<Tensors> lstm_data;

}  // namespace tensormeta::torch
