// Calls the op of each node of a model, in order.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "onnx/source.h"
#include "onnx_ops/internal/op.h"

namespace tensormeta::onnx {

using ValueList = absl::InlinedVector<Value, 6>;

// The model, or one call of a function.
struct Frame {
  const Opsets& opsets;
  // The caller's attributes, then the function's defaults.
  std::vector<AttributeProto> attributes;
};

// The values of one graph, by name.
class Scope {
 public:
  struct Entry {
    std::string_view name;
    Value value;
    // The TensorProto of a constant.
    Bytes constant;
  };

  Scope(const Frame& frame, const Scope* outer) : frame_(frame), outer_(outer) {}

  const Frame& frame() const { return frame_; }
  // Its own, in order.
  const std::vector<Entry>& entries() const { return entries_; }
  bool Owns(std::string_view name) const { return positions_.contains(name); }
  // Here or in an enclosing graph, or null.
  const Entry* Find(std::string_view name) const;
  // Raises if there is no such value, or none that can be used.
  const Value& Get(std::string_view name) const;
  void Define(std::string_view name, Value value, Bytes constant = {});
  // A value that is an error only if a node reads it.
  void DefineUnusable(std::string_view name, const Error& error);
  void Reserve(size_t count);

 private:
  const Frame& frame_;
  const Scope* outer_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string_view, size_t, std::hash<std::string_view>> positions_;
};

// A node that is about to run.
struct NodeCall {
  const AttributeProto* Find(std::string_view name, AttributeProto::Type type) const;
  const AttributeProto& Get(std::string_view name, AttributeProto::Type type) const;

  const NodeProto& node;
  const Scope& scope;
  int64_t opset = 0;
  // None for one that is left out.
  ValueList inputs;
  absl::InlinedVector<AttributeProto, 4> attributes;
};

struct Weight {
  std::string_view name;
  Tensor tensor;
  Bytes message;
};

class Interpreter final : private Frontend {
 public:
  // Unless it `records`, only the nodes that types depend on are recorded.
  Interpreter(const Model::Source& source, const ModelProto& model, const LoadOptions& options,
              bool records);

  Recorder& recorder() { return recorder_; }
  const std::vector<Weight>& weights() const { return weights_; }

  // Defines those that `scope` lacks. The ones that `is_default` accepts may be overridden, so
  // their values are not known.
  void DefineInitializers(const GraphProto& graph, Scope& scope,
                          absl::FunctionRef<bool(std::string_view)> is_default);
  // Runs the nodes, and gives the outputs.
  ValueList RunNodes(const GraphProto& graph, Scope& scope);
  // The same for a graph inside the one of `outer`.
  ValueList RunGraph(const GraphProto& graph, const Scope& outer, Values inputs);

 private:
  const Site* CurrentSite(NodeArena& arena) override;
  std::optional<Scalar> ComputeExample(const Recorder& /*recorder*/,
                                       const Symbol& /*symbol*/) override {
    return std::nullopt;
  }

  // False, with nothing done, if an input is not defined yet and the node `may_wait`.
  bool RunNode(const NodeProto& node, Scope& scope, bool may_wait);
  ValueList Dispatch(const NodeCall& call);
  ValueList CallFunction(const FunctionProto& function, const NodeCall& call);

  // These are in calls.cc.
  ValueList CallOp(const OpBase& op, const NodeCall& call);
  ValueList CallCustom(const CustomOp& op, const NodeCall& call);
  // Sizes, axes or scales as a list of numbers, if they are known.
  Value AsNumbers(const Tensor& list, Bytes constant) const;
  Arguments BindNode(const OpBase& op, const NodeCall& call);
  Value ReadAttribute(const AttributeProto& attribute);
  Tensor Constant(const NodeCall& call);
  Tensor Literal(const TensorProto& stored, std::string_view name);
  Tensor Literal(const std::vector<Scalar>& numbers, const Tensor& declared);
  Tensor AddWeight(const TensorProto& stored, std::string_view name, bool is_constant);

  const Model::Source& source_;
  const LoadOptions& options_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, FunctionProto>
      functions_;
  std::vector<Weight> weights_;
  // By the address of the message, since the body of a loop or function may run several times.
  absl::flat_hash_map<const char*, size_t> weight_positions_;
  const bool records_;
  int depth_ = 0;
  int64_t node_count_ = 0;
  const NodeProto* node_ = nullptr;
  const Scoped<Context> settings_;
  Recorder recorder_;
};

// If, Loop, Scan and SequenceMap, which run their graphs through `interpreter`. Null for the rest.
using ControlOp = ValueList (*)(Interpreter& interpreter, const NodeCall& call);
ControlOp FindControlOp(const NodeProto& node);

// `text`, with "?" for each byte that is not part of a UTF-8 character.
std::string Printable(std::string_view text);

}  // namespace tensormeta::onnx
