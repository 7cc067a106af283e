// Attention and rotary embeddings.
#include "heads.h"
#include "tensormeta/clang_ops/softmax.h"

namespace tensormeta::onnx {

Tensor SplitHeads(const Tensor& x, int64_t heads, std::string_view name) {
  CheckRank(x, 3, name);
  CheckPositive(heads, "the number of heads");
  TM_CHECK(Mod(x.size(2), heads) == 0, "the last size of ", name, " (", x.size(2),
           ") must be a multiple of its ", heads, " heads");
  return clang::transpose(clang::unflatten(x, 2, {heads, FloorDiv(x.size(2), heads)}), 1, 2);
}

Tensor MergeHeads(const Tensor& x) { return clang::flatten(clang::transpose(x, 1, 2), 2, 3); }

namespace {

// Keys or values with a head for each of the query's.
Tensor ForEachHead(const Tensor& a, SymInt heads) {
  TM_CHECK(Require(a.size(1) > 0) && Require(Mod(heads, a.size(1)) == 0), "the query's ", heads,
           " heads must be a multiple of the ", a.size(1), " heads of the keys and values");
  return RepeatEach(Widen(a), 1, FloorDiv(heads, a.size(1)));
}

}  // namespace

Tensor Scores(const Tensor& query, const Tensor& key, double scale) {
  CheckSameDType(query, key, "the query and the key");
  TM_CHECK(Require(query.size(0) == key.size(0)) && Require(query.size(3) == key.size(3)),
           "the query, ", query.shape(), ", and the key, ", key.shape(),
           ", must have the same batch and head size");
  const Tensor scaled =
      Widen(query) * (scale != 0 ? Scalar(scale) : 1.0 / SquareRoot(query.size(3)));
  return clang::matmul(scaled, clang::transpose(ForEachHead(key, query.size(1))));
}

Tensor SoftCapped(const Tensor& scores, double softcap) {
  return softcap > 0 ? clang::tanh(scores / softcap) * softcap : scores;
}

Tensor Attended(const Tensor& weights, const Tensor& value, const Tensor& like) {
  TM_CHECK(Require(value.size(0) == weights.size(0)) && Require(value.size(2) == weights.size(3)),
           "the value, ", value.shape(), ", must have the key's batch size and length");
  const Tensor spread = convert(ForEachHead(value, weights.size(1)), weights.dtype());
  return convert(clang::matmul(weights, spread), like.dtype());
}

Tensor Rotated(const Tensor& x, const Tensor& cos, const Tensor& sin, bool interleaved) {
  CheckRank(cos, 3, "the cosines");
  CheckShapeIs(sin, cos.shape(), "the sines");
  const SymInt pairs = cos.size(2);
  TM_CHECK(2 * pairs <= x.size(3), "the ", pairs, " angles need a head size of ", 2 * pairs,
           ", not ", x.size(3));
  const auto spread = [&](const Tensor& a) {
    return clang::unsqueeze(StretchOneWay(Widen(a), {x.size(0), x.size(2), pairs}, "the angles"),
                            {1});
  };
  const Tensor c = spread(cos);
  const Tensor s = spread(sin);
  const int64_t side = interleaved ? 4 : 3;
  const Tensor turned = clang::unflatten(Widen(clang::narrow(x, 3, 0, 2 * pairs)), 3,
                                         interleaved ? Shape{pairs, 2} : Shape{2, pairs});
  const Tensor real = clang::select(turned, side, 0);
  const Tensor imag = clang::select(turned, side, 1);
  const TensorList terms = {real * c, imag * s, real * s, imag * c};
  const Tensor result =
      convert(clang::flatten(clang::stack({terms[0] - terms[1], terms[2] + terms[3]}, side), 3, 4),
              x.dtype());
  return Provable(2 * pairs == x.size(3)) ? result
                                          : clang::cat({result, clang::slice(x, 3, 2 * pairs)}, 3);
}

namespace {

// `scores` with a mask, whose last axis may be short of the keys, added or applied.
Tensor Masked(const Tensor& scores, const Tensor& given) {
  CheckMinRank(given, 1, "attn_mask");
  const SymInt missing = scores.size(3) - given.size(-1);
  TM_CHECK(missing >= 0, "attn_mask covers ", given.size(-1), " keys, and there are ",
           scores.size(3));
  const Tensor bias = given.dtype() == kBool ? clang::where(given, Full({}, 0, scores), -kInfinity)
                                             : convert(given, scores.dtype());
  const Tensor padded =
      Provable(missing == 0) ? bias : clang::pad(bias, {0}, {missing}, -kInfinity);
  return scores + StretchOneWay(padded, scores.shape(), "attn_mask");
}

TensorList Attention(const Tensor& given_q, const Tensor& given_k, const Tensor& given_v,
                     const MaybeTensor& attn_mask, const MaybeTensor& past_key,
                     const MaybeTensor& past_value, const MaybeTensor& nonpad, bool is_causal,
                     int64_t q_heads, int64_t kv_heads, double scale, double softcap,
                     MaybeDType softmax_precision, int64_t left_window, int64_t right_window,
                     int64_t output_mode) {
  TM_CHECK_VALUE(output_mode >= 0 && output_mode <= 3, "qk_matmul_output_mode must be from 0 to 3");
  TM_CHECK_VALUE(past_key.has_value() == past_value.has_value(),
                 "past_key and past_value must be given together");
  const auto with_heads = [](const Tensor& a, int64_t heads, std::string_view name) {
    TM_CHECK(a.rank() == 3 || a.rank() == 4, name, " must have rank 3 or 4, not shape ", a.shape());
    return a.rank() == 4 ? a : SplitHeads(a, heads, name);
  };
  const Tensor q = with_heads(given_q, q_heads, "Q");
  Tensor k = with_heads(given_k, kv_heads, "K");
  Tensor v = with_heads(given_v, kv_heads, "V");
  if (past_key) {
    k = clang::cat({*past_key, k}, 2);
    v = clang::cat({*past_value, v}, 2);
  }
  TensorList stages = {Scores(q, k, scale)};
  stages.push_back(SoftCapped(stages[0], softcap));
  Tensor scores = attn_mask ? Masked(stages[1], *attn_mask) : stages[1];

  const auto hide = [&](const Tensor& hidden) {
    scores = clang::where(hidden, -kInfinity, scores);
  };
  Operand offset = past_key ? past_key->size(2) : 0;
  if (nonpad) {
    CheckShapeIs(*nonpad, {q.size(0)}, "nonpad_kv_seqlen");
    const Tensor valid = Along(*nonpad, 0, 4);
    hide(clang::ge(Iota(k.size(2), q.device()), valid));
    if (!past_key) offset = valid - q.size(2);
  }
  if (is_causal) right_window = 0;
  if (left_window >= 0 || right_window >= 0) {
    const Tensor query_at = clang::positions(scores.shape(), 2, q.device()) + offset;
    const Tensor ahead = Iota(k.size(2), q.device()) - query_at;
    if (left_window >= 0) hide(clang::lt(ahead, -left_window));
    if (right_window >= 0) hide(clang::gt(ahead, right_window));
  }
  stages.push_back(scores);
  stages.push_back(
      convert(clang::safe_softmax(convert(scores, softmax_precision.value_or(scores.dtype())), 3),
              scores.dtype()));
  const Tensor y = Attended(stages[3], v, q);
  return {given_q.rank() == 3 ? MergeHeads(y) : y, k, v, convert(stages[output_mode], q.dtype())};
}

Tensor RotaryEmbedding(const Tensor& x, const Tensor& cos_cache, const Tensor& sin_cache,
                       const MaybeTensor& position_ids, bool interleaved, int64_t num_heads,
                       int64_t rotary_dim) {
  const Tensor heads = x.rank() == 4 ? x : SplitHeads(x, num_heads, "X");
  const SymInt turned = rotary_dim > 0 ? rotary_dim : heads.size(3);
  const auto angles = [&](const Tensor& cache) {
    CheckRank(cache, position_ids ? 2 : 3, "a cache");
    TM_CHECK(2 * cache.size(-1) >= turned, "the caches have ", cache.size(-1), " angles for ",
             turned, " elements of a head");
    return clang::narrow(position_ids ? clang::take(cache, 0, *position_ids) : cache, -1, 0,
                         FloorDiv(turned, 2));
  };
  const Tensor cos = angles(cos_cache);
  const Tensor result = Rotated(heads, cos, angles(sin_cache), interleaved);
  return x.rank() == 4 ? result : MergeHeads(result);
}

}  // namespace

TM_ONNX_FAMILY(attention);
TM_ONNX_OP(
    Attention,
    "Attention(Q, K, V, attn_mask=None, past_key=None, past_value=None, nonpad_kv_seqlen=None, *, "
    "is_causal=False, q_num_heads=0, kv_num_heads=0, scale=0.0, softcap=0.0, "
    "softmax_precision=None, "
    "left_window_size=-1, right_window_size=-1, qk_matmul_output_mode=0)",
    kFloats);
TM_ONNX_OP(RotaryEmbedding,
           "RotaryEmbedding(X, cos_cache, sin_cache, position_ids=None, *, interleaved=False, "
           "num_heads=0, rotary_embedding_dim=0)",
           kFloats);

}  // namespace tensormeta::onnx
