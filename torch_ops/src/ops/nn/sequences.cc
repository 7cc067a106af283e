#include "tensormeta/torch_ops/sequences.h"

#include <limits>
#include <vector>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "forms.h"
#include "prims/internal/flop_rules.h"
#include "reduction_mode.h"
#include "regroup.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::torch {
namespace {

// `counts` are the lengths of the sequences, or the sizes of the batch at each step.
void CheckCounts(const Tensor& counts, std::string_view name) {
  TM_CHECK(counts.rank() == 1 && counts.dtype() == kInt64 && counts.device().is_cpu(), name,
           " must be an int64 vector on the CPU, not ", counts);
  TM_CHECK(counts.size(0) > 0, name, " must not be empty");
}

TensorPair PackPaddedSequence(const Tensor& input, const Tensor& lengths, bool batch_first) {
  TM_CHECK(input.numel() > 0, "an empty tensor cannot be packed");
  const Tensor steps = batch_first ? clang::transpose(input, 0, 1) : input;
  CheckCounts(lengths, "lengths");
  TM_CHECK(lengths.size(0) == steps.size(1), "there are ", lengths.size(0),
           " lengths for a batch of ", steps.size(1));
  const Tensor falling = clang::ge(clang::slice(lengths, 0, 0, -1), clang::slice(lengths, 0, 1));
  TM_CHECK(clang::RequireAll(clang::gt(lengths, 0)) && clang::RequireAll(falling),
           "lengths must be positive and in decreasing order: sort them, or pass "
           "enforce_sorted=False");
  const SymInt longest = clang::ReadSize(clang::select(lengths, 0, 0), "the longest length");
  TM_CHECK(longest <= steps.size(0), "the longest length (", longest, ") exceeds the ",
           steps.size(0), " steps of input");
  const Tensor present = clang::lt(clang::positions({longest, 1}, 0, kCpu), lengths);
  return {clang::index(steps, clang::NonzeroIndices(present)),
          clang::sum(clang::convert(present, kInt64), {1})};
}

TensorPair PadPackedSequence(const Tensor& data, const Tensor& batch_sizes, bool batch_first,
                             const Scalar& padding_value, SymInt total_length) {
  CheckCounts(batch_sizes, "batch_sizes");
  TM_CHECK(data.rank() > 0, "data must have a dimension");
  const SymInt longest = batch_sizes.size(0);
  TM_CHECK(total_length <= 0 | total_length >= longest, "total_length (", total_length,
           ") must be at least the longest length, ", longest);
  const SymInt batch = clang::ReadSize(clang::select(batch_sizes, 0, 0), "the batch size");
  const Tensor sizes =
      clang::unsqueeze(clang::pad(batch_sizes, {0}, {Max(total_length - longest, 0)}), {1});
  const Tensor sequence = clang::Iota(batch, kCpu);
  const Tensor present = clang::lt(sequence, sizes);
  const Tensor row = clang::where(present, clang::cumsum(sizes, 0) - sizes + sequence, 0);
  const Tensor mask =
      clang::unsqueeze(clang::to_device(present, data.device()), DimRange(2, data.rank() + 1));
  const Tensor padded = WithFormat(
      clang::where(mask, clang::index(data, {row}), CastNumber(padding_value, data.dtype())),
      MemoryFormat::kContiguous);
  return {batch_first ? clang::transpose(padded, 0, 1) : padded,
          clang::sum(clang::convert(present, kInt64), {0})};
}

// Returns the batch size, which is 1 for [steps, classes].
SymInt CheckAlignment(const Tensor& log_probs, const Tensor& targets, SymInt input_count,
                      SymInt target_count, int64_t blank) {
  TM_CHECK(log_probs.rank() == 2 || log_probs.rank() == 3,
           "log_probs must be [steps, batch, classes] or [steps, classes]");
  CheckDType(log_probs.dtype(), kFullFloats, "log_probs");
  TM_CHECK(log_probs.numel() > 0, "log_probs must not be empty");
  TM_CHECK(targets.rank() == 1 || targets.rank() == 2, "targets must have 1 or 2 dimensions");
  TM_CHECK(blank >= 0 && Require(blank < log_probs.size(-1)), "blank (", blank,
           ") must be one of the ", log_probs.size(-1), " classes");
  const SymInt batch = log_probs.rank() == 3 ? log_probs.size(1) : 1;
  TM_CHECK(input_count == batch & target_count == batch,
           "input_lengths and target_lengths must each have one entry for each of the ", batch,
           " sequences");
  TM_CHECK(targets.rank() == 1 || Require(targets.size(0) == batch),
           "targets must have one row for each of the ", batch, " sequences");
  return batch;
}

// Returns the longest target.
SymInt CheckLengths(const Tensor& log_probs, const Tensor& targets, SymInts input_lengths,
                    SymInts target_lengths, int64_t blank) {
  CheckAlignment(log_probs, targets, input_lengths.size(), target_lengths.size(), blank);
  for (const SymInt length : input_lengths) {
    TM_CHECK(length >= 0 & length <= log_probs.size(0), "input length ", length,
             " must be between 0 and the ", log_probs.size(0), " steps of log_probs");
  }
  SymInt longest = 0;
  for (const SymInt length : target_lengths) {
    TM_CHECK(length >= 0, "target length ", length, " must not be negative");
    longest = Max(longest, length);
  }
  TM_CHECK(
      targets.rank() == 1 ? Sum(target_lengths) == targets.size(0) : longest <= targets.size(1),
      "target_lengths ", target_lengths, " do not suit targets of shape ", targets.shape());
  return longest;
}

Tensor CtcResult(const Tensor& log_probs, int64_t reduction) {
  const bool each = reduction != kMeanReduction && reduction != kSumReduction;
  return Tensor(log_probs.shape().subspan(1, each ? log_probs.rank() - 2 : 0), log_probs.dtype(),
                log_probs.device());
}

// It has no derivative.
Tensor AlignmentTable(const Tensor& log_probs, SymInt states) {
  return Tensor({log_probs.size(1), log_probs.size(0), states}, log_probs.dtype(),
                log_probs.device())
      .SetFlag(Tensor::kDetached, true);
}

Tensor CtcLoss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
               const Tensor& target_lengths, int64_t blank, int64_t reduction,
               bool /*zero_infinity*/) {
  TM_CHECK(IsInteger(input_lengths.dtype()) && IsInteger(target_lengths.dtype()),
           "input_lengths and target_lengths must be integers");
  CheckAlignment(log_probs, targets, input_lengths.numel(), target_lengths.numel(), blank);
  return CtcResult(log_probs, reduction);
}

Tensor CtcLossOfLists(const Tensor& log_probs, const Tensor& targets, SymInts input_lengths,
                      SymInts target_lengths, int64_t blank, int64_t reduction,
                      bool zero_infinity) {
  CheckLengths(log_probs, targets, input_lengths, target_lengths, blank);
  const bool batched = log_probs.rank() == 3;
  const Tensor steps = batched ? log_probs : clang::unsqueeze(log_probs, {1});
  const Tensor labels = clang::convert(clang::to_device(targets, steps.device()), kInt64);
  Tensor losses = std::get<0>(
      native_ctc_loss(steps, labels, input_lengths, target_lengths, blank, zero_infinity));
  if (zero_infinity) {
    losses = clang::where(clang::eq(losses, std::numeric_limits<double>::infinity()), 0, losses);
  }
  if (reduction == kSumReduction) return clang::sum(losses, {0});
  if (reduction != kMeanReduction) return batched ? losses : clang::squeeze(losses, {0});
  std::vector<Scalar> divisors;
  for (const SymInt length : target_lengths) divisors.emplace_back(Max(length, 1));
  return clang::mean(losses / clang::constant(divisors, losses.shape(), kInt64, losses.device()),
                     {0});
}

TensorPair NativeCtcLoss(const Tensor& log_probs, const Tensor& targets, SymInts input_lengths,
                         SymInts target_lengths, int64_t blank, bool /*zero_infinity*/) {
  TM_CHECK(log_probs.rank() == 3, "log_probs must be [steps, batch, classes]");
  const SymInt longest = CheckLengths(log_probs, targets, input_lengths, target_lengths, blank);
  return {CtcResult(log_probs, kNoReduction), AlignmentTable(log_probs, 2 * longest + 1)};
}

TensorPair NativeCtcLossOfTensors(const Tensor& log_probs, const Tensor& targets,
                                  const Tensor& input_lengths, const Tensor& target_lengths,
                                  int64_t blank, bool zero_infinity) {
  TM_CHECK(log_probs.rank() == 3, "log_probs must be [steps, batch, classes]");
  TM_CHECK(IsInteger(targets.dtype()), "targets must be integers, not ", targets.dtype());
  const Tensor losses = CtcLoss(log_probs, targets, input_lengths, target_lengths, blank,
                                kNoReduction, zero_infinity);
  const SymInt states = NewDataDependentSize("the longest target", 1, 2 * targets.size(-1) + 1);
  return {losses, AlignmentTable(log_probs, states)};
}

template <class Lengths>
Tensor CtcBackward(const Tensor& grad, const Tensor& log_probs, const Tensor& /*targets*/,
                   Lengths /*input_lengths*/, Lengths /*target_lengths*/,
                   const Tensor& neg_log_likelihood, const Tensor& log_alpha, int64_t /*blank*/,
                   bool /*zero_infinity*/) {
  TM_CHECK(log_probs.rank() == 3 && log_alpha.rank() == 3,
           "log_probs must be [steps, batch, classes], and log_alpha [batch, steps, states]");
  for (const Tensor* each : {&grad, &neg_log_likelihood}) {
    CheckGradient(*each, log_probs, {log_probs.size(1)});
  }
  return Tensor::Contiguous(log_probs, log_probs.dtype());
}

template <const auto& kBackward, class Lengths>
Tensor NativeCtcGradient(const Backward& out, const Tensor& log_probs, const Tensor& targets,
                         Lengths input_lengths, Lengths target_lengths, int64_t blank,
                         bool zero_infinity) {
  return kBackward(out.grad, log_probs, targets, input_lengths, target_lengths, out.value,
                   out.values[1], blank, zero_infinity);
}

// The table of alignments has a size that depends on the lengths, so it is made again here and not
// saved. That size reaches no result.
Tensor CtcGradient(const Backward& out, const Tensor& log_probs, const Tensor& targets,
                   const Tensor& input_lengths, const Tensor& target_lengths, int64_t blank,
                   int64_t reduction, bool zero_infinity) {
  const Tensor batch = log_probs.rank() == 3 ? log_probs : clang::unsqueeze(log_probs, {1});
  const SymInt count = batch.size(1);
  const Tensor steps = Regrouped(input_lengths, {count});
  const Tensor labels = Regrouped(target_lengths, {count});
  const Scoped allowed(context.data_dependent_shapes, true);
  const auto [losses, table] =
      native_ctc_loss_tensor(batch, targets, steps, labels, blank, zero_infinity);
  Tensor grad = clang::expand(out.grad, {count});
  if (reduction == kMeanReduction) {
    grad = grad / (clang::to_device(clang::maximum(labels, 1), grad.device()) * count);
  }
  return Regrouped(ctc_loss_backward_tensor(grad, batch, targets, steps, labels, losses, table,
                                            blank, zero_infinity),
                   log_probs.shape());
}

Tensor FunctionalCtcLoss(const Tensor& log_probs, const Tensor& targets,
                         const Tensor& input_lengths, const Tensor& target_lengths, int64_t blank,
                         std::string_view reduction, bool zero_infinity) {
  return ctc_loss(log_probs, targets, input_lengths, target_lengths, blank,
                  ReductionMode(reduction), zero_infinity);
}

Tensor FunctionalCtcLossOfLists(const Tensor& log_probs, const Tensor& targets,
                                SymInts input_lengths, SymInts target_lengths, int64_t blank,
                                std::string_view reduction, bool zero_infinity) {
  return ctc_loss_lists(log_probs, targets, input_lengths, target_lengths, blank,
                        ReductionMode(reduction), zero_infinity);
}

}  // namespace

TM_TORCH_FAMILY(sequences);

TM_OP(pack_padded_sequence, PackPaddedSequence,
      "_pack_padded_sequence(input, lengths, batch_first)");
TM_OP(pad_packed_sequence, PadPackedSequence,
      "_pad_packed_sequence(data, batch_sizes, batch_first, padding_value, total_length)",
      kOwnLayout);

#define TM_CTC "(log_probs, targets, input_lengths, target_lengths, blank=0, "

// Called from Python as torch.name, these do not reduce by default, and as torch.ops.aten.name they
// do.
TM_OP(aten_ctc_loss, Calls<ctc_loss>,
      "aten::ctc_loss.Tensor" TM_CTC "reduction=1, zero_infinity=False)");
TM_OP(ctc_loss, CtcLoss, "ctc_loss.Tensor" TM_CTC "reduction=0, zero_infinity=False)", kLeaf);
TM_OP(aten_ctc_loss_lists, Calls<ctc_loss_lists>,
      "aten::ctc_loss.IntList" TM_CTC "reduction=1, zero_infinity=False)");
TM_OP(ctc_loss_lists, CtcLossOfLists,
      "ctc_loss.IntList" TM_CTC "reduction=0, zero_infinity=False)");

TM_OP(native_ctc_loss_tensor, NativeCtcLossOfTensors,
      "_ctc_loss.Tensor" TM_CTC "zero_infinity=False)", kLeaf);
TM_OP(native_ctc_loss, NativeCtcLoss, "_ctc_loss" TM_CTC "zero_infinity=False)", kLeaf);
TM_OP(nn::ctc_loss, FunctionalCtcLoss,
      "nn::ctc_loss.Tensor" TM_CTC "reduction='mean', zero_infinity=False)");
TM_OP(nn::ctc_loss_lists, FunctionalCtcLossOfLists,
      "nn::ctc_loss.IntList" TM_CTC "reduction='mean', zero_infinity=False)");

#define TM_CTC_BACKWARD                                                                       \
  "(grad, log_probs, targets, input_lengths, target_lengths, neg_log_likelihood, log_alpha, " \
  "blank, zero_infinity=False)"
TM_OP(ctc_loss_backward_tensor, CtcBackward<const Tensor&>,
      "aten::_ctc_loss_backward.Tensor" TM_CTC_BACKWARD, kLeaf, kFullFloats);
TM_OP(ctc_loss_backward, CtcBackward<SymInts>, "aten::_ctc_loss_backward" TM_CTC_BACKWARD, kLeaf,
      kFullFloats);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, aten_ctc_loss, ctc_loss, aten_ctc_loss_lists,
        ctc_loss_lists);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::Loop, this_family);

TM_GRADIENT(ctc_loss, CtcGradient);
TM_GRADIENT(native_ctc_loss, NativeCtcGradient<ctc_loss_backward, SymInts>);
TM_GRADIENT(native_ctc_loss_tensor, NativeCtcGradient<ctc_loss_backward_tensor, const Tensor&>);
TM_NO_RULE(GradientRules, kNoneInEager, ctc_loss_backward, ctc_loss_backward_tensor);

}  // namespace tensormeta::torch
