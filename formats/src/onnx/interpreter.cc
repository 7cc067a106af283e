#include "onnx/interpreter.h"

#include <algorithm>
#include <bit>

#include "onnx/order.h"

namespace tensormeta::onnx {
namespace {

// Counted after functions and loops are expanded. The largest real models have a tenth of it.
constexpr int64_t kMaxNodes = 2'000'000;

class Unusable final : public Object {
 public:
  explicit Unusable(Error why) : error(std::move(why)) {}
  void Describe(std::string& out) const override { out += error.what(); }

  Error error;
};

Context LoaderSettings() {
  Context settings;
  settings.data_dependent_shapes = true;
  return settings;
}

int64_t OpsetOf(const NodeProto& node, const Frame& frame) {
  const auto found = std::ranges::find(frame.opsets, node.domain, &Opsets::value_type::first);
  TM_CHECK_VALUE(found != frame.opsets.end() || !node.domain.empty(),
                 "the model imports no opset: is the file cut short?");
  return found == frame.opsets.end() ? 1 : found->second;
}

void CheckOpset(const NodeCall& call) {
  if (!call.node.domain.empty()) return;
  TM_CHECK_AS(kUnsupported, call.opset <= kNewestOpset, "opsets up to ", kNewestOpset,
              " are supported, and the model has ", call.opset);
  // The other ops of older opsets mean the same, or have attributes that are refused.
  constexpr std::string_view kChanged[] = {
      "BatchNormalization", "Cast", "Dropout", "GRU", "LSTM", "PRelu", "RNN", "Tile"};
  TM_CHECK_AS(
      kUnsupported,
      call.opset >= kOldestOpset ||
          (call.opset == 6 && (call.node.op_type == "Cast" || call.node.op_type == "Tile")) ||
          std::ranges::count(kChanged, call.node.op_type) == 0,
      call.node.op_type, " is supported from opset ", kOldestOpset, ", and the model has ",
      call.opset, ": convert it with onnx.version_converter");
}

// One of PyTorch's exporters lists a node's modules and then the node, as in "['', 'encoder',
// 'matmul']". The other names it "/encoder/MatMul".
std::string ModuleOf(const NodeProto& node) {
  std::string_view scopes = node.Metadata("pkg.torch.onnx.name_scopes");
  if (const size_t end = scopes.rfind("', '"); end != std::string_view::npos) {
    scopes = scopes.substr(0, end);
    scopes.remove_prefix(scopes.rfind('\'') + 1);
    return scopes.starts_with("_empty_nn_module_stack") ? "" : Printable(scopes);
  }
  std::string path = Printable(node.name.substr(0, node.name.rfind('/') + 1));
  std::ranges::replace(path, '/', '.');
  const size_t first = path.find_first_not_of('.');
  return first == std::string::npos ? ""
                                    : path.substr(first, path.find_last_not_of('.') + 1 - first);
}

// The length of the UTF-8 character that `text` begins with, or 0.
size_t CharacterLength(std::string_view text) {
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto length = static_cast<size_t>(std::countl_one(static_cast<uint8_t>(text[0])));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = static_cast<uint8_t>(text[0]) & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  return code >= kLeast[length] && code <= 0x10ffff && code >> 11 != 0x1b ? length : 0;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string result(text);
  for (size_t at = 0; at < text.size();) {
    const size_t length = CharacterLength(text.substr(at));
    if (length == 0) result[at] = '?';
    at += std::max<size_t>(length, 1);
  }
  return result;
}

const Scope::Entry* Scope::Find(std::string_view name) const {
  const auto found = positions_.find(name);
  if (found != positions_.end()) return &entries_[found->second];
  return outer_ != nullptr ? outer_->Find(name) : nullptr;
}

const Value& Scope::Get(std::string_view name) const {
  const Entry* entry = Find(name);
  TM_CHECK_VALUE(entry != nullptr, "no input, initializer or node gives the value ", Quoted(name));
  if (const auto* unusable = entry->value.object<Unusable>())
    throw Within(Text("the initializer ", Quoted(name)), unusable->error);
  return entry->value;
}

void Scope::Define(std::string_view name, Value value, Bytes constant) {
  if (name.empty()) return;
  TM_CHECK_VALUE(positions_.emplace(name, entries_.size()).second, "the value ", Quoted(name),
                 " is defined twice");
  entries_.push_back({name, std::move(value), constant});
}

void Scope::DefineUnusable(std::string_view name, const Error& error) {
  Define(name, Value::Make<Unusable>(error));
}

void Scope::Reserve(size_t count) {
  entries_.reserve(count);
  positions_.reserve(count);
}

const AttributeProto* NodeCall::Find(std::string_view name, AttributeProto::Type type) const {
  const auto* found = std::ranges::find(attributes, name, &AttributeProto::name);
  if (found == attributes.end()) return nullptr;
  TM_CHECK_TYPE(found->type == type, "the attribute ", name, " has the wrong type");
  return found;
}

const AttributeProto& NodeCall::Get(std::string_view name, AttributeProto::Type type) const {
  const AttributeProto* found = Find(name, type);
  TM_CHECK_TYPE(found != nullptr, node.op_type, " needs the attribute ", name);
  return *found;
}

Interpreter::Interpreter(const Model::Source& source, const ModelProto& model,
                         const LoadOptions& options, bool records)
    : source_(source),
      options_(options),
      records_(records),
      settings_(context, LoaderSettings()),
      recorder_(records ? this : nullptr) {
  for (const Bytes bytes : model.functions) {
    FunctionProto function(bytes);
    const std::tuple key(function.domain, function.body.name, function.overload);
    functions_.emplace(key, std::move(function));
  }
}

const Site* Interpreter::CurrentSite(NodeArena& arena) {
  if (node_ == nullptr) return nullptr;
  return arena.NewSite({Printable(source_.name), static_cast<int>(node_count_),
                        Printable(node_->name), ModuleOf(*node_)});
}

void Interpreter::DefineInitializers(const GraphProto& graph, Scope& scope,
                                     absl::FunctionRef<bool(std::string_view)> is_default) {
  scope.Reserve(graph.inputs.size() + graph.initializers.size() + graph.nodes.size());
  for (const Bytes bytes : graph.initializers) {
    const TensorProto stored(bytes);
    if (scope.Owns(stored.name)) continue;
    const bool is_constant = !is_default(stored.name);
    try {
      // Passes take a weight's values to be unknown, so those that sizes come from are not weights.
      const bool is_literal =
          is_constant && (stored.dims.empty() ||
                          (DTypeSet(kBool) | kInt32 | kInt64).Has(DTypeOfCode(stored.data_type)));
      const Tensor tensor =
          is_literal ? Literal(stored, stored.name) : AddWeight(stored, stored.name, is_constant);
      scope.Define(stored.name, tensor, is_constant ? bytes : Bytes());
    } catch (const Error& error) {
      scope.DefineUnusable(stored.name, error);
    }
  }
  for (const std::string_view name : graph.sparse_initializers) {
    if (!scope.Owns(name))
      scope.DefineUnusable(name, {ErrorKind::kUnsupported, "sparse tensors are not supported"});
  }
}

ValueList Interpreter::RunNodes(const GraphProto& graph, Scope& scope) {
  const Scoped deeper(depth_, depth_ + 1);
  CheckNesting(depth_);
  absl::Span<const Bytes> nodes = graph.nodes;
  std::vector<Bytes> sorted;
  while (!nodes.empty()) {
    if (RunNode(NodeProto(nodes.front()), scope, sorted.empty())) {
      nodes.remove_prefix(1);
      continue;
    }
    sorted.assign(nodes.begin(), nodes.end());
    Sort(absl::MakeSpan(sorted));
    nodes = sorted;
  }
  ValueList outputs;
  for (const std::string_view name : graph.outputs) outputs.push_back(scope.Get(name));
  return outputs;
}

ValueList Interpreter::RunGraph(const GraphProto& graph, const Scope& outer, Values inputs) {
  TM_CHECK_VALUE(inputs.size() == graph.inputs.size(), "the graph ", Quoted(graph.name), " has ",
                 graph.inputs.size(), " inputs, and is given ", inputs.size());
  Scope scope(outer.frame(), &outer);
  for (size_t i = 0; i < inputs.size(); ++i) scope.Define(graph.inputs[i], inputs[i]);
  DefineInitializers(graph, scope, [](std::string_view /*name*/) { return false; });
  return RunNodes(graph, scope);
}

bool Interpreter::RunNode(const NodeProto& node, Scope& scope, bool may_wait) {
  const auto is_missing = [&](std::string_view name) {
    return !name.empty() && scope.Find(name) == nullptr;
  };
  try {
    if (may_wait && FindControlOp(node) != nullptr &&
        std::ranges::any_of(NamesRead(node), is_missing))
      return false;
    NodeCall call = {node, scope, OpsetOf(node, scope.frame())};
    for (const std::string_view name : node.inputs) {
      const Scope::Entry* entry = name.empty() ? nullptr : scope.Find(name);
      if (entry == nullptr && !name.empty() && may_wait) return false;
      call.inputs.push_back(name.empty()                                   ? Value()
                            : entry != nullptr && entry->value.is_tensor() ? entry->value
                                                                           : scope.Get(name));
    }
    for (const Bytes bytes : node.attributes) {
      AttributeProto& attribute = call.attributes.emplace_back(bytes);
      if (attribute.reference.empty()) continue;
      const std::string_view name = attribute.name;
      const auto given =
          std::ranges::find(scope.frame().attributes, attribute.reference, &AttributeProto::name);
      if (given == scope.frame().attributes.end()) {
        call.attributes.pop_back();
      } else {
        attribute = *given;
        attribute.name = name;
      }
    }
    TM_CHECK_AS(kUnsupported, ++node_count_ <= kMaxNodes, "a model may run up to ", kMaxNodes,
                " nodes, counting those of each call of a function");
    const Scoped current(node_, &node);
    ValueList results = Dispatch(call);
    const bool is_constant = node.op_type == "Constant" && node.domain.empty() &&
                             !call.attributes.empty() &&
                             call.attributes[0].type == AttributeProto::kTensor;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      TM_CHECK_AS(kUnsupported, i < results.size(), node.op_type, " gives ", results.size(),
                  " outputs here, and the node names ", node.outputs.size());
      scope.Define(node.outputs[i], std::move(results[i]),
                   is_constant ? call.attributes[0].content : Bytes());
    }
    return true;
  } catch (const Error& error) {
    // A function that calls itself would bury the reason under its callers.
    constexpr int kDeepestNamed = 8;
    if (depth_ > kDeepestNamed) throw;
    throw Within(Describe(node), error);
  }
}

ValueList Interpreter::Dispatch(const NodeCall& call) {
  const NodeProto& node = call.node;
  if (!options_.custom_ops.empty()) {
    const auto found =
        options_.custom_ops.find({std::string(node.domain), std::string(node.op_type)});
    if (found != options_.custom_ops.end()) return CallCustom(found->second, call);
  }
  // The function that annotate adds for our own op is for other runtimes.
  if (!functions_.empty() && !(node.domain == kOwnDomain && node.op_type == "DynamicSlice")) {
    const auto found = functions_.find({node.domain, node.op_type, node.overload});
    if (found != functions_.end()) return CallFunction(found->second, call);
  }
  CheckOpset(call);
  if (node.op_type == "Constant" && node.domain.empty()) return {Constant(call)};
  if (const OnnxOp* op = FindOp(node.domain, node.op_type, call.opset)) return CallOp(*op, call);
  if (const ControlOp op = FindControlOp(node)) return op(*this, call);
  TM_FAIL(kUnsupported, "the op ", node.domain, node.domain.empty() ? "" : "::", node.op_type,
          " is not supported: supply it with tensormeta.onnx.register(", Quoted(node.domain), ", ",
          Quoted(node.op_type), ", function)");
}

ValueList Interpreter::CallFunction(const FunctionProto& function, const NodeCall& call) {
  const GraphProto& body = function.body;
  TM_CHECK_VALUE(call.inputs.size() <= body.inputs.size(), "the function ", body.name, " has ",
                 body.inputs.size(), " inputs, and is given ", call.inputs.size());
  Frame frame = {function.opsets, {call.attributes.begin(), call.attributes.end()}};
  for (const Bytes bytes : function.default_attributes) frame.attributes.emplace_back(bytes);
  Scope scope(frame, nullptr);
  for (size_t i = 0; i < body.inputs.size(); ++i)
    scope.Define(body.inputs[i], i < call.inputs.size() ? call.inputs[i] : Value());
  return RunNodes(body, scope);
}

}  // namespace tensormeta::onnx
