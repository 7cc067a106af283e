// The native half of tensormeta.onnx.
#include "tensormeta/formats/onnx.h"

#include <memory>
#include <string>

#include "capi.h"
#include "convert.h"
#include "roots.h"

namespace tensormeta::python {
namespace {

py::object Name(std::string_view text) {
  return Checked(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

onnx::Model FromBytes(const py::bytes& bytes) {
  return onnx::Model::FromBytes(std::string_view(bytes), std::make_shared<py::bytes>(bytes));
}

onnx::CustomOp ToCustomOp(py::object function) {
  return [function = std::move(function)](Values inputs, absl::Span<const Keyword> attributes) {
    py::dict keywords;
    for (const auto& [name, value] : attributes) keywords[Name(name)] = ToPython(value);
    Value result = ToValue(function(*ToPython(Value::List(inputs)), **keywords));
    for (const Value& output : result.is_list() ? result.Items() : std::vector<Value>{result}) {
      TM_CHECK_TYPE(output.is_tensor() || output.kind() == Value::Kind::kTensors,
                    "a registered op must return a tensor or a tuple of them, not ", result);
    }
    return result;
  };
}

onnx::LoadOptions ToOptions(const py::dict& inputs, const py::dict& custom_ops) {
  onnx::LoadOptions options;
  for (const auto& [name, value] : inputs)
    options.inputs.push_back({name.cast<std::string>(), ToValue(value)});
  for (const auto& [key, function] : custom_ops) {
    options.custom_ops.emplace(key.cast<std::pair<std::string, std::string>>(),
                               ToCustomOp(Borrowed(function)));
  }
  return options;
}

py::tuple ToTuple(const onnx::Inference& inference) {
  py::dict tensors;
  for (const auto& [name, tensor] : inference.tensors) tensors[Name(name)] = ToPython(tensor);
  py::dict dims;
  for (const auto& [name, symbol] : inference.dims) dims[py::str(Text(symbol))] = Name(name);
  return py::make_tuple(tensors, dims);
}

py::tuple Infer(const onnx::Model& model, const py::dict& inputs, const py::dict& custom_ops) {
  CollectIfDue();
  return ToTuple(model.Infer(ToOptions(inputs, custom_ops)));
}

py::tuple Load(const onnx::Model& model, const py::dict& inputs, const py::dict& custom_ops) {
  CollectIfDue();
  const onnx::LoadedModel loaded = model.Load(ToOptions(inputs, custom_ops));
  py::dict arguments;
  for (const Input& input : loaded.inputs) arguments[Name(input.name)] = ToPython(input.value);
  const py::cpp_function read_weight(
      [read = loaded.read_weight](size_t index, const py::bytearray& elements) {
        read(index,
             {reinterpret_cast<std::byte*>(PyByteArray_AsString(elements.ptr())), elements.size()});
      });
  return py::make_tuple(loaded.trace, loaded.trace.boundary().name, arguments,
                        Value::List(loaded.outputs), read_weight);
}

}  // namespace

TM_BINDINGS(module) {
  py::class_<onnx::Model>(module, "OnnxModel")
      .def_static("open",
                  [](const py::bytes& path) { return onnx::Model::Open(std::string(path)); })
      .def_static("from_bytes", FromBytes)
      .def("inputs", [](const onnx::Model& model) { return ToTuple(model.Inputs()); })
      .def("infer", Infer)
      .def("load", Load);
}

}  // namespace tensormeta::python
