#include "tensormeta/torch_ops/recurrent.h"

#include "autocast_tables.h"
#include "family.h"
#include "recurrence.h"
#include "tensormeta/torch_ops/matmul.h"

namespace tensormeta::torch {
namespace {

Tensors States(const Tensor& hx) { return {&hx, 1}; }
Tensors States(Tensors hx) {
  TM_CHECK(hx.size() == 2, "hx must be the hidden state and the cell state");
  return hx;
}

void CheckParameter(const Tensor& given, SymInts shape, std::string_view name) {
  TM_CHECK(Equal(given.shape(), shape), name, " must have shape ", shape, ", not ", given.shape());
}

template <Cell kCell, class State>
TensorList Step(const Tensor& input, State hx, const Tensor& w_ih, const Tensor& w_hh,
                const MaybeTensor& b_ih, const MaybeTensor& b_hh) {
  const Tensors states = States(hx);
  const SymInt size = states[0].size(-1);
  TM_CHECK_INDEX(input.rank() >= 2, "input must be [batch, features]");
  for (const Tensor& state : states) CheckParameter(state, {input.size(0), size}, "the state");
  CheckParameter(w_ih, {GateCount(kCell) * size, input.size(1)}, "w_ih");
  CheckParameter(w_hh, {GateCount(kCell) * size, size}, "w_hh");
  const Tensor from_input = linear(input, w_ih, b_ih);
  return NextStates(kCell, from_input, linear(states[0], w_hh, b_hh), states);
}

template <Cell kCell>
Tensor PlainCell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                 const MaybeTensor& b_ih, const MaybeTensor& b_hh) {
  return Step<kCell, const Tensor&>(input, hx, w_ih, w_hh, b_ih, b_hh)[0];
}

TensorPair LstmCell(const Tensor& input, Tensors hx, const Tensor& w_ih, const Tensor& w_hh,
                    const MaybeTensor& b_ih, const MaybeTensor& b_hh) {
  const TensorList next = Step<Cell::kLstm>(input, hx, w_ih, w_hh, b_ih, b_hh);
  return {next[0], next[1]};
}

// The features of `input` are its last dimension.
void CheckNetwork(const Network& net, const Tensor& input, SymInt batch) {
  TM_CHECK(net.layers > 0 && net.layers <= std::ssize(net.params), "num_layers (", net.layers,
           ") must be positive, and params must hold the weights of each layer");
  TM_CHECK(net.layers == 1 || (net.dropout >= 0 && net.dropout <= 1),
           "dropout must be between 0 and 1, not ", net.dropout);
  if (net.layers > 1 && net.dropout > 0 && net.dropout < 1) CheckDType(input.dtype(), kFloats);
  for (const Tensors group : {net.states, net.params}) {
    for (const Tensor& a : group) {
      CheckSameDevice(input, a, "input, the states and the weights");
      CheckSameDType(input, a, "input, the states and the weights");
    }
  }
  for (const Tensor& state : net.states) {
    CheckParameter(state, {net.layers * net.directions, batch, state.size(-1)}, "the state");
  }
  // An LSTM may project its hidden state to fewer features than its cell state has.
  const SymInt hidden = net.states.front().size(2);
  const SymInt cell = net.states.back().size(2);
  const bool projects = Guard(hidden != cell);
  const int64_t each = 2 + (net.has_biases ? 2 : 0) + (projects ? 1 : 0);
  TM_CHECK(std::ssize(net.params) == each * net.layers * net.directions, "params must hold ", each,
           " tensors for each layer and direction, and holds ", net.params.size());
  for (int64_t i = 0; i < net.layers * net.directions; ++i) {
    const Tensors own = net.params.subspan(i * each, each);
    const SymInt features = i < net.directions ? input.size(-1) : hidden * net.directions;
    CheckParameter(own[0], {GateCount(net.cell) * cell, features}, "the weight for the input");
    CheckParameter(own[1], {GateCount(net.cell) * cell, hidden}, "the weight for the state");
    for (const Tensor& bias : own.subspan(2, net.has_biases ? 2 : 0)) {
      CheckParameter(bias, {GateCount(net.cell) * cell}, "a bias");
    }
    if (projects) CheckParameter(own.back(), {hidden, cell}, "the projection");
  }
}

template <Cell kCell, class State>
TensorList Recur(const Tensor& input, State hx, Tensors params, bool has_biases, int64_t num_layers,
                 double dropout, bool train, bool bidirectional, bool batch_first) {
  TM_CHECK(input.rank() == 3, "input must have a batch, a sequence and features");
  const Network net = {kCell,
                       States(hx),
                       params,
                       has_biases,
                       num_layers,
                       bidirectional ? 2 : 1,
                       train ? dropout : 0};
  TM_CHECK(input.size(batch_first ? 1 : 0) > 0, "the sequences must not be empty");
  CheckNetwork(net, input, input.size(batch_first ? 0 : 1));
  if (!batch_first) return RunNetwork(net, input);
  TensorList results = RunNetwork(net, clang::transpose(input, 0, 1));
  results[0] = clang::transpose(results[0], 0, 1);
  return results;
}

template <Cell kCell, class State>
TensorList RecurPacked(const Tensor& data, const Tensor& batch_sizes, State hx, Tensors params,
                       bool has_biases, int64_t num_layers, double dropout, bool train,
                       bool bidirectional) {
  TM_CHECK(data.rank() == 2 && batch_sizes.rank() == 1 && batch_sizes.dtype() == kInt64,
           "data must be [elements, features], and batch_sizes an int64 vector");
  const Network net = {kCell,
                       States(hx),
                       params,
                       has_biases,
                       num_layers,
                       bidirectional ? 2 : 1,
                       train ? dropout : 0};
  CheckNetwork(net, data, net.states[0].size(1));
  TM_CHECK(batch_sizes.size(0) > 0, "the sequences must not be empty");
  return RunPackedNetwork(net, data, batch_sizes);
}

// In training, they drop elements between layers.
constexpr Trait kNetwork = kOwnLayout | kRandom;

}  // namespace

TM_TORCH_FAMILY(recurrent);

#define TM_CELL "(input, hx, w_ih, w_hh, b_ih=None, b_hh=None)"
TM_OP(rnn_tanh_cell, PlainCell<Cell::kTanh>, "rnn_tanh_cell" TM_CELL, kPlain, kNumbers);
TM_OP(rnn_relu_cell, PlainCell<Cell::kRelu>, "rnn_relu_cell" TM_CELL, kPlain, kReals);
TM_OP(gru_cell, PlainCell<Cell::kGru>, "gru_cell" TM_CELL, kOwnLayout, kNumbers);
TM_OP(lstm_cell, LstmCell, "lstm_cell" TM_CELL, kPlain, kNumbers);

#define TM_NETWORK "hx, params, has_biases, num_layers, dropout, train, bidirectional"
#define TM_PADDED ".input(input, " TM_NETWORK ", batch_first)"
TM_OP(rnn_tanh, Recur<Cell::kTanh>, "rnn_tanh" TM_PADDED, kNetwork, kInexacts);
TM_OP(rnn_relu, Recur<Cell::kRelu>, "rnn_relu" TM_PADDED, kNetwork, kReals);
TM_OP(gru, Recur<Cell::kGru>, "gru" TM_PADDED, kNetwork, kInexacts);
TM_OP(lstm, Recur<Cell::kLstm>, "lstm" TM_PADDED, kNetwork, kInexacts);

#define TM_PACKED ".data(data, batch_sizes, " TM_NETWORK ")"
TM_OP(rnn_tanh_data, RecurPacked<Cell::kTanh>, "rnn_tanh" TM_PACKED, kNetwork, kInexacts);
TM_OP(rnn_relu_data, RecurPacked<Cell::kRelu>, "rnn_relu" TM_PACKED, kNetwork, kReals);
TM_OP(gru_data, RecurPacked<Cell::kGru>, "gru" TM_PACKED, kNetwork, kInexacts);
TM_OP(lstm_data, RecurPacked<Cell::kLstm>, "lstm" TM_PACKED, kNetwork, kInexacts);

TM_RULE(AutocastRules, {.accelerator = Cast::kLower}, rnn_tanh_cell, rnn_relu_cell, gru_cell,
        lstm_cell);
TM_RULE(AutocastRules, {.cpu = Cast::kLower, .accelerator = Cast::kGated}, rnn_tanh, rnn_relu,
        rnn_tanh_data, rnn_relu_data);
TM_RULE(AutocastRules, Everywhere(Cast::kGated), gru, lstm, gru_data, lstm_data);

}  // namespace tensormeta::torch
