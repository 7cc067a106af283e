// Nothing in a file is trusted. Its nodes are read as they stand and then recorded again, so that
// each meta function checks its own arguments.

#include <algorithm>
#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>
#include <unordered_map>
#include <unordered_set>

#include "passes/internal/verification.h"
#include "tensormeta/meta/expression.h"
#include "tensormeta/meta/index.h"
#include "tensormeta/meta/layout.h"
#include "tensormeta/meta/registry.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/rewrite.h"
#include "tensormeta/prims/views.h"
#include "trace_file/program.h"

namespace tensormeta::trace_file {
namespace {

// Of nodes, graphs and lists together. It is above what a recorder allows.
constexpr int kMaxNesting = 200;
// A few bytes can name a large expression, so its parts are counted at each use.
constexpr size_t kFreeParts = size_t{1} << 20;
constexpr size_t kPartsForEachByte = 256;

// A field that has another wire type counts as missing, as unknown ones do.
class Message {
 public:
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  std::optional<uint64_t> Number(uint32_t field) const {
    protozero::pbf_reader reader = Reader();
    if (!reader.next(field, protozero::pbf_wire_type::varint)) return std::nullopt;
    return reader.get_uint64();
  }
  std::optional<int64_t> Signed(uint32_t field) const {
    const std::optional<uint64_t> number = Number(field);
    return number ? std::optional(protozero::decode_zigzag64(*number)) : std::nullopt;
  }
  std::optional<double> Real(uint32_t field) const {
    protozero::pbf_reader reader = Reader();
    if (!reader.next(field, protozero::pbf_wire_type::fixed64)) return std::nullopt;
    return reader.get_double();
  }
  std::optional<std::string_view> Bytes(uint32_t field) const {
    protozero::pbf_reader reader = Reader();
    if (!reader.next(field, protozero::pbf_wire_type::length_delimited)) return std::nullopt;
    return View(reader);
  }
  std::vector<Message> Parts(uint32_t field) const {
    std::vector<Message> parts;
    protozero::pbf_reader reader = Reader();
    while (reader.next(field, protozero::pbf_wire_type::length_delimited))
      parts.emplace_back(View(reader));
    return parts;
  }

  std::string String(uint32_t field) const { return std::string(Bytes(field).value_or("")); }
  Message Part(uint32_t field) const { return Message(Bytes(field).value_or("")); }
  bool Flag(uint32_t field) const { return Number(field).value_or(0) != 0; }
  template <class Enum>
  Enum Choice(uint32_t field, Enum last) const {
    const uint64_t number = Number(field).value_or(0);
    TM_CHECK_VALUE(number <= static_cast<uint64_t>(last), "a field has the unknown value ", number);
    return static_cast<Enum>(number);
  }

 private:
  protozero::pbf_reader Reader() const { return {bytes_.data(), bytes_.size()}; }
  static std::string_view View(protozero::pbf_reader& reader) {
    const protozero::data_view view = reader.get_view();
    return {view.data(), view.size()};
  }

  std::string_view bytes_;
};

template <class T>
const T& At(const std::vector<T>& table, std::optional<uint64_t> position) {
  TM_CHECK_VALUE(position && *position < table.size(), "it refers to an entry that it lacks");
  return table[*position];
}

DType ToDType(std::string_view name) {
  const std::optional<DType> dtype = ParseDType(name);
  TM_CHECK_VALUE(dtype.has_value(), "there is no dtype named ", Quoted(name));
  return *dtype;
}

Value Expect(Value value, ParamType::Base type, bool optional = false) {
  TM_CHECK_VALUE(HasType(value, {type, optional}), "it has ", value, " in place of a ",
                 ParamType{type});
  return value;
}

const OpBase* ReadOp(const Message& message, const FindOp& find_op) {
  const std::string path = message.String(OpField::kPath);
  const std::string overload = message.String(OpField::kOverload);
  if (const OverloadSet* set = Registry::Global().Find(path)) {
    for (const OpBase* op : set->overloads) {
      if (op->schema().overload == overload && op->path() == path) return op;
    }
  }
  const OpBase* op = find_op ? find_op(path, overload) : nullptr;
  TM_CHECK_AS(kUnsupported, op != nullptr, "it calls the op ",
              Quoted(overload.empty() ? path : Text(path, ".", overload)),
              ", which is not defined: define it first, or use the release that saved the file");
  return op;
}

class Decoder {
 public:
  Decoder(std::string_view bytes, uint64_t data_end)
      : program_(bytes),
        data_end_(data_end),
        parts_left_(kFreeParts + kPartsForEachByte * bytes.size()) {}

  Program Run(const FindOp& find_op) {
    for (const Message& op : program_.Parts(ProgramField::kOps))
      ops_.push_back(ReadOp(op, find_op));
    for (const Message& site : program_.Parts(ProgramField::kSites)) AddSite(site);
    for (const Message& number : program_.Parts(ProgramField::kExpressions)) AddExpression(number);
    for (const Message& storage : program_.Parts(ProgramField::kStorages)) AddStorage(storage);
    for (const Message& tensor : program_.Parts(ProgramField::kTensors)) AddTensor(tensor);

    Boundary boundary{program_.String(ProgramField::kName), ReadInputs(ProgramField::kInputs),
                      ReadInputs(ProgramField::kWeights),
                      ReadValues(program_, ProgramField::kOutputs)};
    std::vector<std::optional<Extent>> extents;
    extents.reserve(boundary.captured.size());
    for (const Input& weight : boundary.captured) {
      extents.push_back(ExtentOf(Expect(weight.value, ParamType::kTensor).tensor()));
    }
    std::vector<const Node*> nodes = ReadNodes(program_, ProgramField::kNodes);
    const Trace unchecked = [&] {
      const Scoped fragment(makes_fragment, true);
      const Trace empty(recorder_, std::move(boundary));
      std::vector<ValueGuard> guards = ReadValueGuards();
      return empty.WithNodes(std::move(nodes))
          .Inheriting(empty, std::move(guards), ReadLayoutGuards(empty));
    }();
    const auto keep = [](const Node& /*node*/, Translate /*translate*/) { return std::nullopt; };
    return {Rewrite(unchecked, keep), program_.String(ProgramField::kMetadata), std::move(extents)};
  }

 private:
  struct Allocation {
    SymInt bytes;
    std::optional<Extent> extent;
    // Made by the first tensor on it, which gives it a device.
    Tensor whole;
  };

  void AddSite(const Message& site) {
    sites_.push_back(recorder_.arena()->NewSite(
        {site.String(SiteField::kFile), static_cast<int>(site.Number(SiteField::kLine).value_or(0)),
         site.String(SiteField::kFunction), site.String(SiteField::kModulePath)}));
  }

  const Site* ReadSite(const Message& message, uint32_t field) const {
    const std::optional<uint64_t> position = message.Number(field);
    return position ? At(sites_, position) : nullptr;
  }

  void AddExpression(const Message& message) {
    const std::string name = message.String(ExpressionField::kOperator);
    const NumberKind kind = message.Choice(ExpressionField::kKind, NumberKind::kComplex);
    std::vector<Scalar> operands;
    for (const Value& operand : ReadValues(message, ExpressionField::kOperands)) {
      operands.push_back(Expect(operand, ParamType::kScalar).number());
    }
    expressions_.push_back(
        Counted(name == "symbol" ? ReadSymbol(message, kind) : Apply(name, kind, operands)));
  }

  Scalar ReadSymbol(const Message& message, NumberKind kind) {
    const DimOptions range{message.Signed(ExpressionField::kMin),
                           message.Signed(ExpressionField::kMax),
                           message.Signed(ExpressionField::kExample)};
    const std::string name = message.String(ExpressionField::kName);
    if (!message.Flag(ExpressionField::kFromData)) {
      const Scalar symbol = kind == NumberKind::kInt ? Dim(name, range) : NumberSymbol(name, kind);
      recorder_.symbols().Declare(symbol);
      return symbol;
    }
    if (kind != NumberKind::kInt) return recorder_.symbols().NewNumber(kind);
    TM_CHECK_VALUE(!range.min || !range.max || *range.min <= *range.max, "a symbol has no values");
    return recorder_.symbols().NewInt(range.min, range.max);
  }

  Scalar Counted(const Scalar& number) {
    TM_CHECK_VALUE(TreeSize(number) <= parts_left_, "its expressions are too large for its length");
    parts_left_ -= TreeSize(number);
    return number;
  }

  void AddStorage(const Message& message) {
    Allocation& storage =
        storages_.emplace_back(Allocation{ReadSize(message, StorageField::kBytes)});
    const std::optional<uint64_t> position = message.Number(StorageField::kPosition);
    if (!position) return;
    const uint64_t length = message.Number(StorageField::kLength).value_or(0);
    // In order and apart, so that all of them together are no larger than the file.
    TM_CHECK_VALUE(data_start_ <= *position && *position <= data_end_ &&
                       length <= data_end_ - *position &&
                       storage.bytes.Is(static_cast<int64_t>(length)),
                   "the data of a weight is out of place");
    data_start_ = *position + length;
    storage.extent = {*position, length, message.Number(StorageField::kChecksum).value_or(0)};
  }

  void AddTensor(const Message& message) {
    const Value shape = Expect(ReadValue(message.Part(TensorField::kShape)), ParamType::kSymInts);
    const Value strides =
        Expect(ReadValue(message.Part(TensorField::kStrides)), ParamType::kSymInts);
    const DType dtype = ToDType(message.String(TensorField::kDType));
    const Device device = Device::Parse(message.String(TensorField::kDevice));
    Tensor a = Tensor::Strided(shape.sym_ints(), strides.sym_ints(), dtype, device,
                               ReadSize(message, TensorField::kOffset));
    if (const std::optional<uint64_t> position = message.Number(TensorField::kStorage)) {
      At(storages_, position);
      Allocation& storage = storages_[*position];
      if (!storage.whole.defined()) storage.whole = Tensor({storage.bytes}, kUInt8, device);
      TM_CHECK_VALUE(
          !storage.extent || Provable(a.numel() == 0 | a.storage_bytes() <= storage.bytes),
          "a weight reaches beyond its data");
      a = storage.whole.View(a.shape(), a.strides(), a.offset(), dtype);
      extents_[&a.storage()] = storage.extent;
    }
    const uint64_t flags = message.Number(TensorField::kFlags).value_or(0);
    for (size_t bit = 0; bit < kFlags.size(); ++bit)
      a.SetFlag(kFlags[bit], (flags >> bit & 1) != 0);
    tensors_.push_back(std::move(a));
  }

  std::optional<Extent> ExtentOf(const Tensor& weight) const {
    const auto found = extents_.find(&weight.storage());
    TM_CHECK_VALUE(found != extents_.end(), "a weight has no storage");
    return found->second;
  }

  std::vector<Input> ReadInputs(uint32_t field) {
    std::vector<Input> inputs;
    for (const Message& input : program_.Parts(field)) {
      inputs.push_back({input.String(InputField::kName),
                        Expect(ReadValue(input.Part(InputField::kValue)), ParamType::kOperand)});
    }
    return inputs;
  }

  std::vector<ValueGuard> ReadValueGuards() {
    std::vector<ValueGuard> guards;
    for (const Message& guard : program_.Parts(ProgramField::kValueGuards)) {
      guards.push_back(
          {ReadCondition(guard, GuardField::kCondition), ReadSite(guard, GuardField::kSite)});
    }
    return guards;
  }

  std::vector<LayoutGuard> ReadLayoutGuards(const Trace& trace) {
    std::unordered_set<const void*> declared;
    for (const auto* group : {&trace.inputs(), &trace.captured()}) {
      for (const Input& input : *group)
        ForEachTensor(input.value, [&](const Tensor& a) { declared.insert(a.id()); });
    }
    std::vector<LayoutGuard> guards;
    for (const Message& message : program_.Parts(ProgramField::kLayoutGuards)) {
      LayoutGuard guard{message.Choice(GuardField::kKind, LayoutGuard::kCopies)};
      guard.site = ReadSite(message, GuardField::kSite);
      const auto read = [&](uint32_t field) {
        Tensor a = Expect(ReadValue(message.Part(field)), ParamType::kTensor).tensor();
        TM_CHECK_VALUE(guard.kind == LayoutGuard::kCopies || declared.contains(a.id()),
                       "a guard is about a tensor that is not an input");
        return a;
      };
      guard.tensor = read(GuardField::kTensor);
      if (guard.kind >= LayoutGuard::kAliased) guard.other = read(GuardField::kOther);
      guards.push_back(std::move(guard));
    }
    return guards;
  }

  std::vector<const Node*> ReadNodes(const Message& message, uint32_t field) {
    const Scoped deeper(depth_, Deeper());
    std::vector<const Node*> nodes;
    for (const Message& node : message.Parts(field)) nodes.push_back(ReadNode(node));
    return nodes;
  }

  const Node* ReadNode(const Message& message) {
    const OpBase& op = *At(ops_, message.Number(NodeField::kOp));
    std::vector<Value> args = ReadArguments(message, op);
    const std::vector<const Node*> children = ReadNodes(message, NodeField::kChildren);
    Node* node = recorder_.arena()->NewNode(absl::MakeSpan(args), children);
    node->op = &op;
    node->result = ReadValue(message.Part(NodeField::kResult));
    if (&op == &prims::as_strided) Expect(node->result, ParamType::kTensor);
    TM_CHECK_VALUE(children.empty() || !IsLeaf(*node), op.path(), " has no decomposition");
    node->site = ReadSite(message, NodeField::kSite);
    node->grad_enabled = message.Flag(NodeField::kGradEnabled);
    node->stage = {message.Choice(NodeField::kPhase, Phase::kBackward),
                   message.Choice<uint16_t>(NodeField::kCheckpoint, UINT16_MAX)};
    return node;
  }

  // Parameters that the op has gained since the file was saved take their defaults.
  std::vector<Value> ReadArguments(const Message& node, const OpBase& op) {
    const std::vector<Param>& params = op.schema().params;
    const std::vector<Message> given = node.Parts(NodeField::kArgs);
    TM_CHECK_VALUE(given.size() <= params.size(), op.path(), " has too many arguments");
    std::vector<Value> args;
    for (const Param& param : params) {
      if (args.size() >= given.size()) {
        TM_CHECK_VALUE(param.default_value.has_value(), op.path(), " lacks its argument ",
                       param.name);
        args.push_back(*param.default_value);
      } else if (const auto graph = given[args.size()].Bytes(ValueField::kGraph)) {
        // A composite inlines its graphs, so such ops within one another would multiply.
        const bool inlines = !op.Has(kLeaf);
        TM_CHECK_VALUE(
            params.back().type.base == ParamType::kTensors && !(inlines && inside_composite_),
            op.path(), " cannot take a graph here");
        const Scoped inside(inside_composite_, inside_composite_ || inlines);
        args.push_back(Expect(ReadGraph(Message(*graph)), param.type.base));
      } else {
        args.push_back(Expect(ReadValue(given[args.size()]), param.type.base, param.type.optional));
      }
    }
    for (Value& arg : args) {
      if (const auto* graph = arg.object<Graph>()) arg = graph->WithCaptured(args.back().tensors());
    }
    return args;
  }

  Value ReadGraph(const Message& message) {
    const auto tensors = [&](uint32_t field) {
      return ReadResult<TensorList>(Expect(ReadValue(message.Part(field)), ParamType::kTensors));
    };
    Graph::Contents graph{.inputs = tensors(GraphField::kParams)};
    graph.param_count = graph.inputs.size();
    graph.nodes = ReadNodes(message, GraphField::kNodes);
    graph.outputs = tensors(GraphField::kOutputs);
    graph.premise = ReadCondition(message, GraphField::kPremise);
    for (const Value& size : ReadValues(message, GraphField::kOwnSizes)) {
      const Symbol* symbol = AsSymbol(Expect(size, ParamType::kSymInt).number());
      TM_CHECK_VALUE(symbol != nullptr && symbol->from_data, size, " cannot be a graph's own size");
      graph.own_symbols.push_back(symbol);
    }
    std::ranges::sort(graph.own_symbols);
    return Value::Make<Graph>(std::move(graph));
  }

  SymInt ReadSize(const Message& message, uint32_t field) {
    return ToSymInt(Expect(ReadValue(message.Part(field)), ParamType::kScalar).number());
  }

  SymBool ReadCondition(const Message& message, uint32_t field) {
    return ToSymBool(Expect(ReadValue(message.Part(field)), ParamType::kSymBool).number());
  }

  Index ReadIndex(const Message& message) {
    Index index(message.Choice(IndexField::kKind, Index::kTensor));
    if (index.kind == Index::kTensor) {
      return Expect(ReadValue(message.Part(IndexField::kValue)), ParamType::kTensor).tensor();
    }
    const auto bound = [&](uint32_t field) {
      return message.Bytes(field).value_or("").empty() ? std::nullopt
                                                       : std::optional(ReadSize(message, field));
    };
    index.integer = ReadSize(message, IndexField::kValue);
    index.slice = {bound(IndexField::kStart), bound(IndexField::kStop),
                   ReadSize(message, IndexField::kStep)};
    return index;
  }

  static Options ReadOptions(const Message& message) {
    Options options{.requires_grad = message.Flag(OptionsField::kRequiresGrad)};
    if (const auto name = message.Bytes(OptionsField::kDType)) options.dtype = ToDType(*name);
    if (const auto name = message.Bytes(OptionsField::kDevice))
      options.device = Device::Parse(*name);
    return options;
  }

  std::vector<Value> ReadValues(const Message& message, uint32_t field) {
    const Scoped deeper(depth_, Deeper());
    std::vector<Value> values;
    for (const Message& value : message.Parts(field)) values.push_back(ReadValue(value));
    return values;
  }

  Value ReadValue(const Message& value) {
    if (const auto number = value.Signed(ValueField::kInt)) return *number;
    if (const auto position = value.Number(ValueField::kTensor)) {
      const Tensor& a = At(tensors_, position);
      for (const SymInt size : a.shape()) Counted(size);
      return a;
    }
    if (const auto position = value.Number(ValueField::kExpression))
      return Counted(At(expressions_, position));
    if (const auto list = value.Bytes(ValueField::kList))
      return Value::List(ReadValues(Message(*list), kItemField));
    if (const auto truth = value.Number(ValueField::kBool)) return *truth != 0;
    if (const auto number = value.Number(ValueField::kUnsigned)) return Scalar::Unsigned(*number);
    if (const auto real = value.Real(ValueField::kReal)) {
      const std::optional<double> imag = value.Real(ValueField::kImag);
      return imag ? Scalar::Complex(*real, *imag) : Scalar(*real);
    }
    return ReadRareValue(value);
  }

  Value ReadRareValue(const Message& value) {
    if (const auto text = value.Bytes(ValueField::kString)) return *text;
    if (const auto name = value.Bytes(ValueField::kDType)) return ToDType(*name);
    if (const auto name = value.Bytes(ValueField::kDevice)) return Device::Parse(*name);
    if (const auto options = value.Bytes(ValueField::kOptions))
      return ReadOptions(Message(*options));
    if (value.Number(ValueField::kMemoryFormat)) {
      return value.Choice(ValueField::kMemoryFormat, MemoryFormat::kChannelsLast3d);
    }
    const std::optional<std::string_view> list = value.Bytes(ValueField::kIndices);
    if (!list) return {};
    const Scoped deeper(depth_, Deeper());
    std::vector<Index> indices;
    for (const Message& index : Message(*list).Parts(kItemField))
      indices.push_back(ReadIndex(index));
    return Indices(indices);
  }

  int Deeper() const {
    TM_CHECK_VALUE(depth_ < kMaxNesting, "it is nested more than ", kMaxNesting, " deep");
    return depth_ + 1;
  }

  const Message program_;
  uint64_t data_start_ = 0;
  const uint64_t data_end_;
  size_t parts_left_;
  int depth_ = 0;
  bool inside_composite_ = false;
  // It records nothing. It owns the nodes as they are read, and makes their symbols.
  Recorder recorder_;
  std::vector<const OpBase*> ops_;
  std::vector<const Site*> sites_;
  std::vector<Scalar> expressions_;
  std::vector<Allocation> storages_;
  std::unordered_map<const Storage*, std::optional<Extent>> extents_;
  TensorList tensors_;
};

}  // namespace

Program Decode(std::string_view bytes, uint64_t data_end, const FindOp& find_op) {
  try {
    return Decoder(bytes, data_end).Run(find_op);
  } catch (const protozero::exception& error) {
    TM_FAIL(kValue, "its program is not a protobuf message (", error.what(), ")");
  }
}

}  // namespace tensormeta::trace_file
