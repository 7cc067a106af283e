#include "tensormeta/torch_ops/embedding.h"

#include <cmath>

#include "advanced_index.h"
#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "family.h"
#include "nested/rules.h"
#include "prims/internal/devices.h"
#include "prims/internal/flop_rules.h"
#include "regroup.h"

namespace tensormeta::torch {
namespace {

void CheckIndices(const Tensor& weight, const Tensor& indices, std::string_view name = "indices") {
  TM_CHECK(indices.dtype() == kInt64 || indices.dtype() == kInt32, name,
           " must be int64 or int32, not ", indices.dtype());
  TM_CHECK(indices.device() == weight.device(), name, " must be on the device of weight, ",
           weight.device(), ", not on ", indices.device(),
           AdviceOnDevices(weight.device(), indices.device()));
}

void CheckLookup(const Tensor& weight, const Tensor& indices) {
  TM_CHECK(weight.rank() == 2, "weight must be a matrix, not ", weight.shape());
  CheckIndices(weight, indices);
  TM_CHECK(!Provable(weight.size(0) == 0) || Require(indices.numel() == 0),
           "weight has no rows, so every index is out of range");
}

Tensor Embedding(const Tensor& weight, const Tensor& indices, SymInt /*padding_idx*/,
                 bool /*scale_grad_by_freq*/, bool /*sparse*/) {
  CheckLookup(weight, indices);
  CheckKnownPositions(indices, 0, weight.size(0), ErrorKind::kIndex);
  return clang::take(weight, 0, indices);
}

Tensor RowNorms(const Tensor& rows, double order) {
  const Tensor size = clang::abs(rows);
  if (std::isinf(order)) {
    TM_CHECK(rows.size(-1) > 0, "an empty row has no norm of order ", order);
    return (order > 0 ? clang::amax : clang::amin)(size, {-1}, true);
  }
  if (order == 0) return clang::sum(clang::convert(clang::ne(size, 0), size.dtype()), {-1}, true);
  return clang::pow(clang::sum(clang::pow(size, order), {-1}, true), 1 / order);
}

// A repeated index writes the same row each time.
Tensor EmbeddingRenorm(const Tensor& self, const Tensor& indices, double max_norm,
                       double norm_type) {
  CheckLookup(self, indices);
  CheckDType(self.dtype(), kCommonDTypes | kWideUnsigned | kComplex32);
  TM_CHECK(IsInexact(self.dtype()), "max_norm needs a floating or complex weight, not ",
           self.dtype());
  const Tensor rows = clang::Widen(clang::index(self, {indices}));
  const Tensor norms = RowNorms(rows, norm_type);
  const Tensor scaled =
      clang::where(clang::gt(norms, max_norm), rows * (max_norm / (norms + 1e-7)), rows);
  return WriteInPlace(self, clang::index_put(self, {indices}, scaled));
}

void Renormalize(const Tensor& weight, const Tensor& input, std::optional<double> max_norm,
                 double norm_type) {
  if (!max_norm) return;
  const Scoped no_grad(context.grad_enabled, false);
  embedding_renorm_(weight, input, *max_norm, norm_type);
}

SymBool IsRow(SymInt row, const Tensor& weight) {
  return row >= -weight.size(0) & row < weight.size(0);
}

Tensor FunctionalEmbedding(const Tensor& input, const Tensor& weight,
                           std::optional<SymInt> padding_idx, std::optional<double> max_norm,
                           double norm_type, bool scale_grad_by_freq, bool sparse) {
  TM_CHECK_AS(
      kAssertion, !padding_idx || padding_idx->Is(0) || Require(IsRow(*padding_idx, weight)),
      "padding_idx (", padding_idx, ") must be one of the ", weight.size(0), " rows of weight");
  Renormalize(weight, input, max_norm, norm_type);
  const bool wraps = padding_idx && !padding_idx->Is(0);
  const SymInt padding_row =
      wraps ? WrapIndex(*padding_idx, weight.size(0)) : padding_idx.value_or(-1);
  return embedding(weight, input, padding_row, scale_grad_by_freq, sparse);
}

enum BagMode : uint8_t { kSum, kMean, kMax };

struct Bags {
  Tensor weight;
  Tensor indices;
  // Where each bag starts among the indices. Undefined if each row of `indices` is a bag.
  Tensor offsets;
  BagMode mode;
  MaybeTensor per_sample_weights;
  bool include_last_offset;

  SymInt Count() const {
    return offsets.defined() ? offsets.size(0) - (include_last_offset ? 1 : 0) : indices.size(0);
  }
};

void CheckBags(const Bags& bags) {
  const Tensor& weight = bags.weight;
  CheckLookup(weight, bags.indices);
  TM_CHECK(kFloats.Has(weight.dtype()), "weight must be floating, not ", weight.dtype());
  if (bags.offsets.defined()) CheckIndices(weight, bags.offsets, "offsets");
  TM_CHECK(bags.Count() >= 0, "include_last_offset needs at least one offset");
  if (!bags.per_sample_weights) return;
  TM_CHECK(bags.mode == kSum, "per_sample_weights goes only with mode 0, which sums");
  CheckSameDType(weight, *bags.per_sample_weights, "weight and per_sample_weights");
  CheckSameDevice(weight, *bags.per_sample_weights, "weight and per_sample_weights");
  CheckSameShape(bags.indices, *bags.per_sample_weights, "indices and per_sample_weights");
}

std::optional<SymInt> PaddingRow(const Tensor& weight, std::optional<SymInt> padding_idx) {
  if (!padding_idx) return std::nullopt;
  TM_CHECK(IsRow(*padding_idx, weight), "padding_idx (", padding_idx, ") must be one of the ",
           weight.size(0), " rows of weight");
  return WrapIndex(*padding_idx, weight.size(0));
}

// For each index in row-major order, its bag. Those in no bag get bags.Count().
Tensor BagOfEachIndex(const Bags& bags) {
  const Tensor& indices = bags.indices;
  if (!bags.offsets.defined()) {
    const Tensor rows = clang::positions(indices.shape(), 0, indices.device());
    return Flattened(clang::expand(rows, indices.shape()));
  }
  const SymInt length = indices.size(0);
  const Tensor none = clang::full({length + 1}, 0, kInt64, indices.device());
  const Tensor started = clang::cumsum(clang::scatter(none, 0, bags.offsets, 1, "sum"), 0);
  return clang::maximum(clang::narrow(started, 0, 0, length) - 1, 0);
}

// Padding, and indices past the last offset, go to a spare bag at the end, which is dropped.
Tensor ReduceBags(const Bags& bags, std::optional<SymInt> padding_row) {
  const SymInt count = bags.Count();
  const Tensor indices = Flattened(bags.indices);
  Tensor bag = BagOfEachIndex(bags);
  if (padding_row) bag = clang::where(clang::eq(indices, *padding_row), count, bag);
  Tensor rows = clang::Widen(clang::take(bags.weight, 0, indices));
  if (bags.per_sample_weights) rows = rows * AlongDim(Flattened(*bags.per_sample_weights), 0, 2);

  Tensor reduced = clang::Full({count + 1, rows.size(1)}, 0, rows);
  const Tensor target = clang::expand(AlongDim(bag, 0, 2), rows.shape());
  if (bags.mode == kMax) reduced = clang::scatter(reduced, 0, target, rows);
  reduced = clang::scatter(reduced, 0, target, rows, bags.mode == kMax ? "amax" : "sum");
  if (bags.mode == kMean) {
    const Tensor sizes = clang::scatter(clang::Full({count + 1}, 0, bag), 0, bag, 1, "sum");
    reduced = reduced / AlongDim(clang::maximum(sizes, 1), 0, 2);
  }
  return clang::convert(clang::narrow(reduced, 0, 0, count), bags.weight.dtype());
}

Tensor FunctionalEmbeddingBag(const Tensor& input, const Tensor& weight, const MaybeTensor& offsets,
                              std::optional<double> max_norm, double norm_type,
                              bool scale_grad_by_freq, std::string_view mode, bool sparse,
                              const MaybeTensor& per_sample_weights, bool include_last_offset,
                              std::optional<SymInt> padding_idx) {
  // Eager still takes the first two operands in their old order.
  if (weight.dtype() == kInt64 && IsFloating(input.dtype())) {
    // NOLINTNEXTLINE(readability-suspicious-call-argument)
    return FunctionalEmbeddingBag(weight, input, offsets, max_norm, norm_type, scale_grad_by_freq,
                                  mode, sparse, per_sample_weights, include_last_offset,
                                  padding_idx);
  }
  TM_CHECK_VALUE(!per_sample_weights || Require(Equal(per_sample_weights->shape(), input.shape())),
                 "per_sample_weights must have the input's shape, ", input.shape());
  TM_CHECK_VALUE(weight.rank() == 2, "weight must be a matrix, not ", weight.shape());
  TM_CHECK_VALUE(offsets ? input.rank() == 1 && offsets->rank() == 1 : input.rank() == 2,
                 "pass a vector of indices with a vector of offsets, or a matrix without offsets");
  TM_CHECK(offsets || Require(input.size(1) > 0), "the rows of the input must not be empty");
  TM_CHECK_VALUE(mode == "sum" || mode == "mean" || mode == "max",
                 "mode must be 'sum', 'mean' or 'max'");
  TM_CHECK_VALUE(mode != "max" || !(scale_grad_by_freq || sparse),
                 "mode 'max' goes with neither scale_grad_by_freq nor sparse");
  TM_CHECK_AS(kNotImplemented, !per_sample_weights || mode == "sum",
              "per_sample_weights goes only with mode 'sum'");
  const BagMode reduction = mode == "sum" ? kSum : (mode == "mean" ? kMean : kMax);
  const Bags bags = {weight,
                     input,
                     offsets.value_or(Tensor()),
                     reduction,
                     per_sample_weights,
                     include_last_offset};
  CheckBags(bags);
  Renormalize(weight, input, max_norm, norm_type);
  // The kernel is a leaf, so it is called only for the gradients that the decomposition lacks.
  if (!(scale_grad_by_freq || sparse || reduction == kMax) || !IsDifferentiated(weight)) {
    return ReduceBags(bags, PaddingRow(weight, padding_idx));
  }
  const Tensor starts =
      offsets ? *offsets : clang::Iota(input.size(0), input.device()) * input.size(1);
  const MaybeTensor factors =
      per_sample_weights ? MaybeTensor(Flattened(*per_sample_weights)) : std::nullopt;
  return std::get<0>(embedding_bag(weight, Flattened(input), starts, scale_grad_by_freq, reduction,
                                   sparse, factors, offsets && include_last_offset, padding_idx));
}

// The last three results are scratch space of eager's kernel, whose shapes follow the path it
// takes.
BagResults BagKernel(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                     bool /*scale_grad_by_freq*/, int64_t mode, bool /*sparse*/,
                     const MaybeTensor& per_sample_weights, bool include_last_offset,
                     SymInt padding_idx) {
  TM_CHECK(indices.rank() == 1 && offsets.rank() == 1, "indices and offsets must be vectors, not ",
           indices.shape(), " and ", offsets.shape());
  TM_CHECK(mode >= kSum && mode <= kMax, "mode must be 0 (sum), 1 (mean) or 2 (max), not ", mode);
  const Bags bags = {weight,
                     indices,
                     offsets,
                     static_cast<BagMode>(mode),
                     per_sample_weights,
                     include_last_offset};
  CheckBags(bags);
  const auto scratch = [&](SymInts shape) {
    return Tensor(shape, PromoteTypes(indices.dtype(), offsets.dtype()), weight.device());
  };
  const Shape shape = {bags.Count(), weight.size(1)};
  const Tensor result(shape, weight.dtype(), weight.device());
  if (!weight.device().is_cpu()) {
    return {result, scratch(indices.shape()), scratch({bags.Count()}),
            scratch(mode == kMax ? shape : Shape{0})};
  }
  const bool fast = mode == kSum && weight.dtype() != kFloat64 && weight.stride(1).Is(1) &&
                    (!per_sample_weights || per_sample_weights->stride(0).Is(1)) &&
                    Guard(padding_idx < 0);
  return {result, scratch({fast ? 0 : indices.size(0)}), scratch({bags.Count()}),
          scratch(mode == kMax ? shape : Shape{bags.Count()})};
}

// The same kernel. For a sum, the CPU's scratch space has an element for each offset.
BagResults BagForward(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                      bool scale_grad_by_freq, int64_t mode, bool sparse,
                      const MaybeTensor& per_sample_weights, bool include_last_offset,
                      SymInt padding_idx) {
  const auto [result, bag_of_each, sizes, chosen] =
      embedding_bag_for_backward(weight, indices, offsets, scale_grad_by_freq, mode, sparse,
                                 per_sample_weights, include_last_offset, padding_idx);
  const SymInt spare = weight.device().is_cpu() && mode == kSum && include_last_offset ? 1 : 0;
  return {result, bag_of_each, PaddedAlong(sizes, 0, 0, spare), PaddedAlong(chosen, 0, 0, spare)};
}

BagResults EmbeddingBag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                        bool scale_grad_by_freq, int64_t mode, bool sparse,
                        const MaybeTensor& per_sample_weights, bool include_last_offset,
                        std::optional<SymInt> padding_idx) {
  const bool needs_grad =
      weight.requires_grad() || (per_sample_weights && per_sample_weights->requires_grad());
  const auto& kernel = needs_grad ? embedding_bag_for_backward : embedding_bag_forward_only;
  return kernel(weight, clang::contiguous(indices), clang::contiguous(offsets), scale_grad_by_freq,
                mode, sparse, per_sample_weights, include_last_offset,
                PaddingRow(weight, padding_idx).value_or(-1));
}

Gradients BagGradient(const Backward& out, const Tensor& weight, const Tensor& indices,
                      const Tensor& offsets, bool scale_grad_by_freq, int64_t mode, bool sparse,
                      const MaybeTensor& per_sample_weights, bool /*include_last_offset*/,
                      SymInt padding_idx) {
  const Tensor& bag_of_each = out.values[1];
  const auto of_weight = [&] {
    return embedding_bag_backward(out.grad, indices, offsets, bag_of_each, out.values[2],
                                  out.values[3], weight.size(0), scale_grad_by_freq, mode, sparse,
                                  per_sample_weights, padding_idx);
  };
  return out.Each(of_weight, kNoGradient, kNoGradient, [&] {
    return embedding_bag_per_sample_weights_backward(out.grad, weight, indices, offsets,
                                                     bag_of_each, mode, padding_idx);
  });
}

}  // namespace

TM_TORCH_FAMILY(embedding);

TM_OP(embedding, Embedding,
      "embedding(weight, indices, padding_idx=-1, scale_grad_by_freq=False, sparse=False)");
TM_OP(nn_embedding, FunctionalEmbedding,
      "nn::embedding(input, weight, padding_idx=None, max_norm=None, norm_type=2.0, "
      "scale_grad_by_freq=False, sparse=False)");
TM_OP(embedding_renorm_, EmbeddingRenorm, "embedding_renorm_(self, indices, max_norm, norm_type)",
      kMutates);
TM_OP(nn_embedding_bag, FunctionalEmbeddingBag,
      "nn::embedding_bag(input, weight, offsets=None, max_norm=None, norm_type=2.0, "
      "scale_grad_by_freq=False, mode='mean', sparse=False, per_sample_weights=None, "
      "include_last_offset=False, padding_idx=None)");
TM_OP(embedding_bag, EmbeddingBag,
      "embedding_bag(weight, indices, offsets, scale_grad_by_freq=False, mode=0, sparse=False, "
      "per_sample_weights=None, include_last_offset=False, padding_idx=None)");
TM_OP(embedding_bag_for_backward, BagKernel,
      "_embedding_bag(weight, indices, offsets, scale_grad_by_freq=False, mode=0, sparse=False, "
      "per_sample_weights=None, include_last_offset=False, padding_idx=-1)",
      kLeaf);
TM_OP(embedding_bag_forward_only, BagForward,
      "_embedding_bag_forward_only(weight, indices, offsets, scale_grad_by_freq=False, mode=0, "
      "sparse=False, per_sample_weights=None, include_last_offset=False, padding_idx=-1)");

TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_RULE(NestedRules, nested::Unchanged, embedding, nn_embedding);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::Loop, this_family);

TM_GRADIENT(embedding, [](const Backward& out, const Tensor& weight, const Tensor& indices,
                          SymInt padding_idx, bool scale_grad_by_freq, bool sparse) {
  if (sparse) out.NotImplemented("sparse=True");
  return embedding_dense_backward(out.grad, indices, weight.size(0), padding_idx,
                                  scale_grad_by_freq);
});
TM_GRADIENT(embedding_bag_for_backward, BagGradient);

}  // namespace tensormeta::torch
