#include "number.h"

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>

#include "capi.h"
#include "roots.h"
#include "session.h"
#include "tensormeta/meta/symbols.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

struct NumberObject {
  PyObject_HEAD Scalar value;
  // The serial number of the session that made it.
  uint64_t session;
  Link link;
};

constinit Link all_numbers;
PyTypeObject* base_type = nullptr;
PyTypeObject* dim_type = nullptr;
// By NumberKind.
std::array<PyTypeObject*, 4> kind_types;

NumberObject& AsNumber(PyObject* self) { return *reinterpret_cast<NumberObject*>(self); }

const Scalar& ValueOf(PyObject* self) {
  const NumberObject& number = AsNumber(self);
  if (const Session* other = RunningOtherThan(number.session)) other->CheckNotForeign(number.value);
  return number.value;
}

py::object NewNumber(PyTypeObject* type, const Scalar& value) {
  py::object object = Checked(type->tp_alloc(type, 0));
  new (&AsNumber(object.ptr()).value) Scalar(value);
  new (&AsNumber(object.ptr()).link) Link(&all_numbers);
  AsNumber(object.ptr()).session = Session::CurrentSerial();
  return object;
}

void DeallocNumber(PyObject* self) {
  AsNumber(self).link.Leave();
  FreeInstance(self);
}

py::object Result(const Scalar& value) { return NumberToPython(value, CurrentDialect()); }

// The constant that a number is on the examples, under a guard.
py::object Fixed(const Scalar& value) { return NumberToPython(GuardScalar(value), Dialect::kOurs); }

std::optional<Scalar> FindOperand(PyObject* object) {
  if (const Scalar* symbolic = FindSymbolic(object)) return *symbolic;
  if (std::optional<Scalar> constant = FindConstantNumber(object)) return constant;
  // NumPy's scalars and torch's own symbolic numbers count. Tensors have their own operators.
  if (PySequence_Check(object) || PyMapping_Check(object)) return std::nullopt;
  const Value value = ToValue(object);
  return value.is_number() ? std::optional(value.number()) : std::nullopt;
}

// A rule gives nothing where there is no expression for the result. Then Python computes it from
// guarded operands.
using Rule = std::optional<Scalar> (*)(const Scalar&, const Scalar&);

template <Rule rule, binaryfunc python_rule>
PyObject* Binary(PyObject* left, PyObject* right) {
  return Guarded([&] {
    const std::optional<Scalar> a = FindOperand(left);
    const std::optional<Scalar> b = FindOperand(right);
    if (!a || !b) return Borrowed(Py_NotImplemented);
    if (const std::optional<Scalar> result = rule(*a, *b)) return Result(*result);
    return Checked(python_rule(Fixed(*a).ptr(), Fixed(*b).ptr()));
  });
}

void CheckDivisor(const Scalar& divisor) {
  if (!divisor.is_constant() && context.symbols == nullptr) return;
  TM_CHECK_AS(kZeroDivision, divisor != 0, "division by zero");
}

bool BothIntegral(const Scalar& a, const Scalar& b) { return a.is_integral() && b.is_integral(); }
bool BothBool(const Scalar& a, const Scalar& b) { return a.is_bool() && b.is_bool(); }

std::optional<Scalar> Add(const Scalar& a, const Scalar& b) { return a + b; }
std::optional<Scalar> Subtract(const Scalar& a, const Scalar& b) { return a - b; }
std::optional<Scalar> Multiply(const Scalar& a, const Scalar& b) { return a * b; }
std::optional<Scalar> NoRule(const Scalar& /*a*/, const Scalar& /*b*/) { return std::nullopt; }

std::optional<Scalar> Divide(const Scalar& a, const Scalar& b) {
  CheckDivisor(b);
  return a / b;
}

std::optional<Scalar> FloorDivide(const Scalar& a, const Scalar& b) {
  if (!BothIntegral(a, b)) return std::nullopt;
  CheckDivisor(b);
  return FloorDiv(ToSymInt(a), ToSymInt(b));
}

std::optional<Scalar> Remainder(const Scalar& a, const Scalar& b) {
  if (!BothIntegral(a, b)) return std::nullopt;
  CheckDivisor(b);
  return Mod(ToSymInt(a), ToSymInt(b));
}

std::optional<Scalar> Raise(const Scalar& a, const Scalar& b) {
  // The sign of the exponent decides between int and float.
  if (BothIntegral(a, b) && !b.is_constant()) return std::nullopt;
  return Power(a, b);
}

std::optional<Scalar> And(const Scalar& a, const Scalar& b) {
  if (!BothBool(a, b)) return std::nullopt;
  return ToSymBool(a) & ToSymBool(b);
}

std::optional<Scalar> Or(const Scalar& a, const Scalar& b) {
  if (!BothBool(a, b)) return std::nullopt;
  return ToSymBool(a) | ToSymBool(b);
}

std::optional<SymInt> PowerOfTwo(const Scalar& a, const Scalar& shift) {
  const bool small = shift.is_constant() && shift.real() >= 0 && shift.real() < 63;
  if (!BothIntegral(a, shift) || !small) return std::nullopt;
  return int64_t{1} << shift.integer();
}

std::optional<Scalar> ShiftLeft(const Scalar& a, const Scalar& b) {
  const std::optional<SymInt> factor = PowerOfTwo(a, b);
  return factor ? std::optional<Scalar>(ToSymInt(a) * *factor) : std::nullopt;
}

std::optional<Scalar> ShiftRight(const Scalar& a, const Scalar& b) {
  const std::optional<SymInt> factor = PowerOfTwo(a, b);
  return factor ? std::optional<Scalar>(FloorDiv(ToSymInt(a), *factor)) : std::nullopt;
}

PyObject* PythonPower(PyObject* a, PyObject* b) { return PyNumber_Power(a, b, Py_None); }

PyObject* PowerSlot(PyObject* a, PyObject* b, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return Binary<Raise, PythonPower>(a, b);
}

PyObject* Compare(PyObject* self, PyObject* other, int comparison) {
  return Guarded([&] {
    const Scalar& a = ValueOf(self);
    const std::optional<Scalar> b = FindOperand(other);
    if (!b) return Borrowed(Py_NotImplemented);
    switch (comparison) {
      case Py_EQ:
        return Result(a == *b);
      case Py_NE:
        return Result(a != *b);
      case Py_LT:
        return Result(a < *b);
      case Py_LE:
        return Result(a <= *b);
      case Py_GT:
        return Result(a > *b);
      default:
        return Result(a >= *b);
    }
  });
}

template <py::object (*rule)(const Scalar&)>
PyObject* Unary(PyObject* self) {
  return Guarded([&] { return rule(ValueOf(self)); });
}

template <py::object (*rule)(const Scalar&)>
PyObject* NumberMethod(PyObject* self, PyObject* /*no_arguments*/) {
  return Unary<rule>(self);
}

py::object Negate(const Scalar& a) { return Result(-a); }
py::object Plus(const Scalar& a) { return Result(a.is_bool() ? ToSymInt(a) : a); }
py::object Floor(const Scalar& a) { return Result(FloorToInt(a)); }
py::object Ceil(const Scalar& a) { return Result(CeilToInt(a)); }
py::object Truncate(const Scalar& a) { return Result(ToSymInt(a)); }
py::object Not(const Scalar& a) { return Result(!ToSymBool(a)); }
py::object AsFloat(const Scalar& a) { return Result(ToFloat(a)); }
py::object SquareRootOf(const Scalar& a) { return Result(SquareRoot(a)); }
py::object FixedInt(const Scalar& a) { return py::int_(GuardInt(ToSymInt(a))); }
py::object FixedFloat(const Scalar& a) { return Checked(PyNumber_Float(Fixed(a).ptr())); }

PyObject* NumberRepr(PyObject* self) {
  return Guarded([&] { return py::str(Text(AsNumber(self).value)); });
}

py::object Invert(const Scalar& a) {
  TM_CHECK_TYPE(a.is_integral(), "~ needs an int or a bool, and ", a, " is neither");
  return Result(-1 - ToSymInt(a));
}

py::object Absolute(const Scalar& a) {
  if (a.is_integral()) return Result(Max(ToSymInt(a), -ToSymInt(a)));
  if (a.is_float()) return Result(Guard(a < 0) ? -a : a);
  return Checked(PyNumber_Absolute(Fixed(a).ptr()));
}

int Truth(PyObject* self) {
  return Guarded(-1, [&] { return static_cast<int>(Guard(ToSymBool(ValueOf(self)))); });
}

// Traced code that looks a size up among integers must find it, so there the hash is its value's.
Py_hash_t Hash(PyObject* self) {
  return Guarded<Py_hash_t>(-1, [&]() -> Py_hash_t {
    if (Session::Running() != nullptr) return py::hash(Fixed(ValueOf(self)));
    return static_cast<Py_hash_t>(reinterpret_cast<uintptr_t>(ValueOf(self).expr()) >> 3);
  });
}

PyObject* Evaluate(PyObject* self, PyObject* args, PyObject* values) {
  return Guarded([&] {
    TM_CHECK_TYPE(PyTuple_GET_SIZE(args) == 0, "evaluate() takes values by name, as in n=4");
    const Scalar result = Substitute(AsNumber(self).value, [&](const Symbol& symbol) {
      PyObject* given = values ? PyDict_GetItemString(values, symbol.name.c_str()) : nullptr;
      TM_CHECK_VALUE(given != nullptr, "evaluate() needs a value for ", symbol.name);
      const Scalar value = ToScalar(given);
      TM_CHECK_TYPE(value.kind() <= symbol.value.kind(), symbol.name, " cannot be ", value);
      if (symbol.value.is_int() && value.is_constant()) {
        const DimOptions& range = symbol.range;
        TM_CHECK_VALUE(value.integer() >= range.min.value_or(value.integer()) &&
                           value.integer() <= range.max.value_or(value.integer()),
                       symbol.name, " cannot be ", value, ": its min is ", range.min,
                       " and its max is ", range.max);
      }
      return std::optional(symbol.value.is_float() ? ToFloat(value) : value);
    });
    return NumberToPython(result, Dialect::kOurs);
  });
}

PyObject* NewNumberProxy(PyTypeObject* type, PyObject* args, PyObject* kwargs) {
  static std::array<const char*, 3> names = {"dtype", "name", nullptr};
  PyObject* dtype = nullptr;
  const char* name = nullptr;
  if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|z:NumberProxy",
                                   const_cast<char**>(names.data()), &dtype, &name)) {
    return nullptr;
  }
  return Guarded([&] {
    TM_CHECK_TYPE(type == base_type, type->tp_name,
                  " comes from arithmetic on Dim and NumberProxy");
    CollectIfDue();
    static int64_t unnamed = 0;
    const NumberKind kind = KindOf(ToDType(dtype));
    const std::string symbol = name != nullptr ? name : Text("number", unnamed++);
    return NumberToPython(NumberSymbol(symbol, kind), Dialect::kOurs);
  });
}

std::optional<int64_t> ToDimBound(PyObject* object) {
  if (object == Py_None) return std::nullopt;
  const SymInt bound = ToSize(object);
  TM_CHECK_TYPE(bound.is_constant(), "min, max and example must be plain integers, not ", bound);
  return bound.word();
}

PyObject* NewDim(PyTypeObject* /*type*/, PyObject* args, PyObject* kwargs) {
  static std::array<const char*, 5> names = {"name", "min", "max", "example", nullptr};
  const char* name = nullptr;
  PyObject* min = nullptr;
  PyObject* max = Py_None;
  PyObject* example = Py_None;
  if (!PyArg_ParseTupleAndKeywords(args, kwargs, "s|OOO:Dim", const_cast<char**>(names.data()),
                                   &name, &min, &max, &example)) {
    return nullptr;
  }
  return Guarded([&] {
    CollectIfDue();
    const DimOptions options = {min ? ToDimBound(min) : 1, ToDimBound(max), ToDimBound(example)};
    return NumberToPython(Dim(name, options), Dialect::kOurs);
  });
}

PyObject* GetDType(PyObject* self, void* /*closure*/) {
  static constexpr std::array kDTypes = {kBool, kInt64, kFloat64, kComplex128};
  return Guarded([&] { return ToPython(kDTypes.at(static_cast<size_t>(ValueOf(self).kind()))); });
}

PyObject* GetName(PyObject* self, void* /*closure*/) {
  return Guarded([&] { return py::str(AsSymbol(ValueOf(self))->name); });
}

template <std::optional<int64_t> DimOptions::* bound>
PyObject* GetBound(PyObject* self, void* /*closure*/) {
  return Guarded([&] { return ToPython(AsSymbol(ValueOf(self))->range.*bound); });
}

Scalar Extreme(const Scalar& a, const Scalar& b, bool greatest) {
  if (BothIntegral(a, b)) {
    return greatest ? Max(ToSymInt(a), ToSymInt(b)) : Min(ToSymInt(a), ToSymInt(b));
  }
  return ToFloat(Guard(greatest ? b > a : b < a) ? b : a);
}

void AddNumberTypes(py::module_& module) {
  static auto methods = std::to_array<PyMethodDef>({
      {"evaluate", AsCFunction(Evaluate), METH_VARARGS | METH_KEYWORDS,
       "evaluate($self, /, **values)\n--\n\nThe value, given a value for each symbol by name."},
      {"__floor__", NumberMethod<Floor>, METH_NOARGS, nullptr},
      {"__ceil__", NumberMethod<Ceil>, METH_NOARGS, nullptr},
      {"__trunc__", NumberMethod<Truncate>, METH_NOARGS, nullptr},
      {"__sym_not__", NumberMethod<Not>, METH_NOARGS, nullptr},
      {"__sym_float__", NumberMethod<AsFloat>, METH_NOARGS, nullptr},
      {"__sym_sqrt__", NumberMethod<SquareRootOf>, METH_NOARGS, nullptr},
      {},
  });
  static auto attributes = std::to_array<PyGetSetDef>({
      {"dtype", GetDType, nullptr, "bool, int64, float64 or complex128."},
      {},
  });
  static auto dim_attributes = std::to_array<PyGetSetDef>({
      {"name", GetName},
      {"min", GetBound<&DimOptions::min>},
      {"max", GetBound<&DimOptions::max>},
      {"example", GetBound<&DimOptions::example>},
      {},
  });
  const auto add = [&](const char* name, std::initializer_list<PyType_Slot> slots,
                       PyTypeObject* base, unsigned long flags = Py_TPFLAGS_BASETYPE) {
    return AddType(module, name, sizeof(NumberObject), flags, slots, base);
  };
  base_type = add(
      "tensormeta.NumberProxy",
      {DocSlot(
           "NumberProxy(dtype, name=None)\n--\n\nA number that is known only at run time.\n\n"
           "Arithmetic and comparisons give further ones. bool(), int() and float() follow the\n"
           "examples and record a guard."),
       Slot(Py_tp_new, NewNumberProxy),
       Slot(Py_tp_dealloc, DeallocNumber),
       Slot(Py_tp_repr, NumberRepr),
       Slot(Py_tp_hash, Hash),
       Slot(Py_tp_richcompare, Compare),
       Slot(Py_tp_methods, methods.data()),
       Slot(Py_tp_getset, attributes.data()),
       Slot(Py_nb_add, Binary<Add, PyNumber_Add>),
       Slot(Py_nb_subtract, Binary<Subtract, PyNumber_Subtract>),
       Slot(Py_nb_multiply, Binary<Multiply, PyNumber_Multiply>),
       Slot(Py_nb_true_divide, Binary<Divide, PyNumber_TrueDivide>),
       Slot(Py_nb_floor_divide, Binary<FloorDivide, PyNumber_FloorDivide>),
       Slot(Py_nb_remainder, Binary<Remainder, PyNumber_Remainder>),
       Slot(Py_nb_power, PowerSlot),
       Slot(Py_nb_and, Binary<And, PyNumber_And>),
       Slot(Py_nb_or, Binary<Or, PyNumber_Or>),
       Slot(Py_nb_xor, Binary<NoRule, PyNumber_Xor>),
       Slot(Py_nb_lshift, Binary<ShiftLeft, PyNumber_Lshift>),
       Slot(Py_nb_rshift, Binary<ShiftRight, PyNumber_Rshift>),
       Slot(Py_nb_negative, Unary<Negate>),
       Slot(Py_nb_positive, Unary<Plus>),
       Slot(Py_nb_absolute, Unary<Absolute>),
       Slot(Py_nb_invert, Unary<Invert>),
       Slot(Py_nb_bool, Truth),
       Slot(Py_nb_int, Unary<FixedInt>),
       Slot(Py_nb_float, Unary<FixedFloat>)},
      nullptr);
  const PyType_Slot index = Slot(Py_nb_index, Unary<FixedInt>);
  kind_types = {
      add("tensormeta.SymBool", {DocSlot("A condition on symbols."), index}, base_type),
      add("tensormeta.SymInt", {DocSlot("An integer that depends on symbols."), index}, base_type),
      add("tensormeta.SymFloat", {DocSlot("A float that depends on symbols.")}, base_type),
      base_type,
  };
  dim_type = add(
      "tensormeta.Dim",
      {DocSlot("Dim(name, min=1, max=None, example=None)\n--\n\nA symbolic integer: a size, or an "
               "argument of a trace.\n\nIt may be used in many traces. Within one, one name is one "
               "symbol. A branch on it\nfollows `example`, and records a guard."),
       Slot(Py_tp_new, NewDim), Slot(Py_tp_getset, dim_attributes.data())},
      kind_types[static_cast<size_t>(NumberKind::kInt)], 0);
}

Scalar IntToScalar(py::handle object) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return value;
  const uint64_t wide = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return Scalar::Unsigned(wide);
  PyErr_Clear();
  TM_FAIL(kOverflow, "an integer does not fit in 64 bits");
}

}  // namespace

const Scalar* FindSymbolic(py::handle object) {
  return PyObject_TypeCheck(object.ptr(), base_type) ? &ValueOf(object.ptr()) : nullptr;
}

std::optional<Scalar> FindConstantNumber(py::handle object) {
  PyObject* raw = object.ptr();
  if (PyBool_Check(raw)) return Scalar(raw == Py_True);
  if (PyLong_Check(raw)) return IntToScalar(object);
  if (PyFloat_Check(raw)) return Scalar(PyFloat_AS_DOUBLE(raw));
  if (!PyComplex_Check(raw)) return std::nullopt;
  return Scalar::Complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
}

py::object NumberToPython(const Scalar& number, Dialect dialect) {
  if (!number.is_constant()) {
    const auto kind = static_cast<size_t>(number.kind());
    if (dialect == Dialect::kTorch && !number.is_complex()) {
      return NewNumber(Torch().number_types.at(kind), number);
    }
    const Symbol* symbol = number.is_int() ? AsSymbol(number) : nullptr;
    const bool declared = symbol != nullptr && !symbol->from_data;
    return NewNumber(declared ? dim_type : kind_types.at(kind), number);
  }
  if (number.is_bool()) return py::bool_(number.integer() != 0);
  if (number.is_above_int64()) return py::int_(static_cast<uint64_t>(number.integer()));
  if (number.is_int()) return py::int_(number.integer());
  if (number.is_float()) return py::float_(number.real());
  return Checked(PyComplex_FromDoubles(number.real(), number.imag()));
}

TM_BINDINGS(module) {
  AddNumberTypes(module);
  AddRoot(&all_numbers, [](const void* /*holder*/, Marker& marker) {
    all_numbers.ForEach<NumberObject>(
        offsetof(NumberObject, link),
        [&](const NumberObject& number) { marker.Keep(number.value); });
  });
  module.def("require", [](SymBool condition) { return Require(condition); });
  module.def("provable", [](SymBool condition) { return Provable(condition); });
  module.def("guard", [](const Scalar& number) { return Fixed(number); });
  module.def("example", [](SymInt size) { return ToPython(Example(size)); });
  module.def("extreme", [](const Scalar& a, const Scalar& b, bool greatest) {
    return Result(Extreme(a, b, greatest));
  });
  module.def("select", [](SymBool condition, SymInt if_true, SymInt if_false) {
    return Result(Select(condition, if_true, if_false));
  });
}

}  // namespace tensormeta::python
