#include "tensormeta/torch_ops/convolution.h"

#include "autocast_tables.h"
#include "backward_ops.h"
#include "cuda_rules.h"
#include "nested/rules.h"
#include "spatial.h"
#include "tensormeta/prims/convolution.h"

namespace tensormeta::torch {
namespace {

Tensor Convolve(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                SymInts given_stride, SymInts given_padding, SymInts given_dilation,
                bool transposed, SymInts given_output_padding, SymInt groups) {
  TM_CHECK(weight.rank() >= 3, "weight must have two dimensions of channels and then the kernel's");
  const int64_t count = weight.rank() - 2;
  const Shape stride = PerDim(given_stride, count, "stride");
  const Shape padding = PerDim(given_padding, count, "padding");
  const Shape dilation = PerDim(given_dilation, count, "dilation");
  const Shape output_padding = PerDim(given_output_padding, count, "output_padding");
  const Shape shape = prims::ConvolutionShape(input, weight, bias, stride, padding, dilation,
                                              transposed, output_padding, groups);
  // Eager gives no channels for none, whatever the weight.
  if (Guard(input.size(1) == 0)) return clang::Full(WithSize(shape, 1, 0), 0, input);
  for (const SymInt size : input.shape().subspan(2)) {
    TM_CHECK(size > 0 | input.size(0) == 0, "the spatial dimensions of input must not be empty");
  }
  if (IsInteger(input.dtype()) && !input.size(0).Is(0)) {
    const bool plain = !transposed && AllAre(dilation, 1);
    CheckDType(input.dtype(), plain ? kNumbers : kInexacts | kInt64);
  }
  return WithChannelsLastIf(ConvolvesChannelsLast(input, weight, stride, output_padding, groups),
                            prims::convolution(input, weight, bias, stride, padding, dilation,
                                               transposed, output_padding, groups));
}

// The op has a gradient rule, which calls convolution_backward.
Tensor Convolved(const Tensor& input, const Tensor& weight, const MaybeTensor& bias, SymInts stride,
                 SymInts padding, SymInts dilation, bool transposed, SymInts output_padding,
                 SymInt groups) {
  if (IsDifferentiated(input, weight, bias) && kFloats.Has(input.dtype())) {
    return convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding,
                       groups);
  }
  return Convolve(input, weight, bias, stride, padding, dilation, transposed, output_padding,
                  groups);
}

Gradients ConvolutionGradient(const Backward& out, const Tensor& input, const Tensor& weight,
                              const MaybeTensor& bias, SymInts stride, SymInts padding,
                              SymInts dilation, bool transposed, SymInts output_padding,
                              SymInt groups) {
  const std::optional<SymInts> bias_sizes = bias ? std::optional(bias->shape()) : std::nullopt;
  return out.Each(convolution_backward(out.grad, input, weight, bias_sizes, stride, padding,
                                       dilation, transposed, output_padding, groups, out.Mask(3)));
}

// Applies `convolve` to an input that may have no batch.
template <class Function>
Tensor Batched(const Tensor& input, const Tensor& weight, int64_t count, Function convolve) {
  CheckImageRank(input, count);
  TM_CHECK(weight.rank() == count + 2, "weight must have ", count + 2, " dimensions, not ",
           weight.rank());
  if (input.rank() == count + 2) return convolve(input);
  return clang::squeeze(convolve(clang::unsqueeze(input, {0})), {0});
}

template <int64_t kCount>
Tensor Conv(const Tensor& input, const Tensor& weight, const MaybeTensor& bias, SymInts stride,
            SymInts padding, SymInts dilation, SymInt groups) {
  return Batched(input, weight, kCount, [&](const Tensor& batch) {
    return Convolved(batch, weight, bias, stride, padding, dilation, false, {0}, groups);
  });
}

Tensor ConvolveByMode(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                      SymInts stride, std::string_view padding, SymInts dilation, SymInt groups) {
  if (padding == "valid")
    return Convolved(input, weight, bias, stride, {0}, dilation, false, {0}, groups);
  TM_CHECK(padding == "same", "padding must be 'same', 'valid' or integers, not ", Quoted(padding));
  TM_CHECK(weight.rank() >= 3 && input.rank() == weight.rank(),
           "input and weight must have the same rank, of 3 or more");
  const int64_t count = weight.rank() - 2;
  TM_CHECK(Equal(PerDim(stride, count, "stride"), Shape(count, 1)),
           "padding='same' needs a stride of 1, not ", stride);
  const Shape spacing = PerDim(dilation, count, "dilation");
  const Shape none(count, 0);
  Shape each_side;
  Shape extra;
  for (int64_t i = 0; i < count; ++i) {
    const SymInt total = spacing[i] * (weight.size(i + 2) - 1);
    each_side.push_back(FloorDiv(total, 2));
    extra.push_back(Mod(total, 2));
  }
  const Tensor padded =
      AllAre(extra, 0) ? input : WithFormat(clang::pad(input, none, extra), SuggestedFormat(input));
  return Convolved(padded, weight, bias, stride, each_side, spacing, false, {0}, groups);
}

template <int64_t kCount>
Tensor ConvByMode(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                  SymInts stride, std::string_view padding, SymInts dilation, SymInt groups) {
  return Batched(input, weight, kCount, [&](const Tensor& batch) {
    return ConvolveByMode(batch, weight, bias, stride, padding, dilation, groups);
  });
}

template <int64_t kCount>
Tensor ConvTranspose(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                     SymInts stride, SymInts padding, SymInts output_padding, SymInt groups,
                     SymInts dilation) {
  return Batched(input, weight, kCount, [&](const Tensor& batch) {
    return Convolved(batch, weight, bias, stride, padding, dilation, true, output_padding, groups);
  });
}

Tensor ConvolveWithBackendFlags(const Tensor& input, const Tensor& weight, const MaybeTensor& bias,
                                SymInts stride, SymInts padding, SymInts dilation, bool transposed,
                                SymInts output_padding, SymInt groups, bool /*benchmark*/,
                                bool /*deterministic*/, bool /*cudnn_enabled*/,
                                bool /*allow_tf32*/) {
  return Convolved(input, weight, bias, stride, padding, dilation, transposed, output_padding,
                   groups);
}

Tensor ConvTbc(const Tensor& self, const Tensor& weight, const Tensor& bias, SymInt pad) {
  TM_CHECK(self.rank() == 3 && weight.rank() == 3,
           "input must be [time, batch, in] and weight [kernel, in, out]");
  const Tensor input = clang::permute(self, {1, 2, 0});
  const Tensor kernel = clang::permute(weight, {2, 1, 0});
  prims::ConvolutionShape(input, kernel, bias, {1}, {pad}, {1}, false, {0}, 1);
  const Tensor result = prims::convolution(input, kernel, bias, {1}, {pad}, {1}, false, {0}, 1);
  return clang::permute(result, {2, 0, 1});
}

constexpr Trait kConv = kFunctional | kOwnLayout;
constexpr DTypeSet kConvolved = kNumbers | kComplex32;

}  // namespace

TM_TORCH_FAMILY(convolution);

#define TM_PADDED_BY(padding) \
  "(input, weight, bias=None, stride=1, padding=" padding ", dilation=1, groups=1)"
#define TM_TRANSPOSED \
  "(input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1)"

TM_OP(conv1d, Conv<1>, "conv1d" TM_PADDED_BY("0"), kConv, kConvolved);
TM_OP(conv2d, Conv<2>, "conv2d" TM_PADDED_BY("0"), kConv, kConvolved);
TM_OP(conv3d, Conv<3>, "conv3d" TM_PADDED_BY("0"), kConv, kConvolved);
TM_OP(conv1d_padding, ConvByMode<1>, "conv1d.padding" TM_PADDED_BY("'valid'"), kConv, kConvolved);
TM_OP(conv2d_padding, ConvByMode<2>, "conv2d.padding" TM_PADDED_BY("'valid'"), kConv, kConvolved);
TM_OP(conv3d_padding, ConvByMode<3>, "conv3d.padding" TM_PADDED_BY("'valid'"), kConv, kConvolved);
TM_OP(conv_transpose1d, ConvTranspose<1>, "conv_transpose1d" TM_TRANSPOSED, kConv, kConvolved);
TM_OP(conv_transpose2d, ConvTranspose<2>, "conv_transpose2d.input" TM_TRANSPOSED, kConv,
      kConvolved);
TM_OP(conv_transpose3d, ConvTranspose<3>, "conv_transpose3d.input" TM_TRANSPOSED, kConv,
      kConvolved);
TM_OP(conv_tbc, ConvTbc, "conv_tbc(self, weight, bias, pad=0)", kFunctional, kNumbers);

TM_OP(convolution, Convolve,
      "convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, "
      "groups)",
      kOwnLayout, kReals);
TM_OP(convolution_with_flags, ConvolveWithBackendFlags,
      "_convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, "
      "groups, benchmark, deterministic, cudnn_enabled, allow_tf32=True)",
      kOwnLayout, kReals);
TM_OP(convolution_mode, ConvolveByMode,
      "_convolution_mode(input, weight, bias, stride, padding, dilation, groups)", kOwnLayout,
      kReals);

TM_RULE(AutocastRules, Everywhere(Cast::kLower), conv1d, conv2d, conv3d, conv1d_padding,
        conv2d_padding, conv3d_padding, conv_transpose1d, conv_transpose2d, conv_transpose3d,
        conv_tbc);
TM_RULE(AutocastRules, {.accelerator = Cast::kLower}, convolution, convolution_with_flags,
        convolution_mode);
TM_RULE(NestedRules, nested::Convolution, conv1d, conv2d, conv3d, conv1d_padding, conv2d_padding,
        conv3d_padding);
TM_RULE(CudaRules, {.lacks = kInts}, this_family);

TM_GRADIENT(convolution, ConvolutionGradient);

}  // namespace tensormeta::torch
