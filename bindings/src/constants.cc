#include "constants.h"

#include <array>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "capi.h"
#include "hooks.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

constexpr std::array kFormatNames = {"contiguous_format", "preserve_format", "channels_last",
                                     "channels_last_3d"};

struct Table {
  std::array<py::handle, kDTypeCount> dtypes;
  std::array<py::handle, kFormatNames.size()> formats;
  absl::flat_hash_map<int, py::handle> devices;
};

struct Constants {
  std::array<Table, 2> by_dialect;
  absl::flat_hash_map<PyObject*, Value> meanings;
  py::handle device_class;
  py::handle strided;
};

Constants& All() {
  static auto& constants = *new Constants;
  return constants;
}

Table& TableOf(Dialect dialect) { return All().by_dialect[static_cast<size_t>(dialect)]; }

py::handle Remember(py::object object, const Value& meaning) {
  All().meanings.emplace(object.ptr(), meaning);
  return Immortal(std::move(object));
}

// Both map torch's names to objects.
void LoadConstants(const py::dict& dtypes, const py::dict& formats, Dialect dialect) {
  Table& table = TableOf(dialect);
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    const py::object name = py::cast(Name(dtype));
    if (dtypes.contains(name)) table.dtypes.at(i) = Remember(dtypes[name], dtype);
  }
  for (size_t i = 0; i < kFormatNames.size(); ++i) {
    table.formats.at(i) = Remember(formats[kFormatNames.at(i)], static_cast<MemoryFormat>(i));
  }
}

py::tuple DescribeDType(DType dtype) {
  return py::make_tuple(ItemSize(dtype), IsFloating(dtype), IsComplex(dtype), IsSigned(dtype));
}

}  // namespace

py::handle ConstantFor(DType dtype, Dialect dialect) {
  const py::handle constant = TableOf(dialect).dtypes[dtype];
  if (!constant) TM_FAIL(kUnsupported, "this version of torch has no ", dtype);
  return constant;
}

py::handle ConstantFor(MemoryFormat format, Dialect dialect) {
  return TableOf(dialect).formats.at(static_cast<size_t>(format));
}

py::handle ConstantFor(Device device, Dialect dialect) {
  const int key = (static_cast<int>(device.type()) << 8) + device.index() + 1;
  auto& devices = TableOf(dialect).devices;
  if (const auto found = devices.find(key); found != devices.end()) return found->second;
  const EagerScope eager;
  const py::handle type =
      dialect == Dialect::kOurs ? All().device_class : AsObject(Torch().device_type);
  const py::handle constant = Remember(type(Text(device)), device);
  devices.emplace(key, constant);
  return constant;
}

const Value* FindConstant(py::handle object) {
  const auto found = All().meanings.find(object.ptr());
  return found == All().meanings.end() ? nullptr : &found->second;
}

bool IsDevice(py::handle object) {
  return PyObject_TypeCheck(object.ptr(), AsType(All().device_class)) ||
         (LoadedTorch() != nullptr && Py_IS_TYPE(object.ptr(), Torch().device_type));
}

bool IsStridedLayout(py::handle object) {
  if (object.is(All().strided)) return true;
  return TorchIfImported() != nullptr && object.is(Torch().strided);
}

void LoadTorchConstants(const py::module_& torch) {
  const py::dict names = torch.attr("__dict__");
  LoadConstants(names, names, Dialect::kTorch);
}

TM_BINDINGS(module) {
  py::dict dtypes;
  for (const DType dtype : kAllDTypes.ToVector())
    dtypes[py::cast(Name(dtype))] = DescribeDType(dtype);
  const py::object types = Hook("types");
  types.attr("define_dtypes")(dtypes);
  LoadConstants(types.attr("DTYPES"), types.attr("__dict__"), Dialect::kOurs);
  for (const char* name : {"dtype", "device", "memory_format"})
    module.attr(name) = types.attr(name);
  All().device_class = Immortal(types.attr("device"));
  All().strided = Immortal(types.attr("strided"));

  module.def("as_dtype", [](DType dtype) { return dtype; });
  module.def("parse_device",
             [](Device device) { return py::make_tuple(Name(device.type()), device.index()); });
  module.def("to_torch", [](const Value& value) {
    Torch();
    return ToPython(value, Dialect::kTorch);
  });
}

}  // namespace tensormeta::python
