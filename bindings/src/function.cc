// The callable objects: Function for a name with all its overloads, and Op for one of them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "call.h"
#include "capi.h"
#include "custom_op.h"
#include "hooks.h"
#include "proxy.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

// Both kinds are made once for each name, and never freed.
struct FunctionObject {
  PyObject_HEAD vectorcallfunc vectorcall;
  Callee callee;
  // Called in its place if the arguments fit no overload, or null.
  PyObject* fallback;
  // Of a reflected operator on traced tensors: the operator that it reflects. Otherwise null.
  PyObject* unreflected;
};

PyTypeObject* function_type = nullptr;
PyTypeObject* op_type = nullptr;

FunctionObject& AsFunction(py::handle object) {
  return *reinterpret_cast<FunctionObject*>(object.ptr());
}

PyObject* CallFunction(PyObject* self, PyObject* const* args, size_t flags, PyObject* names) {
  const FunctionObject& function = AsFunction(self);
  const PythonCall call = {args, static_cast<size_t>(PyVectorcall_NARGS(flags)), names};
  return Guarded([&] {
    if (function.fallback == nullptr) return CallOp(function.callee, call, OnMisfit::kRaise);
    if (py::object result = CallOp(function.callee, call, OnMisfit::kReturnNull)) return result;
    return Checked(PyObject_Vectorcall(function.fallback, args, call.positional_count, names));
  });
}

// An Op also takes what a node holds: one value for each parameter, all by position.
PyObject* CallOverload(PyObject* self, PyObject* const* args, size_t flags, PyObject* names) {
  const Schema& schema = AsFunction(self).callee.overloads->overloads[0]->schema();
  const size_t count = schema.positional_count;
  const bool is_whole = names == nullptr && count < schema.params.size() &&
                        static_cast<size_t>(PyVectorcall_NARGS(flags)) == schema.params.size() &&
                        (!schema.variadic || PyTuple_Check(args[count - 1]));
  if (!is_whole) return CallFunction(self, args, flags, names);
  return Guarded([&] {
    const py::dict keywords;
    for (size_t i = count; i < schema.params.size(); ++i) {
      if (schema.params[i].type.base == ParamType::kOptions) {
        keywords.attr("update")(py::handle(args[i]));
      } else {
        keywords[py::str(schema.params[i].name)] = py::handle(args[i]);
      }
    }
    return Checked(PyObject_VectorcallDict(self, args, count, keywords.ptr()));
  });
}

PyObject* CallOperator(PyObject* self, PyObject* const* args, size_t flags, PyObject* names) {
  const FunctionObject& function = AsFunction(self);
  const PythonCall call = {args, static_cast<size_t>(PyVectorcall_NARGS(flags)), names};
  return Guarded([&] {
    // For `weight * traced`, Python asks the subclass first. Operand order decides strides.
    if (function.unreflected != nullptr && call.positional_count == 2 && IsRealTensor(args[1])) {
      return py::handle(function.unreflected)(py::handle(args[1]), py::handle(args[0]));
    }
    const py::object result = CallOp(function.callee, call, OnMisfit::kReturnNull);
    return result ? result : Borrowed(Py_NotImplemented);
  });
}

py::handle NewFunction(PyTypeObject* type, const OverloadSet& set, vectorcallfunc vectorcall) {
  const py::handle object = Immortal(Checked(type->tp_alloc(type, 0)));
  AsFunction(object).vectorcall = vectorcall;
  new (&AsFunction(object).callee) Callee(set);
  return object;
}

PyObject* BindToInstance(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr ? Py_NewRef(self) : PyMethod_New(self, instance);
}

const OverloadSet& SetOf(py::handle self) { return *AsFunction(self).callee.overloads; }

template <py::object (*read)(const OverloadSet&)>
PyObject* FunctionGetter(PyObject* self, void* /*closure*/) {
  return Guarded([&] { return read(SetOf(self)); });
}

template <py::object (*read)(const OpBase&)>
PyObject* OpGetter(PyObject* self, void* /*closure*/) {
  return Guarded([&] { return read(ToOp(self)); });
}

py::object PathOf(const OverloadSet& set) { return py::str(set.path); }
py::object LastName(const OverloadSet& set) {
  return py::str(set.path.substr(set.path.rfind('.') + 1));
}
py::object RefusalOf(const OverloadSet& set) {
  return set.overloads.empty() ? py::object(py::str(set.refusal)) : py::none();
}
py::object OverloadsOf(const OverloadSet& set) {
  py::list ops;
  for (const OpBase* op : set.overloads) ops.append(ToPython(*op));
  return py::tuple(ops);
}
py::object DocOf(const OverloadSet& set) {
  if (set.overloads.empty()) return py::str(Text("Not supported: ", set.refusal, "."));
  std::string doc;
  for (const OpBase* op : set.overloads)
    doc += Text(doc.empty() ? "" : "\n", set.path, op->schema());
  // Tensors' methods get their texts at import, which reading the reference would treble.
  if (set.overloads.front()->layer() != Layer::kPrims) return py::str(doc);
  const py::object reference = Hook("reference_of")(set.path);
  if (!reference.is_none()) doc += Text("\n\n", TextOf(reference));
  return py::str(doc);
}

py::object NameOf(const OpBase& op) { return py::str(op.name()); }
py::object LayerOf(const OpBase& op) { return py::cast(Name(op.layer())); }
py::object OverloadOf(const OpBase& op) { return py::str(op.schema().overload); }
py::object ScopeOf(const OpBase& op) { return py::str(op.schema().scope); }
py::object SchemaOf(const OpBase& op) { return py::str(Text(op.schema())); }
py::object PositionalCount(const OpBase& op) { return py::int_(op.schema().positional_count); }
py::object IsVariadic(const OpBase& op) { return py::bool_(op.schema().variadic); }
py::object TargetOf(const OpBase& op) { return CustomOpTarget(op); }

template <class Items, class Read>
py::object Collect(const Items& items, const Read& read) {
  py::list all;
  for (const auto& item : items) all.append(read(item));
  return py::tuple(all);
}

py::object ParamNames(const OpBase& op) {
  return Collect(op.schema().params, [](const Param& param) { return param.name; });
}
py::object ParamTypes(const OpBase& op) {
  return Collect(op.schema().params, [](const Param& param) { return Text(param.type); });
}
py::object FieldsOf(const OpBase& op) {
  return Collect(op.schema().fields, [](const std::string& field) { return field; });
}
py::object DefaultsOf(const OpBase& op) {
  py::dict defaults;
  for (const Param& param : op.schema().params) {
    if (param.default_value) defaults[py::str(param.name)] = ToPython(*param.default_value);
  }
  return defaults;
}
py::object TraitsOf(const OpBase& op) {
  static constexpr auto kTraits = std::to_array<std::pair<Trait, const char*>>({
      {kLeaf, "leaf"},
      {kView, "view"},
      {kMutates, "mutates"},
      {kWritesOut, "writes_out"},
      {kRandom, "random"},
      {kEffect, "effect"},
      {kNoGrad, "no_grad"},
      {kProperty, "property"},
  });
  py::set names;
  for (const auto& [trait, name] : kTraits) {
    if (op.Has(trait)) names.add(name);
  }
  return py::frozenset(names);
}

PyObject* Repr(PyObject* self) {
  return Guarded([&] {
    const std::string overload = Py_IS_TYPE(self, op_type) ? ToOp(self).schema().overload : "";
    return py::str(Text('<', TypeName(self), ' ', SetOf(self).path, overload.empty() ? "" : ".",
                        overload, '>'));
  });
}

PyObject* Itself(PyObject* self, PyObject* /*memo*/) { return Py_NewRef(self); }

PyObject* Reduce(PyObject* self, PyObject* /*no_arguments*/) {
  return Guarded([&]() -> py::object {
    const py::object find = Hook("find");
    const std::string& path = Registry::Global().Get(SetOf(self).path).path;
    const py::object overload = Py_IS_TYPE(self, op_type) ? OverloadOf(ToOp(self)) : py::none();
    return py::make_tuple(find, py::make_tuple(path, overload));
  });
}

void AddTypes(py::module_& module) {
  static auto members = std::to_array<PyMemberDef>({
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionObject, vectorcall), READONLY},
      {},
  });
  static auto methods = std::to_array<PyMethodDef>({
      {"__copy__", Itself, METH_NOARGS},
      {"__deepcopy__", Itself, METH_O},
      {"__reduce__", Reduce, METH_NOARGS},
      {},
  });
  static auto function_attributes = std::to_array<PyGetSetDef>({
      {"path", FunctionGetter<PathOf>, nullptr, "As Python spells it, such as 'torch.add'."},
      {"overloads", FunctionGetter<OverloadsOf>, nullptr, "Its Ops, in the order they are tried."},
      {"refusal", FunctionGetter<RefusalOf>, nullptr, "Why it is not supported, or None."},
      {"__name__", FunctionGetter<LastName>},
      {"__doc__", FunctionGetter<DocOf>},
      {},
  });
  static auto op_attributes = std::to_array<PyGetSetDef>({
      {"name", OpGetter<NameOf>, nullptr, "ATen's name, such as 'add' or 'linalg_norm'."},
      {"layer", OpGetter<LayerOf>, nullptr, "'torch', 'clang', 'prims' or 'custom'."},
      {"path", FunctionGetter<PathOf>, nullptr, "As Python spells it, such as 'prims.add'."},
      {"overload", OpGetter<OverloadOf>, nullptr, "ATen's name for the overload, or ''."},
      {"scope", OpGetter<ScopeOf>, nullptr, "The namespace below torch, such as 'linalg'."},
      {"schema", OpGetter<SchemaOf>, nullptr, "The parameters, in ATen's notation."},
      {"params", OpGetter<ParamNames>, nullptr, "The parameters' names."},
      {"param_types", OpGetter<ParamTypes>, nullptr, "Their types, in ATen's notation."},
      {"defaults", OpGetter<DefaultsOf>, nullptr, "Their defaults, by name."},
      {"positional_count", OpGetter<PositionalCount>, nullptr, "How many go by position."},
      {"variadic", OpGetter<IsVariadic>, nullptr, "Whether the last of those may be spread out."},
      {"fields", OpGetter<FieldsOf>, nullptr, "The names of the results, if they have any."},
      {"traits", OpGetter<TraitsOf>, nullptr, "A set of words such as 'view' and 'mutates'."},
      {"target", OpGetter<TargetOf>, nullptr, "The torch.library op behind it, or None."},
      {"__name__", FunctionGetter<LastName>},
      {},
  });
  constexpr unsigned long kFlags =
      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  function_type = AddType(
      module, "tensormeta.Function", sizeof(FunctionObject), kFlags | Py_TPFLAGS_METHOD_DESCRIPTOR,
      {Slot(Py_tp_call, PyVectorcall_Call), Slot(Py_tp_descr_get, BindToInstance),
       Slot(Py_tp_repr, Repr), Slot(Py_tp_members, members.data()),
       Slot(Py_tp_methods, methods.data()), Slot(Py_tp_getset, function_attributes.data())});
  op_type = AddType(module, "tensormeta.Op", sizeof(FunctionObject), kFlags,
                    {DocSlot("One overload of an op, as a node refers to it. It can be called."),
                     Slot(Py_tp_call, PyVectorcall_Call), Slot(Py_tp_repr, Repr),
                     Slot(Py_tp_members, members.data()), Slot(Py_tp_methods, methods.data()),
                     Slot(Py_tp_getset, op_attributes.data())});
}

// The overloads of all the paths that exist, under the name `path`. None if there are none.
py::object Combine(const std::string& path, const py::list& sources, const py::object& fallback) {
  OverloadSet merged = {path};
  bool found = false;
  for (const py::handle source : sources) {
    const OverloadSet* set = Registry::Global().Find(TextOf(source));
    if (set == nullptr) continue;
    if (!found && set->overloads.empty()) return ToPython(*set);
    found = true;
    for (const OpBase* op : set->overloads) {
      if (std::ranges::count(merged.overloads, op) == 0) merged.overloads.push_back(op);
    }
  }
  if (!found) return py::none();
  const py::handle function = NewFunction(function_type, *new OverloadSet(merged), CallFunction);
  if (!fallback.is_none()) AsFunction(function).fallback = fallback.inc_ref().ptr();
  return Borrowed(function);
}

py::object MakeOperator(py::handle function, const py::object& unreflected) {
  TM_CHECK_TYPE(Py_TYPE(function.ptr()) == function_type, "expected a Function");
  const py::handle made = NewFunction(function_type, SetOf(function), CallOperator);
  if (!unreflected.is_none()) AsFunction(made).unreflected = unreflected.inc_ref().ptr();
  return Borrowed(made);
}

// What the registry has under "Tensor.", by name.
py::dict TensorMethods() {
  constexpr std::string_view kPrefix = "Tensor.";
  py::dict methods;
  for (const OverloadSet* set : Registry::Global().AllNames()) {
    if (!set->path.starts_with(kPrefix)) continue;
    const bool is_property = !set->overloads.empty() && set->overloads[0]->Has(kProperty);
    methods[set->path.c_str() + kPrefix.size()] =
        is_property ? AsObject(&PyProperty_Type)(ToPython(*set)) : ToPython(*set);
  }
  return methods;
}

}  // namespace

py::object ToPython(const OverloadSet& overloads) {
  static auto& functions = *new absl::flat_hash_map<const OverloadSet*, py::handle>;
  py::handle& function = functions[&overloads];
  if (!function) function = NewFunction(function_type, overloads, CallFunction);
  return Borrowed(function);
}

py::object ToPython(const OpBase& op) {
  static auto& ops = *new absl::flat_hash_map<const OpBase*, py::handle>;
  py::handle& object = ops[&op];
  if (!object) object = NewFunction(op_type, *new OverloadSet{op.path(), {&op}}, CallOverload);
  return Borrowed(object);
}

bool IsOp(py::handle object) { return Py_IS_TYPE(object.ptr(), op_type); }

const OpBase& ToOp(py::handle object) {
  TM_CHECK_TYPE(IsOp(object), "expected an Op, not ", TypeName(object));
  return *SetOf(object).overloads[0];
}

TM_BINDINGS(module) {
  AddTypes(module);
  module.def("function",
             [](std::string_view path) { return ToPython(Registry::Global().Get(path)); });
  module.def("has_function",
             [](std::string_view path) { return Registry::Global().Find(path) != nullptr; });
  module.def("function_paths", [] {
    return Collect(Registry::Global().AllNames(), [](const OverloadSet* set) { return set->path; });
  });
  // For the stub generator: a schema does not say what an op returns.
  module.def("cpp_type", [](py::handle object) {
    const OpBase& op = ToOp(object);
    return py::detail::clean_type_id(typeid(op).name());
  });
  // For the reference of prims. Empty for an op that takes any.
  module.def("describe_dtypes", [](py::handle object) {
    const DTypeSet dtypes = ToOp(object).dtypes();
    return (kAllDTypes - dtypes).ToVector().empty() ? std::string() : Text(dtypes);
  });
  module.def("combine", &Combine);
  module.def("make_operator", &MakeOperator);
  module.def("tensor_methods", &TensorMethods);
}

}  // namespace tensormeta::python
