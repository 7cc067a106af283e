#include "nested/call.h"

#include <algorithm>
#include <array>
#include <utility>

#include "family.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/torch_ops/register.h"

namespace tensormeta::torch {
namespace {

constexpr std::array<std::string_view, 10> kDimNames = {
    "dim",   "dims",      "dim0",    "dim1",   "axis0",
    "axis1", "start_dim", "end_dim", "source", "destination"};

bool NamesDims(const Param& param) {
  const ParamType::Base base = param.type.base;
  return (base == ParamType::kInt || base == ParamType::kInts) &&
         std::ranges::count(kDimNames, param.name) > 0;
}

// Dense tensors that take the place of nested ones while the dense op's schema binds a call.
class StandIns {
 public:
  Value Hide(const Value& value) {
    if (const NestedTensor* nested = AsNested(value)) {
      const Tensor stand_in(Shape(1, 2), nested->dtype(), nested->device());
      hidden_.emplace_back(stand_in, value);
      return stand_in;
    }
    if (value.list().empty()) return value;
    std::vector<Value> items;
    for (const Value& item : value.list()) items.push_back(Hide(item));
    return Value::List(items);
  }

  Value Reveal(const Value& value) const {
    if (value.is_tensor()) {
      for (const auto& [stand_in, nested] : hidden_) {
        if (stand_in.Is(value.tensor())) return nested;
      }
    }
    if (!value.is_list() || value.kind() == Value::Kind::kInts) return value;
    std::vector<Value> items = value.Items();
    for (Value& item : items) item = Reveal(item);
    return Value::List(items);
  }

  const Value& first() const { return hidden_.front().second; }

 private:
  std::vector<std::pair<Tensor, Value>> hidden_;
};

}  // namespace

Value InComponent(const NestedTensor& nested, int64_t component, absl::FunctionRef<Value()> body) {
  try {
    return body();
  } catch (const Error& error) {
    throw Error(error.kind(),
                Text("in component ", nested.grouping().PathOf(component), ", ", error.what()),
                error.check());
  }
}

bool SharesStorage(const Value& a, const Value& b) {
  const auto storages = [](const Value& value) {
    std::vector<const Storage*> found;
    const NestedTensor* nested = AsNested(value);
    ForEachTensor(nested != nullptr && nested->is_packed() ? nested->stored().values : value,
                  [&](const Tensor& tensor) { found.push_back(&tensor.storage()); });
    std::ranges::sort(found);
    return found;
  };
  const std::vector<const Storage*> theirs = storages(b);
  return std::ranges::any_of(
      storages(a), [&](const Storage* own) { return std::ranges::binary_search(theirs, own); });
}

void CheckSameLengths(const NestedTensor& a, const NestedTensor& b) {
  const NestedTensor::Parts& left = a.stored();
  const NestedTensor::Parts& right = b.stored();
  if (left.lengths == right.lengths && left.offsets.Is(right.offsets)) return;
  const int64_t dim = a.depth() + left.packed_dim;
  if (left.lengths == nullptr || right.lengths == nullptr) {
    const Tensor offsets = a.Offsets();
    const Tensor same = clang::all(clang::eq(offsets, b.Offsets()), {0});
    TM_CHECK(ToSymBool(ReadScalar(same)), "the nested operands have different offsets");
    return;
  }
  for (size_t i = 0; i < left.lengths->size(); ++i) {
    TM_CHECK((*left.lengths)[i] == (*right.lengths)[i], "component ", a.grouping().PathOf(i),
             " has size ", (*left.lengths)[i], " in one operand and ", (*right.lengths)[i],
             " in the other, along dimension ", dim);
  }
}

bool IsPackedAlong(const NestedTensor& a, Ints dims) {
  return a.is_packed() && Contains(dims, a.stored().packed_dim);
}

Value Invoke(std::string_view path, Values positional, absl::Span<const Keyword> keywords) {
  RegisterOps();
  return Registry::Global().Get(path).Call(positional, keywords);
}

void CheckSameGrouping(const NestedTensor& a, const NestedTensor& b) {
  TM_CHECK(a.depth() == b.depth(), "the operands are nested ", a.depth(), " and ", b.depth(),
           " deep: regroup one with view");
  TM_CHECK(a.grouping().Matches(b.grouping()),
           "the operands' components are grouped differently, as ", a.grouping(), " and ",
           b.grouping());
}

NestedCall::NestedCall(const OverloadSet& callee, Values positional,
                       absl::Span<const Keyword> keywords) {
  StandIns stand_ins;
  Arguments dense;
  std::vector<Keyword> dense_keywords;
  for (const Value& value : positional) dense.push_back(stand_ins.Hide(value));
  for (const auto& [name, value] : keywords)
    dense_keywords.push_back({name, stand_ins.Hide(value)});
  op_ = &callee.Resolve(dense, dense_keywords);
  TM_CHECK_AS(kUnsupported, !op_->Has(kWritesOut), "out= is not supported for nested tensors");
  for (const Value& value : Bind(op_->schema(), dense, dense_keywords)) {
    args_.push_back(stand_ins.Reveal(value));
  }
  kept_self_ = stand_ins.first();
  self_ = AsNested(kept_self_);
  TM_CHECK(!op_->Has(kMutates) || AsNested(args_[0]) != nullptr,
           "a nested result cannot be stored in a dense tensor");
}

void NestedCall::CheckNestedOnlyAt(size_t position) const {
  for (size_t i = 0; i < args_.size(); ++i) {
    TM_CHECK_AS(kUnsupported, i == position || AsNested(args_[i]) == nullptr,
                op_->schema().params[i].name, " must be a dense tensor");
  }
}

const Value& NestedCall::arg(std::string_view name) const {
  static const Value kNone;
  const std::vector<Param>& params = op_->schema().params;
  const auto found = std::ranges::find(params, name, &Param::name);
  return found != params.end() ? args_[found - params.begin()] : kNone;
}

void NestedCall::Set(std::string_view name, Value value) {
  const std::vector<Param>& params = op_->schema().params;
  const auto found = std::ranges::find(params, name, &Param::name);
  if (found != params.end()) args_[found - params.begin()] = std::move(value);
}

Dims NestedCall::NamedDims(int64_t rank) const {
  Dims dims;
  for (size_t i = 0; i < args_.size(); ++i) {
    if (!NamesDims(op_->schema().params[i]) || args_[i].is_none()) continue;
    const int64_t single = args_[i].integer();
    for (const int64_t dim : args_[i].is_list() ? args_[i].ints() : Ints(&single, 1)) {
      dims.push_back(CanonicalDim(dim, rank));
    }
  }
  return dims;
}

Dims NestedCall::ShiftDims(int64_t rank) {
  Dims dims = NamedDims(rank);
  for (int64_t& dim : dims) {
    TM_CHECK_AS(kUnsupported, dim >= self_->depth(), "dimension ", dim,
                " is a level of nesting, and this op works only within components");
    dim -= self_->depth();
  }
  Ints rest = dims;
  for (size_t i = 0; i < args_.size(); ++i) {
    if (!NamesDims(op_->schema().params[i]) || args_[i].is_none()) continue;
    const size_t count = args_[i].is_list() ? args_[i].ints().size() : 1;
    args_[i] = args_[i].is_list() ? Value(rest.first(count)) : Value(rest[0]);
    rest.remove_prefix(count);
  }
  return dims;
}

bool NestedCall::PackedAlike() const {
  const auto alike = [&](const Value& value) {
    const NestedTensor* other = AsNested(value);
    if (other == nullptr) return true;
    CheckSameGrouping(*self_, *other);
    return other->is_packed() && other->rank() == self_->rank() &&
           other->stored().packed_dim == self_->stored().packed_dim;
  };
  if (!std::ranges::all_of(args_, alike)) return false;
  for (const Value& value : args_) {
    if (const NestedTensor* other = AsNested(value)) CheckSameLengths(*self_, *other);
  }
  return true;
}

Value NestedCall::OnValues() const {
  Arguments dense;
  for (const Value& value : args_) {
    const NestedTensor* nested = AsNested(value);
    dense.push_back(nested != nullptr ? nested->stored().values : value);
  }
  return op_->Call(absl::MakeSpan(dense));
}

Value NestedCall::OnValues(int64_t packed_dim) const {
  const Value result = OnValues();
  if (result.is_tensor() && result.tensor().Is(self_->stored().values)) return kept_self_;
  if (result.is_tensor()) return self_->WithValues(result.tensor(), packed_dim);
  std::vector<Value> items = result.Items();
  for (Value& item : items) {
    if (item.is_tensor()) item = self_->WithValues(item.tensor(), packed_dim);
  }
  return Value::List(items);
}

std::vector<Value> NestedCall::EachComponent(std::optional<Share> share) const {
  std::vector<TensorList> components(args_.size());
  size_t count = 0;
  for (size_t i = 0; i < args_.size(); ++i) {
    if (const NestedTensor* nested = AsNested(args_[i])) {
      CheckSameGrouping(*self_, *nested);
      components[i] = nested->Components();
      count = components[i].size();
    }
  }
  TM_CHECK_AS(kUnsupported, count > 0, "this op needs a nested tensor with a component");
  std::vector<Value> results;
  results.reserve(count);
  for (size_t k = 0; k < count; ++k) {
    results.push_back(InComponent(*self_, k, [&] {
      Arguments dense = args_;
      for (size_t i = 0; i < args_.size(); ++i) {
        if (!components[i].empty()) dense[i] = components[i][k];
        if (args_[i].is_tensor() && share) dense[i] = (*share)(args_[i].tensor(), k);
      }
      return op_->Call(absl::MakeSpan(dense));
    }));
  }
  return results;
}

Value NestedCall::PerComponent(std::optional<Share> share) const {
  const std::vector<Value> results = EachComponent(share);
  if (op_->Has(kMutates) && !op_->Has(kView)) return kept_self_;
  if (results[0].is_tensor()) return Nest(results);
  std::vector<std::vector<Value>> columns(results[0].Items().size());
  for (size_t k = 0; k < results.size(); ++k) {
    std::vector<Value> items = results[k].Items();
    TM_CHECK(items.size() == columns.size(), "component ", self_->grouping().PathOf(k), " gives ",
             items.size(), " results, and the first gives ", columns.size());
    for (size_t i = 0; i < items.size(); ++i) columns[i].push_back(std::move(items[i]));
  }
  std::vector<Value> nested;
  nested.reserve(columns.size());
  for (const std::vector<Value>& column : columns) nested.push_back(Nest(column));
  return Value::List(nested);
}

Value NestedCall::Nest(Values results) const {
  if (results[0].is_none()) return {};
  TensorList components;
  for (size_t k = 0; k < results.size(); ++k) {
    components.push_back(results[k].tensor());
    TM_CHECK(components[k].rank() == components[0].rank(), "component ",
             self_->grouping().PathOf(k), " would have shape ", components[k].shape(),
             ", and the first ", components[0].shape());
  }
  return op_->Has(kView)
             ? NestedTensor::List(self_->grouping(), std::move(components), self_->layout())
             : NestedTensor::Pack(self_->grouping(), components, self_->layout());
}

}  // namespace tensormeta::torch
