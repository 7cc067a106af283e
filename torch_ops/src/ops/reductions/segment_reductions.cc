#include "tensormeta/torch_ops/segment_reductions.h"

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "family.h"
#include "prims/internal/flop_rules.h"

namespace tensormeta::torch {
namespace {

Tensor SegmentReduce(const Tensor& data, std::string_view reduce, const MaybeTensor& lengths,
                     const MaybeTensor& indices, const MaybeTensor& offsets, int64_t axis,
                     bool unsafe, std::optional<Scalar> initial) {
  axis = CanonicalDim(axis, data.rank());
  TM_CHECK(!indices, "PyTorch does not take indices yet: pass lengths or offsets");
  TM_CHECK(lengths || offsets, "either lengths or offsets must be given");
  TM_CHECK(reduce == "sum" || reduce == "prod" || reduce == "mean" || reduce == "max" ||
               reduce == "amax" || reduce == "min" || reduce == "amin",
           "reduce must be 'sum', 'prod', 'mean', 'max' or 'min', not ", Quoted(reduce));
  const Tensor& runs = offsets ? *offsets : *lengths;
  const char* const name = offsets ? "offsets" : "lengths";
  CheckSameDevice(data, runs, "the operands");
  TM_CHECK(axis == runs.rank() - 1 && axis < data.rank(), "axis (", axis,
           ") must be a dimension of data, and the last of ", name);
  // Eager does not check this, and reads out of bounds.
  TM_CHECK_AS(kUnsupported, Equal(runs.shape().first(axis), data.shape().first(axis)), name,
              " must have the sizes of data before axis");
  TM_CHECK(!offsets || Require(runs.size(-1) > 0),
           "offsets must have at least one entry along axis");
  TM_CHECK(offsets || unsafe || Require(runs.numel() > 0),
           "lengths must not be empty, unless unsafe=True");
  CheckDType(runs.dtype(), kInt32 | kInt64, name);
  if (initial) CheckFits(*initial, data.dtype(), "initial");
  const SymInt count = offsets ? runs.size(-1) - 1 : runs.size(-1);
  return Tensor(WithSize(data.shape(), axis, count), data.dtype(), data.device());
}

Tensor SegmentReduceBackward(const Tensor& grad, const Tensor& output, const Tensor& data,
                             std::string_view reduce, const MaybeTensor& lengths,
                             const MaybeTensor& offsets, int64_t axis,
                             std::optional<Scalar> initial) {
  const Tensor forward =
      SegmentReduce(data, reduce, lengths, std::nullopt, offsets, axis, true, initial);
  for (const Tensor* result : {&grad, &output}) CheckGradient(*result, data, forward.shape());
  return Tensor::Contiguous(data, data.dtype());
}

}  // namespace

TM_TORCH_FAMILY(segment_reductions);

TM_OP(segment_reduce, SegmentReduce,
      "segment_reduce(data, reduce, *, lengths=None, indices=None, offsets=None, axis=0, "
      "unsafe=False, initial=None)",
      kLeaf, kFloats);
TM_ALIAS("_segment_reduce", "segment_reduce");

TM_OP(segment_reduce_backward, SegmentReduceBackward,
      "aten::_segment_reduce_backward(grad, output, data, reduce, *, lengths=None, offsets=None, "
      "axis=0, initial=None)",
      kLeaf, kFloats);

TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::Loop, this_family);

TM_GRADIENT(segment_reduce, [](const Backward& out, const Tensor& data, std::string_view reduce,
                               const MaybeTensor& lengths, const MaybeTensor& /*indices*/,
                               const MaybeTensor& offsets, int64_t axis, bool /*unsafe*/,
                               std::optional<Scalar> initial) {
  return segment_reduce_backward(out.grad, out.value, data, reduce, lengths, offsets,
                                 CanonicalDim(axis, data.rank()), initial);
});
TM_NO_RULE(GradientRules, kNoneInEager, segment_reduce_backward);

}  // namespace tensormeta::torch
