#include "attribute_hooks.h"

#include <array>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "places.h"
#include "torch_api.h"
#include "watch.h"

namespace tensormeta::python {
namespace {

enum Access : uint8_t { kGet, kSet };

py::handle MethodFor(Access access) {
  return access == kGet ? TM_NAME("__getattribute__") : TM_NAME("__setattr__");
}

struct Hooked {
  int count = 0;
  // By Access: what the class itself defined, or null.
  std::array<py::object, 2> own;
  // Whether its instances get attributes as any object does, and beyond that as any module does.
  bool is_plain = false;
  bool is_plain_module = false;
};

absl::flat_hash_map<PyTypeObject*, Hooked>& AllHooked() {
  static auto& all = *new absl::flat_hash_map<PyTypeObject*, Hooked>;
  return all;
}

// The method that instances of `type` would get from `owner` or the classes after it, unhooked.
py::object Original(PyTypeObject* type, PyTypeObject* owner, Access access) {
  bool has_begun = false;
  for (const py::handle base : py::reinterpret_borrow<py::tuple>(type->tp_mro)) {
    has_begun = has_begun || AsType(base) == owner;
    if (!has_begun) continue;
    if (const auto hooked = AllHooked().find(AsType(base)); hooked != AllHooked().end()) {
      if (hooked->second.own.at(access)) return hooked->second.own.at(access);
    } else if (!PyType_HasFeature(AsType(base), Py_TPFLAGS_HEAPTYPE)) {
      return GetAttr(base, MethodFor(access));
    } else if (PyObject* own = PyDict_GetItem(AsType(base)->tp_dict, MethodFor(access).ptr())) {
      return Borrowed(own);
    }
  }
  return GetAttr(AsObject(&PyBaseObject_Type), MethodFor(access));
}

py::object Bound(const py::object& method, PyObject* self) {
  const descrgetfunc bind = Py_TYPE(method.ptr())->tp_descr_get;
  return bind != nullptr ? Checked(bind(method.ptr(), self, AsObject(Py_TYPE(self)).ptr()))
                         : method;
}

bool Fits(PyObject* const* args, size_t count, size_t wanted) {
  if (count == wanted && PyUnicode_Check(args[0])) return true;
  PyErr_SetString(PyExc_TypeError, "expected the name of an attribute");
  return false;
}

PyObject* Get(PyObject* self, PyTypeObject* owner, PyObject* const* args, size_t count,
              PyObject* /*keywords*/) {
  if (!Fits(args, count, 1)) return nullptr;
  return Guarded<PyObject*>(nullptr, [&] {
    Stored stored;
    if (Watch::IsAnyOpen()) {
      stored = ReadPlace(self, args[0]);
      Watch::ForEachOpen([&](Watch& watch) { watch.NoteRead(self, args[0], stored); });
    }
    const auto hooked = AllHooked().find(owner);
    if (hooked == AllHooked().end() || Py_TYPE(self) != owner || !hooked->second.is_plain) {
      const py::object get = Bound(Original(Py_TYPE(self), owner, kGet), self);
      return PyObject_CallOneArg(get.ptr(), args[0]);
    }
    // This spares a module the AttributeError and the Python call that each parameter costs it.
    if (stored.table && (!stored.in_module_table || hooked->second.is_plain_module)) {
      return stored.value.release().ptr();
    }
    return PyObject_GenericGetAttr(self, args[0]);
  });
}

// The slot of a hooked class. Python's own would look up `__getattribute__`, and bind it.
PyObject* GetDirectly(PyObject* self, PyObject* name) {
  // First, since a lookup may clear an error.
  const py::object fallback = Borrowed(_PyType_Lookup(Py_TYPE(self), TM_NAME("__getattr__").ptr()));
  PyObject* value = Get(self, Py_TYPE(self), &name, 1, nullptr);
  if (value != nullptr || !fallback || PyErr_ExceptionMatches(PyExc_AttributeError) == 0) {
    return value;
  }
  PyErr_Clear();
  // Its AttributeError is common, and a C++ exception would be slow.
  return Guarded<PyObject*>(nullptr,
                            [&] { return PyObject_CallOneArg(Bound(fallback, self).ptr(), name); });
}

PyObject* Set(PyObject* self, PyTypeObject* owner, PyObject* const* args, size_t count,
              PyObject* /*keywords*/) {
  if (!Fits(args, count, 2)) return nullptr;
  return Guarded([&] {
    const py::object set = Bound(Original(Py_TYPE(self), owner, kSet), self);
    Watch::Assign(self, args[0], [&] { set(py::handle(args[0]), py::handle(args[1])); });
    return py::none();
  });
}

bool IsGenericGet(const py::object& method) {
  return Py_IS_TYPE(method.ptr(), &PyWrapperDescr_Type) &&
         reinterpret_cast<PyWrapperDescrObject*>(method.ptr())->d_wrapped ==
             reinterpret_cast<void*>(PyObject_GenericGetAttr);
}

}  // namespace

void AddHooks(PyTypeObject* type) {
  constexpr int kFlags = METH_METHOD | METH_FASTCALL | METH_KEYWORDS;
  static auto methods = std::to_array<PyMethodDef>({
      {"__getattribute__", AsCFunction(Get), kFlags},
      {"__setattr__", AsCFunction(Set), kFlags},
  });
  if (const auto found = AllHooked().find(type); found != AllHooked().end()) {
    ++found->second.count;
    return;
  }
  Hooked hooked = {.count = 1, .is_plain = IsGenericGet(Original(type, type, kGet))};
  const py::handle fallback = TM_NAME("__getattr__");
  hooked.is_plain_module =
      LoadedTorch() != nullptr &&
      _PyType_Lookup(type, fallback.ptr()) == _PyType_Lookup(Torch().module_type, fallback.ptr());
  std::array<py::object, 2> hooks;
  for (const Access access : {kGet, kSet}) {
    hooks.at(access) = Checked(PyDescr_NewMethod(type, &methods.at(access)));
    hooked.own.at(access) = Borrowed(PyDict_GetItem(type->tp_dict, MethodFor(access).ptr()));
  }
  // Allocating may have run a finalizer, and so another thread.
  if (const auto [found, is_new] = AllHooked().emplace(type, std::move(hooked)); !is_new) {
    ++found->second.count;
    return;
  }
  for (const Access access : {kGet, kSet}) {
    WritePlace(AsObject(type), MethodFor(access), hooks.at(access));
  }
  type->tp_getattro = GetDirectly;  // Any change to `__getattribute__` sets it anew.
}

void RemoveHooks(PyTypeObject* type) {
  const auto found = AllHooked().find(type);
  if (--found->second.count > 0) return;
  const Hooked hooked = std::move(AllHooked().extract(found).mapped());
  for (const Access access : {kGet, kSet}) {
    WritePlace(AsObject(type), MethodFor(access), hooked.own.at(access));
  }
}

}  // namespace tensormeta::python
