// The ONNX loader answers or raises on any bytes.
//
// An input that begins as a model does is read as one, so a corpus of real files seeds libFuzzer.
// Any other is a list of choices, which build a model or, if TENSORMETA_ONNX_SEEDS names a folder
// of models, damage one of those.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "bytes.h"
#include "tensormeta/formats/onnx.h"
#include "tensormeta/meta/registry.h"
#include "tensormeta/onnx_ops/register.h"
#include "tensormeta/passes/lower.h"

const uint64_t kSeededInputs = 3000;

namespace tensormeta {
namespace {

using Writer = protozero::pbf_writer;

const std::vector<const OpBase*>& OnnxOps() {
  static const std::vector<const OpBase*> ops = [] {
    onnx::RegisterOps();
    std::vector<const OpBase*> all = Registry::Global().AllOps();
    std::erase_if(all, [](const OpBase* op) { return op->layer() != Layer::kOnnx; });
    return all;
  }();
  return ops;
}

const std::vector<std::string>& Seeds() {
  static const std::vector<std::string> seeds = [] {
    std::vector<std::string> files;
    const char* folder = std::getenv("TENSORMETA_ONNX_SEEDS");  // NOLINT(concurrency-mt-unsafe)
    if (folder == nullptr) return files;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      std::ifstream file(entry.path(), std::ios::binary);
      files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
    }
    std::sort(files.begin(), files.end());
    return files;
  }();
  return seeds;
}

// Writes a model whose nodes follow their ops' schemas, so that most get past the first checks.
class ModelWriter {
 public:
  explicit ModelWriter(Bytes& bytes) : bytes_(bytes) {}

  std::string Write() {
    std::string file;
    Writer model(file);
    model.add_int64(1, 9);
    model.add_message(7, Graph(0, 0));
    Writer(model, 8).add_int64(2, bytes_.OneOf<int64_t>({29, 18, 13, 10, 8}));
    return file;
  }

 private:
  int64_t Integer() {
    return bytes_.OneIn(12) ? bytes_.OneOf<int64_t>({INT64_MIN, INT64_MAX, INT32_MAX, 1000})
                            : bytes_.OneOf<int64_t>({1, 0, 2, -1, 3, 1, -2, 4});
  }
  int64_t ElementType() { return bytes_.OneOf<int64_t>({1, 1, 1, 1, 7, 7, 9, 6, 2, 10}); }
  std::string NewName() { return Text("v", count_++); }
  std::string OldName() {
    return Text("v", count_ - 1 - bytes_.Below(std::max<size_t>(count_, 1)));
  }

  void Input(Writer input) {
    input.add_string(1, NewName());
    Writer type(input, 2);
    Writer tensor(type, 1);
    tensor.add_int64(1, ElementType());
    std::string shape;
    for (size_t rank = bytes_.Below(5); rank > 0; --rank) {
      Writer list(shape);
      Writer size(list, 1);
      if (bytes_.OneIn(3)) {
        size.add_string(2, bytes_.OneOf({"n", "m", "a b", "?"}));
      } else {
        size.add_int64(1, bytes_.OneOf<int64_t>({2, 2, 1, 4, 0, 3}));
      }
    }
    tensor.add_message(2, shape);
  }

  void Initializer(Writer tensor) {
    const size_t count = bytes_.Below(5);
    if (count != 1 || bytes_.OneIn(2)) tensor.add_uint64(1, count);
    tensor.add_int64(2, 7);
    for (size_t i = 0; i < count; ++i) tensor.add_int64(7, Integer());
    tensor.add_string(8, NewName());
  }

  void Attribute(Writer attribute, const Param& param) {
    attribute.add_string(1, param.name);
    switch (param.type.base) {
      case ParamType::kDouble:
        attribute.add_float(2, static_cast<float>(Integer()) / 2);
        return attribute.add_int64(20, 1);
      case ParamType::kString:
        attribute.add_string(4, bytes_.OneOf({"linear", "cubic", "SAME_UPPER", "reflect", "mean",
                                              "ij,j", "LEFT", "bidirectional"}));
        return attribute.add_int64(20, 3);
      case ParamType::kInts:
      case ParamType::kSymInts:
      case ParamType::kScalars:
        for (size_t count = bytes_.Below(5); count > 0; --count) attribute.add_int64(8, Integer());
        return attribute.add_int64(20, 7);
      default:
        attribute.add_int64(3, param.type.base == ParamType::kDType ? ElementType() : Integer());
        return attribute.add_int64(20, 2);
    }
  }

  void Operator(Writer& node) {
    const Schema& schema = OnnxOps()[bytes_.Below(OnnxOps().size())]->schema();
    const bool is_microsoft = schema.name.starts_with("ms_");
    node.add_string(4, schema.name.substr(is_microsoft ? 3 : 0));
    node.add_string(7, is_microsoft                    ? "com.microsoft"
                       : schema.name == "DynamicSlice" ? "ai.tensormeta"
                                                       : "");
    if (schema.variadic) node.add_string(1, OldName());
    for (const Param& param : schema.params) {
      const bool is_given = !param.default_value || bytes_.OneIn(3);
      if (!param.keyword_only) node.add_string(1, is_given ? OldName() : "");
      if (param.keyword_only && is_given) Attribute(Writer(node, 5), param);
    }
  }

  void ControlFlow(Writer& node, int depth) {
    const bool loops = bytes_.OneIn(2);
    node.add_string(4, loops ? "Loop" : "If");
    for (int i = 0; i < (loops ? 3 : 1); ++i) node.add_string(1, loops && i == 1 ? "" : OldName());
    for (const char* name :
         loops ? std::vector{"body"} : std::vector{"then_branch", "else_branch"}) {
      const size_t outer = count_;
      Writer attribute(node, 5);
      attribute.add_string(1, name);
      attribute.add_message(6, Graph(depth + 1, loops ? 3 : 0));
      attribute.add_int64(20, 5);
      count_ = outer;
    }
  }

  std::string Graph(int depth, size_t params) {
    std::string bytes;
    Writer graph(bytes);
    for (size_t i = depth == 0 ? 1 + bytes_.Below(3) : params; i > 0; --i) Input(Writer(graph, 11));
    for (size_t i = bytes_.Below(3); i > 0; --i) Initializer(Writer(graph, 5));
    for (size_t i = 1 + bytes_.Below(2); i > 0; --i) {
      Writer node(graph, 1);
      if (depth < 2 && bytes_.OneIn(10)) {
        ControlFlow(node, depth);
      } else {
        Operator(node);
      }
      node.add_string(2, NewName());
    }
    for (size_t i = params > 0 ? 2 : 1; i > 0; --i) Writer(graph, 12).add_string(1, OldName());
    return bytes;
  }

  Bytes& bytes_;
  size_t count_ = 0;
};

void Damage(std::string& file, Bytes& bytes) {
  for (size_t count = 1 + bytes.Below(3); count > 0 && !file.empty(); --count) {
    const size_t at = bytes.Below(file.size());
    if (bytes.OneIn(16)) {
      file.resize(at);
    } else {
      file[at] = static_cast<char>(bytes.OneIn(2) ? bytes.Below(256) : bytes.Below(8));
    }
  }
}

void Read(std::string_view file) {
  constexpr int64_t kLargestWeight = 1 << 20;
  const onnx::Model model = onnx::Model::FromBytes(file);
  for (const auto& [name, tensor] : model.Infer().tensors) {
    for (const SymInt size : tensor.shape()) {
      if (size.is_constant() && size.word() < 0) Found(Text(name, " is ", tensor));
    }
  }
  const onnx::LoadedModel loaded = model.Load();
  Text(Lower(loaded.trace, Layer::kPrims));
  for (size_t i = 0; i < loaded.trace.captured().size(); ++i) {
    std::vector<std::byte> elements(
        std::min(loaded.trace.captured()[i].value.tensor().storage_bytes().word(), kLargestWeight));
    loaded.read_weight(i, absl::MakeSpan(elements));
  }
}

void Attempt(Bytes& bytes) {
  const bool is_seeded = !Seeds().empty();
  std::string file = is_seeded ? Seeds()[bytes.Below(Seeds().size())] : ModelWriter(bytes).Write();
  if (is_seeded || bytes.OneIn(8)) Damage(file, bytes);
  Read(file);
}

}  // namespace
}  // namespace tensormeta

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr uint8_t kIrVersionTag = 8;
  if (size == 0 || data[0] != kIrVersionTag)
    return tensormeta::Fuzz(tensormeta::Attempt, {data, size});
  try {
    tensormeta::Read({reinterpret_cast<const char*>(data), size});
  } catch (const tensormeta::Error&) {
    return 0;
  }
  return 0;
}
