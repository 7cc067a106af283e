#include "tensormeta/clang_ops/flex_attention.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "clang_ops/internal/vmap.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/clang_ops/softmax.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/control_flow.h"
#include "tensormeta/prims/copies.h"

namespace tensormeta::clang {
namespace {

constexpr int64_t kRank = 4;

DType ScoreType(const Tensor& query) { return query.dtype() == kFloat64 ? kFloat64 : kFloat32; }

void CheckOperands(const Tensor& query, const Tensor& key, const Tensor& value) {
  for (const Tensor* a : {&query, &key, &value}) {
    TM_CHECK(a->rank() == kRank && IsFloating(a->dtype()),
             "query, key and value must be floating [batch, heads, length, features], not ", *a);
    CheckSameDevice(query, *a, "query, key and value");
  }
  TM_CHECK(query.size(3) == key.size(3), "query and key must have the same features, not ",
           query.size(3), " and ", key.size(3));
  TM_CHECK(Equal(key.shape().first(3), value.shape().first(3)),
           "key and value may differ only in their features, but are ", key, " and ", value);
  TM_CHECK(key.size(0).Is(1) || Require(key.size(0) == query.size(0)),
           "key must have one batch, or the ", query.size(0), " of query, not ", key.size(0));
  TM_CHECK(Require(key.size(1) > 0) && Require(Mod(query.size(1), key.size(1)) == 0),
           "the heads of key (", key.size(1), ") must divide those of query (", query.size(1), ")");
  TM_CHECK(key.size(2) > 0, "there must be a key");
}

// With the batch and the heads of `query`.
Tensor Repeated(const Tensor& a, const Tensor& query) {
  Shape shape = {query.size(0), query.size(1), a.size(2), a.size(3)};
  if (Provable(a.size(1) == query.size(1))) return expand(a, shape);
  const SymInt group = FloorDiv(query.size(1), a.size(1));
  return reshape(expand(unsqueeze(a, {2}), {shape[0], a.size(1), group, shape[2], shape[3]}),
                 shape);
}

Tensor Apply(const Graph& graph, TensorList inputs, std::string_view name) {
  inputs.insert(inputs.end(), graph.captured().begin(), graph.captured().end());
  const TensorList outputs = CallGraph(graph, inputs);
  TM_CHECK(outputs.size() == 1 && outputs[0].rank() == 0, name,
           " must give one tensor with no dimensions, not ", outputs);
  return outputs[0];
}

// One level of vmap for each dimension of the scores. `at` has the positions so far.
Tensor Modified(const Tensor& scores, const Graph& score_mod, const Graph& mask_mod,
                const TensorList& at) {
  if (scores.rank() == 0) {
    TensorList inputs = {scores};
    inputs.insert(inputs.end(), at.begin(), at.end());
    const Tensor modified = Apply(score_mod, inputs, "score_mod");
    const Tensor keep = Apply(mask_mod, at, "mask_mod");
    TM_CHECK(keep.dtype() == kBool, "mask_mod must give bool, not ", keep.dtype());
    return where(keep, convert(modified, PromoteTypes(modified.dtype(), scores.dtype())),
                 -std::numeric_limits<double>::infinity());
  }
  const SymInt size = scores.size(0);
  return Vmap(size, Randomness::kError, {scores, Iota(size, scores.device())},
              [&](Tensors examples) -> TensorList {
                TensorList deeper = at;
                deeper.push_back(examples[1]);
                return {Modified(examples[0], score_mod, mask_mod, deeper)};
              })[0];
}

// The order of the dimensions of `query`, with the features innermost.
Tensor LaidOutLike(const Tensor& a, const Tensor& query) {
  Dims order = DimOrder(query);
  order.erase(std::ranges::find(order, kRank - 1));
  order.push_back(kRank - 1);
  const Shape strides = DenseStrides(a.shape(), order);
  return Identical(a.strides(), strides) ? a : prims::copy(a, strides);
}

TensorTriple Attend(const Tensor& query, const Tensor& key, const Tensor& value,
                    const Value& score_graph, const Value& mask_graph, const Scalar& scale,
                    Tensors /*blocks*/, SymInts /*block_size*/, Tensors /*captured*/) {
  CheckOperands(query, key, value);
  const DType wide = ScoreType(query);
  const Tensor keys = transpose(Repeated(convert(key, wide), query), -2, -1);
  const Tensor raw = matmul(convert(query, wide), keys) * scale;
  const Tensor scores = Modified(raw, AsGraph(score_graph), AsGraph(mask_graph), {});

  const Tensor weights = convert(safe_softmax(scores, -1), query.dtype());
  const Tensor output = matmul(weights, Repeated(convert(value, query.dtype()), query));
  return {LaidOutLike(output, query), logsumexp(scores, {-1}, false) / std::numbers::ln2,
          amax(scores, {-1}, false) / std::numbers::ln2};
}

}  // namespace

TensorTriple FlexAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                           GraphBody score_mod, GraphBody mask_mod, const Scalar& scale,
                           Tensors blocks, SymInts block_size) {
  // The scores are in the working precision, whatever autocast says.
  const Scoped no_autocast(context.autocast, {});
  const Scoped on_positions(records_for_vmap, true);
  TensorList params(kRank, Tensor({}, kInt64, query.device()));
  params.insert(params.begin(), Tensor({}, ScoreType(query), query.device()));
  const Value score_graph = RecordGraph(params, score_mod);
  const Value mask_graph = RecordGraph(Tensors(params).subspan(1), mask_mod);
  return ReadResult<TensorTriple>(CallWithGraphs(
      flex_attention,
      {query, key, value, score_graph, mask_graph, scale, blocks, block_size, Tensors()}));
}

TM_FAMILY(flex_attention, Layer::kClang);
TM_OP(flex_attention, Attend,
      "flex_attention(query, key, value, score_graph, mask_graph, scale, blocks, block_size, "
      "captured)");

}  // namespace tensormeta::clang
