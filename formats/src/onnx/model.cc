// Opens a model, declares its inputs, and runs its main graph.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "absl/strings/ascii.h"
#include "onnx/interpreter.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta::onnx {
namespace {

// What a file that does not parse is, by how it begins.
std::string_view Diagnosis(Bytes bytes) {
  const auto has_at = [&](size_t offset, std::string_view mark) {
    return bytes.size() > offset && bytes.substr(offset).starts_with(mark);
  };
  if (bytes.empty()) return "it is empty";
  if (has_at(0, "version https://git-lfs"))
    return "it is a Git LFS pointer: fetch the model with git lfs pull";
  if (has_at(0, "\x1f\x8b")) return "it is compressed with gzip: unpack it first";
  if (has_at(0, "PK\x03\x04"))
    return "it is a zip archive, such as a PyTorch checkpoint, and not an ONNX model";
  if (has_at(4, "ORTM"))
    return "it is in ONNX Runtime's own format: use the .onnx file that it was made from";
  if (has_at(0, "<!") || has_at(0, "<html")) return "it is a web page: download the file itself";
  if (has_at(0, "<") || has_at(0, "{") || has_at(0, "ir_version"))
    return "it is text, and only ONNX's binary format is read";
  return "";
}

ModelProto Parse(const Model::Source& source) {
  if (source.file) source.file->CheckUnchanged();
  try {
    ModelProto model(source.bytes);
    TM_CHECK_VALUE(model.graph.has_value(),
                   "it has no graph, so it is cut short or is not an ONNX model");
    return model;
  } catch (const Error&) {
    const std::string_view diagnosis = Diagnosis(source.bytes);
    if (diagnosis.empty()) throw;
    TM_FAIL(kValue, diagnosis);
  }
}

// Gives each dim_param, which may be any text, a symbol whose name is an identifier.
class SizeNames {
 public:
  SizeNames(const std::vector<ValueInfoProto>& declared, const std::vector<Input>& given) {
    for (const Input& input : given) {
      ForEachSymbol(input.value, [&](const Symbol& symbol) {
        if (taken_.insert(symbol.name).second && symbol.value.is_int())
          symbols_.emplace(symbol.name, ToSymInt(symbol.value));
      });
    }
    // Names that can stay as they are come first.
    for (const ValueInfoProto& input : declared) {
      if (!input.shape) continue;
      for (const ValueInfoProto::Size& size : *input.shape) {
        if (IsNamed(size) && Identifier(size.param) == size.param) Named(size.param);
      }
    }
  }

  SymInt Of(const ValueInfoProto& input, size_t axis) {
    const ValueInfoProto::Size& size = (*input.shape)[axis];
    if (size.value && *size.value >= 0) return *size.value;
    return IsNamed(size) ? Named(size.param) : Fresh(Text(input.name, "_", axis));
  }

  std::vector<std::pair<std::string_view, SymInt>> named;

 private:
  // Converters write these for "unknown", on sizes that have nothing in common.
  static bool IsNamed(const ValueInfoProto::Size& size) {
    return !size.value && !size.param.empty() && size.param != "?" && size.param != "None" &&
           size.param != "-1";
  }

  static std::string Identifier(std::string_view text) {
    constexpr size_t kLongest = 200;
    std::string name;
    for (const char letter : text.substr(0, kLongest)) {
      if (absl::ascii_isalnum(letter) || letter == '_') {
        name += letter;
      } else if (letter == '+' || letter == '-' || letter == '*') {
        name += Text(name.ends_with('_') ? "" : "_", letter == '+'   ? "plus_"
                                                     : letter == '-' ? "minus_"
                                                                     : "times_");
      } else if (!name.ends_with('_')) {
        name += '_';
      }
    }
    return name.empty() || absl::ascii_isdigit(name[0]) ? "_" + name : name;
  }

  SymInt Named(std::string_view param) {
    const auto [found, is_new] = symbols_.try_emplace(std::string(param));
    if (is_new) {
      found->second = Fresh(param);
      named.emplace_back(param, found->second);
    }
    return found->second;
  }

  SymInt Fresh(std::string_view text) {
    const std::string stem = Identifier(text);
    for (size_t& copy = copies_[stem];; ++copy) {
      const std::string name = copy == 0 ? stem : Text(stem, "_", copy);
      if (!taken_.insert(name).second) continue;
      try {
        return Dim(name, {.min = 0});
      } catch (const Error&) {
        continue;  // It is one of Python's own names.
      }
    }
  }

  std::unordered_map<std::string, SymInt> symbols_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, size_t> copies_;
};

Tensor Declared(const ValueInfoProto& input, SizeNames& names) {
  constexpr const char* kFix = ": give its type among the inputs";
  TM_CHECK_AS(kUnsupported, input.is_tensor, "it is not declared as a tensor", kFix);
  const DType dtype = DTypeOfCode(input.element_type);
  TM_CHECK_AS(kUnsupported, input.shape.has_value(), "its rank is not declared", kFix);
  Shape shape;
  for (size_t axis = 0; axis < input.shape->size(); ++axis) shape.push_back(names.Of(input, axis));
  return Tensor(shape, dtype);
}

// New tensors, since the caller's may be repeated or have values.
Value Overridden(const Value& given) {
  TM_CHECK_TYPE(given.is_tensor() || given.is_none() ||
                    (given.is_list() && given.Items().size() == given.tensors().size()),
                "it must be given as a tensor, a list of tensors or None, not ", given);
  return MapTensors(given, [](const Tensor& a) { return Tensor(a.shape(), a.dtype()); });
}

// One run of the main graph.
struct MainGraph {
  MainGraph(const Model::Source& source, const LoadOptions& options, bool records)
      : model(Parse(source)),
        graph(*model.graph),
        interpreter(source, model, options, records),
        frame{model.opsets},
        scope(frame, nullptr) {
    const std::unordered_set<std::string_view> listed(graph.inputs.begin(), graph.inputs.end());
    for (const Input& given : options.inputs) {
      TM_CHECK_VALUE(listed.contains(given.name), "it has no input named ", Quoted(given.name),
                     ": its inputs are ", absl::MakeConstSpan(graph.inputs).subspan(0, 20));
      scope.Define(*listed.find(given.name), Overridden(given.value));
    }
    // Before IR version 4, every initializer had to be listed as an input.
    interpreter.DefineInitializers(graph, scope, [&](std::string_view name) {
      return model.ir_version >= 4 && listed.contains(name);
    });
    DeclareInputs(options);
    outputs = interpreter.RunNodes(graph, scope);
  }

  void DeclareInputs(const LoadOptions& options) {
    const std::vector<ValueInfoProto> declared(graph.declared_inputs.begin(),
                                               graph.declared_inputs.end());
    SizeNames names(declared, options.inputs);
    for (const ValueInfoProto& input : declared) {
      const bool is_given = std::ranges::count(options.inputs, input.name, &Input::name) > 0;
      if (!is_given && scope.Owns(input.name)) continue;
      try {
        if (!is_given) scope.Define(input.name, Declared(input, names));
        inputs.push_back({Printable(input.name), scope.Get(input.name)});
        DeclareInput(interpreter.recorder(), inputs.back().value);
      } catch (const Error& error) {
        throw Within(Text("the input ", Quoted(input.name)), error);
      }
    }
    dims = std::move(names.named);
  }

  const ModelProto model;
  const GraphProto graph;
  Interpreter interpreter;
  const Frame frame;
  Scope scope;
  std::vector<Input> inputs;
  std::vector<std::pair<std::string_view, SymInt>> dims;
  ValueList outputs;
};

Boundary BoundaryOf(const MainGraph& main) {
  Boundary boundary;
  if (!main.graph.name.empty()) boundary.name = Printable(main.graph.name);
  for (const Input& input : main.inputs) {
    const std::vector<Value> tensors = Flatten(input.value);
    for (size_t i = 0; i < tensors.size(); ++i) {
      boundary.inputs.push_back(
          {input.value.is_tensor() ? input.name : Text(input.name, "[", i, "]"), tensors[i]});
    }
  }
  // Sub-graphs and functions may use one name for different weights.
  std::unordered_set<std::string> taken;
  for (const Weight& weight : main.interpreter.weights()) {
    std::string name = Printable(weight.name);
    while (!taken.insert(name).second) name += Text("_", boundary.captured.size());
    boundary.captured.push_back({std::move(name), weight.tensor});
  }
  boundary.outputs = Flatten(Value::List(main.outputs));
  return boundary;
}

}  // namespace

Model Model::Open(const std::filesystem::path& path) {
  auto source = std::make_shared<Source>();
  source->name = path.string();
  try {
    source->bytes = source->file.emplace(path).bytes();
  } catch (const Error& error) {
    source->Blame(error);
  }
  source->path = std::filesystem::absolute(path);
  return Model(std::move(source));
}

Model Model::FromBytes(std::string_view bytes, std::shared_ptr<const void> owner) {
  auto source = std::make_shared<Source>();
  source->name = "the model";
  source->bytes = bytes;
  source->owner = std::move(owner);
  return Model(std::move(source));
}

Inference Model::Inputs() const try {
  const GraphProto graph(*Parse(*source_).graph);
  std::unordered_set<std::string_view> stored;
  for (const Bytes initializer : graph.initializers) stored.insert(TensorProto(initializer).name);
  const std::vector<ValueInfoProto> declared(graph.declared_inputs.begin(),
                                             graph.declared_inputs.end());
  SizeNames names(declared, {});
  Inference inference;
  for (const ValueInfoProto& input : declared) {
    if (stored.contains(input.name)) continue;
    const bool is_whole = input.shape && FindDType(input.element_type);
    inference.tensors.emplace_back(input.name, is_whole ? Declared(input, names) : Tensor());
  }
  inference.dims = std::move(names.named);
  return inference;
} catch (const Error& error) {
  source_->Blame(error);
}

Inference Model::Infer(const LoadOptions& options) const try {
  MainGraph main(*source_, options, false);
  Inference inference = {.dims = std::move(main.dims)};
  inference.tensors.reserve(main.scope.entries().size());
  for (const Scope::Entry& entry : main.scope.entries()) {
    if (entry.value.is_tensor()) inference.tensors.emplace_back(entry.name, entry.value.tensor());
  }
  return inference;
} catch (const Error& error) {
  source_->Blame(error);
}

LoadedModel Model::Load(const LoadOptions& options) const try {
  MainGraph main(*source_, options, true);
  Boundary boundary = BoundaryOf(main);
  auto read_weight = [source = source_, weights = main.interpreter.weights(),
                      captured = boundary.captured](size_t index, absl::Span<std::byte> elements) {
    TM_CHECK_INDEX(index < weights.size(), "there are ", weights.size(),
                   " weights, so none has the index ", index);
    TM_CHECK_VALUE(weights[index].tensor.storage_bytes() == elements.size(), "a ",
                   weights[index].tensor, " does not have ", elements.size(), " bytes");
    try {
      if (source->file) source->file->CheckUnchanged();
      source->CopyElements(TensorProto(weights[index].message), elements);
    } catch (const Error& error) {
      source->Blame(Within(Text("the weight ", Quoted(captured[index].name)), error));
    }
  };
  return {Trace(main.interpreter.recorder(), std::move(boundary)),
          main.inputs,
          {main.outputs.begin(), main.outputs.end()},
          std::move(read_weight)};
} catch (const Error& error) {
  source_->Blame(error);
}

}  // namespace tensormeta::onnx
