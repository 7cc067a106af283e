#include "tensormeta/torch_ops/padding.h"

#include <algorithm>
#include <array>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/adjoints.h"
#include "cuda_rules.h"
#include "family.h"
#include "regroup.h"

namespace tensormeta::torch {
namespace {

// The amounts for the last dimensions, in the order of those dimensions.
struct Amounts {
  Amounts(const Tensor& self, SymInts pad) : first(self.rank() - std::ssize(pad) / 2) {
    TM_CHECK(pad.size() % 2 == 0 && first >= 0, "the padding ", pad,
             " must have two entries for each padded dimension, of which there may be up to ",
             self.rank());
    for (size_t i = pad.size(); i > 0; i -= 2) {
      low.push_back(pad[i - 2]);
      high.push_back(pad[i - 1]);
    }
  }

  int64_t first;
  Shape low;
  Shape high;
};

Tensor ConstantPad(const Tensor& self, SymInts pad, const Scalar& value) {
  const Amounts amounts(self, pad);
  if (std::ranges::any_of(pad, [](SymInt amount) { return !Provable(amount <= 0); })) {
    CheckDType(self.dtype(), kUnpackedDTypes);
    if (!Identical(value, 0)) CheckFits(value, self.dtype());
    return WithFormat(clang::pad(self, amounts.low, amounts.high, value), SuggestedFormat(self));
  }
  // With nothing to add, eager clones what is left, which keeps any order of dimensions.
  Tensor kept = self;
  for (int64_t i = 0; i < std::ssize(amounts.low); ++i) {
    const int64_t dim = amounts.first + i;
    const SymInt length = self.size(dim) + amounts.low[i] + amounts.high[i];
    TM_CHECK(length >= 0, "the padding ", pad, " removes more than the ", self.size(dim),
             " elements of dimension ", dim);
    kept = clang::narrow(kept, dim, -amounts.low[i], length);
  }
  return clang::clone(kept);
}

enum class Border : uint8_t { kReflect, kReplicate };

// Where in a dimension of `size` each of the `length` padded elements comes from.
Tensor SourcePositions(Border border, SymInt size, SymInt low, SymInt length, Device device) {
  const Tensor position = clang::Iota(length, device) - low;
  const SymInt last = size - 1;
  if (border == Border::kReplicate) return clang::minimum(clang::maximum(position, 0), last);
  return last - clang::abs(last - clang::abs(position));
}

Tensor PadFromBorder(const Tensor& self, SymInts padding, Border border, int64_t count) {
  TM_CHECK(std::ssize(padding) == 2 * count, "the padding ", padding, " must have ", 2 * count,
           " entries");
  const bool batched = self.rank() == count + 2;
  TM_CHECK(batched || self.rank() == count + 1, "the input must have ", count + 1, " or ",
           count + 2, " dimensions, not ", self.rank());
  TM_CHECK(Product(self.shape().subspan(batched ? 1 : 0)) > 0,
           "only the batch dimension of the input may be empty");
  const Amounts amounts(self, padding);
  Tensor padded = self;
  SymBool any_left = false;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t dim = amounts.first + i;
    const SymInt size = self.size(dim);
    const SymInt low = amounts.low[i];
    const SymInt high = amounts.high[i];
    TM_CHECK(border != Border::kReflect || (Require(low < size) && Require(high < size)),
             "a reflection must be shorter than what it reflects, but dimension ", dim,
             " has size ", size, " and padding (", low, ", ", high, ")");
    const SymInt length = size + low + high;
    TM_CHECK(length >= 0, "the padding ", padding, " removes more than the ", size,
             " elements of dimension ", dim);
    any_left = any_left | length > 0;
    if (low.Is(0) && high.Is(0)) continue;
    padded = clang::take(padded, dim, SourcePositions(border, size, low, length, self.device()));
  }
  TM_CHECK(any_left, "the padding ", padding, " must leave some elements");
  return padded;
}

template <Border kBorder, int64_t kCount>
Tensor BorderPad(const Tensor& self, SymInts padding) {
  return PadFromBorder(self, padding, kBorder, kCount);
}

template <Border kBorder, int64_t kCount>
Tensor BorderPadBackward(const Tensor& grad_output, const Tensor& self, SymInts padding) {
  CheckGradient(grad_output, self, OutputShape(BorderPad<kBorder, kCount>, self, padding));
  const Amounts amounts(self, padding);
  Tensor sums = grad_output;
  for (int64_t dim = amounts.first; dim < self.rank(); ++dim) {
    const Tensor sources = SourcePositions(
        kBorder, self.size(dim), amounts.low[dim - amounts.first], sums.size(dim), self.device());
    sums = clang::TakeAdjoint(sums, WithSize(sums.shape(), dim, self.size(dim)), dim, sources);
  }
  return WithFormat(sums, SuggestedFormat(self));
}

// Negative amounts crop first, and what is left wraps around.
Tensor CircularPad(const Tensor& self, SymInts pad) {
  const Amounts amounts(self, pad);
  TM_CHECK(amounts.first == 1 || amounts.first == 2, "circular padding leaves out the first 1 or ",
           "2 dimensions, not ", amounts.first);
  Tensor padded = self;
  for (int64_t i = 0; i < std::ssize(amounts.low); ++i) {
    const int64_t dim = amounts.first + i;
    const SymInt low = amounts.low[i];
    const SymInt high = amounts.high[i];
    const SymInt length = self.size(dim) + Min(low, 0) + Min(high, 0);
    TM_CHECK(Require(length >= 0) && Require(low <= length) && Require(high <= length),
             "the padding (", low, ", ", high, ") must wrap around dimension ", dim, ", of size ",
             self.size(dim), ", at most once");
    const Tensor kept = clang::narrow(padded, dim, Max(-low, 0), length);
    padded = clang::cat({clang::narrow(kept, dim, length - Max(low, 0), Max(low, 0)), kept,
                         clang::narrow(kept, dim, 0, Max(high, 0))},
                        dim);
  }
  return padded;
}

Tensor Pad(const Tensor& input, SymInts pad, std::string_view mode,
           const std::optional<Scalar>& value) {
  TM_CHECK_AS(kNotImplemented,
              mode == "constant" || mode == "reflect" || mode == "replicate" || mode == "circular",
              "mode must be 'constant', 'reflect', 'replicate' or 'circular'");
  TM_CHECK_TYPE(!value || !value->is_complex(), "value must be real, not ", value);
  if (mode == "constant") return constant_pad_nd(input, pad, ToFloat(value.value_or(0)));
  const Amounts amounts(input, pad);
  TM_CHECK(!value || Require(*value == 0), "only constant padding takes a value");
  const size_t count = amounts.low.size();
  TM_CHECK_AS(kNotImplemented, count >= 1 && count <= 3 && amounts.first >= 1 && amounts.first <= 2,
              "mode '", mode, "' pads the last 1, 2 or 3 dimensions, after 1 or 2 others, and ",
              "here it would pad ", count, " of ", input.rank());
  if (mode == "circular") return pad_circular(input, pad);
  static const std::array kReflections = {&reflection_pad1d, &reflection_pad2d, &reflection_pad3d};
  static const std::array kReplications = {&replication_pad1d, &replication_pad2d,
                                           &replication_pad3d};
  return (*(mode == "reflect" ? kReflections : kReplications)[count - 1])(input, pad);
}

Tensor PadSequence(Tensors sequences, bool batch_first, const Scalar& padding_value,
                   std::string_view padding_side) {
  TM_CHECK(!sequences.empty(), "there must be at least one sequence");
  TM_CHECK(padding_side == "left" || padding_side == "right",
           "padding_side must be 'left' or 'right'");
  const Tensor& first = sequences[0];
  TM_CHECK(first.rank() > 0, "a sequence must have a dimension");
  SymInt longest = 0;
  for (const Tensor& sequence : sequences) longest = Max(longest, sequence.size(0));
  CheckFits(padding_value, first.dtype(), "padding_value");
  const Shape none(first.rank());
  TensorList padded;
  for (const Tensor& sequence : sequences) {
    const Common common = {WithSize(first.shape(), 0, sequence.size(0)), first.device()};
    TM_CHECK(BroadcastsTo(sequence.shape(), common.shape), "sequences may differ only in length, ",
             "and two are ", first.shape(), " and ", sequence.shape());
    const Shape missing = WithSize(none, 0, longest - sequence.size(0));
    const bool left = padding_side == "left";
    padded.push_back(clang::pad(Conform(sequence, first.dtype(), common).tensor(),
                                left ? missing : none, left ? none : missing, padding_value));
  }
  return clang::stack(padded, batch_first ? 0 : 1);
}

}  // namespace

TM_TORCH_FAMILY(padding);

TM_OP(pad, Pad, "nn::pad(input, pad, mode='constant', value=None)", kOwnLayout);
TM_OP(constant_pad_nd, ConstantPad, "constant_pad_nd(self, pad, value=0)", kOwnLayout);
TM_OP(reflection_pad1d, BorderPad<Border::kReflect, 1>, "aten::reflection_pad1d(self, padding)",
      kKeepsFormat, kNumbers);
TM_OP(reflection_pad2d, BorderPad<Border::kReflect, 2>, "aten::reflection_pad2d(self, padding)",
      kKeepsFormat, kNumbers);
TM_OP(reflection_pad3d, BorderPad<Border::kReflect, 3>, "aten::reflection_pad3d(self, padding)",
      kKeepsFormat, kNumbers);
TM_OP(replication_pad1d, BorderPad<Border::kReplicate, 1>, "aten::replication_pad1d(self, padding)",
      kKeepsFormat, kNumbers);
TM_OP(replication_pad2d, BorderPad<Border::kReplicate, 2>, "aten::replication_pad2d(self, padding)",
      kKeepsFormat, kNumbers);
TM_OP(replication_pad3d, BorderPad<Border::kReplicate, 3>, "aten::replication_pad3d(self, padding)",
      kKeepsFormat, kNumbers);
TM_OP(pad_circular, CircularPad, "aten::_pad_circular(self, pad)");
TM_OP(pad_sequence, PadSequence,
      "aten::pad_sequence(sequences, batch_first=False, padding_value=0.0, padding_side='right')",
      kPlain, kUnpackedDTypes);

#define TM_BACKWARD(op, border, count)                  \
  TM_OP(op, (BorderPadBackward<Border::border, count>), \
        "aten::" #op "(grad_output, self, padding)", kOwnLayout, kInexacts)
TM_BACKWARD(reflection_pad1d_backward, kReflect, 1);
TM_BACKWARD(reflection_pad2d_backward, kReflect, 2);
TM_BACKWARD(reflection_pad3d_backward, kReflect, 3);
TM_BACKWARD(replication_pad1d_backward, kReplicate, 1);
TM_BACKWARD(replication_pad2d_backward, kReplicate, 2);
TM_BACKWARD(replication_pad3d_backward, kReplicate, 3);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, reflection_pad1d, reflection_pad2d,
        replication_pad1d, replication_pad2d, replication_pad3d);
TM_RULE(CudaRules, {.order = Order::kRowMajor}, reflection_pad1d, reflection_pad2d,
        reflection_pad3d, replication_pad1d, replication_pad2d, replication_pad3d);

}  // namespace tensormeta::torch
