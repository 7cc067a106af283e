#include "tensormeta/torch_ops/softmax.h"

#include <limits>

#include "autocast_tables.h"
#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "nested/rules.h"
#include "reducing.h"
#include "tensormeta/clang_ops/random.h"
#include "tensormeta/clang_ops/softmax.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::torch {
namespace {

using Normalizer = decltype(clang::softmax);

template <const Normalizer& normalize>
Tensor Normalized(const Tensor& self, int64_t dim, MaybeDType dtype) {
  CanonicalDim(dim, self.rank());
  Tensor input = dtype ? clang::convert(self, *dtype) : self;
  // Eager returns from an empty input before it looks at the dtype.
  if (!kFloats.Has(input.dtype()) && Guard(input.numel() == 0)) return input;
  CheckDType(input.dtype(), kFloats, dtype ? "dtype" : "input");
  return normalize(input, dim);
}

template <const auto& kOp>
Tensor Functional(const Tensor& input, std::optional<int64_t> dim, int64_t /*stacklevel*/,
                  MaybeDType dtype) {
  const int64_t guess = input.rank() <= 1 || input.rank() == 3 ? 0 : 1;
  return kOp(input, dim.value_or(guess), dtype);
}

Tensor SafeSoftmax(const Tensor& self, int64_t dim, MaybeDType dtype) {
  CheckDType(self.dtype(), kAllDTypes - kComplexes);
  return Normalized<clang::safe_softmax>(self, dim, dtype);
}

Tensor FullMask(const Tensor& self, const Tensor& mask, std::optional<int64_t> mask_type) {
  TM_CHECK(mask.dtype() == kBool, "mask must be bool, not ", mask.dtype());
  CheckSameDevice(self, mask, "input and mask");
  if (self.rank() != 4 || mask.rank() != 2 || (mask_type != 0 && mask_type != 1)) {
    CheckSameShape(self, mask, "input and mask");
    return mask;
  }
  const Shape expected = {self.size(mask_type == 0 ? 2 : 0), self.size(3)};
  TM_CHECK(Equal(mask.shape(), expected), "with mask_type=", *mask_type, ", mask must have shape ",
           expected);
  return clang::unsqueeze(mask, mask_type == 0 ? Dims{0, 1} : Dims{1, 2});
}

Tensor MaskedSoftmax(const Tensor& self, const Tensor& mask, std::optional<int64_t> dim,
                     std::optional<int64_t> mask_type) {
  const Tensor left_out = FullMask(self, mask, mask_type);
  const Tensor scores = clang::where(left_out, -std::numeric_limits<double>::infinity(), self);
  return clang::softmax(scores, dim.value_or(-1));
}

Tensor Softmin(const Tensor& input, std::optional<int64_t> dim, int64_t stacklevel,
               MaybeDType dtype) {
  return Functional<softmax>(-input, dim, stacklevel, dtype);
}

Tensor GumbelSoftmax(const Tensor& logits, const Operand& tau, bool hard, double /*eps*/,
                     int64_t dim) {
  const Tensor wide = clang::Widen(logits);
  const Tensor noise =
      -clang::log(-clang::log(clang::uniform(logits.shape(), wide.dtype(), logits.device())));
  Tensor soft = clang::convert(clang::softmax((wide + noise) / tau, dim), ResultType(logits, tau));
  if (!hard) return soft;
  const Tensor chosen = clang::scatter(clang::Full(soft.shape(), 0, soft), dim,
                                       clang::argmax(soft, dim, true), 1, "replace");
  // One-hot in value, with the gradient of `soft`.
  return chosen - prims::detach(soft) + soft;
}

template <const Normalizer& normalize>
Tensor Kernel(const Tensor& self, int64_t dim, bool half_to_float) {
  TM_CHECK(!half_to_float || (self.dtype() == kFloat16 && !self.device().is_cpu()),
           "half_to_float is for float16 on an accelerator");
  return Normalized<normalize>(self, dim, half_to_float ? kFloat32 : self.dtype());
}

template <bool kLog>
Tensor BackwardData(const Tensor& grad_output, const Tensor& output, int64_t dim,
                    DType input_dtype) {
  CheckSameDType(grad_output, output, "grad_output and output");
  CheckSameShape(grad_output, output, "grad_output and output");
  const Tensor result =
      (kLog ? clang::LogSoftmaxAdjoint : clang::SoftmaxAdjoint)(grad_output, output, dim);
  // This undoes half_to_float.
  const bool narrows = output.dtype() == kFloat32 && input_dtype == kFloat16;
  TM_CHECK(!narrows || !output.device().is_cpu(),
           "only an accelerator narrows float32 to float16 here");
  return clang::convert(result, narrows ? kFloat16 : output.dtype());
}

constexpr Trait kExact = kOut | kExactOut;

template <const auto& kBackward, class Last>
Tensor FromResult(const Backward& out, const Tensor& /*self*/, int64_t dim, Last /*last*/) {
  return kBackward(out.grad, out.value, dim, out.value.dtype());
}

}  // namespace

TM_TORCH_FAMILY(softmax);

TM_OP(softmax, Normalized<clang::softmax>, "softmax.int(self, dim, dtype=None)", kMethod | kExact);
TM_OP(log_softmax, Normalized<clang::log_softmax>, "log_softmax.int(self, dim, dtype=None)",
      kMethod | kExact);
TM_OP(safe_softmax, SafeSoftmax, "_safe_softmax(self, dim, dtype=None)");

TM_OP(nn_softmax, Functional<softmax>, "nn::softmax(input, dim=None, _stacklevel=3, dtype=None)");
TM_OP(nn_log_softmax, Functional<log_softmax>,
      "nn::log_softmax(input, dim=None, _stacklevel=3, dtype=None)");
TM_OP(softmin, Softmin, "nn::softmin(input, dim=None, _stacklevel=3, dtype=None)");

TM_OP(gumbel_softmax, GumbelSoftmax,
      "nn::gumbel_softmax(logits, tau=1, hard=False, eps=1e-10, dim=-1)", kRandom, kFloats);

TM_OP(softmax_kernel, Kernel<clang::softmax>, "_softmax(self, dim, half_to_float)", kExact);
TM_OP(log_softmax_kernel, Kernel<clang::log_softmax>, "_log_softmax(self, dim, half_to_float)",
      kExact);
TM_OP(softmax_backward_data, BackwardData<false>,
      "_softmax_backward_data(grad_output, output, dim, input_dtype)", kPlain, kFloats);
TM_OP(log_softmax_backward_data, BackwardData<true>,
      "_log_softmax_backward_data(grad_output, output, dim, input_dtype)", kPlain, kFloats);

TM_OP(masked_softmax, MaskedSoftmax, "_masked_softmax(self, mask, dim=None, mask_type=None)",
      kLikeInput, kFloats);

TM_ALIAS("special::softmax", "softmax");
TM_ALIAS("special::log_softmax", "log_softmax");

TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32UnlessTyped}, softmax, log_softmax, nn_softmax,
        nn_log_softmax, softmin);
TM_RULE(NestedRules, nested::Softmax, softmax, log_softmax, nn_softmax, nn_log_softmax,
        softmax_kernel, log_softmax_kernel);
TM_RULE(NestedRules, nested::AlongDim, softmin);
// Eager takes a logarithm first.
TM_RULE(AutocastRules, {.accelerator = Cast::kFloat32}, gumbel_softmax);

TM_RULE(BatchingRules, batching::SameOp, softmax, log_softmax, safe_softmax);

TM_GRADIENT(softmax, FromResult<softmax_backward_data, MaybeDType>);
TM_GRADIENT(safe_softmax, FromResult<softmax_backward_data, MaybeDType>);
TM_GRADIENT(softmax_kernel, FromResult<softmax_backward_data, bool>);
TM_GRADIENT(log_softmax, FromResult<log_softmax_backward_data, MaybeDType>);
TM_GRADIENT(log_softmax_kernel, FromResult<log_softmax_backward_data, bool>);
// A row that is masked whole is NaN, and has no gradient.
TM_GRADIENT(masked_softmax, [](const Backward& out, const Tensor& self, const Tensor& mask,
                               std::optional<int64_t> dim, std::optional<int64_t> mask_type) {
  const Tensor left_out = FullMask(self, mask, mask_type);
  const Tensor weights = clang::where(left_out, 0, out.value);
  return softmax_backward_data(out.grad, weights, dim.value_or(-1), self.dtype());
});

}  // namespace tensormeta::torch
