// The parts of ONNX's messages that a loader needs, as views of the file. A message inside another
// stays as bytes until it is asked for, so reading never recurses and skips what is not used.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "tensormeta/meta/sym_int.h"

namespace tensormeta::onnx {

// A message that has not been parsed.
using Bytes = std::string_view;
using ValueNames = absl::InlinedVector<std::string_view, 6>;
// The version of each domain. The default domain is "".
using Opsets = std::vector<std::pair<std::string_view, int64_t>>;

// Each constructor raises ValueError if the bytes are damaged.

struct TensorProto {
  explicit TensorProto(Bytes bytes);
  // Copies the elements of the typed lists, such as float_data, each cut to `width` bytes.
  void CopyListed(size_t width, absl::Span<std::byte> elements) const;

  Bytes message;
  std::string_view name;
  int64_t data_type = 0;
  Dims dims;
  std::optional<Bytes> raw_data;
  bool is_external = false;
  std::string_view location;
  std::string_view offset;
  std::string_view length;
};

struct AttributeProto {
  enum Type : uint8_t {
    kUndefined,
    kFloat,
    kInt,
    kString,
    kTensor,
    kGraph,
    kFloats,
    kInts,
    kStrings,
    kOther,
    kTypeProto = 13
  };

  explicit AttributeProto(Bytes bytes);

  std::string_view name;
  // In a function's body, the caller's attribute that it stands for.
  std::string_view reference;
  Type type = kUndefined;
  double number = 0;
  int64_t integer = 0;
  // A string, a tensor or a graph.
  Bytes content;
  Dims integers;
  std::vector<double> numbers;
  std::vector<std::string_view> strings;
};

struct NodeProto {
  explicit NodeProto(Bytes bytes);
  // Its entry of metadata_props, or "".
  std::string_view Metadata(std::string_view key) const;

  Bytes message;
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;
  std::string_view overload;
  ValueNames inputs;
  ValueNames outputs;
  absl::InlinedVector<Bytes, 6> attributes;
};

struct ValueInfoProto {
  explicit ValueInfoProto(Bytes bytes);

  struct Size {
    std::optional<int64_t> value;
    std::string_view param;
  };

  std::string_view name;
  bool is_tensor = false;
  int64_t element_type = 0;
  std::optional<std::vector<Size>> shape;
};

// A graph, or the body of a function.
struct GraphProto {
  GraphProto() = default;
  explicit GraphProto(Bytes bytes);

  std::string_view name;
  std::vector<Bytes> nodes;
  std::vector<Bytes> initializers;
  ValueNames sparse_initializers;
  std::vector<Bytes> declared_inputs;
  ValueNames inputs;
  ValueNames outputs;
};

struct FunctionProto {
  explicit FunctionProto(Bytes bytes);

  std::string_view domain;
  std::string_view overload;
  GraphProto body;
  Opsets opsets;
  std::vector<Bytes> default_attributes;
};

struct ModelProto {
  explicit ModelProto(Bytes bytes);

  int64_t ir_version = 0;
  std::optional<Bytes> graph;
  Opsets opsets;
  std::vector<Bytes> functions;
};

}  // namespace tensormeta::onnx
