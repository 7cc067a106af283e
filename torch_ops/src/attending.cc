#include "attending.h"

#include "regroup.h"
#include "tensormeta/clang_ops/softmax.h"
#include "tensormeta/torch_ops/dropout.h"

namespace tensormeta::torch {
namespace {

// Repeats each head of `a` for the query's heads that share it.
Tensor SharedHeads(const Attention& call, const Tensor& a) {
  if (!call.grouped) return a;
  const SymInt heads = call.query.size(-3);
  const SymInt own = a.size(-3);
  if (own.Is(1) || Provable(own == heads)) return a;
  TM_CHECK(Require(own > 0) && Require(Mod(heads, own) == 0), "the heads of key and value (", own,
           ") must divide those of query (", heads, ")");
  const Shape repeated = WithInserted(a.shape(), a.rank() - 2, FloorDiv(heads, own));
  return Regrouped(clang::expand(clang::unsqueeze(a, {-3}), repeated),
                   WithSize(a.shape(), a.rank() - 3, heads));
}

}  // namespace

void CheckOperands(const Attention& call) {
  TM_CHECK(call.query.rank() >= 2 && call.key.rank() >= 2 && call.value.rank() >= 2,
           "query, key and value must each be [..., length, features]");
  for (const Tensor* other : {&call.key, &call.value}) {
    CheckSameDType(call.query, *other, "query, key and value");
    CheckSameDevice(call.query, *other, "query, key and value");
  }
  if (!call.mask) return;
  const DType dtype = call.mask->dtype();
  TM_CHECK(dtype == kBool || dtype == kFloat32 || dtype == call.query.dtype(),
           "attn_mask must be bool, float32 or of the query's dtype, not ", dtype);
}

void CheckBatchOfHeads(const Attention& call) {
  TM_CHECK(call.query.rank() == 4 && call.key.rank() == 4 && call.value.rank() == 4,
           "query, key and value must each be [batch, heads, length, features]");
  CheckOperands(call);
  TM_CHECK(call.query.size(0) == call.key.size(0) & call.query.size(0) == call.value.size(0),
           "query, key and value must have the same batch size");
}

void CheckMaskFits(const Tensor& mask, SymInts scores) {
  TM_CHECK(BroadcastsTo(mask.shape(), scores), "attn_mask ", mask.shape(),
           " must broadcast to the shape of the scores, ", scores);
}

Scalar ScaleOf(const Attention& call) {
  return call.scale ? *call.scale : Scalar(1.0) / SquareRoot(Max(call.query.size(-1), 1));
}

Tensor Scores(const Attention& call) {
  const Tensor& query = call.query;
  TM_CHECK(IsInexact(query.dtype()), "query must be floating, not ", query.dtype());
  CheckDType(query.dtype(), kFloats, "query");
  TM_CHECK(query.size(-1) == call.key.size(-1), "query and key must have the same last size, not ",
           query.size(-1), " and ", call.key.size(-1));
  TM_CHECK(call.key.size(-2) == call.value.size(-2),
           "key and value must have the same length, not ", call.key.size(-2), " and ",
           call.value.size(-2));
  const Tensor keys = clang::transpose(SharedHeads(call, clang::Widen(call.key)));
  Tensor scores = clang::matmul(clang::Widen(query), keys) * ScaleOf(call);
  if (call.is_causal) {
    const SymInts square = scores.shape().last(2);
    const Tensor rows = clang::positions(square, 0, query.device());
    const Tensor visible = clang::ge(rows, clang::positions(square, 1, query.device()));
    scores = clang::where(visible, scores, kMasked);
  }
  if (!call.mask) return scores;
  CheckMaskFits(*call.mask, scores.shape());
  return call.mask->dtype() == kBool ? clang::where(*call.mask, scores, kMasked)
                                     : scores + *call.mask;
}

Tensor Weights(const Attention& call, const Tensor& scores) {
  const Tensor weights = call.mask ? clang::safe_softmax(scores, -1) : clang::softmax(scores, -1);
  return call.dropout_p > 0 ? dropout(weights, call.dropout_p, true) : weights;
}

Tensor Mix(const Attention& call, const Tensor& weights) {
  return clang::convert(clang::matmul(weights, SharedHeads(call, clang::Widen(call.value))),
                        call.query.dtype());
}

Tensor LogSumOfScores(const Tensor& scores) {
  const Scoped no_grad(context.grad_enabled, false);
  const Tensor totals = clang::logsumexp(scores, {-1}, false);
  return clang::where(clang::eq(totals, kMasked), 0, totals);
}

}  // namespace tensormeta::torch
