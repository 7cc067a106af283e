// Turns a sample into proxies and arguments.
#include "tensormeta/opinfo/sample.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "tensormeta/meta/error.h"
#include "tensormeta/meta/registry.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta::opinfo {
namespace {

Shape StridesOf(const Layout& layout, SymInts shape) {
  if (layout.strides) return {layout.strides->begin(), layout.strides->end()};
  Shape strides(shape.size());
  SymInt stride = layout.step;
  for (auto i = static_cast<int64_t>(shape.size()) - 1; i >= 0; --i) {
    const int64_t dim = layout.order.empty() ? i : layout.order[i];
    if (dim == layout.expanded) continue;
    strides[dim] = stride;
    if (!shape[dim].Is(0)) stride *= shape[dim];
  }
  return strides;
}

void Visit(std::vector<Argument>& arguments, absl::FunctionRef<void(Argument&)> visit) {
  for (Argument& argument : arguments) {
    visit(argument);
    Visit(argument.items, visit);
  }
}

Value ValueOf(const Argument& argument, Tensors proxies, SizeMap sizes) {
  if (argument.kind == Argument::kTensor) return proxies[argument.tensor];
  if (argument.kind == Argument::kConstant) {
    return argument.is_size ? Value(sizes(argument.constant.integer())) : argument.constant;
  }
  TM_CHECK_TYPE(argument.kind != Argument::kSlice && argument.kind != Argument::kEllipsis,
                "a slice or an ellipsis can stand only in a subscript");
  std::vector<Value> items;
  items.reserve(argument.items.size());
  for (const Argument& item : argument.items) items.push_back(ValueOf(item, proxies, sizes));
  if (argument.kind != Argument::kNested) return Value::List(items);
  return Registry::Global()
      .Get("torch.nested.nested_tensor")
      .Call({Value::List(items)}, {{"layout", argument.constant}});
}

// A Python list in a subscript acts as a tensor of its elements.
Tensor ListAsTensor(const Argument& list) {
  Shape shape;
  const Argument* first = &list;
  for (; first->kind != Argument::kConstant; first = first->items.data()) {
    shape.emplace_back(first->items.size());
    if (first->items.empty()) return Tensor(shape, kInt64);
  }
  return Tensor(shape, first->is_int() ? kInt64 : kBool);
}

Index IndexOf(const Argument& argument, Tensors proxies) {
  const auto bound = [&](size_t i) -> std::optional<SymInt> {
    const Argument& item = argument.items[i];
    return item.is_int() ? std::optional<SymInt>(item.constant.integer()) : std::nullopt;
  };
  switch (argument.kind) {
    case Argument::kTensor:
      return proxies[argument.tensor];
    case Argument::kSlice:
      return Slice{bound(0), bound(1), bound(2).value_or(1)};
    case Argument::kEllipsis:
      return Index::kEllipsis;
    case Argument::kTuple:
    case Argument::kList:
      return ListAsTensor(argument);
    case Argument::kNested:
      TM_FAIL(kIndex, "a nested tensor is not an index");
    case Argument::kConstant:
      break;
  }
  const Value& value = argument.constant;
  if (value.is_none()) return Index::kNewAxis;
  TM_CHECK_INDEX(value.is_number() && value.number().is_integral(), value, " is not an index");
  return argument.is_int() ? Index(value.integer()) : Index(value.integer() != 0);
}

Value SubscriptOf(const Argument& argument, Tensors proxies) {
  std::vector<Index> indices;
  if (argument.kind != Argument::kTuple) {
    indices.push_back(IndexOf(argument, proxies));
  } else {
    for (const Argument& item : argument.items) indices.push_back(IndexOf(item, proxies));
  }
  return Indices(indices);
}

}  // namespace

int64_t TensorSpec::numel() const { return Product(Shape(shape.begin(), shape.end())).word(); }

Dims TensorSpec::strides() const {
  Dims strides;
  for (const SymInt stride : StridesOf(layout, Shape(shape.begin(), shape.end()))) {
    strides.push_back(stride.word());
  }
  return strides;
}

int64_t TensorSpec::extent() const {
  if (numel() == 0) return layout.offset;
  const Dims steps = strides();
  SymInt extent = SymInt(layout.offset) + 1;
  for (int64_t dim = 0; dim < rank(); ++dim) extent += SymInt(shape[dim] - 1) * steps[dim];
  return extent.word();
}

int64_t StorageSize(const Sample& sample, size_t position) {
  const size_t owner = sample.tensors[position].base.value_or(position);
  int64_t size = sample.tensors[owner].extent();
  for (const TensorSpec& spec : sample.tensors) {
    if (spec.base == owner) size = std::max(size, spec.extent());
  }
  return size;
}

void ForEachArgument(Sample& sample, absl::FunctionRef<void(Argument&)> visit) {
  Visit(sample.arguments, visit);
}

SymInt SymbolFor(int64_t size) {
  return size < 2 ? size : Dim(Text("n", size), {.min = 0, .example = size});
}

TensorList MakeProxies(const Sample& sample, SizeMap sizes) {
  TensorList proxies;
  for (const TensorSpec& spec : sample.tensors) {
    const size_t position = proxies.size();
    const bool shared =
        spec.base || std::ranges::count(sample.tensors, position, &TensorSpec::base) > 0;
    Shape shape;
    for (const int64_t size : spec.shape) {
      shape.push_back(shared || spec.layout.strides ? SymInt(size) : sizes(size));
    }
    const Shape strides = StridesOf(spec.layout, shape);
    Tensor proxy;
    if (shared) {
      const Tensor owner = spec.base
                               ? proxies[*spec.base]
                               : Tensor({StorageSize(sample, position)}, spec.dtype, spec.device);
      proxy = owner.View(shape, strides, spec.layout.offset);
    } else if (spec.layout.is_plain()) {
      proxy = Tensor(shape, spec.dtype, spec.device);
    } else {
      proxy = Tensor::Strided(shape, strides, spec.dtype, spec.device, spec.layout.offset);
    }
    proxy.SetFlag(Tensor::kRequiresGrad, spec.requires_grad && IsInexact(spec.dtype));
    proxy.SetFlag(Tensor::kConj, spec.conj && IsComplex(spec.dtype));
    proxies.push_back(std::move(proxy));
  }
  return proxies;
}

CallValues MakeValues(const Sample& sample, Tensors proxies, bool subscript, SizeMap sizes) {
  CallValues call;
  for (const Argument& argument : sample.arguments) {
    if (!argument.keyword.empty()) {
      call.keywords.push_back({argument.keyword, ValueOf(argument, proxies, sizes)});
    } else if (subscript && call.positional.size() == 1) {
      call.positional.push_back(SubscriptOf(argument, proxies));
    } else {
      call.positional.push_back(ValueOf(argument, proxies, sizes));
    }
  }
  return call;
}

}  // namespace tensormeta::opinfo
