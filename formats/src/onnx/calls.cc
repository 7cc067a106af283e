// Turns a node's inputs and attributes into the arguments of an op.
#include <algorithm>

#include "onnx/interpreter.h"
#include "tensormeta/meta/known_values.h"

namespace tensormeta::onnx {
namespace {

// Those in which sizes are computed.
constexpr DTypeSet kFollowed = kBool | kInts | kFullFloats;

bool IsSmall(const Tensor& a) {
  const SymInt count = a.numel();
  return count.is_constant() && count.word() <= kMaxKnownValues;
}

bool HasValues(const Tensor& a) { return a.storage().known_values != nullptr; }

void GiveValues(const Tensor& declared, std::vector<Scalar> numbers) {
  if (!numbers.empty())
    declared.storage().known_values = new std::vector<Scalar>(std::move(numbers));
}

bool AreKnown(Values inputs) {
  return std::ranges::all_of(inputs, [](const Value& input) {
    return !input.is_tensor() || HasValues(input.tensor()) ||
           std::ranges::any_of(input.tensor().shape(), [](SymInt size) { return size.Is(0); });
  });
}

// Whether `result` may lack values, or have sizes from data, only because the prims did not fold.
bool MissedFolding(const Value& result, bool has_learned) {
  bool missed = false;
  ForEachTensor(result, [&](const Tensor& a) {
    missed = missed || (!HasValues(a) && kFollowed.Has(a.dtype()) && IsSmall(a)) ||
             (has_learned && std::ranges::any_of(FreeSymbols(a.numel()), &Symbol::from_data));
  });
  return missed;
}

ValueList Outputs(Value result) {
  if (result.is_list()) {
    const std::vector<Value> items = result.Items();
    return {items.begin(), items.end()};
  }
  ValueList outputs;
  outputs.push_back(std::move(result));
  return outputs;
}

bool IsListOf(const Value& value, bool (Value::*is_item)() const) {
  return value.is_list() && std::ranges::all_of(value.Items(), is_item);
}

// Whether an op's body can read `value` as that type.
bool Suits(const Value& value, ParamType type) {
  if (type.base == ParamType::kAny || (value.is_none() && type.optional)) return true;
  switch (type.base) {
    case ParamType::kTensor:
      return value.is_tensor();
    case ParamType::kTensors:
      return value.kind() == Value::Kind::kTensors || IsListOf(value, &Value::is_tensor);
    case ParamType::kOperand:
      return value.is_tensor() || value.is_number();
    case ParamType::kScalar:
    case ParamType::kDouble:
      return value.is_number();
    case ParamType::kScalars:
    case ParamType::kDoubles:
      return IsListOf(value, &Value::is_number);
    case ParamType::kInt:
    case ParamType::kBool:
      return value.is_plain_number() && value.number().is_integral();
    case ParamType::kInts:
    case ParamType::kSymInts:
      return value.kind() == Value::Kind::kInts
                 ? std::ranges::all_of(value.sym_ints(), &SymInt::is_constant)
                 : value.is_list() && value.Items().empty();
    default:
      return HasType(value, type);
  }
}

}  // namespace

Tensor Interpreter::AddWeight(const TensorProto& stored, std::string_view name, bool is_constant) {
  if (depth_ > 0) {
    const auto found = weight_positions_.find(stored.message.data());
    if (found != weight_positions_.end()) return weights_[found->second].tensor;
  }
  Tensor tensor = source_.Declare(stored);
  // Elements that are not at hand are an error only where sizes are likely to depend on them.
  const bool is_readable = !stored.is_external || source_.file || IsInteger(tensor.dtype());
  if (is_constant && is_readable && kFollowed.Has(tensor.dtype()) && IsSmall(tensor)) {
    GiveValues(tensor, source_.ReadNumbers(stored, tensor));
  }
  if (!records_) return tensor;
  weight_positions_.emplace(stored.message.data(), weights_.size());
  weights_.push_back({name, tensor, stored.message});
  return tensor;
}

Tensor Interpreter::Literal(const std::vector<Scalar>& numbers, const Tensor& declared) {
  static const OnnxOp* const constant = FindOp("", "Constant", kNewestOpset);
  if (!records_) {
    if (IsSmall(declared)) GiveValues(declared, numbers);
    return declared;
  }
  Arguments args = {numbers, declared.shape(), declared.dtype()};
  return constant->Call(absl::MakeSpan(args)).tensor();
}

Tensor Interpreter::Literal(const TensorProto& stored, std::string_view name) {
  if (records_ && (!stored.is_external || source_.file)) {
    const Tensor declared = source_.Declare(stored);
    if (IsSmall(declared) && !IsComplex(declared.dtype()))
      return Literal(source_.ReadNumbers(stored, declared), declared);
  }
  return AddWeight(stored, name, true);
}

Tensor Interpreter::Constant(const NodeCall& call) {
  TM_CHECK_VALUE(call.attributes.size() == 1 && call.node.outputs.size() == 1,
                 "Constant must have one attribute and one output");
  const AttributeProto& value = call.attributes[0];
  switch (value.type) {
    case AttributeProto::kTensor:
      return Literal(TensorProto(value.content), call.node.outputs[0]);
    case AttributeProto::kFloat:
      return Literal({value.number}, Tensor(Shape(), kFloat32));
    case AttributeProto::kInt:
      return Literal({value.integer}, Tensor(Shape(), kInt64));
    case AttributeProto::kFloats:
      return Literal({value.numbers.begin(), value.numbers.end()},
                     Tensor({value.numbers.size()}, kFloat32));
    case AttributeProto::kInts:
      return Literal({value.integers.begin(), value.integers.end()},
                     Tensor({value.integers.size()}, kInt64));
    default:
      TM_FAIL(kUnsupported, "string and sparse constants are not supported");
  }
}

Value Interpreter::ReadAttribute(const AttributeProto& attribute) {
  switch (attribute.type) {
    case AttributeProto::kFloat:
      return attribute.number;
    case AttributeProto::kInt:
      return attribute.integer;
    case AttributeProto::kString:
      return Printable(attribute.content);
    case AttributeProto::kTensor:
      return Literal(TensorProto(attribute.content), attribute.name);
    case AttributeProto::kFloats:
      return attribute.numbers;
    case AttributeProto::kInts:
      return Shape(attribute.integers.begin(), attribute.integers.end());
    case AttributeProto::kStrings: {
      std::vector<Value> strings;
      strings.reserve(attribute.strings.size());
      for (const std::string_view text : attribute.strings) strings.emplace_back(Printable(text));
      return Value::List(strings);
    }
    case AttributeProto::kTypeProto:
      return {};
    default:
      TM_FAIL(kUnsupported, "the type of the attribute ", Quoted(attribute.name),
              " is not supported here");
  }
}

Value Interpreter::AsNumbers(const Tensor& list, Bytes constant) const {
  // Without a trace to read, the op may as well look at the tensor's values itself.
  if (list.rank() > 1 || (HasValues(list) && !records_)) return list;
  const bool is_integers = IsInteger(list.dtype());
  if (const auto known = KnownValues(list);
      known && (is_integers || (list.rank() == 1 && list.dtype() == kFloat32)))
    return *known;
  // Split's sizes, say, may be too many for a tensor to carry.
  return is_integers && !constant.empty() ? Value(source_.ReadNumbers(TensorProto(constant), list))
                                          : list;
}

Arguments Interpreter::BindNode(const OpBase& op, const NodeCall& call) {
  const Schema& schema = op.schema();
  Arguments args(schema.params.size());
  if (schema.variadic) {
    args[0] = Value::List(call.inputs);
  } else {
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const Value& input = call.inputs[i];
      if (input.is_none()) continue;
      TM_CHECK_AS(kUnsupported, i < schema.positional_count, call.node.op_type,
                  " is supported with up to ", schema.positional_count, " inputs");
      const bool is_list =
          i > 0 && schema.params[i].type.base == ParamType::kAny && input.is_tensor();
      args[i] = is_list ? AsNumbers(input.tensor(), call.scope.Find(call.node.inputs[i])->constant)
                        : input;
    }
  }
  const auto position_of = [&](std::string_view name) {
    const auto found = std::ranges::find(schema.params, name, &Param::name);
    TM_CHECK_AS(kUnsupported, found != schema.params.end(), "the attribute ", Quoted(name), " of ",
                call.node.op_type, " is not supported");
    return static_cast<size_t>(found - schema.params.begin());
  };
  for (const AttributeProto& attribute : call.attributes) {
    const size_t i = position_of(attribute.name);
    const ParamType type = schema.params[i].type;
    if (type.base == ParamType::kDType && attribute.type == AttributeProto::kInt) {
      if (attribute.integer != 0) args[i] = DTypeOfCode(attribute.integer);
    } else if (type.base == ParamType::kScalar && attribute.type == AttributeProto::kTensor) {
      const TensorProto stored(attribute.content);
      const Tensor declared = source_.Declare(stored);
      TM_CHECK_VALUE(declared.numel() == 1, "the attribute ", attribute.name,
                     " must have one element");
      args[i] = source_.ReadNumbers(stored, declared)[0];
      args[position_of("dtype")] = declared.dtype();
    } else if (type.base == ParamType::kBool && attribute.type == AttributeProto::kInt) {
      args[i] = attribute.integer != 0;
    } else {
      args[i] = ReadAttribute(attribute);
    }
  }
  for (size_t i = 0; i < args.size(); ++i) {
    const Param& param = schema.params[i];
    if (!args[i].is_none()) {
      TM_CHECK_TYPE(Suits(args[i], param.type), call.node.op_type, " cannot take ", args[i], " as ",
                    param.name);
    } else if (param.keyword_only && param.name == "outputs") {
      args[i] = call.node.outputs.rend() -
                std::find_if(call.node.outputs.rbegin(), call.node.outputs.rend(),
                             [&](std::string_view name) {
                               return !name.empty() || call.node.op_type == "Split";
                             });
    } else if (param.keyword_only && param.name == "opset") {
      args[i] = call.opset;
    } else if (param.default_value) {
      args[i] = *param.default_value;
    } else {
      TM_CHECK_TYPE(param.type.optional || param.type.base == ParamType::kAny, call.node.op_type,
                    " needs the ", param.keyword_only ? "attribute " : "input ", param.name);
    }
  }
  return args;
}

ValueList Interpreter::CallOp(const OpBase& op, const NodeCall& call) {
  Arguments args = BindNode(op, call);
  if (!records_ && recorder_.graph_depth() == 0) {
    // Most calls need no node, and are several times faster without. But only recorded prims fold.
    const Scoped unrecorded(context.recorder, nullptr);
    const Recorder::Checkpoint start = recorder_.Mark();
    Value result = op.Call(absl::MakeSpan(args));
    if (!AreKnown(call.inputs) || !MissedFolding(result, recorder_.Mark().facts != start.facts))
      return Outputs(std::move(result));
    recorder_.Rollback(start);
  }
  return Outputs(op.Call(absl::MakeSpan(args)));
}

ValueList Interpreter::CallCustom(const CustomOp& op, const NodeCall& call) {
  std::vector<Keyword> attributes;
  attributes.reserve(call.attributes.size());
  for (const AttributeProto& attribute : call.attributes)
    attributes.push_back({attribute.name, ReadAttribute(attribute)});
  return Outputs(op(call.inputs, attributes));
}

}  // namespace tensormeta::onnx
