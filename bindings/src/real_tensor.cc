#include "real_tensor.h"

#include <string>

#include "capi.h"
#include "constants.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

SymInt ReadInteger(py::handle number) {
  if (!PyLong_Check(number.ptr())) {
    TM_FAIL(kUnsupported, "a tensor has the size ", std::string(py::str(number)),
            ", which is another tracer's symbol. Pass a TensorProxy with a Dim in its place");
  }
  return PyLong_AsLongLong(number.ptr());
}

Shape ReadIntegers(const py::tuple& numbers) {
  Shape shape;
  for (const py::handle number : numbers) shape.push_back(ReadInteger(number));
  return shape;
}

DType ReadDType(py::handle real) {
  const py::object dtype = GetAttr(real, TM_NAME("dtype"));
  if (const Value* known = FindConstant(dtype)) return known->dtype();
  if (IsTrue(real.attr("is_quantized"))) {
    TM_FAIL(kUnsupported, "quantized tensors are not supported. Call dequantize() before tracing");
  }
  TM_FAIL(kUnsupported, "tensors of ", std::string(py::str(dtype)), " are not supported");
}

Device ReadDevice(py::handle real) {
  // A tensor makes a new device object at each request, so the last one is worth remembering.
  static py::handle last_object;
  static Device last;
  py::object device = GetAttr(real, TM_NAME("device"));
  if (!last_object || !device.equal(last_object)) {
    last = ToDevice(device);
    std::exchange(last_object, device.release()).dec_ref();
  }
  return last;
}

void CheckDense(py::handle real) {
  if (std::string_view(TypeName(real)).starts_with("Uninitialized")) {
    TM_FAIL(kUnsupported, "a lazy module has no weights yet: call it once before tracing");
  }
  if (IsTrue(GetAttr(real, TM_NAME("is_nested")))) {
    TM_FAIL(kUnsupported, "this call does not support nested tensors");
  }
  const py::object layout = GetAttr(real, TM_NAME("layout"));
  if (!layout.is(Torch().strided)) {
    TM_FAIL(kUnsupported,
            "sparse tensors and other layouts than strided are not supported, and "
            "this one is ",
            std::string(py::str(layout)), ". Call to_dense() before tracing");
  }
  static const bool can_have_names = py::hasattr(AsObject(Torch().tensor_type), "has_names");
  if (can_have_names && IsTrue(CallMethod(real, TM_NAME("has_names")))) {
    TM_FAIL(kUnsupported, "named tensors are not supported. Call rename(None) before tracing");
  }
}

py::object StorageOf(py::handle real) {
  try {
    return CallMethod(real, TM_NAME("untyped_storage"));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_RuntimeError)) throw;
    TM_FAIL(kUnsupported, "a ", TypeName(real),
            " without storage, such as torch.vmap and "
            "torch.func make, cannot be traced");
  }
}

}  // namespace

bool HasData(py::handle real) {
  const EagerScope eager;
  return ToDevice(StorageOf(real).attr("device")).type() != DeviceType::kMeta;
}

Tensor RealTensors::Describe(py::handle real, std::optional<Device> place) {
  // Most weights are met in a function's handler, where the mode is off already.
  const PyTypeObject* type = Py_TYPE(real.ptr());
  const bool is_plain = type == Torch().parameter_type || type == Torch().tensor_type;
  std::optional<EagerScope> eager;
  if (!is_plain || IsTrue(CallNoArgs(Torch().has_active_mode))) eager.emplace();
  CheckDense(real);
  const DType dtype = ReadDType(real);
  const Shape shape = ReadIntegers(GetAttr(real, TM_NAME("shape")));
  const Shape strides = ReadIntegers(CallMethod(real, TM_NAME("stride")));
  const SymInt offset = ReadInteger(CallMethod(real, TM_NAME("storage_offset")));

  const py::object storage = StorageOf(real);
  if (!allocations_.contains(storage.ptr())) {
    const SymInt size = ReadInteger(CallMethod(storage, TM_NAME("nbytes")));
    allocations_.emplace(
        storage.ptr(),
        Allocation{storage, Tensor({size}, kUInt8, place ? *place : ReadDevice(real))});
  }
  Tensor tensor = allocations_.at(storage.ptr()).bytes.View(shape, strides, offset, dtype);

  const bool requires_grad = IsTrue(GetAttr(real, TM_NAME("requires_grad")));
  tensor.SetFlag(Tensor::kRequiresGrad, requires_grad)
      .SetFlag(Tensor::kHasGradFn, requires_grad && !IsTrue(GetAttr(real, TM_NAME("is_leaf"))))
      .SetFlag(Tensor::kIsView, requires_grad && !GetAttr(real, TM_NAME("_base")).is_none())
      .SetFlag(Tensor::kConj, IsComplex(dtype) && IsTrue(CallMethod(real, TM_NAME("is_conj"))))
      .SetFlag(Tensor::kNeg, IsTrue(CallMethod(real, TM_NAME("is_neg"))));
  return tensor;
}

}  // namespace tensormeta::python
