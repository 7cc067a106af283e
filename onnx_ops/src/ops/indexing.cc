// Reads and updates at positions that tensors give.

#include "family.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/prims/sorting.h"

namespace tensormeta::onnx {
namespace {

Tensor Gather(const Tensor& data, const Tensor& indices, int64_t axis) {
  axis = Axis(axis, data.rank());
  // Most calls take one size from a shape.
  if (indices.rank() == 0 && IsInteger(indices.dtype())) {
    if (const auto known = KnownValues(indices))
      return clang::select(data, axis, ToSymInt(known->front()));
  }
  const Tensor at = Wrapped(indices, data.size(axis));
  return convert(clang::take(Carried(data), axis, at), data.dtype());
}

Tensor GatherElements(const Tensor& data, const Tensor& indices, int64_t axis) {
  axis = Axis(axis, data.rank());
  CheckRank(indices, data.rank(), "indices");
  const Tensor at = Wrapped(indices, data.size(axis));
  return convert(clang::gather(Carried(data), axis, at), data.dtype());
}

// One tensor of positions for each axis that the last axis of `indices` runs over.
TensorList Coordinates(const Tensor& data, const Tensor& indices, int64_t batch_dims) {
  CheckMinRank(indices, 1, "indices");
  TM_CHECK_VALUE(batch_dims >= 0 && batch_dims < std::min(data.rank(), indices.rank()),
                 "batch_dims (", batch_dims, ") must be below the ranks of data and indices");
  const int64_t depth = GuardInt(indices.size(-1));
  TM_CHECK(depth >= 1 && depth <= data.rank() - batch_dims, "the last size of indices (", depth,
           ") must be from 1 to ", data.rank() - batch_dims);
  const SymInts outer = indices.shape().first(indices.rank() - 1);
  TM_CHECK(Equal(outer.first(batch_dims), data.shape().first(batch_dims)),
           "data and indices must have the same batch sizes");
  TensorList coordinates;
  coordinates.reserve(batch_dims + depth);
  for (int64_t dim = 0; dim < batch_dims; ++dim)
    coordinates.push_back(clang::positions(outer, dim, data.device()));
  for (int64_t i = 0; i < depth; ++i) {
    coordinates.push_back(Wrapped(clang::select(indices, -1, i), data.size(batch_dims + i)));
  }
  return coordinates;
}

Tensor GatherND(const Tensor& data, const Tensor& indices, int64_t batch_dims) {
  const TensorList coordinates = Coordinates(data, indices, batch_dims);
  return convert(clang::index(Carried(data), coordinates), data.dtype());
}

// Each element counts as one of the values that it is the mean of.
Tensor ScatteredMean(const Tensor& data, int64_t axis, const Tensor& at, const Tensor& updates) {
  CheckDType(data.dtype(), kNumeric, "for a mean, data");
  const DType dtype = IsFloating(data.dtype()) ? ComputeType(data.dtype()) : kInt64;
  const Tensor base = convert(data, dtype);
  const Tensor totals = clang::scatter(base, axis, at, convert(updates, dtype), "sum");
  const Tensor counts = clang::scatter(Full(data.shape(), 1, base), axis, at, 1, "sum");
  return convert((IsFloating(dtype) ? clang::div : clang::floor_divide)(totals, counts),
                 data.dtype());
}

Tensor Scattered(const Tensor& data, int64_t axis, const Tensor& at, const Tensor& updates,
                 std::string_view reduction) {
  constexpr std::string_view kCombines[] = {"replace", "sum", "prod", "amax", "amin"};
  const int combine = Choice("reduction", reduction, {"none", "add", "mul", "max", "min", "mean"});
  CheckSameDType(data, updates, "data and updates");
  if (reduction == "mean") return ScatteredMean(data, axis, at, updates);
  const auto carry = combine >= 3 ? Ordered : Carried;
  const Tensor base = carry(data);
  const Tensor result = clang::scatter(base, axis, at, carry(updates), kCombines[combine]);
  return combine >= 3 ? FromOrdered(result, data.dtype()) : convert(result, data.dtype());
}

Tensor ScatterElements(const Tensor& data, const Tensor& indices, const Tensor& updates,
                       int64_t axis, std::string_view reduction) {
  axis = Axis(axis, data.rank());
  CheckRank(indices, data.rank(), "indices");
  CheckShapeIs(updates, indices.shape(), "updates");
  return Scattered(data, axis, Wrapped(indices, data.size(axis)), updates, reduction);
}

Tensor ScatterND(const Tensor& data, const Tensor& indices, const Tensor& updates,
                 std::string_view reduction) {
  const TensorList coordinates = Coordinates(data, indices, 0);
  const int64_t depth = std::ssize(coordinates);
  const SymInts slice = data.shape().subspan(depth);
  CheckShapeIs(updates, Joined(coordinates[0].shape(), slice), "updates");
  if (reduction == "none") {
    CheckSameDType(data, updates, "data and updates");
    const Tensor base = Carried(data);
    return convert(clang::index_put(base, coordinates, Carried(updates)), data.dtype());
  }
  Tensor flat = coordinates[0];
  for (int64_t dim = 1; dim < depth; ++dim) {
    // A coordinate that is out of range must fail, and not spill into the next row.
    const Tensor& at = coordinates[dim];
    const Tensor fits = clang::eq(clang::Clamp(at, 0, data.size(dim) - 1), at);
    flat = clang::where(fits, flat * data.size(dim) + at, -1);
  }
  const Tensor rows = clang::reshape(updates, Joined({flat.numel()}, slice));
  const Tensor at = clang::expand(Along(clang::flatten(flat), 0, rows.rank()), rows.shape());
  return clang::reshape(Scattered(clang::flatten(data, 0, depth - 1), 0, at, rows, reduction),
                        data.shape());
}

Tensor TensorScatter(const Tensor& cache, const Tensor& update, const MaybeTensor& write_indices,
                     int64_t axis, std::string_view mode) {
  const bool circular = Choice("mode", mode, {"linear", "circular"}) == 1;
  axis = Axis(axis, cache.rank());
  TM_CHECK_VALUE(axis > 0, "axis must not be the batch's");
  CheckRank(update, cache.rank(), "update");
  CheckShapeIs(update, WithSize(cache.shape(), axis, update.size(axis)), "update");
  TM_CHECK(update.size(axis) <= cache.size(axis), "the update is longer than the cache");
  Tensor at = clang::positions(update.shape(), axis, cache.device());
  if (write_indices) {
    CheckShapeIs(*write_indices, {cache.size(0)}, "write_indices");
    at = at + Along(*write_indices, 0, cache.rank());
  }
  if (circular) at = clang::remainder(at, Max(cache.size(axis), 1));
  return Scattered(cache, axis, clang::expand(at, update.shape()), update, "none");
}

Tensor DynamicSlice(const Tensor& data, const Tensor& starts, SymInts sizes,
                    std::string_view out_of_range) {
  CheckRank(starts, 1, "starts");
  return clang::dynamic_slice(data, {starts}, sizes, out_of_range);
}

Tensor NonZero(const Tensor& x) { return clang::transpose(clang::nonzero(x), 0, 1); }

Tensor Compress(const Tensor& input, const Tensor& condition, MaybeInt axis) {
  CheckRank(condition, 1, "condition");
  const Tensor source = axis ? input : clang::flatten(input);
  const int64_t dim = Axis(axis.value_or(0), source.rank());
  const Tensor chosen = clang::nonzero(clang::slice(condition, 0, 0, source.size(dim)));
  return clang::take(source, dim, clang::squeeze(chosen, {1}));
}

TensorList Unique(const Tensor& x, MaybeInt axis, bool sorted) {
  const Tensor source = axis ? x : clang::flatten(x);
  const int64_t dim = Axis(axis.value_or(0), source.rank());
  const auto [values, inverse, counts] = clang::unique(source, dim);
  const Tensor places = Iota(source.size(dim), x.device());
  const Tensor first =
      clang::scatter(Full(counts.shape(), source.size(dim), counts), 0, inverse, places, "amin");
  if (sorted) return {values, first, inverse, counts};
  const auto [ascending, order] = prims::sort(first, 0, false);
  const Tensor rank_of = std::get<1>(prims::sort(order, 0, false));
  return {clang::take(values, dim, order), ascending, clang::take(rank_of, 0, inverse),
          clang::take(counts, 0, order)};
}

Tensor OneHot(const Tensor& indices, const Tensor& depth, const Tensor& values, int64_t axis) {
  axis = Axis(axis, indices.rank() + 1);
  CheckShapeIs(values, {2}, "values");
  const SymInt count = ToSymInt(NumberIn(depth, "depth"));
  TM_CHECK(count > 0, "depth must be positive, not ", count);
  const Tensor given = clang::unsqueeze(convert(indices, kInt64), {axis});
  const Tensor at = given + convert(clang::lt(given, 0), kInt64) * count;
  const Tensor hot = clang::eq(at, Along(Iota(count, indices.device()), axis, given.rank()));
  return clang::take(values, 0, convert(hot, kInt64));
}

Tensor Trilu(const Tensor& input, const MaybeTensor& k, bool upper) {
  CheckMinRank(input, 2, "input");
  const Tensor rows = clang::positions(input.shape().last(2), 0, input.device());
  const Tensor above = clang::positions(input.shape().last(2), 1, input.device()) - rows;
  const Tensor kept = (upper ? clang::ge : clang::le)(above, k ? Operand(AsScalar(*k, "k")) : 0);
  return convert(clang::where(kept, Carried(input), false), input.dtype());
}

Tensor ReverseSequence(const Tensor& input, const Tensor& sequence_lens, int64_t batch_axis,
                       int64_t time_axis) {
  CheckMinRank(input, 2, "input");
  TM_CHECK_VALUE((batch_axis == 0 && time_axis == 1) || (batch_axis == 1 && time_axis == 0),
                 "batch_axis and time_axis must be 0 and 1, in either order");
  CheckShapeIs(sequence_lens, {input.size(batch_axis)}, "sequence_lens");
  const Tensor time = clang::positions(input.shape(), time_axis, input.device());
  const Tensor mirrored = Along(sequence_lens, batch_axis, input.rank()) - 1 - time;
  const Tensor at = clang::where(clang::ge(mirrored, 0), mirrored, time);
  return clang::gather(input, time_axis, clang::expand(at, input.shape()));
}

// How often each n-gram of `pool`, [count, n], stands in each row of `x` with gaps of `skip`.
Tensor CountGrams(const Tensor& x, const Tensor& pool, int64_t skip) {
  const SymInt n = pool.size(1);
  const SymInt starts = Max(x.size(1) - (n - 1) * (skip + 1), 0);
  const Tensor offsets = Iota(n, x.device()) * (skip + 1);
  const Tensor grams = clang::take(x, 1, clang::unsqueeze(Iota(starts, x.device()), {1}) + offsets);
  return clang::sum(
      convert(clang::all(clang::eq(clang::unsqueeze(grams, {2}), pool), {3}), kFloat32), {1});
}

Tensor TfIdfVectorizer(const Tensor& x, std::string_view mode_name, int64_t min_length,
                       int64_t max_length, int64_t max_skip, Ints ngram_counts, Ints ngram_indexes,
                       Scalars pool, Doubles weights) {
  const int mode = Choice("mode", mode_name, {"TF", "IDF", "TFIDF"});
  TM_CHECK(x.rank() == 1 || x.rank() == 2, "X must have rank 1 or 2, not shape ", x.shape());
  TM_CHECK_AS(kUnsupported, max_skip <= 1000, "max_skip_count may be up to 1000");
  TM_CHECK_VALUE(!ngram_indexes.empty() && std::ranges::min(ngram_indexes) >= 0,
                 "ngram_indexes must be positions");
  const Tensor rows = convert(x.rank() == 1 ? clang::unsqueeze(x, {0}) : x, kInt64);
  const Tensor items = clang::constant(pool, {pool.size()}, kInt64, x.device());
  TensorList counts;
  for (int64_t n = 1; n <= std::ssize(ngram_counts); ++n) {
    const SymInt end = n < std::ssize(ngram_counts) ? ngram_counts[n] : items.size(0);
    const Tensor grams =
        clang::unflatten(clang::slice(items, 0, ngram_counts[n - 1], end), 0, {-1, n});
    Tensor count = clang::full({rows.size(0), grams.size(0)}, 0, kFloat32, x.device());
    for (int64_t skip = 0; n >= min_length && n <= max_length && skip <= (n > 1 ? max_skip : 0);
         ++skip) {
      count = count + CountGrams(rows, grams, skip);
    }
    counts.push_back(count);
  }
  const Tensor found = clang::cat(counts, 1);
  const Tensor places = clang::constant({ngram_indexes.begin(), ngram_indexes.end()},
                                        {ngram_indexes.size()}, kInt64, x.device());
  const Tensor zeros = Full({rows.size(0), SymInt(std::ranges::max(ngram_indexes)) + 1}, 0, found);
  Tensor result = clang::scatter(zeros, 1, clang::expand(places, found.shape()), found, "sum");
  if (mode == 1) result = clang::minimum(result, 1);
  if (mode != 0 && !weights.empty()) {
    result = result * clang::constant({weights.begin(), weights.end()}, {weights.size()}, kFloat32,
                                      x.device());
  }
  return x.rank() == 1 ? clang::squeeze(result, {0}) : result;
}

}  // namespace

TM_ONNX_FAMILY(indexing);
TM_ONNX_OP(Gather, "Gather(data, indices, *, axis=0)");
TM_ONNX_OP(GatherElements, "GatherElements(data, indices, *, axis=0)");
TM_ONNX_OP(GatherND, "GatherND(data, indices, *, batch_dims=0)");
TM_ONNX_OP(ScatterElements, "Scatter(data, indices, updates, *, axis=0, reduction='none')");
TM_ONNX_OP(ScatterElements, "ScatterElements(data, indices, updates, *, axis=0, reduction='none')");
TM_ONNX_OP(ScatterND, "ScatterND(data, indices, updates, *, reduction='none')");
TM_ONNX_OP(TensorScatter,
           "TensorScatter(past_cache, update, write_indices=None, *, axis=-2, mode='linear')");
TM_ONNX_OP(DynamicSlice, "DynamicSlice(data, starts, *, sizes, out_of_range='raise')");
TM_ONNX_OP(NonZero, "NonZero(X)");
TM_ONNX_OP(Compress, "Compress(input, condition, *, axis=None)");
TM_ONNX_OP(Unique, "Unique(X, *, axis=None, sorted=True)", kNumeric | kBool);
TM_ONNX_OP(OneHot, "OneHot(indices, depth, values, *, axis=-1)", kNumeric);
TM_ONNX_OP(Trilu, "Trilu(input, k=None, *, upper=True)");
TM_ONNX_OP(ReverseSequence, "ReverseSequence(input, sequence_lens, *, batch_axis=1, time_axis=0)");
TM_ONNX_OP(TfIdfVectorizer,
           "TfIdfVectorizer(X, *, mode, min_gram_length, max_gram_length, max_skip_count, "
           "ngram_counts, ngram_indexes, pool_int64s, weights=[])",
           kInt32 | kInt64);

}  // namespace tensormeta::onnx
