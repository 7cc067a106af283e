// The categories that compute on components.
#include <algorithm>

#include "family.h"
#include "nested/call.h"
#include "nested/rules.h"
#include "nested/segments.h"

namespace tensormeta::torch::nested {
namespace {

// A dense operand, whose last dimensions line up with `rank` of each component's, as a batch: one
// entry for all components, or one for each.
Tensor AsBatch(const Tensor& dense, const NestedTensor& like, int64_t rank) {
  const int64_t levels = dense.rank() - rank;
  TM_CHECK(levels <= like.depth(), "the dense operand ", dense,
           " has more dimensions than the nested one");
  if (Provable(Product(dense.shape().first(levels)) == 1)) {
    return clang::unsqueeze(clang::squeeze(dense, DimRange(0, levels)), {0});
  }
  const Grouping& grouping = like.grouping();
  TM_CHECK(grouping.is_regular() && BroadcastsTo(dense.shape().first(levels), grouping.counts()),
           "the dense operand ", dense, " does not broadcast to the levels ", grouping);
  const Tensor all = clang::expand(dense, Joined(grouping.counts(), dense.shape().last(rank)));
  return clang::flatten(all, 0, like.depth() - 1);
}

// Turns each dense operand with more than `rank` dimensions into a batch of rank + 1.
void BatchDenseOperands(NestedCall& call, int64_t rank) {
  for (size_t i = 0; i < call.arg_count(); ++i) {
    const Value& arg = call.at(i);
    if (!arg.is_tensor() || arg.tensor().rank() <= rank) continue;
    const Tensor batch = AsBatch(arg.tensor(), call.self(), rank);
    call.SetAt(i, batch.size(0).Is(1) ? clang::squeeze(batch, {0}) : batch);
  }
}

Value PerComponentOfBatches(const NestedCall& call, int64_t rank) {
  return call.PerComponent([&](const Tensor& dense, int64_t component) {
    return dense.rank() > rank ? clang::select(dense, 0, component) : dense;
  });
}

// Components as long as those of `like` along its packed dimension, in its structure. In memory,
// that dimension is outermost.
Value Repacked(const Value& result, const NestedTensor& like) {
  if (like.layout() != NestedLayout::kJagged || !like.is_packed()) return result;
  const int64_t dim = like.stored().packed_dim;
  TensorList rows = AsNested(result)->Components();
  for (Tensor& a : rows) a = clang::transpose(a, 0, dim);
  return like.WithValues(clang::transpose(clang::contiguous(clang::cat(rows, 0)), 0, dim), dim);
}

// One entry for each component, along the first dimension, as a tensor with the levels in front.
Value Unbatch(const Tensor& batch, const NestedTensor& like) {
  const Grouping& grouping = like.grouping();
  if (grouping.is_regular()) return clang::unflatten(batch, 0, grouping.counts());
  TensorList components;
  for (int64_t i = 0; i < grouping.count().word(); ++i)
    components.push_back(clang::select(batch, 0, i));
  return NestedTensor::List(grouping, std::move(components), like.layout());
}

// A result that is no longer ragged is dense.
Value DenseIfEven(const Value& result) {
  const NestedTensor* nested = AsNested(result);
  if (nested == nullptr) {
    std::vector<Value> items = result.Items();
    for (Value& item : items) item = DenseIfEven(item);
    return Value::List(items);
  }
  const std::vector<Shape> shapes = nested->ComponentShapes();
  const auto like_first = [&](const Shape& shape) { return Provable(Equal(shape, shapes[0])); };
  if (!nested->grouping().is_regular() || !std::ranges::all_of(shapes, like_first)) return result;
  return Unbatch(clang::stack(nested->Components(), 0), *nested);
}

// Empty unless segments can do the reduction.
std::string_view CombinerOf(std::string_view name) {
  if (name == "sum" || name == "mean" || name == "any") return "sum";
  if (name == "prod" || name == "all") return "prod";
  return name == "amax" || name == "amin" ? name : "";
}

// The op reduces the other dimensions, and converts as it would. Segments do the packed one.
Value ReduceSegments(NestedCall& call, Dims dims, bool keepdim) {
  const NestedTensor& self = call.self();
  const std::string name = call.op().name();
  const int64_t packed_dim = self.stored().packed_dim;
  const Tensor& values = self.stored().values;
  Dims inner = {values.rank()};
  for (const int64_t dim : dims) {
    if (dim != packed_dim) inner.push_back(dim);
  }
  call.SetAt(0, clang::unsqueeze(values, {-1}));
  call.Set("dim", call.arg("dim").is_list() ? Value(inner) : Value(inner[0]));
  call.Set("keepdim", true);
  const Tensor rows = clang::squeeze(call.OnValues().tensor(), {-1});

  const Segments segments(self);
  Tensor reduced = segments.Reduce(clang::Widen(rows), CombinerOf(name));
  if (name == "mean") reduced = reduced / segments.Along(segments.Lengths(), reduced.rank());
  reduced = clang::unsqueeze(clang::convert(reduced, rows.dtype()), {packed_dim + 1});
  Tensor batch = clang::movedim(reduced, {packed_dim}, {0});
  for (int64_t& dim : dims) ++dim;
  // A copy, since the segments before the first component would leave it an offset.
  return Unbatch(
      clang::clone(keepdim ? batch : clang::squeeze(batch, dims), MemoryFormat::kContiguous), self);
}

Value ReduceEverything(NestedCall& call, Dims dims, bool keepdim) {
  const NestedTensor& self = call.self();
  if (dims.empty() || std::ssize(dims) == self.rank()) {
    TensorList flat;
    for (const Tensor& a :
         self.is_packed() ? TensorList{self.stored().values} : self.Components()) {
      flat.push_back(clang::flatten(a));
    }
    const Tensor all = flat.size() == 1 ? flat[0] : clang::cat(flat, 0);
    call.SetAt(0, clang::unsqueeze(all, DimRange(1, self.rank())));
    return call.OnValues();
  }
  const int64_t depth = self.depth();
  const auto within = std::ranges::lower_bound(dims, depth);
  Dims inner(within, dims.end());
  for (int64_t& dim : inner) dim -= depth;
  TM_CHECK_AS(kUnsupported, within - dims.begin() == depth && IsPackedAlong(self, inner),
              "a reduction over a level must cover all levels and the ragged dimension");
  call.Set("dim", inner);
  const Tensor result = call.OnValues().tensor();
  return keepdim ? clang::unsqueeze(result, DimRange(0, depth)) : result;
}

// For a symbolic number of components: one attention over all rows, masked to each one's own.
Value MaskedAttention(NestedCall& call, const NestedTensor& query, const NestedTensor& key) {
  const Segments queries(query);
  const Segments keys(key);
  const auto column = [](const Tensor& a) { return clang::unsqueeze(a, {1}); };
  Tensor mask = clang::eq(column(queries.ids()), keys.ids());
  if (call.arg("is_causal").integer() != 0) {
    mask = mask & clang::ge(column(queries.Positions()), keys.Positions());
  }
  call.Set("attn_mask", mask);
  call.Set("is_causal", false);
  const int64_t dim = query.stored().packed_dim;
  const Tensor rows = clang::contiguous(clang::transpose(call.OnValues().tensor(), 0, dim));
  return query.WithValues(clang::transpose(rows, 0, dim), dim);
}

}  // namespace

Value Elementwise(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t rank = ComponentRank(self);
  for (size_t i = 0; i < call.arg_count(); ++i) {
    const NestedTensor* other = AsNested(call.at(i));
    if (other != nullptr) CheckSameGrouping(self, *other);
    TM_CHECK(other == nullptr || other->rank() == self.rank(), "component ",
             self.grouping().PathOf(0), " has ", rank, " dimensions in one operand and ",
             ComponentRank(*other), " in the other");
  }
  BatchDenseOperands(call, rank);
  const int64_t from_end = self.stored().packed_dim - rank;
  bool on_values = call.PackedAlike();
  for (size_t i = 0; on_values && i < call.arg_count(); ++i) {
    const Value& arg = call.at(i);
    on_values =
        !arg.is_tensor() || arg.tensor().rank() < -from_end || arg.tensor().size(from_end).Is(1);
  }
  if (!on_values) return PerComponentOfBatches(call, rank);
  for (size_t i = 0; i < call.arg_count(); ++i) {
    if (!call.at(i).is_tensor() || call.at(i).tensor().rank() <= rank) continue;
    const Tensor rows = clang::squeeze(clang::transpose(call.at(i).tensor(), 0, from_end), {0});
    call.SetAt(i, Segments(self).Spread(rows));
  }
  return call.OnValues(self.stored().packed_dim);
}

Value AlongDim(NestedCall& call) {
  const NestedTensor& self = call.self();
  call.CheckNestedOnlyAt(0);
  const Dims dims = call.ShiftDims(self.rank());
  TM_CHECK_AS(kUnsupported, !dims.empty(), "give dim, which has no default for a nested tensor");
  if (!self.is_packed() || IsPackedAlong(self, dims)) return call.PerComponent();
  return call.OnValues(self.stored().packed_dim);
}

Value Softmax(NestedCall& call) {
  const NestedTensor& self = call.self();
  const Dims dims = call.NamedDims(self.rank());
  if (dims.empty() || !IsPackedAlong(self, {dims[0] - self.depth()})) return AlongDim(call);
  const DType dtype = call.arg("dtype").is_none() ? self.dtype() : call.arg("dtype").dtype();
  CheckDType(dtype, kFloats);
  // Eager looks for the longest component here, and remembers it.
  if (PaddedLength* padded = self.stored().padded_length.get();
      padded != nullptr && padded->kind == PaddedLength::kAllRows) {
    padded->kind = PaddedLength::kLongest;
  }
  const Segments segments(self);
  const Tensor values = clang::Widen(clang::convert(self.stored().values, dtype));
  const Tensor shifted = values - segments.Spread(segments.Reduce(values, "amax"));
  const Tensor weights = clang::exp(shifted);
  const Tensor totals = segments.Spread(segments.Reduce(weights, "sum"));
  const bool is_log = call.op().name().find("log") != std::string::npos;
  return self.WithValues(
      clang::convert(is_log ? shifted - clang::log(totals) : weights / totals, dtype),
      self.stored().packed_dim);
}

Value Reduction(NestedCall& call) {
  // max and min are also elementwise.
  if (call.arg_count() == 2 && !call.arg("other").is_none()) return Elementwise(call);
  const NestedTensor& self = call.self();
  call.CheckNestedOnlyAt(0);
  const bool keepdim = call.arg("keepdim").integer() != 0;
  const Dims named = SortedDims(call.NamedDims(self.rank()), self.rank());
  if (named.empty() || named[0] < self.depth()) return ReduceEverything(call, named, keepdim);

  const Dims dims = call.ShiftDims(self.rank());
  const int64_t packed_dim = self.stored().packed_dim;
  if (self.is_packed() && !IsPackedAlong(self, dims)) {
    const auto dropped = std::ranges::count_if(dims, [&](int64_t dim) { return dim < packed_dim; });
    return call.OnValues(keepdim ? packed_dim : packed_dim - dropped);
  }
  // The strided layout keeps its nesting with the dimensions.
  if (keepdim && self.layout() == NestedLayout::kStrided) return call.PerComponent();
  if (self.is_packed() && !CombinerOf(call.op().name()).empty())
    return ReduceSegments(call, dims, keepdim);
  const bool ragged = std::ranges::any_of(named, [&](int64_t dim) { return !self.size(dim); });
  const bool nothing_left = !keepdim && std::ssize(dims) == ComponentRank(self);
  return self.is_packed() || ragged || nothing_left ? DenseIfEven(call.PerComponent())
                                                    : call.PerComponent();
}

Value OverLastDims(NestedCall& call) {
  const NestedTensor& self = call.self();
  call.CheckNestedOnlyAt(0);
  const Value& normalized = call.arg("normalized_shape");
  const int64_t count = normalized.is_none() ? 1 : std::ssize(normalized.sym_ints());
  const int64_t packed_dim = self.stored().packed_dim;
  const bool on_values = self.is_packed() && packed_dim < ComponentRank(self) - count;
  return on_values ? call.OnValues(packed_dim) : call.PerComponent();
}

Value Unchanged(NestedCall& call) {
  TM_CHECK_AS(kUnsupported, AsNested(call.arg("weight")) == nullptr,
              "weight must be a dense tensor");
  const NestedTensor& self = call.self();
  // type_as and to read only the dtype and device of `other`.
  if (const NestedTensor* other = AsNested(call.arg("other"))) {
    call.Set("other", Tensor({}, other->dtype(), other->device()));
    if (call.at(0).is_tensor()) return call.OnValues();
  }
  return self.is_packed() ? call.OnValues(self.stored().packed_dim) : call.PerComponent();
}

Value Matmul(NestedCall& call) {
  const NestedTensor& self = call.self();
  const int64_t rank = ComponentRank(self);
  if (call.op().name() == "bmm") {
    for (const size_t i : {0, 1}) {
      const NestedTensor* nested = AsNested(call.at(i));
      const int64_t given = nested != nullptr ? nested->rank() : call.at(i).tensor().rank();
      TM_CHECK(given == self.depth() + 2, "both operands must be batches of matrices");
    }
    return Invoke("torch.matmul", {call.at(0), call.at(1)});
  }
  BatchDenseOperands(call, std::max<int64_t>(rank, 2));
  const int64_t packed_dim = self.stored().packed_dim;
  const Value& right = call.at(1);
  const bool shared_right = right.is_tensor() && right.tensor().rank() <= 2;
  if (self.is_packed() && shared_right && packed_dim < rank - 1) return call.OnValues(packed_dim);
  const bool both = AsNested(call.at(0)) != nullptr && AsNested(right) != nullptr;
  if (both && packed_dim < rank - 2 && call.PackedAlike()) return call.OnValues(packed_dim);

  Value result = PerComponentOfBatches(call, std::max<int64_t>(rank, 2));
  if (right.is_tensor() && packed_dim < rank - 1 && right.tensor().rank() == rank + 1) {
    return Repacked(result, self);
  }
  const bool contracts_ragged = both && self.is_packed() && packed_dim == rank - 1;
  return contracts_ragged && self.layout() == NestedLayout::kJagged ? DenseIfEven(result) : result;
}

Value Attention(NestedCall& call) {
  const NestedTensor* query = AsNested(call.at(0));
  const NestedTensor* key = AsNested(call.at(1));
  const NestedTensor* value = AsNested(call.at(2));
  TM_CHECK_VALUE(query != nullptr && key != nullptr && value != nullptr,
                 "query, key and value must all be nested, or none of them");
  const auto packs_sequence = [](const NestedTensor* a) {
    return IsPackedAlong(*a, {ComponentRank(*a) - 2});
  };
  if (!query->grouping().count().is_constant() && call.arg("attn_mask").is_none() &&
      packs_sequence(query) && packs_sequence(key) && packs_sequence(value)) {
    CheckSameGrouping(*query, *key);
    CheckSameGrouping(*key, *value);
    CheckSameLengths(*key, *value);
    return MaskedAttention(call, *query, *key);
  }
  BatchDenseOperands(call, ComponentRank(*query));
  Value result = PerComponentOfBatches(call, ComponentRank(*query));
  return packs_sequence(query) ? Repacked(result, *query) : result;
}

Value Convolution(NestedCall& call) {
  call.CheckNestedOnlyAt(0);
  return call.PerComponent();
}

Value NewTensor(NestedCall& call) {
  const NestedTensor& self = call.self();
  call.CheckNestedOnlyAt(0);
  call.SetAt(0, self.parts()[0].tensors()[0]);
  return call.OnValues();
}

}  // namespace tensormeta::torch::nested
