#include "proxy.h"

#include <array>
#include <cstddef>
#include <utility>

#include "capi.h"
#include "real_tensor.h"
#include "roots.h"
#include "session.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

struct ProxyObject {
  PyObject_HEAD Tensor tensor;
  // The serial number of the session that made it.
  uint64_t session;
  PyObject* weak_references;
  Link link;
};

constinit Link all_proxies;
PyTypeObject* proxy_type = nullptr;

ProxyObject& AsProxy(py::handle object) { return *reinterpret_cast<ProxyObject*>(object.ptr()); }

py::object NewProxy(Tensor tensor, PyTypeObject* type = proxy_type) {
  py::object object = Checked(type->tp_alloc(type, 0));
  new (&AsProxy(object).tensor) Tensor(std::move(tensor));
  new (&AsProxy(object).link) Link(&all_proxies);
  AsProxy(object).session = Session::CurrentSerial();
  return object;
}

const Tensor& ValueOf(const ProxyObject& proxy) {
  if (const Session* other = RunningOtherThan(proxy.session)) {
    ForEachSymbolic(proxy.tensor, [&](SymInt number) { other->CheckNotForeign(number); });
  }
  return proxy.tensor;
}

void DeallocProxy(PyObject* self) {
  if (AsProxy(self).weak_references != nullptr) PyObject_ClearWeakRefs(self);
  AsProxy(self).link.Leave();
  AsProxy(self).tensor.~Tensor();
  FreeInstance(self);
}

PyObject*& ProxySlot(py::handle traced) {
  auto* bytes = reinterpret_cast<std::byte*>(traced.ptr());
  return *reinterpret_cast<PyObject**>(bytes + LoadedTorch()->proxy_offset);
}

bool IsTraced(py::handle object) {
  return LoadedTorch() != nullptr && Py_IS_TYPE(object.ptr(), LoadedTorch()->traced_type);
}

bool HasProxy(py::handle traced) {
  return ProxySlot(traced) != nullptr && Py_IS_TYPE(ProxySlot(traced), proxy_type);
}

ProxyObject& ProxyBehind(py::handle traced) {
  if (!HasProxy(traced)) {
    TM_FAIL(kUnsupported, "this tensor was made from a traced one by code that tracing cannot see");
  }
  return AsProxy(ProxySlot(traced));
}

// Whether nothing but its one reference can tell that a traced tensor was ever used.
bool IsForgotten(py::handle traced) {
  if (Py_REFCNT(traced.ptr()) != 1 || !IsTraced(traced) || !HasProxy(traced)) return false;
  if (Py_REFCNT(ProxySlot(traced)) != 1) return false;
  static const py::handle count_weak_references =
      Immortal(py::module_::import("_weakref").attr("getweakrefcount"));
  const py::object count = Checked(PyObject_CallOneArg(count_weak_references.ptr(), traced.ptr()));
  const py::object attributes = Checked(PyObject_GenericGetDict(traced.ptr(), nullptr));
  return PyLong_AsLong(count.ptr()) == 0 && PyDict_GET_SIZE(attributes.ptr()) == 0;
}

// Making and freeing a torch.Tensor costs more than most ops do, so the last few are kept, and
// an old one is used again if the program has dropped it.
py::object BlankTraced() {
  static std::array<PyObject*, 256> recent = {};
  static size_t next = 0;
  // One that is still in use, as in a model's cache, may be free by its next turn.
  for (int tries = 0; tries < 4; ++tries) {
    PyObject* oldest = recent[++next % recent.size()];
    if (oldest == nullptr) break;
    if (IsForgotten(oldest)) return Borrowed(oldest);
  }
  PyObject*& oldest = recent[next % recent.size()];
  py::object traced = CallNoArgs(Torch().new_traced);
  ProxySlot(traced) = NewProxy({}).release().ptr();
  Py_XSETREF(oldest, traced.inc_ref().ptr());
  return traced;
}

Shape ToShape(py::handle object, const char* what) {
  const Value sizes = ToValue(object);
  TM_CHECK_TYPE(sizes.is_list(), what, " must be a sequence of integers and Dims, not ", sizes);
  Shape shape;
  for (const Value& size : sizes.Items()) {
    TM_CHECK_TYPE(size.is_number() && size.number_kind() == NumberKind::kInt, what,
                  " must hold only integers and Dims, and has ", size);
    shape.push_back(ToSymInt(size.number()));
  }
  return shape;
}

PyObject* ConstructProxy(PyTypeObject* type, PyObject* args, PyObject* kwargs) {
  static std::array<const char*, 7> names = {"shape",          "dtype",         "device", "strides",
                                             "storage_offset", "requires_grad", nullptr};
  PyObject* shape = nullptr;
  PyObject* dtype = nullptr;
  PyObject* device = nullptr;
  PyObject* strides = Py_None;
  PyObject* offset = nullptr;
  int requires_grad = 0;
  if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|OO$OOp:TensorProxy",
                                   const_cast<char**>(names.data()), &shape, &dtype, &device,
                                   &strides, &offset, &requires_grad)) {
    return nullptr;
  }
  return Guarded([&] {
    CollectIfDue();
    const Shape sizes = ToShape(shape, "shape");
    TM_CHECK(static_cast<int64_t>(sizes.size()) <= kMaxRank, "a tensor has at most ", kMaxRank,
             " dimensions, not ", sizes.size());
    const DType element = dtype != nullptr ? ToDType(dtype) : kFloat32;
    const Device place = device != nullptr ? ToDevice(device) : kCpu;
    TM_CHECK(requires_grad == 0 || IsInexact(element), "a tensor of ", element,
             " cannot require grad");
    Tensor tensor(sizes, element, place);
    if (strides != Py_None || offset != nullptr) {
      const Shape steps =
          strides != Py_None ? ToShape(strides, "strides") : ContiguousStrides(sizes);
      tensor =
          Tensor::Strided(sizes, steps, element, place, offset != nullptr ? ToSize(offset) : 0);
    }
    tensor.SetFlag(Tensor::kRequiresGrad, requires_grad != 0);
    return NewProxy(std::move(tensor), type);
  });
}

PyObject* GetValueId(PyObject* self, void* /*closure*/) {
  return PyLong_FromVoidPtr(const_cast<void*>(AsProxy(self).tensor.id()));
}

Tensor FindRealTensor(py::handle object) {
  if (!IsRealTensor(object)) return {};
  Session* session = Session::Current();
  return session != nullptr ? session->Capture(object) : RealTensors().Describe(object);
}

}  // namespace

PyTypeObject* ProxyType() { return proxy_type; }

bool IsRealTensor(py::handle object) {
  if (Py_IS_TYPE(object.ptr(), proxy_type) || IsTraced(object)) return false;
  const TorchApi* torch = TorchIfImported();
  return torch != nullptr && PyObject_TypeCheck(object.ptr(), torch->tensor_type);
}

py::object TensorToPython(Tensor tensor, Dialect dialect) {
  if (dialect == Dialect::kOurs) return NewProxy(std::move(tensor));
  py::object traced = BlankTraced();
  ProxyObject& proxy = AsProxy(ProxySlot(traced));
  proxy.tensor = std::move(tensor);
  proxy.session = Session::CurrentSerial();
  return traced;
}

Tensor FindTensor(py::handle object) {
  if (IsTraced(object)) {
    const ProxyObject& proxy = ProxyBehind(object);
    if (!Session::IsOpen(proxy.session)) {
      TM_FAIL(kUnsupported, "a ", proxy.tensor,
              " without data has escaped from a trace that has ended, or that another thread is "
              "recording. The traced code kept it, perhaps in a global or an lru_cache: clear "
              "that, or return the tensor from the traced function");
    }
    Session::Current()->vmap_levels().CheckNotEscaped(proxy.tensor);
    return ValueOf(proxy);
  }
  if (PyObject_TypeCheck(object.ptr(), proxy_type)) return ValueOf(AsProxy(object));
  return FindRealTensor(object);
}

Tensor PeekTensor(py::handle object) {
  return IsTraced(object) ? ValueOf(ProxyBehind(object)) : ToTensor(object);
}

void Rebind(py::handle object, const Tensor& value) {
  if (IsTraced(object)) {
    ProxyBehind(object).tensor = value;
  } else if (PyObject_TypeCheck(object.ptr(), proxy_type)) {
    AsProxy(object).tensor = value;
    AsProxy(object).session = Session::CurrentSerial();
  } else if (Session* session = Session::Current(); session && IsRealTensor(object)) {
    session->Capture(object) = value;
  }
}

TM_BINDINGS(module) {
  static auto members = std::to_array<PyMemberDef>({
      {"__weaklistoffset__", T_PYSSIZET, offsetof(ProxyObject, weak_references), READONLY},
      {},
  });
  static auto attributes = std::to_array<PyGetSetDef>({
      {"value_id", GetValueId, nullptr,
       "Equal for two proxies exactly when they stand for the same value in a trace."},
      {},
  });
  proxy_type = AddType(
      module, "tensormeta.TensorProxy", sizeof(ProxyObject), Py_TPFLAGS_BASETYPE,
      {DocSlot("TensorProxy(shape, dtype='float32', device='cpu', *, strides=None, "
               "storage_offset=0, requires_grad=False)\n--\n\nA tensor without data.\n\nIt has the "
               "attributes, methods and operators of torch.Tensor. Sizes may be Dims.\nDtypes and "
               "devices may be tensormeta's, torch's or strings."),
       Slot(Py_tp_new, ConstructProxy), Slot(Py_tp_dealloc, DeallocProxy),
       Slot(Py_tp_members, members.data()), Slot(Py_tp_getset, attributes.data())});

  AddRoot(&all_proxies, [](const void* /*holder*/, Marker& marker) {
    all_proxies.ForEach<ProxyObject>(offsetof(ProxyObject, link),
                                     [&](const ProxyObject& proxy) { marker.Keep(proxy.tensor); });
  });

  module.def("rebind", &Rebind);
  module.def("as_proxy", [](py::handle object) { return PeekTensor(object); });
  module.def("is_tensor", [](py::handle object) {
    return PyObject_TypeCheck(object.ptr(), proxy_type) ||
           (TorchIfImported() != nullptr && PyObject_TypeCheck(object.ptr(), Torch().tensor_type));
  });
}

}  // namespace tensormeta::python
