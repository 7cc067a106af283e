#include "convert.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "capi.h"
#include "constants.h"
#include "hooks.h"
#include "indices.h"
#include "number.h"
#include "proxy.h"
#include "python_object.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

// No op takes lists that are nested more deeply. It also stops a list that contains itself.
constexpr int kMaxListDepth = 8;

std::vector<ObjectCodec>& Codecs() {
  static std::vector<ObjectCodec> codecs;
  return codecs;
}

Value Convert(py::handle object, int depth);

Value ConvertList(py::handle list, int depth) {
  TM_CHECK_VALUE(depth < kMaxListDepth, "an argument has lists nested more than ", kMaxListDepth,
                 " deep, or one that contains itself");
  absl::InlinedVector<Value, 8> items;
  // Converting an item may run Python code that changes the list.
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(list.ptr()); ++i) {
    items.push_back(Convert(Borrowed(PySequence_Fast_GET_ITEM(list.ptr(), i)), depth + 1));
  }
  return Value::List(items);
}

// Python's types stand for dtypes, as in torch.
std::optional<DType> FindBuiltinType(py::handle object) {
  if (object.is(AsObject(&PyFloat_Type))) return kFloat64;
  if (object.is(AsObject(&PyLong_Type))) return kInt64;
  if (object.is(AsObject(&PyBool_Type))) return kBool;
  if (object.is(AsObject(&PyComplex_Type))) return kComplex128;
  return std::nullopt;
}

Value ConvertRare(py::handle object) {
  if (const std::optional<Scalar> number = FindConstantNumber(object)) return *number;
  if (const Scalar* symbolic = FindSymbolic(object)) return *symbolic;
  for (const ObjectCodec& codec : Codecs()) {
    if (std::optional<Value> value = codec.from_python(object)) return *std::move(value);
  }
  if (Tensor tensor = FindTensor(object); tensor.defined()) return tensor;
  // Looking for a tensor may have been the first contact with torch.
  if (const Value* constant = FindConstant(object)) return *constant;
  if (IsDevice(object)) return Device::Parse(TextOf(py::str(object)));
  if (const std::optional<DType> dtype = FindBuiltinType(object)) return *dtype;
  const py::object number = Hook("as_number")(object);
  if (!number.is_none()) return ToValue(number);
  return Value::Make<PythonObject>(object);
}

Value Convert(py::handle object, int depth) {
  PyObject* raw = object.ptr();
  const PyTypeObject* type = Py_TYPE(raw);
  if (type == ProxyType() || (LoadedTorch() != nullptr && type == LoadedTorch()->traced_type)) {
    return FindTensor(object);
  }
  if (type == &PyLong_Type) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(raw, &overflow);
    if (overflow == 0) return integer;
  }
  if (raw == Py_None) return {};
  if (type == &PyBool_Type) return raw == Py_True;
  if (type == &PyFloat_Type) return PyFloat_AS_DOUBLE(raw);
  if (PyTuple_Check(raw) || PyList_Check(raw)) return ConvertList(object, depth);
  if (PyUnicode_Check(raw)) return TextOf(object);
  if (const Value* constant = FindConstant(object)) return *constant;
  return ConvertRare(object);
}

template <class Items, class Converter>
py::object MakeTuple(const Items& items, const Converter& convert) {
  py::object tuple = Checked(PyTuple_New(static_cast<Py_ssize_t>(items.size())));
  Py_ssize_t position = 0;
  for (const auto& item : items) {
    PyTuple_SET_ITEM(tuple.ptr(), position++, convert(item).release().ptr());
  }
  return tuple;
}

py::object OptionsToPython(const Options& options, Dialect dialect) {
  py::dict keywords;
  keywords["dtype"] = ToPython(options.dtype, dialect);
  keywords["device"] = ToPython(options.device, dialect);
  keywords["requires_grad"] = options.requires_grad;
  return keywords;
}

py::object ObjectToPython(const Value& value, Dialect dialect) {
  if (const auto* wrapped = value.object<PythonObject>()) return Borrowed(wrapped->get());
  for (const ObjectCodec& codec : Codecs()) {
    if (std::optional<py::object> object = codec.to_python(value, dialect)) return *object;
  }
  TM_FAIL(kUnsupported, value, " has no form in Python");
}

}  // namespace

PythonObject::PythonObject(py::handle object)
    : object_(object.inc_ref()), description_(Text('<', TypeName(object), '>')) {}

PythonObject::~PythonObject() {
  const PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF(object_.ptr());
  PyGILState_Release(state);
}

void AddObjectCodec(ObjectCodec codec) { Codecs().push_back(codec); }

Value ToValue(py::handle object) { return Convert(object, 0); }

Tensor ToTensor(py::handle object) {
  Tensor tensor = FindTensor(object);
  TM_CHECK_TYPE(tensor.defined(), "expected a tensor, not ", TypeName(object));
  return tensor;
}

Scalar ToScalar(py::handle object) {
  const Value value = ToValue(object);
  TM_CHECK_TYPE(value.is_number(), "expected a number, not ", TypeName(object));
  return value.number();
}

SymInt ToSize(py::handle object) {
  const Value value = ToValue(object);
  if (value.is_constant_int()) return value.integer();
  TM_CHECK_TYPE(value.is_number() && value.number_kind() == NumberKind::kInt,
                "expected an integer, not ", TypeName(object));
  TM_CHECK_AS(kOverflow, !value.number().is_above_int64(), value, " does not fit in an int64");
  return ToSymInt(value.number());
}

SymBool ToCondition(py::handle object) {
  const Value value = ToValue(object);
  TM_CHECK_TYPE(value.is_number() && value.number_kind() == NumberKind::kBool,
                "expected a bool, not ", TypeName(object));
  return ToSymBool(value.number());
}

DType ToDType(py::handle object) {
  const Value value = ToValue(object);
  if (value.kind() == Value::Kind::kDType) return value.dtype();
  const bool is_name = value.kind() == Value::Kind::kString;
  const std::optional<DType> dtype = is_name ? ParseDType(value.string()) : std::nullopt;
  TM_CHECK_TYPE(dtype.has_value(), value, " is not a dtype. Dtypes are ", kAllDTypes);
  return *dtype;
}

Device ToDevice(py::handle object) {
  const Value value = ToValue(object);
  if (value.kind() == Value::Kind::kDevice) return value.device();
  if (value.is_constant_int()) return Device::Parse(Text("cuda:", value.integer()));
  TM_CHECK_TYPE(value.kind() == Value::Kind::kString, value, " is not a device");
  return Device::Parse(value.string());
}

MemoryFormat ToMemoryFormat(py::handle object) {
  const Value value = ToValue(object);
  TM_CHECK_TYPE(value.kind() == Value::Kind::kMemoryFormat, value, " is not a memory format");
  return value.memory_format();
}

py::object ToPython(const Value& value, Dialect dialect) {
  if (dialect == Dialect::kTorch) Torch();
  switch (value.kind()) {
    case Value::Kind::kNone:
      return py::none();
    case Value::Kind::kTensor:
      return TensorToPython(value.tensor(), dialect);
    case Value::Kind::kNumber:
      return NumberToPython(value.number(), dialect);
    case Value::Kind::kDType:
      return Borrowed(ConstantFor(value.dtype(), dialect));
    case Value::Kind::kDevice:
      return Borrowed(ConstantFor(value.device(), dialect));
    case Value::Kind::kMemoryFormat:
      return Borrowed(ConstantFor(value.memory_format(), dialect));
    case Value::Kind::kOptions:
      return OptionsToPython(value.options(), dialect);
    case Value::Kind::kString:
      return py::cast(value.string());
    case Value::Kind::kInts:
      return MakeTuple(value.sym_ints(), [&](SymInt size) { return SizeToPython(size, dialect); });
    case Value::Kind::kTensors:
      return MakeTuple(value.tensors(),
                       [&](const Tensor& a) { return TensorToPython(a, dialect); });
    case Value::Kind::kList:
      return MakeTuple(value.list(), [&](const Value& item) { return ToPython(item, dialect); });
    case Value::Kind::kIndices:
      return MakeTuple(value.indices(), [&](const Index& i) { return IndexToPython(i, dialect); });
    case Value::Kind::kObject:
      break;
  }
  return ObjectToPython(value, dialect);
}

}  // namespace tensormeta::python
