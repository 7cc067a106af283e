#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>

#include "absl/container/flat_hash_map.h"
#include "tensormeta/meta/expression.h"
#include "tensormeta/meta/index.h"
#include "tensormeta/meta/layout.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/print.h"
#include "trace_file/program.h"

namespace tensormeta::trace_file {
namespace {

class Message {
 public:
  Message& Number(uint32_t field, uint64_t number) {
    protozero::pbf_writer(bytes_).add_uint64(field, number);
    return *this;
  }
  Message& Signed(uint32_t field, std::optional<int64_t> number) {
    return number ? Number(field, protozero::encode_zigzag64(*number)) : *this;
  }
  Message& Real(uint32_t field, double number) {
    protozero::pbf_writer(bytes_).add_double(field, number);
    return *this;
  }
  Message& Bytes(uint32_t field, std::string_view bytes) {
    protozero::pbf_writer(bytes_).add_bytes(field, bytes.data(), bytes.size());
    return *this;
  }
  Message& Part(uint32_t field, const Message& part) { return Bytes(field, part.bytes_); }

  std::string Take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Whether it holds an object other than a graph, such as a nested tensor or a front end's own.
bool HoldsObject(const Value& value) {
  if (value.kind() == Value::Kind::kList) return std::ranges::any_of(value.list(), HoldsObject);
  return value.kind() == Value::Kind::kObject && value.object<Graph>() == nullptr;
}

class Encoder {
 public:
  using Store = absl::FunctionRef<std::optional<Extent>(size_t)>;

  std::string Run(const Trace& trace, std::string_view metadata, Store store) {
    program_.Bytes(ProgramField::kName, trace.boundary().name)
        .Bytes(ProgramField::kMetadata, metadata);
    // Weights go first, so that a storage that an input shares with one has its data.
    for (size_t i = 0; i < trace.captured().size(); ++i) {
      AddInput(ProgramField::kWeights, trace.captured()[i], [&] { return store(i); });
    }
    for (const Input& input : trace.inputs()) {
      AddInput(ProgramField::kInputs, input, [] { return std::nullopt; });
    }
    for (const Node* node : trace.nodes()) AddNode(program_, ProgramField::kNodes, *node);
    for (const Value& output : trace.outputs()) program_.Part(ProgramField::kOutputs, Of(output));
    for (const ValueGuard& guard : trace.value_guards()) {
      program_.Part(
          ProgramField::kValueGuards,
          AtSite(GuardField::kSite, guard.site).Part(GuardField::kCondition, Of(guard.condition)));
    }
    for (const LayoutGuard& guard : trace.layout_guards()) {
      Message message = AtSite(GuardField::kSite, guard.site);
      message.Number(GuardField::kKind, guard.kind).Part(GuardField::kTensor, Of(guard.tensor));
      program_.Part(ProgramField::kLayoutGuards, message.Part(GuardField::kOther, Of(guard.other)));
    }
    return program_.Take();
  }

 private:
  // The position of `key` in a table of the program, to which `describe` adds it on first use.
  uint64_t Position(uint32_t table, const void* key, absl::FunctionRef<Message()> describe) {
    if (const auto found = positions_.find({table, key}); found != positions_.end()) {
      return found->second;
    }
    program_.Part(table, describe());
    return positions_[{table, key}] = counts_[table]++;
  }

  void AddInput(uint32_t field, const Input& input,
                absl::FunctionRef<std::optional<Extent>()> store) {
    if (input.value.is_tensor()) {
      const Tensor& a = input.value.tensor();
      const uint64_t storage = Position(ProgramField::kStorages, &a.storage(), [&] {
        Message message;
        message.Part(StorageField::kBytes, Of(a.storage_bytes()));
        if (const std::optional<Extent> extent = store()) {
          message.Number(StorageField::kPosition, extent->position)
              .Number(StorageField::kLength, extent->length)
              .Number(StorageField::kChecksum, extent->checksum);
        }
        return message;
      });
      Position(ProgramField::kTensors, a.id(),
               [&] { return TypeOf(a).Number(TensorField::kStorage, storage); });
    }
    program_.Part(
        field,
        Message().Bytes(InputField::kName, input.name).Part(InputField::kValue, Of(input.value)));
  }

  // A call that a reader could not name, or could not be given, leaves its decomposition.
  bool StaysWhole(const Node& node) const {
    const bool is_data = !HoldsObject(node.result) && std::ranges::none_of(node.args, HoldsObject);
    if (!IsLeaf(node)) {
      return is_data && node.op->layer() != Layer::kCustom &&
             !(inside_composite_ && HasGraphs(node));
    }
    TM_CHECK_AS(kUnsupported, is_data, "a file cannot hold ", node.op->Describe(node.args),
                node.site != nullptr ? Text(", at ", *node.site) : "",
                ", which takes or gives an object that is not a tensor, a number or a string");
    return true;
  }

  void AddNode(Message& parent, uint32_t field, const Node& node) {
    if (!StaysWhole(node)) {
      for (const Node* child : node.children) AddNode(parent, field, *child);
      return;
    }
    const uint64_t op = Position(ProgramField::kOps, node.op, [&] {
      return Message()
          .Bytes(OpField::kPath, node.op->path())
          .Bytes(OpField::kOverload, node.op->schema().overload);
    });
    Message message = AtSite(NodeField::kSite, node.site);
    message.Number(NodeField::kOp, op).Number(NodeField::kGradEnabled, node.grad_enabled ? 1 : 0);
    if (node.stage != Stage()) {
      message.Number(NodeField::kPhase, static_cast<uint64_t>(node.stage.phase))
          .Number(NodeField::kCheckpoint, node.stage.checkpoint);
    }
    {
      const Scoped inside(inside_composite_, inside_composite_ || !IsLeaf(node));
      for (const Value& arg : node.args) message.Part(NodeField::kArgs, Of(arg));
    }
    if (!IsLeaf(node) && !HasGraphs(node)) {
      for (const Node* child : node.children) AddNode(message, NodeField::kChildren, *child);
    }
    parent.Part(field, message.Part(NodeField::kResult, Of(node.result)));
  }

  Message AtSite(uint32_t field, const Site* site) {
    if (site == nullptr) return {};
    return Message().Number(field, Position(ProgramField::kSites, site, [&] {
                              return Message()
                                  .Bytes(SiteField::kFile, site->file)
                                  .Number(SiteField::kLine, site->line)
                                  .Bytes(SiteField::kFunction, site->function)
                                  .Bytes(SiteField::kModulePath, site->module_path);
                            }));
  }

  Message TypeOf(const Tensor& a) {
    uint64_t flags = 0;
    for (size_t bit = 0; bit < kFlags.size(); ++bit) flags |= a.Has(kFlags[bit]) ? 1U << bit : 0U;
    Message message;
    message.Bytes(TensorField::kDType, Text(a.dtype()))
        .Bytes(TensorField::kDevice, Text(a.device()));
    message.Part(TensorField::kShape, Of(a.shape()));
    message.Part(TensorField::kStrides, Of(a.strides()));
    message.Part(TensorField::kOffset, Of(a.offset()));
    return message.Number(TensorField::kFlags, flags);
  }

  Message OfExpression(const Scalar& number) {
    const Operation operation = OperationOf(number);
    Message message;
    message.Bytes(ExpressionField::kOperator, operation.name)
        .Number(ExpressionField::kKind, static_cast<uint64_t>(number.kind()));
    for (const Scalar& operand : operation.operands)
      message.Part(ExpressionField::kOperands, OfNumber(operand));
    if (const Symbol* symbol = AsSymbol(number)) {
      message.Bytes(ExpressionField::kName, symbol->name)
          .Signed(ExpressionField::kMin, symbol->range.min)
          .Signed(ExpressionField::kMax, symbol->range.max)
          .Signed(ExpressionField::kExample, symbol->range.example)
          .Number(ExpressionField::kFromData, symbol->from_data ? 1 : 0);
    }
    return message;
  }

  Message OfNumber(const Scalar& number) {
    Message message;
    if (!number.is_constant()) {
      return message.Number(ValueField::kExpression,
                            Position(ProgramField::kExpressions, number.expr(),
                                     [&] { return OfExpression(number); }));
    }
    if (number.is_bool()) return message.Number(ValueField::kBool, number.integer());
    if (number.is_above_int64()) return message.Number(ValueField::kUnsigned, number.integer());
    if (number.is_int()) return message.Signed(ValueField::kInt, number.integer());
    if (number.is_complex()) message.Real(ValueField::kImag, number.imag());
    return message.Real(ValueField::kReal, number.real());
  }

  Message OfIndex(const Index& index) {
    Message message;
    message.Number(IndexField::kKind, index.kind);
    message.Part(IndexField::kValue,
                 Of(index.kind == Index::kTensor ? Value(index.tensor) : Value(index.integer)));
    message.Part(IndexField::kStart, Of(index.slice.start));
    message.Part(IndexField::kStop, Of(index.slice.stop));
    return message.Part(IndexField::kStep, Of(index.slice.step));
  }

  Message OfGraph(const Graph& graph) {
    Message message;
    message.Part(GraphField::kParams, Of(graph.params()));
    for (const Tensor& param : graph.params()) {
      for (const SymInt size : param.shape()) {
        if (graph.IsLocal(size)) message.Part(GraphField::kOwnSizes, Of(size));
      }
    }
    message.Part(GraphField::kPremise, Of(graph.premise()));
    for (const Node* node : graph.nodes()) AddNode(message, GraphField::kNodes, *node);
    return message.Part(GraphField::kOutputs, Of(graph.outputs()));
  }

  static Message OfOptions(const Options& options) {
    Message message;
    if (options.dtype) message.Bytes(OptionsField::kDType, Text(*options.dtype));
    if (options.device) message.Bytes(OptionsField::kDevice, Text(*options.device));
    return message.Number(OptionsField::kRequiresGrad, options.requires_grad ? 1 : 0);
  }

  Message Of(const Value& value) {
    Message message;
    Message items;
    switch (value.kind()) {
      case Value::Kind::kNone:
        return message;
      case Value::Kind::kNumber:
        return OfNumber(value.number());
      case Value::Kind::kDType:
        return message.Bytes(ValueField::kDType, Text(value.dtype()));
      case Value::Kind::kDevice:
        return message.Bytes(ValueField::kDevice, Text(value.device()));
      case Value::Kind::kMemoryFormat:
        return message.Number(ValueField::kMemoryFormat,
                              static_cast<uint64_t>(value.memory_format()));
      case Value::Kind::kOptions:
        return message.Part(ValueField::kOptions, OfOptions(value.options()));
      case Value::Kind::kTensor:
        return message.Number(ValueField::kTensor,
                              Position(ProgramField::kTensors, value.tensor().id(),
                                       [&] { return TypeOf(value.tensor()); }));
      case Value::Kind::kString:
        return message.Bytes(ValueField::kString, value.string());
      case Value::Kind::kInts:
      case Value::Kind::kTensors:
      case Value::Kind::kList:
        for (const Value& item : value.Items()) items.Part(kItemField, Of(item));
        return message.Part(ValueField::kList, items);
      case Value::Kind::kIndices:
        for (const Index& index : value.indices()) items.Part(kItemField, OfIndex(index));
        return message.Part(ValueField::kIndices, items);
      case Value::Kind::kObject:
        break;
    }
    return message.Part(ValueField::kGraph, OfGraph(AsGraph(value)));
  }

  Message program_;
  absl::flat_hash_map<std::pair<uint32_t, const void*>, uint64_t> positions_;
  absl::flat_hash_map<uint32_t, uint64_t> counts_;
  // Whether the nodes are those of a composite's graph.
  bool inside_composite_ = false;
};

}  // namespace

std::string Encode(const Trace& trace, std::string_view metadata,
                   absl::FunctionRef<std::optional<Extent>(size_t weight)> store) {
  const Names names(trace);
  TM_CHECK_AS(
      kUnsupported, names.unlisted().empty(), "the trace reads a ", names.unlisted()[0],
      " that has no data and is not one of its inputs: pass it as an argument when tracing");
  return Encoder().Run(trace, metadata, store);
}

}  // namespace tensormeta::trace_file
