#include "tensormeta/meta/value.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include "tensormeta/meta/text.h"

namespace tensormeta {
namespace {

using internal::Box;
using IndexList = absl::InlinedVector<Index, 4>;
using TensorBox = absl::InlinedVector<Tensor, 4>;
using ValueList = std::vector<Value>;

template <class T>
int64_t Pack(const T& small) {
  static_assert(sizeof(T) <= sizeof(int64_t) && std::is_trivially_copyable_v<T>);
  int64_t word = 0;
  std::memcpy(&word, static_cast<const void*>(&small), sizeof(T));
  return word;
}

template <class T>
T Unpack(int64_t word) {
  T small;
  std::memcpy(static_cast<void*>(&small), &word, sizeof(T));
  return small;
}

template <class Range>
Value ListOf(const Range& items) {
  return Value::List(ValueList(items.begin(), items.end()));
}

// Visits each tensor, number and other single value inside `value`.
void ForEachLeaf(const Value& value, absl::FunctionRef<void(const Value&)> visit) {
  if (value.kind() == Value::Kind::kIndices) {
    for (const Index& index : value.indices()) {
      for (const Value& part : {Value(index.tensor), Value(index.integer), Value(index.slice.start),
                                Value(index.slice.stop), Value(index.slice.step)}) {
        visit(part);
      }
    }
  } else if (const auto* object = value.object<Object>()) {
    for (const Value& part : object->parts()) ForEachLeaf(part, visit);
  } else if (value.is_list()) {
    for (const Value& item : value.Items()) ForEachLeaf(item, visit);
  } else {
    visit(value);
  }
}

bool Identical(const Index& a, const Index& b) {
  return a.kind == b.kind && a.tensor.Is(b.tensor) && a.integer.word() == b.integer.word() &&
         Identical(Value(a.slice.start), Value(b.slice.start)) &&
         Identical(Value(a.slice.stop), Value(b.slice.stop)) &&
         a.slice.step.word() == b.slice.step.word();
}

template <class Range>
bool AllIdentical(const Range& a, const Range& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const auto& x, const auto& y) { return Identical(x, y); });
}

void AppendOptions(std::string& out, const Options& options) {
  const size_t start = out.size();
  const auto append = [&](std::string_view name, const Value& value) {
    out += Text(out.size() > start ? ", " : "", name, "=", value);
  };
  if (options.dtype) append("dtype", *options.dtype);
  if (options.device) append("device", *options.device);
  if (options.requires_grad) append("requires_grad", true);
}

}  // namespace

Values Object::parts() const { return {}; }

Value::Value(const Scalar& number) : kind_(Kind::kNumber), number_kind_(number.kind()) {
  if (!number.is_constant()) {
    form_ = Form::kSymbolic;
    word_ = Pack(number.expr());
  } else if (number.is_complex() || number.is_above_int64()) {
    form_ = Form::kShared;
    object_ = new Box<Scalar>(number);
  } else {
    word_ = number.is_float() ? std::bit_cast<int64_t>(number.real()) : number.integer();
  }
}

Value::Value(DType dtype) : kind_(Kind::kDType), word_(Pack(dtype)) {}
Value::Value(Device device) : kind_(Kind::kDevice), word_(Pack(device)) {}
Value::Value(MemoryFormat format) : kind_(Kind::kMemoryFormat), word_(Pack(format)) {}
Value::Value(const Options& options) : kind_(Kind::kOptions), word_(Pack(options)) {}
Value::Value(std::string_view text) : Value(Kind::kString, new Box<std::string>(text)) {}
Value::Value(SymInts integers)
    : Value(Kind::kInts, new Box<Shape>(integers.begin(), integers.end())) {}
Value::Value(Ints integers)
    : Value(Kind::kInts, new Box<Shape>(integers.begin(), integers.end())) {}
Value::Value(Tensors tensors)
    : Value(Kind::kTensors, new Box<TensorBox>(tensors.begin(), tensors.end())) {}
Value::Value(const TensorList& tensors) : Value(Tensors(tensors)) {}
Value::Value(Indices indices)
    : Value(Kind::kIndices, new Box<IndexList>(indices.begin(), indices.end())) {}
Value::Value(const std::vector<double>& numbers) : Value(ListOf(numbers)) {}
Value::Value(const std::vector<Scalar>& numbers) : Value(ListOf(numbers)) {}
Value::Value(const std::vector<Operand>& operands) : Value(ListOf(operands)) {}

Value Value::List(Values items) {
  const auto is_int = [](const Value& item) {
    return item.is_number() && item.number_kind_ == NumberKind::kInt && item.form_ != Form::kShared;
  };
  if (std::all_of(items.begin(), items.end(), is_int)) {
    auto* box = new Box<Shape>;
    Value list(Kind::kInts, box);
    for (const Value& item : items) {
      box->content.push_back(item.is_constant_int() ? item.word_ : ToSymInt(item.number()));
    }
    return list;
  }
  if (std::all_of(items.begin(), items.end(), [](const Value& item) { return item.is_tensor(); })) {
    auto* box = new Box<TensorBox>;
    Value list(Kind::kTensors, box);
    for (const Value& item : items) box->content.push_back(item.tensor());
    return list;
  }
  return {Kind::kList, new Box<ValueList>(items.begin(), items.end())};
}

Scalar Value::RareNumber() const {
  if (form_ == Form::kShared) return Unbox<Scalar>();
  return Scalar::Of(number_kind_, Unpack<const Expr*>(word_));
}

DType Value::dtype() const { return Unpack<DType>(word_); }
Device Value::device() const { return Unpack<Device>(word_); }
MemoryFormat Value::memory_format() const { return Unpack<MemoryFormat>(word_); }
Options Value::options() const { return Unpack<Options>(word_); }
std::string_view Value::string() const { return Unbox<std::string>(); }
Indices Value::indices() const { return Unbox<IndexList>(); }

Tensors Value::BoxedTensors() const { return Unbox<TensorBox>(); }

Values Value::list() const { return kind_ == Kind::kList ? Values(Unbox<ValueList>()) : Values(); }

std::vector<Value> Value::Items() const {
  if (kind_ == Kind::kInts) return {sym_ints().begin(), sym_ints().end()};
  if (kind_ == Kind::kTensors) return {tensors().begin(), tensors().end()};
  return {list().begin(), list().end()};
}

void ForEachTensor(const Value& value, absl::FunctionRef<void(const Tensor&)> visit) {
  if (value.is_tensor()) {
    visit(value.tensor());
  } else if (value.kind() == Value::Kind::kTensors) {
    for (const Tensor& tensor : value.tensors()) {
      if (tensor.defined()) visit(tensor);
    }
  } else if (value.kind() == Value::Kind::kIndices) {
    for (const Index& index : value.indices()) {
      if (index.kind == Index::kTensor) visit(index.tensor);
    }
  } else if (value.kind() >= Value::Kind::kList) {
    const auto* object = value.object<Object>();
    for (const Value& item : object != nullptr ? object->parts() : value.list()) {
      ForEachTensor(item, visit);
    }
  }
}

void ForEachSymbolic(const Value& value, absl::FunctionRef<void(const Scalar&)> visit) {
  ForEachLeaf(value, [&](const Value& leaf) {
    if (leaf.is_number() && !leaf.number().is_constant()) visit(leaf.number());
  });
}

Value MapTensors(const Value& value, absl::FunctionRef<Tensor(const Tensor&)> replace) {
  if (value.is_tensor()) return replace(value.tensor());
  if (value.kind() == Value::Kind::kIndices) {
    IndexList indices(value.indices().begin(), value.indices().end());
    for (Index& index : indices) {
      if (index.kind == Index::kTensor) index.tensor = replace(index.tensor);
    }
    return Indices(indices);
  }
  if (!value.is_list() || value.kind() == Value::Kind::kInts) return value;
  ValueList items = value.Items();
  for (Value& item : items) item = MapTensors(item, replace);
  return items.empty() ? value : Value::List(items);
}

bool Identical(const Value& a, const Value& b) {
  if (a.is_list() && b.is_list()) return AllIdentical(a.Items(), b.Items());
  if (a.kind() != b.kind()) return false;
  switch (a.kind()) {
    case Value::Kind::kNumber:
      return Identical(a.number(), b.number());
    case Value::Kind::kDType:
      return a.dtype() == b.dtype();
    case Value::Kind::kDevice:
      return a.device() == b.device();
    case Value::Kind::kMemoryFormat:
      return a.memory_format() == b.memory_format();
    case Value::Kind::kOptions:
      return a.options().dtype == b.options().dtype && a.options().device == b.options().device &&
             a.options().requires_grad == b.options().requires_grad;
    case Value::Kind::kTensor:
      return a.tensor().Is(b.tensor());
    case Value::Kind::kString:
      return a.string() == b.string();
    case Value::Kind::kIndices:
      return AllIdentical(a.indices(), b.indices());
    default:
      return a.object<Object>() == b.object<Object>();
  }
}

void AppendTo(std::string& out, const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kNone:
      return AppendTo(out, "None");
    case Value::Kind::kNumber:
      return AppendTo(out, value.number());
    case Value::Kind::kDType:
      return AppendTo(out, value.dtype());
    case Value::Kind::kDevice:
      return AppendTo(out, Quoted(Text(value.device())));
    case Value::Kind::kMemoryFormat:
      return AppendTo(out, value.memory_format());
    case Value::Kind::kOptions:
      return AppendOptions(out, value.options());
    case Value::Kind::kTensor:
      return AppendTo(out, value.tensor());
    case Value::Kind::kString:
      return AppendTo(out, Quoted(value.string()));
    case Value::Kind::kIndices:
      return AppendTo(out, value.indices());
    case Value::Kind::kObject:
      return value.object<Object>()->Describe(out);
    default:
      return AppendTo(out, value.Items());
  }
}

}  // namespace tensormeta
