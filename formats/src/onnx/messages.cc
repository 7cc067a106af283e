#include "onnx/messages.h"

#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "tensormeta/meta/error.h"

namespace tensormeta::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are stored little-endian");

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// The current field of a message. protozero checks wire types only with assertions.
class Field {
 public:
  explicit Field(pbf_reader& reader) : reader_(reader) {}

  uint32_t number() const { return reader_.tag(); }
  void Skip() { reader_.skip(); }
  int64_t Integer() { return Expecting(pbf_wire_type::varint).get_int64(); }
  float Float() { return Expecting(pbf_wire_type::fixed32).get_float(); }
  Bytes Content() {
    const protozero::data_view view = Expecting(pbf_wire_type::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  // A repeated field may be packed or not.
  template <class Visit>
  void ForEachInteger(Visit visit) {
    if (!IsPacked()) return visit(Integer());
    for (const int64_t integer : reader_.get_packed_int64()) visit(integer);
  }
  // The bytes of the floats or doubles.
  template <class Visit>
  void VisitFixed(size_t width, Visit visit) {
    if (IsPacked()) return visit(Content());
    const uint64_t bits = width == sizeof(float) ? Expecting(pbf_wire_type::fixed32).get_fixed32()
                                                 : Expecting(pbf_wire_type::fixed64).get_fixed64();
    visit(Bytes(reinterpret_cast<const char*>(&bits), width));
  }

 private:
  bool IsPacked() const { return reader_.wire_type() == pbf_wire_type::length_delimited; }
  pbf_reader& Expecting(pbf_wire_type type) {
    TM_CHECK_VALUE(reader_.wire_type() == type, "it is damaged, or is not an ONNX model");
    return reader_;
  }

  pbf_reader& reader_;
};

// `read` must take or skip each field.
template <class Read>
void ForEachField(Bytes bytes, Read read) {
  try {
    pbf_reader reader(bytes.data(), bytes.size());
    Field field(reader);
    while (reader.next()) read(field);
  } catch (const protozero::end_of_buffer_exception&) {
    TM_FAIL(kValue, "it is cut short or damaged, or is not an ONNX model");
  } catch (const protozero::exception&) {
    TM_FAIL(kValue, "it is damaged, or is not an ONNX model");
  }
}

// The last field of that number, which is a string or a message.
std::optional<Bytes> ContentOf(Bytes bytes, uint32_t number) {
  std::optional<Bytes> found;
  ForEachField(bytes, [&](Field& field) {
    if (field.number() != number) return field.Skip();
    found = field.Content();
  });
  return found;
}

std::string_view Domain(std::string_view name) { return name == "ai.onnx" ? "" : name; }

Opsets::value_type ReadOpset(Bytes bytes) {
  Opsets::value_type opset;
  ForEachField(bytes, [&](Field& field) {
    switch (field.number()) {
      case 1:
        opset.first = Domain(field.Content());
        break;
      case 2:
        opset.second = field.Integer();
        break;
      default:
        field.Skip();
    }
  });
  return opset;
}

ValueInfoProto::Size ReadSize(Bytes bytes) {
  ValueInfoProto::Size size;
  ForEachField(bytes, [&](Field& field) {
    switch (field.number()) {
      case 1:
        size.value = field.Integer();
        break;
      case 2:
        size.param = field.Content();
        break;
      default:
        field.Skip();
    }
  });
  return size;
}

std::vector<ValueInfoProto::Size> ReadShape(Bytes bytes) {
  std::vector<ValueInfoProto::Size> shape;
  ForEachField(bytes, [&](Field& field) {
    if (field.number() != 1) return field.Skip();
    shape.push_back(ReadSize(field.Content()));
  });
  return shape;
}

void ReadExternalEntry(Bytes bytes, TensorProto& tensor) {
  const std::string_view key = ContentOf(bytes, 1).value_or("");
  const std::string_view value = ContentOf(bytes, 2).value_or("");
  if (key == "location") tensor.location = value;
  if (key == "offset") tensor.offset = value;
  if (key == "length") tensor.length = value;
}

}  // namespace

TensorProto::TensorProto(Bytes bytes) : message(bytes) {
  ForEachField(bytes, [&](Field& field) {
    switch (field.number()) {
      case 1:
        field.ForEachInteger([&](int64_t size) { dims.push_back(size); });
        break;
      case 2:
        data_type = field.Integer();
        break;
      case 8:
        name = field.Content();
        break;
      case 9:
        raw_data = field.Content();
        break;
      case 13:
        ReadExternalEntry(field.Content(), *this);
        break;
      case 14:
        is_external = field.Integer() == 1;
        break;
      default:
        field.Skip();
    }
  });
}

void TensorProto::CopyListed(size_t width, absl::Span<std::byte> elements) const {
  const auto append = [&](Bytes bytes) {
    TM_CHECK_VALUE(bytes.size() <= elements.size(), "it has more elements than its shape, ", dims);
    if (!bytes.empty()) std::memcpy(elements.data(), bytes.data(), bytes.size());
    elements.remove_prefix(bytes.size());
  };
  const auto append_integer = [&](int64_t integer) {
    append({reinterpret_cast<const char*>(&integer), std::min(width, sizeof(integer))});
  };
  ForEachField(message, [&](Field& field) {
    switch (field.number()) {
      case 4:
        field.VisitFixed(sizeof(float), append);
        break;
      case 10:
        field.VisitFixed(sizeof(double), append);
        break;
      case 5:
      case 7:
      case 11:
        field.ForEachInteger(append_integer);
        break;
      default:
        field.Skip();
    }
  });
  TM_CHECK_VALUE(elements.empty(), "it has fewer elements than its shape, ", dims);
}

AttributeProto::AttributeProto(Bytes bytes) {
  const auto add_floats = [&](Bytes floats) {
    for (; floats.size() >= sizeof(float); floats.remove_prefix(sizeof(float))) {
      float item = 0;
      std::memcpy(&item, floats.data(), sizeof(item));
      numbers.push_back(item);
    }
  };
  int64_t code = 0;
  ForEachField(bytes, [&](Field& field) {
    switch (field.number()) {
      case 1:
        name = field.Content();
        break;
      case 2:
        number = field.Float();
        break;
      case 3:
        integer = field.Integer();
        break;
      case 4:
      case 5:
      case 6:
        content = field.Content();
        break;
      case 7:
        field.VisitFixed(sizeof(float), add_floats);
        break;
      case 8:
        field.ForEachInteger([&](int64_t item) { integers.push_back(item); });
        break;
      case 9:
        strings.push_back(field.Content());
        break;
      case 20:
        code = field.Integer();
        break;
      case 21:
        reference = field.Content();
        break;
      default:
        field.Skip();
    }
  });
  type = (code >= 0 && code < kOther) || code == kTypeProto ? static_cast<Type>(code) : kOther;
}

NodeProto::NodeProto(Bytes bytes) : message(bytes) {
  ForEachField(bytes, [&](Field& field) {
    switch (field.number()) {
      case 1:
        inputs.push_back(field.Content());
        break;
      case 2:
        outputs.push_back(field.Content());
        break;
      case 3:
        name = field.Content();
        break;
      case 4:
        op_type = field.Content();
        break;
      case 5:
        attributes.push_back(field.Content());
        break;
      case 7:
        domain = Domain(field.Content());
        break;
      case 8:
        overload = field.Content();
        break;
      default:
        field.Skip();
    }
  });
}

std::string_view NodeProto::Metadata(std::string_view key) const {
  std::string_view value;
  ForEachField(message, [&](Field& field) {
    if (field.number() != 9) return field.Skip();
    const Bytes entry = field.Content();
    if (ContentOf(entry, 1) == key) value = ContentOf(entry, 2).value_or("");
  });
  return value;
}

ValueInfoProto::ValueInfoProto(Bytes bytes) : name(ContentOf(bytes, 1).value_or("")) {
  const std::optional<Bytes> tensor_type = ContentOf(ContentOf(bytes, 2).value_or(""), 1);
  is_tensor = tensor_type.has_value();
  ForEachField(tensor_type.value_or(""), [&](Field& field) {
    switch (field.number()) {
      case 1:
        element_type = field.Integer();
        break;
      case 2:
        shape = ReadShape(field.Content());
        break;
      default:
        field.Skip();
    }
  });
}

GraphProto::GraphProto(Bytes bytes) {
  ForEachField(bytes, [&](Field& field) {
    switch (field.number()) {
      case 1:
        nodes.push_back(field.Content());
        break;
      case 2:
        name = field.Content();
        break;
      case 5:
        initializers.push_back(field.Content());
        break;
      case 11:
        declared_inputs.push_back(field.Content());
        break;
      case 12:
        outputs.push_back(ContentOf(field.Content(), 1).value_or(""));
        break;
      case 15:
        sparse_initializers.push_back(TensorProto(ContentOf(field.Content(), 1).value_or("")).name);
        break;
      default:
        field.Skip();
    }
  });
  for (const Bytes input : declared_inputs) inputs.push_back(ContentOf(input, 1).value_or(""));
}

FunctionProto::FunctionProto(Bytes bytes) {
  ForEachField(bytes, [&](Field& field) {
    switch (field.number()) {
      case 1:
        body.name = field.Content();
        break;
      case 4:
        body.inputs.push_back(field.Content());
        break;
      case 5:
        body.outputs.push_back(field.Content());
        break;
      case 7:
        body.nodes.push_back(field.Content());
        break;
      case 9:
        opsets.push_back(ReadOpset(field.Content()));
        break;
      case 10:
        domain = Domain(field.Content());
        break;
      case 11:
        default_attributes.push_back(field.Content());
        break;
      case 13:
        overload = field.Content();
        break;
      default:
        field.Skip();
    }
  });
}

ModelProto::ModelProto(Bytes bytes) {
  ForEachField(bytes, [&](Field& field) {
    switch (field.number()) {
      case 1:
        ir_version = field.Integer();
        break;
      case 7:
        graph = field.Content();
        break;
      case 8:
        opsets.push_back(ReadOpset(field.Content()));
        break;
      case 25:
        functions.push_back(field.Content());
        break;
      default:
        field.Skip();
    }
  });
}

}  // namespace tensormeta::onnx
