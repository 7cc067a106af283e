// Ops that carry a state along a sequence. Each is one scan, so the length may be symbolic.
#include "heads.h"
#include "quantized.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/prims/control_flow.h"
#include "tensormeta/prims/sorting.h"

namespace tensormeta::onnx {
namespace {

// A function of a gate, with the parameters that it took from the node's lists.
class Activation {
 public:
  Activation(std::string_view name, absl::Span<const double>& alphas,
             absl::Span<const double>& betas) {
    constexpr double kAlphas[] = {0, 0, 0, 0, 0, 0.01, 1, 1, 1, 1, 0.2};
    kind_ = static_cast<Kind>(
        Choice("an activation", name,
               {"Relu", "Tanh", "Sigmoid", "Softsign", "Softplus", "LeakyRelu", "ThresholdedRelu",
                "Elu", "Affine", "ScaledTanh", "HardSigmoid"}));
    const auto next = [](absl::Span<const double>& list, double otherwise) {
      return list.empty() ? otherwise : std::exchange(list, list.subspan(1)).front();
    };
    if (kind_ >= kLeakyRelu) alpha_ = next(alphas, kAlphas[kind_]);
    if (kind_ >= kAffine)
      beta_ = next(betas, kind_ == kHardSigmoid ? 0.5 : kind_ == kScaledTanh ? 1 : 0);
  }

  Tensor operator()(const Tensor& x) const {
    if (kind_ == kRelu) return clang::maximum(x, 0);
    if (kind_ == kTanh) return clang::tanh(x);
    if (kind_ == kSigmoid) return clang::sigmoid(x);
    if (kind_ == kSoftsign) return x / (clang::abs(x) + 1);
    if (kind_ == kSoftplus) return clang::log1p(clang::exp(x));
    if (kind_ == kThresholdedRelu) return clang::where(clang::gt(x, alpha_), x, 0);
    if (kind_ == kAffine) return x * alpha_ + beta_;
    if (kind_ == kScaledTanh) return clang::tanh(x * beta_) * alpha_;
    if (kind_ == kHardSigmoid) return clang::Clamp(x * alpha_ + beta_, 0, 1);
    const Tensor below = (kind_ == kElu ? clang::expm1(x) : x) * alpha_;
    return clang::where(clang::ge(x, 0), x, below);
  }

 private:
  enum Kind : uint8_t {
    kRelu,
    kTanh,
    kSigmoid,
    kSoftsign,
    kSoftplus,
    kLeakyRelu,
    kThresholdedRelu,
    kElu,
    kAffine,
    kScaledTanh,
    kHardSigmoid
  };

  Kind kind_;
  double alpha_ = 0;
  double beta_ = 0;
};

// `x` as it is after rounding to 8 bits.
Tensor Requantized(const Tensor& x) {
  const auto [quantized, scale, zero] = DynamicQuantizeLinear(x);
  return (convert(quantized, kFloat32) - zero) * scale;
}

// One direction of a layer.
struct Cell {
  Tensor Gate(const Tensor& gates, int64_t position) const {
    return clang::narrow(gates, -1, position * hidden, hidden);
  }
  Tensor Activated(size_t function, const Tensor& x) const {
    return functions[function](clip ? clang::Clamp(x, -*clip, *clip) : x);
  }
  Tensor Recurrence(const Tensor& h) const {
    return clang::matmul(quantizes ? Requantized(h) : h, weights) + bias;
  }

  int64_t direction;
  SymInt hidden;
  // R, transposed, and its bias.
  Tensor weights;
  Tensor bias;
  std::vector<Activation> functions;
  std::optional<double> clip;
  bool quantizes;
};

// What RNN, GRU and LSTM have in common.
struct Recurrent {
  const Tensor& x;
  const Tensor& w;
  const Tensor& r;
  const MaybeTensor& b;
  const MaybeTensor& sequence_lens;
  MaybeInt hidden_size;
  std::string_view direction;
  bool batch_first;
  std::optional<double> clip;
  const Value& activations;
  Doubles alphas;
  Doubles betas;
  // Whether the input and the state are rounded to 8 bits before each product.
  bool quantizes = false;
};

// Gives the next states from the last ones and the input's part of the gates.
using Step = absl::FunctionRef<TensorList(const Cell& cell, Tensors states, const Tensor& input)>;

// One direction's last states, and then its outputs. Past a sequence's length, they stay and are 0.
TensorList RunDirection(const Cell& cell, Step step, const Tensor& inputs, Tensors initial,
                        const MaybeTensor& lengths, bool reverse) {
  TensorList xs = {inputs};
  if (lengths) {
    const Tensor time = Along(Iota(inputs.size(0), inputs.device()), 0, 3);
    xs.push_back(clang::lt(time, Along(*lengths, 1, 3)));
  }
  const auto body = [&](Tensors states, Tensors slices) {
    TensorList next = step(cell, states, slices[0]);
    const Tensor output = lengths ? clang::where(slices[1], next[0], 0) : next[0];
    for (size_t i = 0; lengths && i < states.size(); ++i)
      next[i] = clang::where(slices[1], next[i], states[i]);
    next.push_back(output);
    return next;
  };
  return Scan(body, initial, xs, reverse);
}

TensorList RunLayer(const Recurrent& layer, int64_t gates,
                    std::initializer_list<std::string_view> usual,
                    const std::vector<MaybeTensor>& initial, Step step) {
  const int direction =
      Choice("direction", layer.direction, {"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == 2 ? 2 : 1;
  CheckRank(layer.x, 3, "X");
  CheckRank(layer.r, 3, "R");
  const auto arranged = [&](const Tensor& a) {
    return layer.batch_first ? clang::transpose(a, 0, 1) : a;
  };
  const Tensor x = Widen(arranged(layer.x));
  const SymInt hidden = layer.hidden_size ? *layer.hidden_size : layer.r.size(2);
  const SymInt width = gates * hidden;
  CheckShapeIs(layer.w, {directions, width, x.size(2)}, "W");
  CheckShapeIs(layer.r, {directions, width, hidden}, "R");
  if (layer.b) CheckShapeIs(*layer.b, {directions, 2 * width}, "B");
  if (layer.sequence_lens) CheckShapeIs(*layer.sequence_lens, {x.size(1)}, "sequence_lens");
  const std::vector<Value> names =
      layer.activations.is_list() ? layer.activations.Items() : std::vector<Value>();
  const auto is_name = [](const Value& name) { return name.kind() == Value::Kind::kString; };
  TM_CHECK_VALUE(layer.activations.is_none() || (names.size() >= directions * usual.size() &&
                                                 std::ranges::all_of(names, is_name)),
                 "activations must have ", usual.size(), " names for each direction");

  const Shape state_shape = {directions, x.size(1), hidden};
  const Tensor biases = layer.b ? Widen(*layer.b) : Full({directions, 2 * width}, 0, x);
  absl::Span<const double> alphas = layer.alphas;
  absl::Span<const double> betas = layer.betas;
  std::vector<TensorList> parts(initial.size() + 1);
  for (int64_t d = 0; d < directions; ++d) {
    const Tensor bias = clang::select(biases, 0, d);
    Cell cell = {d,
                 hidden,
                 clang::transpose(Widen(clang::select(layer.r, 0, d))),
                 clang::narrow(bias, 0, width, width),
                 {},
                 layer.clip,
                 layer.quantizes};
    for (size_t i = 0; i < usual.size(); ++i) {
      cell.functions.emplace_back(
          names.empty() ? usual.begin()[i] : names[d * usual.size() + i].string(), alphas, betas);
    }
    TensorList states;
    for (const MaybeTensor& given : initial) {
      if (given) CheckRank(*given, 3, "an initial state");
      const Tensor all = given ? Widen(arranged(*given)) : Full(state_shape, 0, x);
      CheckShapeIs(all, state_shape, "an initial state");
      states.push_back(clang::select(all, 0, d));
    }
    const Tensor input = layer.quantizes ? Requantized(x) : x;
    const Tensor projected =
        clang::matmul(input, clang::transpose(Widen(clang::select(layer.w, 0, d))));
    const TensorList results =
        RunDirection(cell, step, projected + clang::narrow(bias, 0, 0, width), states,
                     layer.sequence_lens, d == 1 || direction == 1);
    for (size_t i = 0; i < results.size(); ++i)
      parts[i].push_back(convert(results[i], layer.x.dtype()));
  }
  const Tensor y = clang::stack(parts.back(), 1);
  TensorList results = {layer.batch_first ? clang::permute(y, {2, 0, 1, 3}) : y};
  for (size_t i = 0; i < initial.size(); ++i)
    results.push_back(arranged(clang::stack(parts[i], 0)));
  return results;
}

#define TM_RECURRENT_INPUTS                                                \
  const Tensor &x, const Tensor &w, const Tensor &r, const MaybeTensor &b, \
      const MaybeTensor &sequence_lens, const MaybeTensor &initial_h
#define TM_RECURRENT_ATTRIBUTES                                                              \
  MaybeInt hidden_size, std::string_view direction, bool layout, std::optional<double> clip, \
      const Value &activations, Doubles alphas, Doubles betas
#define TM_RECURRENT \
  {x, w, r, b, sequence_lens, hidden_size, direction, layout, clip, activations, alphas, betas}

TensorList RNN(TM_RECURRENT_INPUTS, TM_RECURRENT_ATTRIBUTES) {
  return RunLayer(TM_RECURRENT, 1, {"Tanh"}, {initial_h},
                  [](const Cell& cell, Tensors states, const Tensor& input) {
                    return TensorList{cell.Activated(0, input + cell.Recurrence(states[0]))};
                  });
}

TensorList GRU(TM_RECURRENT_INPUTS, TM_RECURRENT_ATTRIBUTES, bool linear_before_reset) {
  return RunLayer(TM_RECURRENT, 3, {"Sigmoid", "Tanh"}, {initial_h},
                  [&](const Cell& cell, Tensors states, const Tensor& input) {
                    const Tensor& h = states[0];
                    const Tensor recurrence = cell.Recurrence(h);
                    const Tensor gates = input + recurrence;
                    const Tensor update = cell.Activated(0, cell.Gate(gates, 0));
                    const Tensor reset = cell.Activated(0, cell.Gate(gates, 1));
                    const Tensor remembered = linear_before_reset
                                                  ? reset * cell.Gate(recurrence, 2)
                                                  : cell.Gate(cell.Recurrence(reset * h), 2);
                    const Tensor candidate = cell.Activated(1, cell.Gate(input, 2) + remembered);
                    return TensorList{candidate + update * (h - candidate)};
                  });
}

TensorList RunLSTM(const Recurrent& layer, const std::vector<MaybeTensor>& initial,
                   const MaybeTensor& peepholes, bool input_forget) {
  const auto step = [&](const Cell& cell, Tensors states, const Tensor& input) {
    const Tensor gates = input + cell.Recurrence(states[0]);
    const auto gate = [&](int64_t position, const Tensor& seen) {
      const Tensor sum = cell.Gate(gates, position);
      return cell.Activated(
          0, peepholes
                 ? sum + seen * cell.Gate(clang::select(*peepholes, 0, cell.direction), position)
                 : sum);
    };
    const Tensor admit = gate(0, states[1]);
    const Tensor kept = (input_forget ? 1 - admit : gate(2, states[1])) * states[1];
    const Tensor c = kept + admit * cell.Activated(1, cell.Gate(gates, 3));
    const Tensor emit = gate(1, c);
    return TensorList{emit * cell.functions[2](c), c};
  };
  return RunLayer(layer, 4, {"Sigmoid", "Tanh", "Tanh"}, initial, step);
}

TensorList LSTM(TM_RECURRENT_INPUTS, const MaybeTensor& initial_c, const MaybeTensor& peepholes,
                TM_RECURRENT_ATTRIBUTES, bool input_forget) {
  return RunLSTM(TM_RECURRENT, {initial_h, initial_c}, peepholes, input_forget);
}

// Its weights are stored transposed, with a scale for each direction or for each column.
TensorList DynamicQuantizeLSTM(TM_RECURRENT_INPUTS, const MaybeTensor& initial_c,
                               const MaybeTensor& peepholes, const Tensor& w_scale,
                               const Tensor& w_zero, const Tensor& r_scale, const Tensor& r_zero,
                               TM_RECURRENT_ATTRIBUTES, bool input_forget) {
  const auto restored = [](const Tensor& stored, const Tensor& scale, const Tensor& zero) {
    CheckRank(stored, 3, "W and R");
    const auto spread = [&](const Tensor& a) { return clang::reshape(a, {stored.size(0), 1, -1}); };
    const Tensor wide = convert(stored, kFloat32);
    const Tensor centered = wide - spread(zero);
    return clang::transpose(centered * spread(scale));
  };
  const Tensor real_w = restored(w, w_scale, w_zero);
  const Tensor real_r = restored(r, r_scale, r_zero);
  return RunLSTM({x, real_w, real_r, b, sequence_lens, hidden_size, direction, layout, clip,
                  activations, alphas, betas, true},
                 {initial_h, initial_c}, peepholes, input_forget);
}

#undef TM_RECURRENT
#undef TM_RECURRENT_ATTRIBUTES
#undef TM_RECURRENT_INPUTS

TensorList LinearAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                           const MaybeTensor& past_state, const MaybeTensor& decay,
                           const MaybeTensor& beta, int64_t q_heads, int64_t kv_heads,
                           int64_t v_heads, std::string_view update_rule, double scale,
                           int64_t /*chunk_size*/, int64_t outputs) {
  const int rule = Choice("update_rule", update_rule, {"linear", "gated", "delta", "gated_delta"});
  TM_CHECK_VALUE(decay.has_value() == (rule % 2 == 1) && beta.has_value() == (rule >= 2),
                 "decay goes with the gated rules, and beta with the delta rules");
  const int64_t heads = v_heads != 0 ? v_heads : kv_heads;
  // As [time, batch, heads, head size], with each of its `own` heads repeated to make `wanted`.
  const auto over_time = [&](const Tensor& a, int64_t own, int64_t wanted, std::string_view name) {
    const Tensor split = SplitHeads(convert(a, kFloat32), own, name);
    TM_CHECK_VALUE(wanted % own == 0, "the ", own, " heads of ", name, " do not divide ", wanted);
    return clang::permute(RepeatEach(split, 1, wanted / own), {2, 0, 1, 3});
  };
  const int64_t out_heads = std::max(q_heads, heads);
  TensorList xs = {over_time(query, q_heads, out_heads, "query"),
                   over_time(key, kv_heads, heads, "key"), over_time(value, heads, heads, "value")};
  TM_CHECK_VALUE(out_heads % heads == 0, "q_num_heads must be a multiple of kv_num_heads");
  if (decay) {
    const Tensor logarithms = over_time(*decay, heads, heads, "decay");
    xs.push_back(clang::exp(StretchOneWay(logarithms, xs[1].shape(), "decay")));
  }
  if (beta) {
    CheckRank(*beta, 3, "beta");
    const Tensor rates = clang::unsqueeze(clang::transpose(convert(*beta, kFloat32), 0, 1), {3});
    xs.push_back(StretchOneWay(rates, xs[2].shape(), "beta"));
  }
  const Shape shape = {query.size(0), heads, xs[1].size(3), xs[2].size(3)};
  if (past_state) CheckShapeIs(*past_state, shape, "past_state");
  const DType state_type = past_state ? past_state->dtype() : query.dtype();

  const auto read = [](const Tensor& state, const Tensor& by) {
    return clang::squeeze(clang::matmul(clang::unsqueeze(by, {2}), state), {2});
  };
  const auto body = [&](Tensors carries, Tensors at) {
    const Tensor decayed = decay ? carries[0] * clang::unsqueeze(at[3], {3}) : carries[0];
    const Tensor change =
        clang::unsqueeze(beta ? (at[2] - read(decayed, at[1])) * at.back() : at[2], {2});
    const Tensor state = decayed + clang::unsqueeze(at[1], {3}) * change;
    TensorList results = {state, read(RepeatEach(state, 1, out_heads / heads), at[0])};
    if (outputs > 2) results.push_back(state);
    return results;
  };
  const TensorList scanned =
      Scan(body, {past_state ? convert(*past_state, kFloat32) : Full(shape, 0, xs[0])}, xs);
  const Tensor output = clang::flatten(clang::transpose(scanned[1], 0, 1), 2, 3) *
                        (scale != 0 ? Scalar(scale) : 1.0 / SquareRoot(shape[2]));
  TensorList results = {convert(output, query.dtype()), convert(scanned[0], state_type)};
  if (outputs > 2) results.push_back(convert(clang::transpose(scanned[2], 0, 1), state_type));
  return results;
}

// The share of their union in which boxes overlap. The last axis has two lows, then two highs.
Tensor Overlap(const Tensor& a, const Tensor& b) {
  const auto area = [](const Tensor& low, const Tensor& high) {
    return clang::prod(clang::maximum(high - low, 0), {-1});
  };
  const TensorList ends = {clang::narrow(a, -1, 0, 2), clang::narrow(a, -1, 2, 2),
                           clang::narrow(b, -1, 0, 2), clang::narrow(b, -1, 2, 2)};
  const Tensor low = clang::maximum(ends[0], ends[2]);
  const Tensor shared = area(low, clang::minimum(ends[1], ends[3]));
  const Tensor first = area(ends[0], ends[1]);
  return shared / (first + area(ends[2], ends[3]) - shared);
}

Tensor NonMaxSuppression(const Tensor& boxes, const Tensor& scores, const MaybeTensor& most,
                         const MaybeTensor& iou_threshold, const MaybeTensor& score_threshold,
                         bool center_point_box) {
  CheckRank(scores, 3, "scores");
  CheckShapeIs(boxes, {scores.size(0), scores.size(2), 4}, "boxes");
  const Tensor first = clang::narrow(boxes, 2, 0, 2);
  const Tensor second = clang::narrow(boxes, 2, 2, 2);
  const Tensor corners = clang::cat(
      center_point_box ? TensorList{first - second / 2, first + second / 2}
                       : TensorList{clang::minimum(first, second), clang::maximum(first, second)},
      2);
  const auto [sorted, order] = prims::sort(scores, 2, true);
  const Tensor ranked =
      clang::index(corners, {clang::positions(scores.shape(), 0, scores.device()), order});
  const Operand threshold =
      iou_threshold ? Operand(AsScalar(*iou_threshold, "iou_threshold")) : 0.0;
  const Tensor ranks = Iota(scores.size(2), scores.device());
  // From the best down, a box that is still there removes the worse ones that it overlaps.
  const auto body = [&](Tensors carries, Tensors at) {
    const Tensor survives = clang::take(carries[0], 2, clang::unsqueeze(at[0], {0}));
    const Tensor overlaps =
        clang::gt(Overlap(clang::unsqueeze(at[1], {2}), ranked), threshold) & survives;
    return TensorList{carries[0] & ~(overlaps & clang::gt(ranks, at[0]))};
  };
  const Tensor candidates = score_threshold
                                ? clang::gt(sorted, AsScalar(*score_threshold, "score_threshold"))
                                : clang::full(scores.shape(), true, kBool, scores.device());
  const Tensor kept = Scan(body, {candidates}, {ranks, clang::movedim(ranked, {2}, {0})})[0];
  const Operand limit = most ? Operand(AsScalar(*most, "max_output_boxes_per_class")) : 0;
  const TensorList chosen =
      clang::NonzeroIndices(kept & clang::le(clang::cumsum(convert(kept, kInt64), 2), limit));
  return clang::stack({chosen[0], chosen[1], clang::index(order, chosen)}, 1);
}

}  // namespace

#define TM_RECURRENT_SCHEMA(name, inputs, attributes)                                          \
  name "(X, W, R, B=None, sequence_lens=None, initial_h=None, " inputs                         \
       "*, hidden_size=None, direction='forward', layout=False, clip=None, activations=None, " \
       "activation_alpha=[], activation_beta=[]" attributes ")"

TM_ONNX_FAMILY(recurrent);
TM_ONNX_OP(RNN, TM_RECURRENT_SCHEMA("RNN", "", ""), kFloats);
TM_ONNX_OP(GRU, TM_RECURRENT_SCHEMA("GRU", "", ", linear_before_reset=False"), kFloats);
TM_ONNX_OP(LSTM, TM_RECURRENT_SCHEMA("LSTM", "initial_c=None, P=None, ", ", input_forget=False"),
           kFloats);
TM_ONNX_OP(
    DynamicQuantizeLSTM,
    TM_RECURRENT_SCHEMA("ms_DynamicQuantizeLSTM",
                        "initial_c=None, P=None, W_scale, W_zero_point, R_scale, R_zero_point, ",
                        ", input_forget=False"),
    kFloat32);
TM_ONNX_OP(
    LinearAttention,
    "LinearAttention(query, key, value, past_state=None, decay=None, beta=None, *, q_num_heads, "
    "kv_num_heads, v_num_heads=0, update_rule='gated_delta', scale=0.0, chunk_size=64, outputs=2)",
    kFloats);
TM_ONNX_OP(NonMaxSuppression,
           "NonMaxSuppression(boxes, scores, max_output_boxes_per_class=None, iou_threshold=None, "
           "score_threshold=None, *, center_point_box=False)",
           kFloats);

#undef TM_RECURRENT_SCHEMA

}  // namespace tensormeta::onnx
