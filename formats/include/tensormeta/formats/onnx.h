// Reads ONNX models: the type of every tensor in one, or the whole program as a trace.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tensormeta/passes/trace.h"

namespace tensormeta::onnx {

// Computes a node's outputs, as a list, with the library's ops. An absent input is None.
using CustomOp = std::function<Value(Values inputs, absl::Span<const Keyword> attributes)>;

struct LoadOptions {
  // Tensors, or lists of them for sequences, to use in place of what the model declares.
  std::vector<Input> inputs;
  // By domain and op type. They come before the built-in ops.
  std::map<std::pair<std::string, std::string>, CustomOp> custom_ops;
};

struct Inference {
  // The main graph's inputs, initializers and computed tensors. The names live as the Model does.
  std::vector<std::pair<std::string_view, Tensor>> tensors;
  // Each dim_param of the inputs, with the symbol that stands for it.
  std::vector<std::pair<std::string_view, SymInt>> dims;
};

struct LoadedModel {
  Trace trace;
  // As the graph lists them, so a sequence is one list where the trace has its tensors.
  std::vector<Input> inputs;
  std::vector<Value> outputs;
  // Copies the elements of trace.captured()[index], in row-major order, to memory of just their
  // size.
  std::function<void(size_t index, absl::Span<std::byte> elements)> read_weight;
};

// Cheap to copy. Weights are not read, except for the small ones that sizes may depend on. Errors
// name the file and the node.
class Model {
 public:
  // Maps the file into memory.
  static Model Open(const std::filesystem::path& path);
  // `bytes` must live as long as `owner` does, or else outlive the model and all that it gives.
  static Model FromBytes(std::string_view bytes, std::shared_ptr<const void> owner = nullptr);

  // The inputs alone, as declared. One that needs LoadOptions::inputs is an undefined Tensor.
  Inference Inputs() const;
  Inference Infer(const LoadOptions& options = {}) const;
  LoadedModel Load(const LoadOptions& options = {}) const;

  struct Source;

 private:
  explicit Model(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  std::shared_ptr<const Source> source_;
};

}  // namespace tensormeta::onnx
