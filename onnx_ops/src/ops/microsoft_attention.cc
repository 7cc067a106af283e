// The attention ops of ONNX Runtime's domain, com.microsoft.
#include "heads.h"
#include "tensormeta/clang_ops/softmax.h"

namespace tensormeta::onnx {
namespace {

Tensor RotatedAt(const Tensor& x, const Tensor& positions, const Tensor& cos_cache,
                 const Tensor& sin_cache, bool interleaved) {
  CheckRank(cos_cache, 2, "cos_cache");
  const Tensor cos = clang::take(cos_cache, 0, positions);
  return Rotated(x, cos, clang::take(sin_cache, 0, positions), interleaved);
}

Tensor RotaryEmbedding(const Tensor& input, const Tensor& position_ids, const Tensor& cos_cache,
                       const Tensor& sin_cache, bool interleaved, int64_t num_heads,
                       int64_t rotary_dim, double scale, bool is_packed_batching) {
  TM_CHECK_AS(kUnsupported, (scale == 1 || scale == 0) && !is_packed_batching,
              "scale and is_packed_batching are not supported");
  CheckRank(cos_cache, 2, "cos_cache");
  CheckShapeIs(sin_cache, cos_cache.shape(), "sin_cache");
  CheckMinRank(input, 3, "input");
  const SymInt pairs = rotary_dim > 0 ? rotary_dim / 2 : cos_cache.size(1);
  TM_CHECK(pairs > 0, "the caches must not be empty");
  if (input.rank() == 3 && num_heads == 0) num_heads = GuardInt(FloorDiv(input.size(2), 2 * pairs));
  const Tensor heads = input.rank() == 4 ? input : SplitHeads(input, num_heads, "input");
  // One number is where the sequence starts.
  const Tensor positions = position_ids.rank() == 2
                               ? position_ids
                               : clang::positions({1, heads.size(2)}, 1, input.device()) +
                                     AsScalar(position_ids, "position_ids");
  const Tensor cos = clang::narrow(cos_cache, 1, 0, pairs);
  const Tensor result =
      RotatedAt(heads, positions, cos, clang::narrow(sin_cache, 1, 0, pairs), interleaved);
  return input.rank() == 4 ? result : MergeHeads(result);
}

// The cache, grown to `length`, with `update` at `positions`, which are [batch, sequence].
Tensor Appended(const MaybeTensor& past, const Tensor& update, const Tensor& positions,
                SymInt length) {
  if (past) CheckShapeIs(*past, WithSize(update.shape(), 2, past->size(2)), "the cache");
  const Tensor grown = past ? clang::pad(*past, {0, 0}, {length - past->size(2), 0}, 0)
                            : Full(WithSize(update.shape(), 2, length), 0, update);
  return clang::scatter(grown, 2,
                        clang::expand(clang::unsqueeze(positions, {1, 3}), update.shape()), update,
                        "replace");
}

TensorTriple GroupQueryAttention(const Tensor& query, const MaybeTensor& key,
                                 const MaybeTensor& value, const MaybeTensor& past_key,
                                 const MaybeTensor& past_value, const Tensor& seqlens_k,
                                 const Tensor& total_length, const MaybeTensor& cos_cache,
                                 const MaybeTensor& sin_cache, const MaybeTensor& position_ids,
                                 const MaybeTensor& attention_bias, const MaybeTensor& head_sink,
                                 int64_t heads, int64_t kv_heads, double scale, double softcap,
                                 int64_t window, bool do_rotary, bool interleaved,
                                 int64_t smooth_softmax) {
  TM_CHECK_VALUE(
      key.has_value() == value.has_value() && past_key.has_value() == past_value.has_value(),
      "keys and values must be given together");
  CheckPositive(heads, "num_heads");
  CheckPositive(kv_heads, "kv_num_heads");
  const Tensor packed = SplitHeads(query, key ? heads : heads + 2 * kv_heads, "query");
  Tensor q = clang::narrow(packed, 1, 0, heads);
  Tensor k = key ? SplitHeads(*key, kv_heads, "key") : clang::narrow(packed, 1, heads, kv_heads);
  const Tensor v = key ? SplitHeads(*value, kv_heads, "value")
                       : clang::narrow(packed, 1, heads + kv_heads, kv_heads);
  const SymInt length = q.size(2);
  TM_CHECK(seqlens_k.numel() == q.size(0), "seqlens_k must have an entry for each of the batch's ",
           q.size(0));
  // A first prompt may be padded on the right, and then has no past either.
  const Tensor valid = convert(clang::reshape(seqlens_k, {q.size(0), 1}), kInt64) + 1;
  const Tensor past = clang::maximum(valid - length, 0);
  const Tensor positions = past + Iota(length, query.device());
  if (do_rotary) {
    TM_CHECK_VALUE(cos_cache && sin_cache, "do_rotary needs cos_cache and sin_cache");
    q = RotatedAt(q, position_ids.value_or(positions), *cos_cache, *sin_cache, interleaved);
    k = RotatedAt(k, position_ids.value_or(positions), *cos_cache, *sin_cache, interleaved);
  }
  // A cache that is already long enough is one buffer for the past and the present.
  if (past_key) CheckRank(*past_key, 4, "past_key");
  const SymInt total =
      Max(IntegerIn(total_length, "total_sequence_length"), past_key ? past_key->size(2) : 0);
  const Tensor keys = Appended(past_key, k, positions, total);
  const Tensor values = Appended(past_value, v, positions, total);

  Tensor scores = SoftCapped(Scores(q, keys, scale), softcap);
  if (attention_bias) {
    CheckRank(*attention_bias, 4, "attention_bias");
    const Tensor bias = clang::pad(*attention_bias, {0}, {total - attention_bias->size(3)}, 0);
    scores = scores + StretchOneWay(bias, scores.shape(), "attention_bias");
  }
  const Tensor behind = clang::unsqueeze(positions, {1, 3}) - Iota(total, query.device());
  scores = clang::where(clang::lt(behind, 0), -kInfinity, scores);
  if (window > 0) scores = clang::where(clang::ge(behind, window), -kInfinity, scores);
  // A sink is one more score, whose weight goes to no value.
  if (head_sink || smooth_softmax == 1) {
    if (head_sink) CheckShapeIs(*head_sink, {heads}, "head_sink");
    const Tensor sink =
        head_sink ? Along(convert(*head_sink, scores.dtype()), 1, 4) : Full({}, 0, scores);
    scores = clang::cat({scores, clang::expand(sink, WithSize(scores.shape(), 3, 1))}, 3);
  }
  return {MergeHeads(Attended(clang::narrow(clang::softmax(scores, 3), 3, 0, total), values, q)),
          keys, values};
}

struct Masking {
  const MaybeTensor& mask;
  const MaybeTensor& bias;
  double filter_value;
  bool causal;
};

// Which keys a mask keeps: it has each sequence's length, or a flag for each key.
Tensor KeptKeys(const Tensor& mask, const Tensor& scores) {
  if (mask.rank() == 2) return clang::ne(clang::unsqueeze(mask, {1, 2}), 0);
  if (mask.rank() == 3) return clang::ne(clang::unsqueeze(mask, {1}), 0);
  TM_CHECK_AS(kUnsupported, mask.rank() == 1 && Require(mask.size(0) == scores.size(0)),
              "a mask of shape ", mask.shape(), " is not supported");
  const Tensor lengths = Along(mask, 0, 4);
  return clang::lt(Iota(scores.size(3), mask.device()), lengths);
}

Tensor MaskedAttention(const Tensor& q, const Tensor& k, const Tensor& v, double scale,
                       const Masking& masking) {
  Tensor scores = Scores(q, k, scale);
  if (masking.bias)
    scores = scores + StretchOneWay(*masking.bias, scores.shape(), "attention_bias");
  if (masking.mask) {
    const Tensor kept = StretchOneWay(KeptKeys(*masking.mask, scores), scores.shape(), "the mask");
    scores = clang::where(kept, scores, scores + masking.filter_value);
  }
  if (masking.causal) {
    const Tensor last = clang::positions(scores.shape(), 2, q.device()) + (k.size(2) - q.size(2));
    scores = clang::where(clang::gt(Iota(k.size(2), q.device()), last), -kInfinity, scores);
  }
  return MergeHeads(Attended(clang::softmax(scores, 3), v, q));
}

TensorTriple MultiHeadAttention(const Tensor& query, const MaybeTensor& key,
                                const MaybeTensor& value, const MaybeTensor& bias,
                                const MaybeTensor& mask, const MaybeTensor& attention_bias,
                                const MaybeTensor& past_key, const MaybeTensor& past_value,
                                int64_t heads, double scale, double filter_value,
                                bool unidirectional) {
  TM_CHECK_AS(kUnsupported, key && value, "packed queries, keys and values are not supported");
  TM_CHECK_VALUE(past_key.has_value() == past_value.has_value(),
                 "past_key and past_value must be given together");
  SymInt start = 0;
  const auto prepared = [&](const Tensor& a, std::string_view name) {
    if (a.rank() == 4) return a;
    CheckRank(a, 3, name);
    return SplitHeads(
        bias ? a + clang::narrow(*bias, 0, std::exchange(start, start + a.size(2)), a.size(2)) : a,
        heads, name);
  };
  const Tensor q = prepared(query, "query");
  Tensor k = prepared(*key, "key");
  Tensor v = prepared(*value, "value");
  if (past_key) {
    k = clang::cat({*past_key, k}, 2);
    v = clang::cat({*past_value, v}, 2);
  }
  return {MaskedAttention(q, k, v, scale, {mask, attention_bias, filter_value, unidirectional}), k,
          v};
}

TensorList Attention(const Tensor& input, const Tensor& weights, const MaybeTensor& bias,
                     const MaybeTensor& mask, const MaybeTensor& past,
                     const MaybeTensor& attention_bias, int64_t heads, SymInts hidden_sizes,
                     double scale, double filter_value, bool unidirectional, int64_t outputs) {
  CheckRank(input, 3, "input");
  CheckRank(weights, 2, "weights");
  TM_CHECK_VALUE(hidden_sizes.empty() || hidden_sizes.size() == 3,
                 "qkv_hidden_sizes must have 3 entries");
  const Shape sizes =
      hidden_sizes.empty() ? Shape(3, FloorDiv(weights.size(1), 3)) : ToShape(hidden_sizes);
  const Tensor all = MatrixProduct(input, weights);
  const auto part = [&](int64_t i) {
    return clang::narrow(all, 2, Sum(SymInts(sizes).first(i)), sizes[i]);
  };
  const auto cached = [&](int64_t i) {
    return past ? MaybeTensor(clang::select(*past, 0, i)) : std::nullopt;
  };
  const TensorList qkv = {part(0), part(1), part(2)};
  const MaybeTensor past_key = cached(0);
  const auto [output, k, v] =
      MultiHeadAttention(qkv[0], qkv[1], qkv[2], bias, mask, attention_bias, past_key, cached(1),
                         heads, scale, filter_value, unidirectional);
  if (outputs < 2) return {output};
  return {output, clang::stack({k, v}, 0)};
}

}  // namespace

TM_ONNX_FAMILY(microsoft_attention);
TM_ONNX_OP(RotaryEmbedding,
           "ms_RotaryEmbedding(input, position_ids, cos_cache, sin_cache, *, interleaved=False, "
           "num_heads=0, rotary_embedding_dim=0, scale=1.0, is_packed_batching=False)",
           kFloats);
TM_ONNX_OP(
    GroupQueryAttention,
    "ms_GroupQueryAttention(query, key, value, past_key, past_value, seqlens_k, "
    "total_sequence_length, cos_cache=None, sin_cache=None, position_ids=None, "
    "attention_bias=None, head_sink=None, *, num_heads, kv_num_heads, scale=0.0, softcap=0.0, "
    "local_window_size=-1, do_rotary=False, rotary_interleaved=False, smooth_softmax=-1)",
    kFloats);
TM_ONNX_OP(MultiHeadAttention,
           "ms_MultiHeadAttention(query, key=None, value=None, bias=None, key_padding_mask=None, "
           "attention_bias=None, past_key=None, past_value=None, *, num_heads, scale=0.0, "
           "mask_filter_value=-10000.0, unidirectional=False)",
           kFloats);
TM_ONNX_OP(
    Attention,
    "ms_Attention(input, weights, bias=None, mask_index=None, past=None, attention_bias=None, *, "
    "num_heads, qkv_hidden_sizes=[], scale=0.0, mask_filter_value=-10000.0, unidirectional=False, "
    "outputs=1)",
    kFloats);

}  // namespace tensormeta::onnx
