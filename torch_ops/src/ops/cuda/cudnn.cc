// cuDNN's ops, and CUDA's fused cells and dropout, which graphs exported on a GPU hold. Each is an
// op that every device has, with other arguments and more results.
#include <array>
#include <vector>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "cuda_rules.h"
#include "family.h"
#include "moments.h"
#include "tensormeta/torch_ops/activations.h"
#include "tensormeta/torch_ops/batch_norm.h"
#include "tensormeta/torch_ops/convolution.h"
#include "tensormeta/torch_ops/dropout.h"
#include "tensormeta/torch_ops/grid_sampling.h"
#include "tensormeta/torch_ops/recurrent.h"

namespace tensormeta::torch {
namespace {

Tensor Convolution(const Tensor& self, const Tensor& weight, SymInts padding, SymInts stride,
                   SymInts dilation, SymInt groups, bool /*benchmark*/, bool /*deterministic*/,
                   bool /*allow_tf32*/) {
  return convolution(self, weight, std::nullopt, stride, padding, dilation, false, {0}, groups);
}

Tensor TransposedConvolution(const Tensor& self, const Tensor& weight, SymInts padding,
                             SymInts output_padding, SymInts stride, SymInts dilation,
                             SymInt groups, bool /*benchmark*/, bool /*deterministic*/,
                             bool /*allow_tf32*/) {
  return convolution(self, weight, std::nullopt, stride, padding, dilation, true, output_padding,
                     groups);
}

Tensor ConvolutionRelu(const Tensor& self, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, SymInts padding, SymInts dilation, SymInt groups) {
  return relu(convolution(self, weight, bias, stride, padding, dilation, false, {0}, groups));
}

Tensor ConvolutionAddRelu(const Tensor& self, const Tensor& weight, const Tensor& z,
                          const std::optional<Scalar>& alpha, const MaybeTensor& bias,
                          SymInts stride, SymInts padding, SymInts dilation, SymInt groups) {
  const Tensor convolved =
      convolution(self, weight, bias, stride, padding, dilation, false, {0}, groups);
  CheckSameShape(convolved, z, "the convolution and z");
  CheckSameDType(convolved, z, "input and z");
  return WithStrides(relu(convolved + (alpha ? z * *alpha : z)), convolved.strides());
}

// Its real size depends on the version of cuDNN.
Tensor Reserve(const Tensor& input) { return clang::empty({0}, kUInt8, input.device()); }

TensorList BatchNorm(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                     const MaybeTensor& running_mean, const MaybeTensor& running_var, bool training,
                     double momentum, double eps) {
  auto [output, mean, inverse_std] =
      native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps);
  if (!training) {
    mean = clang::Full({0}, 0, mean);
    inverse_std = clang::Full({0}, 0, mean);
  }
  return {WithFormat(output, SuggestedFormat(input)), mean, inverse_std, Reserve(input)};
}

TensorTriple BatchNormBackward(const Tensor& input, const Tensor& grad_output, const Tensor& weight,
                               const MaybeTensor& running_mean, const MaybeTensor& running_var,
                               const MaybeTensor& save_mean, const MaybeTensor& save_var,
                               double eps, const Tensor& /*reserve*/) {
  const std::vector<Scalar> all(3, true);
  const auto [of_input, of_weight, of_bias] = native_batch_norm_backward(
      grad_output, input, weight, running_mean, running_var, save_mean, save_var, true, eps, all);
  return {WithFormat(of_input, SuggestedFormat(input)), of_weight, of_bias};
}

// Bilinear, with zeros outside, and the corners aligned.
Tensor GridSampler(const Tensor& self, const Tensor& grid) {
  return grid_sampler_2d(self, grid, 0, 0, true);
}

Tensor AffineGrid(const Tensor& theta, SymInt batch, SymInt channels, SymInt height, SymInt width) {
  return affine_grid_generator(theta, {batch, channels, height, width}, true);
}

TensorList Network(const Tensor& input, Tensors weight, int64_t weight_stride0,
                   const MaybeTensor& weight_buf, const Tensor& hx, const MaybeTensor& cx,
                   int64_t mode, SymInt /*hidden_size*/, SymInt /*proj_size*/, int64_t num_layers,
                   bool batch_first, double dropout, bool train, bool bidirectional,
                   SymInts batch_sizes, const MaybeTensor& /*dropout_state*/) {
  constexpr int64_t kLstm = 2;
  TM_CHECK(mode >= 0 && mode <= 3, "mode must be 0 (relu), 1 (tanh), 2 (LSTM) or 3 (GRU), not ",
           mode);
  TM_CHECK(cx.has_value() == (mode == kLstm), "cx must be given for an LSTM, and only then");
  const bool has_biases = weight_stride0 >= 4;
  const auto run = [&](const auto& padded, const auto& packed, const auto& state) {
    if (batch_sizes.empty()) {
      return padded(input, state, weight, has_biases, num_layers, dropout, train, bidirectional,
                    batch_first);
    }
    const std::vector<Scalar> sizes(batch_sizes.begin(), batch_sizes.end());
    return packed(input, clang::constant(sizes, {std::ssize(sizes)}, kInt64, kCpu), state, weight,
                  has_biases, num_layers, dropout, train, bidirectional);
  };
  constexpr std::array kPadded = {&rnn_relu, &rnn_tanh, &gru, &gru};
  constexpr std::array kPacked = {&rnn_relu_data, &rnn_tanh_data, &gru_data, &gru_data};
  TensorList results =
      cx ? run(lstm, lstm_data, TensorList{hx, *cx}) : run(*kPadded[mode], *kPacked[mode], hx);
  if (!cx) results.push_back(clang::Full({0}, 0, hx));
  results.push_back(Reserve(input));
  SymInt elements = 0;
  for (const Tensor& each : weight) elements += each.numel();
  results.push_back(weight_buf ? *weight_buf
                               : clang::empty({elements}, input.dtype(), input.device()));
  return results;
}

// One side's gates, with their bias, in the dtype of the computation.
template <int64_t kCount>
std::array<Tensor, kCount> Gates(const Tensor& gates, const MaybeTensor& bias,
                                 const Tensor& state) {
  TM_CHECK(state.rank() == 2, "the state must be [batch, features]");
  const SymInt features = state.size(1);
  const Shape shape = {state.size(0), kCount * features};
  TM_CHECK(Equal(gates.shape(), shape), "the gates must have shape ", shape, ", not ",
           gates.shape());
  TM_CHECK(!bias || Require(Equal(bias->shape(), {shape[1]})), "a bias must have ", shape[1],
           " elements, not shape ", bias->shape());
  CheckSameDType(gates, state, "the gates and the state");
  const Tensor all = bias ? clang::Widen(gates) + *bias : clang::Widen(gates);
  std::array<Tensor, kCount> parts;
  for (int64_t i = 0; i < kCount; ++i) parts[i] = clang::narrow(all, 1, i * features, features);
  return parts;
}

// The last result is what the backward kernel reads.
TensorTriple LstmCell(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& cx,
                      const MaybeTensor& input_bias, const MaybeTensor& hidden_bias) {
  const std::array own = Gates<4>(input_gates, input_bias, cx);
  const std::array recurrent = Gates<4>(hidden_gates, hidden_bias, cx);
  const Tensor admit = clang::sigmoid(own[0] + recurrent[0]);
  const Tensor keep = clang::sigmoid(own[1] + recurrent[1]);
  const Tensor candidate = clang::tanh(own[2] + recurrent[2]);
  const Tensor show = clang::sigmoid(own[3] + recurrent[3]);
  const Tensor kept = keep * cx;
  const Tensor cell = kept + admit * candidate;
  return {clang::convert(show * clang::tanh(cell), cx.dtype()), clang::convert(cell, cx.dtype()),
          Saved(clang::cat({admit, keep, candidate, show}, 1), cx.dtype())};
}

TensorPair GruCell(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hx,
                   const MaybeTensor& input_bias, const MaybeTensor& hidden_bias) {
  const std::array own = Gates<3>(input_gates, input_bias, hx);
  const std::array recurrent = Gates<3>(hidden_gates, hidden_bias, hx);
  const Tensor reset = clang::sigmoid(own[0] + recurrent[0]);
  const Tensor keep = clang::sigmoid(own[1] + recurrent[1]);
  const Tensor candidate = clang::tanh(own[2] + reset * recurrent[2]);
  return {clang::convert(candidate + keep * (hx - candidate), hx.dtype()),
          Saved(clang::cat({reset, keep, candidate, hx, recurrent[2]}, 1), hx.dtype())};
}

// `p` is the chance to keep an element.
TensorPair FusedDropout(const Tensor& self, double p) {
  const auto [output, mask] = native_dropout(self, 1 - p, true);
  return {output, clang::convert(mask, kUInt8)};
}

Tensor MaskedScale(const Tensor& self, const Tensor& mask, double scale) {
  TM_CHECK(mask.dtype() == kUInt8, "mask must be uint8, not ", mask.dtype());
  return native_dropout_backward(self, mask, scale);
}

}  // namespace

TM_TORCH_FAMILY(cudnn);

TM_CUDA_OP(cudnn_convolution, Convolution,
           "cudnn_convolution(self, weight, padding, stride, dilation, groups, benchmark, "
           "deterministic, allow_tf32)",
           kOwnLayout);
TM_CUDA_OP(cudnn_convolution_transpose, TransposedConvolution,
           "cudnn_convolution_transpose(self, weight, padding, output_padding, stride, dilation, "
           "groups, benchmark, deterministic, allow_tf32)",
           kOwnLayout);
TM_CUDA_OP(cudnn_convolution_relu, ConvolutionRelu,
           "cudnn_convolution_relu(self, weight, bias, stride, padding, dilation, groups)",
           kOwnLayout);
TM_CUDA_OP(
    cudnn_convolution_add_relu, ConvolutionAddRelu,
    "cudnn_convolution_add_relu(self, weight, z, alpha, bias, stride, padding, dilation, groups)",
    kOwnLayout);
TM_CUDA_OP(cudnn_batch_norm, BatchNorm,
           "cudnn_batch_norm(input, weight, bias, running_mean, running_var, training, "
           "exponential_average_factor, epsilon)",
           kOwnLayout);
TM_CUDA_OP(cudnn_batch_norm_backward, BatchNormBackward,
           "aten::cudnn_batch_norm_backward(input, grad_output, weight, running_mean, running_var, "
           "save_mean, save_var, epsilon, reserveSpace)",
           kOwnLayout);
TM_CUDA_OP(cudnn_grid_sampler, GridSampler, "cudnn_grid_sampler(self, grid)", kPlain);
TM_CUDA_OP(cudnn_affine_grid_generator, AffineGrid,
           "cudnn_affine_grid_generator(theta, N, C, H, W)", kPlain);
TM_CUDA_OP(cudnn_rnn, Network,
           "_cudnn_rnn(input, weight, weight_stride0, weight_buf, hx, cx, mode, hidden_size, "
           "proj_size, num_layers, batch_first, dropout, train, bidirectional, batch_sizes, "
           "dropout_state)",
           kView | kRandom);

#define TM_BIASES ", input_bias=None, hidden_bias=None)"
TM_CUDA_OP(fused_lstm_cell, LstmCell,
           "aten::_thnn_fused_lstm_cell(input_gates, hidden_gates, cx" TM_BIASES, kPlain);
TM_CUDA_OP(fused_gru_cell, GruCell,
           "aten::_thnn_fused_gru_cell(input_gates, hidden_gates, hx" TM_BIASES, kPlain);
TM_CUDA_OP(fused_dropout, FusedDropout, "_fused_dropout(self, p)", kOwnLayout | kRandom);
TM_CUDA_OP(masked_scale, MaskedScale, "_masked_scale(self, mask, scale)", kPlain);

TM_RULE(CudaRules, {.adds = kFloats}, this_family);
TM_RULE(CudaRules, {.adds = kFloats - kBFloat16}, cudnn_batch_norm, cudnn_batch_norm_backward,
        cudnn_grid_sampler, cudnn_affine_grid_generator);
TM_RULE(AutocastRules, {.accelerator = Cast::kLower}, cudnn_convolution,
        cudnn_convolution_transpose, fused_lstm_cell, fused_gru_cell);
TM_RULE(AutocastRules, {.accelerator = Cast::kUnsupported}, cudnn_rnn);
TM_RULE(AutocastRules, {.accelerator = Cast::kNever}, this_family);

}  // namespace tensormeta::torch
