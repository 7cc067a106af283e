#include "tensormeta/prims/convolution.h"

#include "folding.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/prims/checks.h"

namespace tensormeta::prims {
namespace {

SymInt OutputChannels(const Tensor& a, const Tensor& weight, bool transposed, SymInt groups) {
  TM_CHECK(groups > 0, "groups must be positive, not ", groups);
  TM_CHECK(Require(weight.size(0) >= groups) && Require(Mod(weight.size(0), groups) == 0),
           "the first size of weight (", weight.size(0),
           ") must be a positive multiple of groups (", groups, ")");
  const SymInt expected = transposed ? weight.size(0) : weight.size(1) * groups;
  TM_CHECK(a.size(1) == expected, "input has ", a.size(1),
           " channels, and weight with groups=", groups, " takes ", expected);
  if (!transposed) return weight.size(0);
  TM_CHECK(weight.size(1) > 0, "weight must have an output channel");
  return weight.size(1) * groups;
}

Tensor Convolution(const Tensor& a, const Tensor& weight, const MaybeTensor& bias, SymInts stride,
                   SymInts padding, SymInts dilation, bool transposed, SymInts output_padding,
                   SymInt groups) {
  return Tensor(ConvolutionShape(a, weight, bias, stride, padding, dilation, transposed,
                                 output_padding, groups),
                a.dtype(), a.device());
}

SymInt CountConvolution(Values args, const Value& result) {
  return MultiplyAddsOfConvolution(args[0].tensor(), args[1].tensor(), result.tensor(),
                                   args[6].integer() != 0);
}

}  // namespace

Shape ConvolutionShape(const Tensor& a, const Tensor& weight, const MaybeTensor& bias,
                       SymInts stride, SymInts padding, SymInts dilation, bool transposed,
                       SymInts output_padding, SymInt groups) {
  TM_CHECK(a.rank() == weight.rank() && a.rank() >= 3 && a.rank() <= 5,
           "a batched input and weight must have the same rank, from 3 to 5, not ", a.rank(),
           " and ", weight.rank());
  const size_t count = a.rank() - 2;
  TM_CHECK(stride.size() == count && padding.size() == count && dilation.size() == count &&
               output_padding.size() == count,
           "stride, padding, dilation and output_padding must each have ", count, " entries");
  CheckSameDType(a, weight, "input and weight");
  CheckSameDevice(a, weight, "input and weight");
  Shape shape = {a.size(0), OutputChannels(a, weight, transposed, groups)};
  if (bias) {
    CheckSameDType(a, *bias, "input and bias");
    CheckSameDevice(a, *bias, "input and bias");
    TM_CHECK(Equal(bias->shape(), {shape[1]}), "bias must have one element for each of the ",
             shape[1], " output channels, not shape ", bias->shape());
  }
  for (size_t i = 0; i < count; ++i) {
    const SymInt size = a.shape()[i + 2];
    const SymInt kernel = weight.shape()[i + 2];
    TM_CHECK(stride[i] > 0 & dilation[i] > 0, "stride ", stride, " and dilation ", dilation,
             " must be positive");
    TM_CHECK(padding[i] >= 0 & output_padding[i] >= 0, "padding must not be negative");
    TM_CHECK(kernel > 0, "the kernel, ", weight.shape().subspan(2), ", must not be empty");
    const SymInt span = dilation[i] * (kernel - 1) + 1;
    if (!transposed) {
      const SymInt padded = size + 2 * padding[i];
      TM_CHECK(padded >= span, "the kernel spans ", span, " elements of spatial dimension ", i,
               ", where the padded input has only ", padded);
      shape.push_back(FloorDiv(padded - span, stride[i]) + 1);
      continue;
    }
    TM_CHECK(output_padding[i] < Max(stride[i], dilation[i]), "output_padding ", output_padding,
             " must be below stride ", stride, " or dilation ", dilation);
    shape.push_back((size - 1) * stride[i] + span + output_padding[i] - 2 * padding[i]);
    TM_CHECK(shape.back() > 0, "padding ", padding, " leaves ", shape.back(),
             " elements in spatial dimension ", i);
  }
  return shape;
}

TM_FAMILY(convolution, Layer::kPrims);

TM_OP(convolution, Convolution,
      "convolution(a, weight, bias, stride, padding, dilation, transposed, output_padding, groups)",
      kPlain, kNumbers | kComplex32);

TM_NO_RULE(FoldingRules, kNotForSizes, this_family);
TM_RULE(FlopRules, CountConvolution, convolution);

}  // namespace tensormeta::prims
