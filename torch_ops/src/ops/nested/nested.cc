// Making nested tensors, and getting dense ones back.
#include "tensormeta/torch_ops/nested.h"

#include "family.h"
#include "nested/call.h"
#include "nested/rules.h"
#include "tensormeta/clang_ops/dynamic.h"

namespace tensormeta::torch {
namespace {

const NestedTensor& NestedOperand(const Value& self) {
  TM_CHECK(AsNested(self) != nullptr, "the input must be a nested tensor, and is ", self);
  return *AsNested(self);
}

// Collects the dense tensors in lists and nested tensors.
class Collector {
 public:
  GroupTree Collect(const Value& item, int64_t depth, const std::string& path) {
    TM_CHECK(depth <= kMaxRank, "tensors may be nested up to ", kMaxRank, " deep");
    GroupTree tree;
    if (item.is_tensor()) {
      Add(item.tensor(), depth, path);
      tree.component = std::ssize(components) - 1;
      return tree;
    }
    TM_CHECK_TYPE(item.is_list() || AsNested(item) != nullptr, "component ", path,
                  " must be a tensor or a nested tensor, and is ", item);
    for (const Value& member : (item.is_list() ? item : Invoke("torch.unbind", {item})).Items()) {
      tree.children.push_back(
          Collect(member, depth + 1, Text(path, "[", tree.children.size(), "]")));
    }
    deepest_group = std::max(deepest_group, depth + 1);
    return tree;
  }

  TensorList components;
  int64_t component_depth = 0;
  int64_t deepest_group = 0;

 private:
  void Add(const Tensor& a, int64_t depth, const std::string& path) {
    if (components.empty()) component_depth = depth;
    components.push_back(a);
    const Tensor& first = components[0];
    TM_CHECK(depth == component_depth, "component ", path, " is at depth ", depth,
             ", and the first at ", component_depth, ": nest them all equally deep");
    TM_CHECK(a.rank() == first.rank(), "component ", path, " is ", a, ", and the first ", first,
             ": they must have the same rank");
    TM_CHECK(a.dtype() == first.dtype(), "component ", path, " is ", a, ", and the first ", first,
             ": they must have the same dtype");
    TM_CHECK(a.device() == first.device(), "component ", path, " is on ", a.device(),
             ", and the first on ", first.device());
  }
};

NestedLayout ParseLayout(std::string_view layout) {
  TM_CHECK(layout == "strided" || layout == "jagged", "layout must be strided or jagged, not ",
           layout);
  return layout == "jagged" ? NestedLayout::kJagged : NestedLayout::kStrided;
}

Value Converted(const Value& nested, const Options& options) {
  if (!options.dtype && !options.device) return nested;
  return Invoke("Tensor.to", {nested, options.device, options.dtype});
}

Value AsNestedTensor(const Value& tensors, std::string_view layout, const Options& options) {
  const NestedLayout kind = ParseLayout(layout);
  if (tensors.is_tensor()) {
    const Tensor& batch = tensors.tensor();
    TM_CHECK(batch.rank() >= 2, "a tensor to nest needs 2 dimensions or more, and this is ", batch);
    NestedTensor::Parts parts = {Grouping({batch.size(0)}), kind, clang::flatten(batch, 0, 1)};
    if (const SymInt count = batch.size(0); count.is_constant() && count.word() <= kMaxOutputs) {
      parts.lengths = std::make_shared<Shape>(count.word(), batch.size(1));
    } else {
      parts.offsets = clang::Iota(count + 1, batch.device()) * batch.size(1);
    }
    return Converted(Value::Make<NestedTensor>(std::move(parts)), options);
  }
  Collector found;
  const GroupTree tree = found.Collect(tensors, 0, "");
  std::vector<int64_t> unused;
  const Grouping grouping = Grouping::Of(tree, found.deepest_group, unused);
  if (found.components.empty()) {
    const Tensor none = clang::empty({0}, DTypeOf(options), DeviceOf(options));
    return Value::Make<NestedTensor>(
        NestedTensor::Parts{grouping, kind, none, 0, std::make_shared<Shape>()});
  }
  TM_CHECK(found.deepest_group == found.component_depth,
           "an empty group lies deeper than the components");
  return Converted(NestedTensor::Pack(grouping, found.components, kind), options);
}

Value NewNestedTensor(const Value& tensors, std::string_view layout, const Options& options) {
  TM_CHECK_TYPE(!tensors.is_tensor(),
                "tensor_list must be a list: as_nested_tensor takes a tensor");
  const Value copy = [&] {
    const Scoped no_grad(context.grad_enabled, false);
    return AsNestedTensor(tensors, layout, options);
  }();
  return options.requires_grad ? Invoke("Tensor.requires_grad_", {copy}) : copy;
}

Value FromJagged(const Tensor& values, const MaybeTensor& offsets, const MaybeTensor& lengths,
                 std::optional<int64_t> jagged_dim, std::optional<SymInt> /*min_seqlen*/,
                 std::optional<SymInt> max_seqlen) {
  TM_CHECK(offsets || lengths, "offsets or lengths must be given");
  TM_CHECK_AS(
      kUnsupported, !(offsets && lengths),
      "components with gaps between them are not supported: give offsets or lengths, not both");
  const int64_t dim = jagged_dim.value_or(1);
  TM_CHECK_VALUE(dim >= 1 && dim <= values.rank(), "jagged_dim (", dim, ") must be from 1 to ",
                 values.rank());
  const Tensor& given = offsets ? *offsets : *lengths;
  TM_CHECK(given.rank() == 1 && IsInteger(given.dtype()), offsets ? "offsets" : "lengths",
           " must be a vector of integers, and is ", given);
  CheckSameDevice(values, given, "values and offsets");
  const Tensor starts =
      offsets ? given : clang::pad(clang::cumsum(clang::convert(given, kInt64), 0), {1}, {0});
  TM_CHECK(starts.size(0) >= 1, "offsets must not be empty");
  TM_CHECK(!max_seqlen || Require(*max_seqlen >= 0), "max_seqlen must not be negative");
  const PaddedLength padded = {max_seqlen ? PaddedLength::kGiven : PaddedLength::kAllRows,
                               max_seqlen.value_or(0)};
  return Value::Make<NestedTensor>(
      NestedTensor::Parts{Grouping({starts.size(0) - 1}), NestedLayout::kJagged, values, dim - 1,
                          nullptr, starts, nullptr, std::make_shared<PaddedLength>(padded)});
}

Value ToPaddedTensor(const Value& self, const Scalar& padding, std::optional<SymInts> output_size) {
  return nested::ToPadded(NestedOperand(self), padding, output_size);
}

// The same components, end to end along one dimension of one tensor.
Value Packed(const Value& self) {
  const NestedTensor& nested = NestedOperand(self);
  if (nested.layout() == NestedLayout::kJagged) {
    if (nested.is_packed()) return self;
    Value packed = NestedTensor::Pack(nested.grouping(), nested.Components(), nested.layout());
    if (AsNested(packed)->is_packed()) return packed;
  }
  auto lengths = std::make_shared<Shape>();
  for (const Shape& shape : nested.ComponentShapes()) lengths->push_back(Product(shape));
  Tensor buffer = nested.stored().values;
  if (nested.is_packed()) {
    buffer = clang::flatten(clang::movedim(buffer, {nested.stored().packed_dim}, {0}));
  } else if (!buffer.defined()) {
    TensorList flat = nested.Components();
    for (Tensor& a : flat) a = clang::flatten(a);
    buffer = clang::cat(flat, 0);
  }
  return Value::Make<NestedTensor>(
      NestedTensor::Parts{nested.grouping(), nested.layout(), buffer, 0, lengths});
}

Value ValuesOf(const Value& self) { return AsNested(Packed(self))->stored().values; }

Value OffsetsOf(const Value& self) { return AsNested(Packed(self))->Offsets(); }

Value MaskedSelect(const Tensor& tensor, const Tensor& mask) {
  TM_CHECK(mask.dtype() == kBool, "mask must be bool, not ", mask.dtype());
  const Shape shape = BroadcastShapes(tensor.shape(), mask.shape());
  TM_CHECK(!shape.empty(), "tensor or mask must have a dimension");
  const Tensor rows = clang::expand(mask, shape);
  const Tensor values = clang::index(clang::expand(tensor, shape), clang::NonzeroIndices(rows));
  const Tensor lengths = clang::flatten(clang::sum(clang::convert(rows, kInt64), {-1}));
  return FromJagged(values, std::nullopt, lengths, 1, std::nullopt, std::nullopt);
}

}  // namespace

// Without the layer's rules, which each dense op that these call applies for itself.
TM_FAMILY(nested, Layer::kTorch);

TM_OP(nested_tensor, NewNestedTensor,
      "nested::nested_tensor(tensor_list, *, layout='strided', **options)", kInlined);
TM_OP(as_nested_tensor, AsNestedTensor,
      "nested::as_nested_tensor(ts, *, layout='strided', **options)", kInlined | kView);
TM_OP(nested_tensor_from_jagged, FromJagged,
      "nested::nested_tensor_from_jagged(values, offsets=None, lengths=None, jagged_dim=None, "
      "min_seqlen=None, max_seqlen=None)",
      kInlined | kView);
TM_OP(nested_masked_select, MaskedSelect, "nested::masked_select(tensor, mask)", kInlined);
TM_OP(to_padded_tensor, ToPaddedTensor, "nested::to_padded_tensor(self, padding, output_size=None)",
      kInlined | kMethod);
TM_OP(nested_values, ValuesOf, "Tensor::values(self)", kInlined | kView);
TM_OP(nested_offsets, OffsetsOf, "Tensor::offsets(self)", kInlined | kView);

TM_REFUSE("torch.nested.narrow",
          "it gives components with gaps between them: slice each one, and nest the slices");

}  // namespace tensormeta::torch
