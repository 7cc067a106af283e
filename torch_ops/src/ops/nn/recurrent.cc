#include "tensormeta/torch_ops/recurrent.h"

#include "autocast_tables.h"
#include "family.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/torch_ops/matmul.h"

namespace tensormeta::torch {
namespace {

constexpr int64_t kRnnGates = 1;
constexpr int64_t kGruGates = 3;
constexpr int64_t kLstmGates = 4;

Tensors States(const Tensor& hx) { return {&hx, 1}; }
Tensors States(Tensors hx) {
  TM_CHECK(hx.size() == 2, "hx must be the hidden state and the cell state");
  return hx;
}

void CheckParameter(const Tensor& given, SymInts shape, std::string_view name) {
  TM_CHECK(Equal(given.shape(), shape), name, " must have shape ", shape, ", not ", given.shape());
}

// What the input and the hidden state each add to the gates.
struct Gates {
  Gates(int64_t count, const Tensor& input, Tensors states, const Tensor& w_ih, const Tensor& w_hh,
        const MaybeTensor& b_ih, const MaybeTensor& b_hh)
      : size(states[0].size(-1)) {
    TM_CHECK_INDEX(input.rank() >= 2, "input must be [batch, features]");
    for (const Tensor& state : states) CheckParameter(state, {input.size(0), size}, "the state");
    CheckParameter(w_ih, {count * size, input.size(1)}, "w_ih");
    CheckParameter(w_hh, {count * size, size}, "w_hh");
    from_input = linear(input, w_ih, b_ih);
    from_state = linear(states[0], w_hh, b_hh);
  }

  Tensor Part(const Tensor& all, int64_t gate) const {
    return clang::narrow(all, 1, gate * size, size);
  }
  Tensor Both(int64_t gate) const {
    TM_CHECK(IsInexact(from_input.dtype()), "input must be floating, not ", from_input.dtype());
    return Part(from_input, gate) + Part(from_state, gate);
  }

  SymInt size;
  Tensor from_input;
  Tensor from_state;
};

template <bool kRelu>
Tensor RnnCell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
               const MaybeTensor& b_ih, const MaybeTensor& b_hh) {
  const Gates gates(kRnnGates, input, States(hx), w_ih, w_hh, b_ih, b_hh);
  const Tensor total = gates.from_input + gates.from_state;
  return kRelu ? clang::maximum(total, 0) : clang::tanh(total);
}

Tensor GruCell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
               const MaybeTensor& b_ih, const MaybeTensor& b_hh) {
  const Gates gates(kGruGates, input, States(hx), w_ih, w_hh, b_ih, b_hh);
  const Tensor reset = clang::sigmoid(gates.Both(0));
  const Tensor update = clang::sigmoid(gates.Both(1));
  const Tensor candidate =
      clang::tanh(gates.Part(gates.from_input, 2) + gates.Part(gates.from_state, 2) * reset);
  return (hx - candidate) * update + candidate;
}

TensorPair LstmCell(const Tensor& input, Tensors hx, const Tensor& w_ih, const Tensor& w_hh,
                    const MaybeTensor& b_ih, const MaybeTensor& b_hh) {
  const Gates gates(kLstmGates, input, States(hx), w_ih, w_hh, b_ih, b_hh);
  const Tensor admit = clang::sigmoid(gates.Both(0));
  const Tensor forget = clang::sigmoid(gates.Both(1));
  const Tensor cell = forget * hx[1] + admit * clang::tanh(gates.Both(2));
  return {clang::sigmoid(gates.Both(3)) * clang::tanh(cell), cell};
}

struct Network {
  int64_t gates;
  Tensors states;
  Tensors params;
  bool has_biases;
  int64_t layers;
  int64_t directions;
  // 0 outside training.
  double dropout;
};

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
    CheckParameter(own[0], {net.gates * cell, features}, "the weight for the input");
    CheckParameter(own[1], {net.gates * cell, hidden}, "the weight for the state");
    for (const Tensor& bias : own.subspan(2, net.has_biases ? 2 : 0)) {
      CheckParameter(bias, {net.gates * cell}, "a bias");
    }
    if (projects) CheckParameter(own.back(), {hidden, cell}, "the projection");
  }
}

// The output has the sizes `leading`, and then its features, with the dimensions in `order`.
TensorList Results(const Network& net, const Tensor& input, SymInts leading, Ints order) {
  const Shape shape = Joined(leading, {net.states[0].size(2) * net.directions});
  TensorList results = {
      Tensor::Strided(shape, DenseStrides(shape, order), input.dtype(), input.device())};
  for (const Tensor& state : net.states) {
    results.emplace_back(state.shape(), input.dtype(), input.device());
  }
  return results;
}

template <int64_t kGates, class State>
TensorList Recur(const Tensor& input, State hx, Tensors params, bool has_biases, int64_t num_layers,
                 double dropout, bool train, bool bidirectional, bool batch_first) {
  TM_CHECK(input.rank() == 3, "input must have a batch, a sequence and features");
  const Network net = {kGates,
                       States(hx),
                       params,
                       has_biases,
                       num_layers,
                       bidirectional ? 2 : 1,
                       train ? dropout : 0};
  TM_CHECK(input.size(batch_first ? 1 : 0) > 0, "the sequences must not be empty");
  CheckNetwork(net, input, input.size(batch_first ? 0 : 1));
  return Results(net, input, input.shape().first(2), batch_first ? Dims{1, 0, 2} : Dims{0, 1, 2});
}

template <int64_t kGates, class State>
TensorList RecurPacked(const Tensor& data, const Tensor& batch_sizes, State hx, Tensors params,
                       bool has_biases, int64_t num_layers, double dropout, bool train,
                       bool bidirectional) {
  TM_CHECK(data.rank() == 2 && batch_sizes.rank() == 1 && batch_sizes.dtype() == kInt64,
           "data must be [elements, features], and batch_sizes an int64 vector");
  const Network net = {kGates,
                       States(hx),
                       params,
                       has_biases,
                       num_layers,
                       bidirectional ? 2 : 1,
                       train ? dropout : 0};
  CheckNetwork(net, data, net.states[0].size(1));
  return Results(net, data, {data.size(0)}, {0, 1});
}

// In training, they drop elements between layers.
constexpr Trait kNetwork = kLeaf | kRandom;

}  // namespace

TM_TORCH_FAMILY(recurrent);

#define TM_CELL "(input, hx, w_ih, w_hh, b_ih=None, b_hh=None)"
TM_OP(rnn_tanh_cell, RnnCell<false>, "rnn_tanh_cell" TM_CELL, kPlain, kNumbers);
TM_OP(rnn_relu_cell, RnnCell<true>, "rnn_relu_cell" TM_CELL, kPlain, kReals);
TM_OP(gru_cell, GruCell, "gru_cell" TM_CELL, kOwnLayout, kNumbers);
TM_OP(lstm_cell, LstmCell, "lstm_cell" TM_CELL, kPlain, kNumbers);

#define TM_NETWORK "hx, params, has_biases, num_layers, dropout, train, bidirectional"
#define TM_PADDED ".input(input, " TM_NETWORK ", batch_first)"
TM_OP(rnn_tanh, Recur<kRnnGates>, "rnn_tanh" TM_PADDED, kNetwork, kInexacts);
TM_OP(rnn_relu, Recur<kRnnGates>, "rnn_relu" TM_PADDED, kNetwork, kReals);
TM_OP(gru, Recur<kGruGates>, "gru" TM_PADDED, kNetwork, kInexacts);
TM_OP(lstm, Recur<kLstmGates>, "lstm" TM_PADDED, kNetwork, kInexacts);

#define TM_PACKED ".data(data, batch_sizes, " TM_NETWORK ")"
TM_OP(rnn_tanh_data, RecurPacked<kRnnGates>, "rnn_tanh" TM_PACKED, kNetwork, kInexacts);
TM_OP(rnn_relu_data, RecurPacked<kRnnGates>, "rnn_relu" TM_PACKED, kNetwork, kReals);
TM_OP(gru_data, RecurPacked<kGruGates>, "gru" TM_PACKED, kNetwork, kInexacts);
TM_OP(lstm_data, RecurPacked<kLstmGates>, "lstm" TM_PACKED, kNetwork, kInexacts);

TM_RULE(AutocastRules, {.accelerator = Cast::kLower}, rnn_tanh_cell, rnn_relu_cell, gru_cell,
        lstm_cell);
TM_RULE(AutocastRules, Everywhere(Cast::kLower), rnn_tanh, rnn_relu, rnn_tanh_data, rnn_relu_data);
TM_RULE(AutocastRules, {.cpu = Cast::kGated, .accelerator = Cast::kLower}, gru, lstm, gru_data,
        lstm_data);
TM_NO_RULE(FlopRules, kRoutineChoosesSteps, this_family);

}  // namespace tensormeta::torch
