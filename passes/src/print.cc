#include "tensormeta/passes/print.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "names.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta {
namespace {

using Strings = std::vector<std::string>;

std::string Commas(const Strings& parts) { return absl::StrJoin(parts, ", "); }

std::string FloatLiteral(double number) {
  if (std::isnan(number)) return "float('nan')";
  if (std::isinf(number)) return number > 0 ? "float('inf')" : "float('-inf')";
  return Text(number);
}

std::string Literal(const Scalar& number) {
  if (!number.is_constant() || number.is_integral()) return Text(number);
  if (number.is_float()) return FloatLiteral(number.real());
  return Text("complex(", FloatLiteral(number.real()), ", ", FloatLiteral(number.imag()), ")");
}

std::string Literal(MemoryFormat format) {
  switch (format) {
    case MemoryFormat::kContiguous:
      return "torch.contiguous_format";
    case MemoryFormat::kPreserve:
      return "torch.preserve_format";
    case MemoryFormat::kChannelsLast:
      return "torch.channels_last";
    case MemoryFormat::kChannelsLast3d:
      break;
  }
  return "torch.channels_last_3d";
}

std::string Subscript(const Index& index, const Names& names) {
  switch (index.kind) {
    case Index::kNewAxis:
      return "None";
    case Index::kEllipsis:
      return "...";
    case Index::kInteger:
      return Text(index.integer);
    case Index::kBoolean:
      return Text(index.integer != 0);
    case Index::kTensor:
      return names.Of(index.tensor);
    case Index::kSlice:
      break;
  }
  const auto& [start, stop, step] = index.slice;
  return Text(start ? Text(*start) : "", ":", stop ? Text(*stop) : "",
              step.Is(1) ? "" : Text(":", step));
}

std::string Subscripts(Indices indices, const Names& names) {
  Strings parts;
  for (const Index& index : indices) parts.push_back(Subscript(index, names));
  return parts.empty() ? "()" : Commas(parts);
}

std::string Expression(const Value& value, const Names& names);

std::string Expressions(Values values, const Names& names) {
  Strings parts;
  for (const Value& value : values) parts.push_back(Expression(value, names));
  return Commas(parts);
}

// Indices as an argument, where slices cannot be written with colons.
std::string IndexTuple(Indices indices, const Names& names) {
  std::string text = "(";
  for (const Index& index : indices) {
    const auto& [start, stop, step] = index.slice;
    text += index.kind == Index::kSlice ? Text("slice(", start, ", ", stop, ", ", step, ")")
                                        : Subscript(index, names);
    text += ", ";
  }
  return text + ")";
}

std::string Expression(const Value& value, const Names& names) {
  switch (value.kind()) {
    case Value::Kind::kNone:
      return "None";
    case Value::Kind::kNumber:
      return Literal(value.number());
    case Value::Kind::kDType:
      return Text("torch.", Name(value.dtype()));
    case Value::Kind::kDevice:
      return Quoted(Text(value.device()));
    case Value::Kind::kMemoryFormat:
      return Literal(value.memory_format());
    case Value::Kind::kTensor:
      return names.Of(value.tensor());
    case Value::Kind::kString:
      return Quoted(value.string());
    case Value::Kind::kInts:
    case Value::Kind::kTensors:
    case Value::Kind::kList:
      return Text("[", Expressions(value.Items(), names), "]");
    case Value::Kind::kIndices:
      return IndexTuple(value.indices(), names);
    case Value::Kind::kOptions:
    case Value::Kind::kObject:
      break;
  }
  if (const auto* graph = value.object<Graph>()) return names.Of(*graph);
  const std::vector<Value> parts = Flatten(value);
  return parts.empty() ? Quoted(Text(value)) : Text("[", Expressions(parts, names), "]");
}

void AddOptions(const Options& options, const Names& names, Strings& parts) {
  if (options.dtype) parts.push_back("dtype=" + Expression(*options.dtype, names));
  if (options.device) parts.push_back("device=" + Expression(*options.device, names));
  if (options.requires_grad) parts.emplace_back("requires_grad=True");
}

// Required arguments go by position, and the others by name unless they have their defaults.
Strings ArgumentList(const Node& node, const Names& names) {
  const Schema& schema = node.op->schema();
  size_t positional = 0;
  for (size_t i = 0; i < schema.positional_count; ++i) {
    const Param& param = schema.params[i];
    const bool by_name = param.default_value && (HasDefault(node, i) || !IsKeyword(param.name));
    if (!by_name) positional = i + 1;
  }
  Strings parts;
  for (size_t i = 0; i < node.args.size(); ++i) {
    const Value& arg = node.args[i];
    if (arg.kind() == Value::Kind::kOptions) {
      AddOptions(arg.options(), names, parts);
    } else if (i < positional) {
      parts.push_back(Expression(arg, names));
    } else if (!HasDefault(node, i)) {
      parts.push_back(Text(Identifier(schema.params[i].name), "=", Expression(arg, names)));
    }
  }
  return parts;
}

std::string DottedName(const std::string& path) {
  Strings parts = absl::StrSplit(path, absl::ByAnyChar(".:"), absl::SkipEmpty());
  for (std::string& part : parts) part = Identifier(part);
  return absl::StrJoin(parts, ".");
}

std::string CallExpression(const Node& node, const Names& names) {
  // Most in-place ops are methods alone.
  const bool is_in_place_method = node.op->Has(kMutates) && node.op->Has(kMethod);
  const std::string path =
      is_in_place_method ? "Tensor." + node.op->schema().name : node.op->path();
  Strings args = ArgumentList(node, names);
  if (path.starts_with("aten.")) return Text("torch.ops.", path, "(", Commas(args), ")");
  if (!path.starts_with("Tensor.") || args.empty() || !node.args.front().is_tensor()) {
    return Text(DottedName(path), "(", Commas(args), ")");
  }
  const std::string self = std::move(args.front());
  args.erase(args.begin());
  const std::string name = path.substr(path.find('.') + 1);
  if (node.args.size() == 2 && node.args[1].kind() == Value::Kind::kIndices) {
    return Text(self, "[", Subscripts(node.args[1].indices(), names), "]");
  }
  if (node.op->Has(kProperty)) return Text(self, ".", name);
  return Text(self, ".", name, "(", Commas(args), ")");
}

bool IsItemAssignment(const Node& node) {
  return node.op->Has(kMutates) && node.op->layer() == Layer::kTorch && node.args.size() == 3 &&
         node.args[1].kind() == Value::Kind::kIndices && node.result.is_tensor() &&
         node.result.tensor().Is(node.args[0].tensor());
}

// What stands left of `=`: names for the new tensors and symbols, and "_" for the rest.
class Targets {
 public:
  Targets(const Node& node, const Names& names) : names_(names), made_(SymbolsMade(node)) {
    ForEachNewResult(node, [&](const Tensor& result) { fresh_.insert(result.id()); });
    text_ = Pattern(node.result, true);
  }

  std::string Prefix() const { return named_ ? text_ + " = " : ""; }

 private:
  std::string Pattern(const Value& value, bool outermost) {
    if (value.is_tensor() && fresh_.contains(value.tensor().id())) {
      named_ = true;
      return names_.Of(value.tensor());
    }
    const Symbol* symbol = value.is_number() ? AsSymbol(value.number()) : nullptr;
    if (symbol != nullptr && std::ranges::find(made_, symbol) != made_.end()) {
      named_ = true;
      return symbol->name;
    }
    if (!value.is_list() && value.kind() != Value::Kind::kObject) return "_";
    Strings parts;
    for (const Value& item : value.is_list() ? value.Items() : Flatten(value)) {
      parts.push_back(Pattern(item, false));
    }
    if (parts.size() == 1) return Text("(", parts.front(), ",)");
    return outermost ? Commas(parts) : Text("(", Commas(parts), ")");
  }

  const Names& names_;
  std::vector<const Symbol*> made_;
  absl::flat_hash_set<const void*> fresh_;
  bool named_ = false;
  std::string text_;
};

std::string TypeOf(const Value& value) {
  if (value.is_tensor()) return Text(value.tensor());
  if (value.is_number()) {
    constexpr std::string_view kKinds[] = {"bool", "int", "float", "complex"};
    return std::string(kKinds[static_cast<int>(value.number_kind())]);
  }
  constexpr size_t kMostShown = 4;
  const std::vector<Value> items = Flatten(value);
  Strings parts;
  for (size_t i = 0; i < std::min(items.size(), kMostShown); ++i) parts.push_back(TypeOf(items[i]));
  if (items.size() > kMostShown) parts.push_back(Text("and ", items.size() - kMostShown, " more"));
  return Commas(parts);
}

class Printer {
 public:
  Printer(std::string& out, const Trace& trace) : out_(out), trace_(trace), names_(trace) {}

  void Print() {
    PrintSignature();
    for (const Input& input : trace_.inputs()) DefineSizes(input.value);
    PrintGuards();
    PrintNodes(trace_.nodes(), "");
    Line(trace_.outputs().empty() ? "return" : "return " + Expressions(trace_.outputs(), names_));
  }

 private:
  void Line(const std::string& text) { out_ += Text(indent_, text, "\n"); }

  void PrintNodes(Nodes nodes, std::string module) {
    for (const Node* node : nodes) {
      if (node->site != nullptr && node->site->module_path != module) {
        module = node->site->module_path;
        Line("# " + CommentText(module.empty() ? trace_.boundary().name : module));
      }
      ForEachGraph(*node, [&](const Graph& graph) { PrintGraph(graph, module); });
      Line(Statement(*node, names_));
      DefineSymbols(*node);
    }
  }

  // A captured tensor has the same name inside as outside.
  void PrintGraph(const Graph& graph, const std::string& module) {
    const Value params = graph.params();
    Line(Text("def ", names_.Of(graph), "(", Expressions(Value(graph.inputs()).Items(), names_),
              "):", graph.params().empty() ? "" : "  # " + CommentText(TypeOf(params))));
    const Scoped deeper(indent_, indent_ + "    ");
    DefineSizes(params);
    PrintNodes(graph.nodes(), module);
    Line("return " + Expression(graph.outputs(), names_));
  }

  void PrintSignature() {
    const std::string& name = trace_.boundary().name;
    out_ += Text("def ", names_.Claim(name == "<lambda>" ? "traced" : name), "(\n");
    for (const Input& input : trace_.inputs()) PrintParameter(input);
    if (!trace_.captured().empty() || !names_.unlisted().empty()) Line("*,");
    for (const Input& input : trace_.captured()) PrintParameter(input);
    for (const Tensor& tensor : names_.unlisted()) PrintParameter({"", tensor});
    out_ += "):\n";
  }

  void PrintParameter(const Input& input) {
    const Value& value = input.value;
    const bool is_leaf = value.is_tensor() || AsSymbol(value.number()) != nullptr;
    const std::string own = Expression(value, names_);
    if (is_leaf && defined_.insert(own).second) {
      Line(Text(own, ",  # ", CommentText(TypeOf(value))));
    } else {
      Line(Text(names_.Claim(input.name), ",  # equal to ", CommentText(own)));
    }
  }

  // Says where each symbol that is a whole size comes from.
  void DefineSizes(const Value& value) {
    ForEachTensor(value, [&](const Tensor& tensor) {
      for (int64_t dim = 0; dim < tensor.rank(); ++dim) {
        const Symbol* symbol = AsSymbol(tensor.size(dim));
        if (symbol != nullptr && defined_.insert(symbol->name).second) {
          Line(Text(symbol->name, " = ", names_.Of(tensor), ".shape[", dim, "]"));
        }
      }
    });
  }

  void DefineSymbols(const Node& node) {
    const std::vector<const Symbol*> made = SymbolsMade(node);
    if (made.empty()) return;
    DefineSizes(node.result);
    for (const Value& result : Flatten(node.result)) {
      if (result.is_number()) defined_.insert(Text(result));
    }
    Strings hidden;
    for (const Symbol* symbol : made) {
      if (defined_.insert(symbol->name).second) hidden.push_back(symbol->name);
    }
    if (!hidden.empty()) Line(Text("# That call computes ", Commas(hidden), ": lower to see how."));
  }

  void PrintGuard(const std::string& condition, const Site* site) {
    Line("# guard: " +
         CommentText(site == nullptr ? condition : Text(condition, "  (", *site, ")")));
  }

  void PrintGuards() {
    for (const ValueGuard& guard : trace_.value_guards()) {
      PrintGuard(Text(guard.condition), guard.site);
    }
    for (const LayoutGuard& guard : trace_.layout_guards()) {
      PrintGuard(Describe(guard, names_), guard.site);
    }
  }

  std::string& out_;
  const Trace& trace_;
  Names names_;
  std::string indent_ = "    ";
  absl::flat_hash_set<std::string> defined_;
};

}  // namespace

std::string Statement(const Node& node, const Names& names) {
  if (IsItemAssignment(node)) {
    return Text(names.Of(node.args[0].tensor()), "[", Subscripts(node.args[1].indices(), names),
                "] = ", Expression(node.args[2], names));
  }
  const std::string targets = Targets(node, names).Prefix();
  if (targets.empty()) return CallExpression(node, names);
  return Text(targets, CallExpression(node, names), "  # ", CommentText(TypeOf(node.result)));
}

std::string Describe(const LayoutGuard& guard, const Names& names) {
  const std::string& name = names.Of(guard.tensor);
  switch (guard.kind) {
    case LayoutGuard::kStrides:
      return Text(name, " has the strides ", guard.tensor.strides());
    case LayoutGuard::kOffset:
      return Text(name, " has the storage offset ", guard.tensor.offset());
    case LayoutGuard::kDisjoint:
      return Text(name, " overlaps no input that it did not share storage with");
    case LayoutGuard::kAliased:
      return Text(name, " and ", names.Of(guard.other), " share storage as they did");
    case LayoutGuard::kCopies:
      break;
  }
  return Text("making ", guard.other, " from ", guard.tensor, " with the strides ",
              guard.tensor.strides(), " needs a copy");
}

void AppendTo(std::string& out, const Site& site) { out += Text(site.file, ":", site.line); }

void AppendTo(std::string& out, const Trace& trace) { Printer(out, trace).Print(); }

}  // namespace tensormeta
