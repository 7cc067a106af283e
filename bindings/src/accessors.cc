// The attributes and methods of a tensor that need no op, and that models use in every layer. The
// rest are in tensormeta._tensor_api. They take any kind of tensor object as `self`.

#include <array>
#include <utility>

#include "capi.h"
#include "constants.h"
#include "number.h"
#include "proxy.h"
#include "session.h"
#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/meta/runtime.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

Dialect DialectOf(PyObject* self) {
  return PyObject_TypeCheck(self, ProxyType()) ? Dialect::kOurs : Dialect::kTorch;
}

py::object SizesToPython(SymInts sizes, PyTypeObject* type, Dialect dialect) {
  const auto count = static_cast<Py_ssize_t>(sizes.size());
  py::object tuple =
      Checked(type == &PyTuple_Type ? PyTuple_New(count) : type->tp_alloc(type, count));
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, SizeToPython(sizes[i], dialect).release().ptr());
  }
  return tuple;
}

void NoteStridesSeen(const Tensor& a) {
  if (Session::Running() != nullptr) NoteStridesRead(a);
}

py::object ShapeOf(const Tensor& a, Dialect dialect) {
  PyTypeObject* type = dialect == Dialect::kOurs ? &PyTuple_Type : Torch().size_type;
  return SizesToPython(a.shape(), type, dialect);
}
py::object StridesOf(const Tensor& a, Dialect dialect) {
  return SizesToPython(a.strides(), &PyTuple_Type, dialect);
}
py::object DTypeOf(const Tensor& a, Dialect dialect) {
  return Borrowed(ConstantFor(a.dtype(), dialect));
}
py::object DeviceOf(const Tensor& a, Dialect dialect) {
  return Borrowed(ConstantFor(a.device(), dialect));
}
py::object RankOf(const Tensor& a, Dialect /*dialect*/) { return py::int_(a.rank()); }
py::object NumelOf(const Tensor& a, Dialect dialect) { return SizeToPython(a.numel(), dialect); }
py::object OffsetOf(const Tensor& a, Dialect dialect) {
  if (Session::Running() != nullptr) NoteLayoutRead(a);
  return SizeToPython(a.offset(), dialect);
}
py::object RequiresGrad(const Tensor& a, Dialect /*dialect*/) {
  return py::bool_(a.requires_grad());
}
py::object IsLeaf(const Tensor& a, Dialect /*dialect*/) {
  return py::bool_(!a.requires_grad() ||
                   (a.Has(Tensor::kRequiresGrad) && !a.Has(Tensor::kHasGradFn)));
}
template <Tensor::Flag flag>
py::object HasFlag(const Tensor& a, Dialect /*dialect*/) {
  return py::bool_(a.Has(flag));
}
template <NumberKind kind>
py::object HasKind(const Tensor& a, Dialect /*dialect*/) {
  return py::bool_(KindOf(a.dtype()) == kind);
}
template <DeviceType type>
py::object IsOn(const Tensor& a, Dialect /*dialect*/) {
  return py::bool_(a.device().type() == type);
}

using Reader = py::object (*)(const Tensor&, Dialect);

template <Reader read>
PyObject* Getter(PyObject* self, void* /*closure*/) {
  return Guarded([&] { return read(PeekTensor(self), DialectOf(self)); });
}

template <Reader read>
PyObject* Method(PyObject* self, PyObject* /*no_arguments*/) {
  return Getter<read>(self, nullptr);
}

// The one optional argument of a method, or None.
py::handle SoleArgument(const char* method, const char* name, PyObject* const* args,
                        Py_ssize_t count, PyObject* keywords) {
  const Py_ssize_t total = count + (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0);
  if (total == 0) return Py_None;
  TM_CHECK_TYPE(total == 1 && (count == 1 || TextOf(PyTuple_GET_ITEM(keywords, 0)) == name),
                "Tensor.", method, "() takes one optional argument, ", name);
  return args[0];
}

int64_t ToDim(const char* method, const Tensor& a, py::handle object) {
  const int64_t dim = GuardInt(ToSize(object));
  TM_CHECK_INDEX(dim >= -a.rank() && dim < a.rank(), "Tensor.", method, "(", a, ", ", dim,
                 "): there is no such dimension in a tensor that has ", a.rank());
  return dim;
}

PyObject* Size(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return Guarded([&] {
    const Tensor a = PeekTensor(self);
    const py::handle dim = SoleArgument("size", "dim", args, count, keywords);
    if (dim.is_none()) return ShapeOf(a, DialectOf(self));
    return SizeToPython(a.size(ToDim("size", a, dim)), DialectOf(self));
  });
}

PyObject* Stride(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return Guarded([&] {
    const Tensor a = PeekTensor(self);
    const py::handle dim = SoleArgument("stride", "dim", args, count, keywords);
    NoteStridesSeen(a);
    if (dim.is_none()) return StridesOf(a, DialectOf(self));
    return SizeToPython(a.stride(ToDim("stride", a, dim)), DialectOf(self));
  });
}

PyObject* IsContiguousMethod(PyObject* self, PyObject* const* args, Py_ssize_t count,
                             PyObject* keywords) {
  return Guarded([&] {
    const Tensor a = PeekTensor(self);
    const py::handle given = SoleArgument("is_contiguous", "memory_format", args, count, keywords);
    MemoryFormat format = given.is_none() ? MemoryFormat::kContiguous : ToMemoryFormat(given);
    if (format == MemoryFormat::kPreserve) format = MemoryFormat::kContiguous;
    NoteStridesSeen(a);
    const SymBool condition = ContiguityCondition(a, format);
    return py::bool_(Session::Running() != nullptr ? Guard(condition) : Provable(condition));
  });
}

PyObject* SharesStorage(PyObject* self, PyObject* other) {
  return Guarded([&] { return py::bool_(PeekTensor(self).SharesStorage(PeekTensor(other))); });
}

int SetRequiresGrad(PyObject* self, PyObject* value, void* /*closure*/) {
  return Guarded(-1, [&] {
    TM_CHECK(value != nullptr && PyBool_Check(value), "requires_grad must be True or False");
    py::handle(self).attr("requires_grad_")(py::handle(value));
    return 0;
  });
}

// Descriptors for instances of `owner`, by name.
py::dict Accessors(const py::type& owner) {
  constexpr int kFast = METH_FASTCALL | METH_KEYWORDS;
  static auto attributes = std::to_array<PyGetSetDef>({
      {"shape", Getter<ShapeOf>, nullptr, "The sizes. One that is constant is a plain int."},
      {"dtype", Getter<DTypeOf>, nullptr, "The type of the elements."},
      {"device", Getter<DeviceOf>, nullptr, "Where the data would be."},
      {"ndim", Getter<RankOf>, nullptr, "The number of dimensions."},
      {"requires_grad", Getter<RequiresGrad>, SetRequiresGrad},
      {"is_leaf", Getter<IsLeaf>},
      {"is_cpu", Getter<IsOn<DeviceType::kCpu>>},
      {"is_cuda", Getter<IsOn<DeviceType::kCuda>>},
      {"is_meta", Getter<IsOn<DeviceType::kMeta>>},
      {"is_mps", Getter<IsOn<DeviceType::kMps>>},
      {"is_xpu", Getter<IsOn<DeviceType::kXpu>>},
      {"is_xla", Getter<IsOn<DeviceType::kXla>>},
      {"is_mtia", Getter<IsOn<DeviceType::kMtia>>},
      {"is_ipu", Getter<IsOn<DeviceType::kIpu>>},
      {"is_vulkan", Getter<IsOn<DeviceType::kVulkan>>},
  });
  static auto methods = std::to_array<PyMethodDef>({
      {"size", AsCFunction(Size), kFast, "size($self, /, dim=None)\n--\n\nOne size, or all."},
      {"stride", AsCFunction(Stride), kFast,
       "stride($self, /, dim=None)\n--\n\nOne stride, or all, in elements."},
      {"is_contiguous", AsCFunction(IsContiguousMethod), kFast,
       "is_contiguous($self, /, memory_format=None)\n--\n\nOutside a trace: whether it is so for "
       "all values of the symbols."},
      {"shares_storage", SharesStorage, METH_O,
       "shares_storage($self, other, /)\n--\n\nWhether both are views of one allocation."},
      {"dim", Method<RankOf>, METH_NOARGS},
      {"ndimension", Method<RankOf>, METH_NOARGS},
      {"numel", Method<NumelOf>, METH_NOARGS},
      {"nelement", Method<NumelOf>, METH_NOARGS},
      {"storage_offset", Method<OffsetOf>, METH_NOARGS},
      {"is_floating_point", Method<HasKind<NumberKind::kFloat>>, METH_NOARGS},
      {"is_complex", Method<HasKind<NumberKind::kComplex>>, METH_NOARGS},
      {"is_conj", Method<HasFlag<Tensor::kConj>>, METH_NOARGS},
      {"is_neg", Method<HasFlag<Tensor::kNeg>>, METH_NOARGS},
      {"_is_view", Method<HasFlag<Tensor::kIsView>>, METH_NOARGS},
  });
  py::dict all;
  for (PyGetSetDef& item : attributes)
    all[item.name] = Checked(PyDescr_NewGetSet(AsType(owner), &item));
  for (PyMethodDef& item : methods)
    all[item.ml_name] = Checked(PyDescr_NewMethod(AsType(owner), &item));
  return all;
}

py::object KnownElements(const Tensor& a) {
  const std::optional<std::vector<Scalar>> values = KnownValues(a);
  return values ? ToPython(*values, CurrentDialect()) : py::none();
}

py::object ResultType(const py::args& operands) {
  SyncContext();
  Promotion promotion;
  for (const py::handle operand : operands) {
    const Value value = ToValue(operand);
    if (value.is_tensor()) {
      promotion.AddTensor(value.tensor().dtype(), value.tensor().rank());
    } else {
      promotion.AddNumber(ToScalar(operand).kind());
    }
  }
  return ToPython(promotion.Result(), CurrentDialect());
}

py::object BroadcastAll(const py::list& shapes) {
  Shape result;
  for (const py::handle given : shapes) {
    Shape shape;
    for (const py::handle size : given) {
      shape.push_back(ToSize(size));
      TM_CHECK_VALUE(shape.back() >= 0, "a size must not be negative, and one is ", shape.back());
    }
    result = BroadcastShapes(result, shape);
  }
  const Dialect dialect = CurrentDialect();
  return SizesToPython(result, dialect == Dialect::kOurs ? &PyTuple_Type : Torch().size_type,
                       dialect);
}

}  // namespace

TM_BINDINGS(module) {
  module.def("accessors", &Accessors);
  module.def("known_elements", &KnownElements);
  module.def("read_scalar", [](const Tensor& a) {
    SyncContext();
    // Sooner than vmap would, since a branch on the number comes first.
    TM_CHECK(!IsBatched(a), "vmap cannot read a ", a, ": ", BatchingRules().WhyNone(prims::item),
             Session::Current()->Whereabouts());
    return NumberToPython(ReadScalar(a), CurrentDialect());
  });
  module.def("dim_order", [](const Tensor& a) {
    NoteStridesSeen(a);
    return ToPython(DimOrder(a));
  });
  module.def("layout_of", [](py::handle object) {
    const Tensor a = PeekTensor(object);
    return py::make_tuple(ToPython(a.strides()), a.offset(),
                          Identical(a.strides(), ContiguousStrides(a.shape())));
  });
  module.def("describe", [](const Value& value) { return Text(value); });
  module.def("as_current", [](const Tensor& a) { return ToPython(a, CurrentDialect()); });
  module.def("broadcast_shapes", &BroadcastAll);
  module.def("result_type", &ResultType);
  module.def("promote_types",
             [](DType a, DType b) { return ToPython(PromoteTypes(a, b), CurrentDialect()); });
  module.def("can_cast", [](DType from, DType to) { return CanCast(from, to); });
}

}  // namespace tensormeta::python
