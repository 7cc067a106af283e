#include "torch_ops/internal/diagnosis.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "tensormeta/meta/expression.h"
#include "tensormeta/meta/recorder.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/torch_ops/conversions.h"
#include "tensormeta/torch_ops/views.h"

namespace tensormeta::torch {
namespace {

// These keep a failure cheap, since a program may catch one in a loop.
constexpr size_t kMostOperands = 6;
constexpr size_t kMostNodesSearched = 2000;
constexpr size_t kMostOrigins = 3;

bool IsDefault(const Value& value, const Param& param) {
  if (!param.default_value) return false;
  if (Identical(value, *param.default_value)) return true;
  // stride=1 stands for stride=[1, 1], and the reverse.
  const auto items = [](const Value& v) { return v.is_list() ? v.Items() : std::vector{v}; };
  const std::vector<Value> fallback = items(*param.default_value);
  const std::vector<Value> given = items(value);
  return param.type.base != ParamType::kAny && fallback.size() == 1 && !given.empty() &&
         std::ranges::all_of(given,
                             [&](const Value& item) { return Identical(item, fallback[0]); });
}

struct NamedOperand {
  std::string name;
  Tensor tensor;

  // A layer's own tensors are right, and what it is given is wrong.
  bool is_state() const {
    return name.starts_with("weight") || name.starts_with("bias") || name.starts_with("running_");
  }
  bool IsNamed(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](auto word) { return name.find(word) != name.npos; });
  }
};

using NamedOperands = std::vector<NamedOperand>;

NamedOperands OperandsOf(const WrittenCall& call) {
  NamedOperands operands;
  const auto add = [&](std::string_view param, const Value& value) {
    const std::string name(param == "self" ? "input" : param);
    if (value.is_tensor()) return operands.push_back({name, value.tensor()});
    const Tensors tensors = value.tensors();
    for (size_t i = 0; i < tensors.size(); ++i)
      operands.push_back({Text(name, "[", i, "]"), tensors[i]});
    if (tensors.empty())
      ForEachTensor(value, [&](const Tensor& a) { operands.push_back({name, a}); });
  };
  const Schema& schema = call.op.schema();
  for (size_t i = 0; i < call.positional.size(); ++i) {
    add(schema.params[std::min(i, schema.positional_count - 1)].name, call.positional[i]);
  }
  for (const Keyword& keyword : call.keywords) add(keyword.name, keyword.value);
  return operands;
}

struct Repair {
  size_t operand = 0;
  // What follows the operand, such as ".long()".
  std::string spelling;
  std::function<Tensor(const Tensor&)> apply;
};

// The likeliest come first.
class Candidates {
 public:
  Candidates(const NamedOperands& operands, const Error& error) : operands_(operands) {
    const std::string& reason = error.reason();
    const auto mentions = [&](DType dtype) { return reason.find(Text(dtype)) != reason.npos; };
    AddDevices();
    if (std::ranges::any_of(kAllDTypes.ToVector(), mentions)) AddDTypes();
    // With one tensor, it is the other arguments that do not suit it.
    if (operands.size() > 1 && error.kind() != ErrorKind::kIndex) AddShapes();
  }

  std::vector<Repair> repairs;

 private:
  // Offers `make` each operand that is not a layer's own, from the last to the first.
  void ForEachGiven(absl::FunctionRef<void(size_t, const Tensor&)> make) const {
    for (size_t i = operands_.size(); i-- > 0;) {
      if (!operands_[i].is_state()) make(i, operands_[i].tensor);
    }
  }

  void AddDevices() {
    for (const NamedOperand& other : operands_) {
      const Device device = other.tensor.device();
      const bool is_home = other.is_state() || device.type() > DeviceType::kMeta;
      ForEachGiven([&](size_t i, const Tensor& a) {
        if (!is_home || a.device() == device) return;
        repairs.push_back({i, Text(".to(", Quoted(Text(device)), ")"),
                           [=](const Tensor& x) { return to(x, device, std::nullopt); }});
      });
    }
  }

  void AddConversion(size_t i, DType dtype, const std::string& spelling) {
    const auto is_same = [&](const Repair& r) { return r.operand == i && r.spelling == spelling; };
    if (operands_[i].tensor.dtype() == dtype || std::ranges::any_of(repairs, is_same)) return;
    repairs.push_back({i, spelling, [=](const Tensor& x) { return to(x, std::nullopt, dtype); }});
  }

  void AddDTypes() {
    ForEachGiven([&](size_t i, const Tensor& /*a*/) {
      if (operands_[i].IsNamed({"mask", "condition"})) AddConversion(i, kBool, ".bool()");
      if (operands_[i].IsNamed({"index", "indices", "target"})) AddConversion(i, kInt64, ".long()");
    });
    // To a layer's dtype, or else to a wider one, and only then to any other.
    for (const bool widens : {true, false}) {
      for (const NamedOperand& other : operands_) {
        const DType dtype = other.tensor.dtype();
        ForEachGiven([&](size_t i, const Tensor& a) {
          const bool is_wider =
              KindOf(dtype) > KindOf(a.dtype()) ||
              (KindOf(dtype) == KindOf(a.dtype()) && ItemSize(dtype) >= ItemSize(a.dtype()));
          if (CanCast(a.dtype(), dtype) && widens == (is_wider || other.is_state())) {
            AddConversion(i, dtype, Text(".to(torch.", dtype, ")"));
          }
        });
      }
    }
    const bool has_table = std::ranges::any_of(operands_, &NamedOperand::is_state);
    ForEachGiven([&](size_t i, const Tensor& a) {
      if (!IsComplex(a.dtype())) AddConversion(i, kFloat32, ".float()");
      if (has_table) AddConversion(i, kInt64, ".long()");
    });
  }

  void AddShapes() {
    const bool is_layer = std::ranges::any_of(operands_, &NamedOperand::is_state);
    int64_t most = 0;
    for (const NamedOperand& operand : operands_) most = std::max(most, operand.tensor.rank());
    ForEachGiven([&](size_t i, const Tensor& a) {
      if (a.rank() > 0 && a.size(-1).Is(1)) {
        repairs.push_back(
            {i, ".squeeze(-1)", [](const Tensor& x) { return squeeze_dims(x, {-1}); }});
      }
    });
    ForEachGiven([&](size_t i, const Tensor& a) {
      if (a.rank() == most) return;
      for (const int64_t dim : {0, -1, 1}) {
        if (is_layer && dim == -1) continue;
        repairs.push_back(
            {i, Text(".unsqueeze(", dim, ")"), [=](const Tensor& x) { return unsqueeze(x, dim); }});
      }
    });
    ForEachGiven([&](size_t i, const Tensor& a) {
      if (is_layer && a.rank() > 2) {
        repairs.push_back({i, ".flatten(1)", [](const Tensor& x) { return flatten(x, 1); }});
      }
      if (a.rank() >= 2) {
        repairs.push_back(
            {i, ".transpose(-2, -1)", [](const Tensor& x) { return transpose(x, -2, -1); }});
      }
      if (a.rank() == 4) AddPermutation(i, {0, 3, 1, 2}, "0, 3, 1, 2");
      if (a.rank() == 5) AddPermutation(i, {0, 4, 1, 2, 3}, "0, 4, 1, 2, 3");
      if (a.rank() == 3 && is_layer) AddPermutation(i, {2, 0, 1}, "2, 0, 1");
    });
  }

  void AddPermutation(size_t i, const Dims& dims, std::string_view spelling) {
    repairs.push_back(
        {i, Text(".permute(", spelling, ")"), [=](const Tensor& x) { return permute(x, dims); }});
  }

  const NamedOperands& operands_;
};

// An equality that had to be assumed would make any change of shape seem to pass.
bool AssumesEquality(Nodes nodes) {
  return std::ranges::any_of(nodes, [](const Node* node) {
    if (node->op != &prims::check) return AssumesEquality(node->children);
    const std::string_view name = OperationOf(node->args[0].number()).name;
    return name != "ge" && name != "le" && name != "ne";
  });
}

bool Passes(const WrittenCall& call, const Repair& repair) {
  const Recorder scratch;
  size_t position = 0;
  const auto change = [&](const Tensor& a) {
    return position++ == repair.operand ? repair.apply(a) : a;
  };
  try {
    std::vector<Value> positional;
    std::vector<Keyword> keywords;
    for (const Value& value : call.positional) positional.push_back(MapTensors(value, change));
    for (const auto& [name, value] : call.keywords)
      keywords.push_back({name, MapTensors(value, change)});
    Arguments args;
    if (!TryBind(call.op.schema(), positional, keywords, args)) return false;
    call.op.Call(absl::MakeSpan(args));
  } catch (const Error&) {
    return false;
  }
  return !AssumesEquality(scratch.nodes());
}

std::optional<Repair> FindRepair(const WrittenCall& call, const NamedOperands& operands,
                                 const Error& error) {
  // Trying a custom op would run the user's code, and trying a write would count as one.
  if (error.kind() >= ErrorKind::kUnsupported || call.op.layer() != Layer::kTorch ||
      call.op.Has(kMutates | kWritesOut | kEffect) || operands.size() > kMostOperands) {
    return std::nullopt;
  }
  for (Repair& repair : Candidates(operands, error).repairs) {
    if (Passes(call, repair)) return std::move(repair);
  }
  return std::nullopt;
}

const Node* FindProducer(const Tensor& a) {
  if (context.recorder == nullptr) return nullptr;
  const Nodes nodes = context.recorder->nodes();
  const size_t first = nodes.size() - std::min(nodes.size(), kMostNodesSearched);
  for (size_t i = nodes.size(); i-- > first;) {
    bool gives = false;
    bool takes = false;
    ForEachTensor(nodes[i]->result, [&](const Tensor& result) { gives |= result.Is(a); });
    if (!gives) continue;
    ForEachTensor(Value::List(nodes[i]->args),
                  [&](const Tensor& operand) { takes |= operand.Is(a); });
    if (!takes) return nodes[i];
  }
  return nullptr;
}

std::string OriginOf(const NamedOperand& operand) {
  const Node* node = FindProducer(operand.tensor);
  if (node == nullptr) return "";
  std::string line = Text("\n  ", operand.name, " came from ", node->op->Describe(node->args));
  if (node->site != nullptr) line += Text(", on line ", node->site->line, " of ", node->site->file);
  return line;
}

}  // namespace

std::string Describe(const WrittenCall& call) {
  constexpr size_t kLongest = 300;
  const Schema& schema = call.op.schema();
  std::string operands;
  const auto append = [&](std::string text) {
    if (text.size() > kLongest) text.replace(kLongest, std::string::npos, " ...");
    operands += operands.empty() ? text : ", " + text;
  };
  bool skipped = false;
  for (size_t i = 0; i < call.positional.size(); ++i) {
    const Value& value = call.positional[i];
    if (!schema.variadic && IsDefault(value, schema.params[i])) {
      skipped = true;
    } else {
      append(skipped ? Text(schema.params[i].name, "=", value) : Text(value));
    }
  }
  for (const auto& [name, value] : call.keywords) {
    const auto param = std::ranges::find(schema.params, name, &Param::name);
    const bool is_default =
        param != schema.params.end() ? IsDefault(value, *param) : value.is_none();
    if (!is_default) append(Text(name, "=", value));
  }
  return Text(call.path, "(", operands, ")");
}

std::string Diagnose(const WrittenCall& call, const Error& error) {
  const NamedOperands operands = OperandsOf(call);
  if (const std::optional<Repair> repair = FindRepair(call, operands, error)) {
    const NamedOperand& operand = operands[repair->operand];
    return Text("\n  fix: the call passes with ", operand.name, repair->spelling,
                OriginOf(operand));
  }
  // The reason names the tensors at fault, if it names any.
  const auto is_named = [&](const NamedOperand& operand) {
    return error.reason().find(Text(operand.tensor.shape())) != std::string::npos;
  };
  const bool names_any = std::ranges::any_of(operands, is_named);
  std::string lines;
  size_t count = 0;
  for (const NamedOperand& operand : operands) {
    if ((!names_any || is_named(operand)) && count++ < kMostOrigins) lines += OriginOf(operand);
  }
  return lines;
}

}  // namespace tensormeta::torch
