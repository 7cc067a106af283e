#include "torch_api.h"

#include "constants.h"
#include "convert.h"
#include "hooks.h"

namespace tensormeta::python {

const TorchApi* internal::torch_api = nullptr;

namespace {

const TorchApi* Load() {
  const py::object source = Hook("api");
  // The import let other threads run.
  if (LoadedTorch() != nullptr) return LoadedTorch();
  const auto get = [&](const char* name) { return Immortal(source.attr(name)); };
  const auto type = [&](const char* name) { return AsType(get(name)); };
  const auto* proxy_slot = reinterpret_cast<PyMemberDescrObject*>(get("proxy_slot").ptr());
  const TorchApi api = {
      .tensor_type = type("Tensor"),
      .parameter_type = type("Parameter"),
      .generator_type = type("Generator"),
      .size_type = type("Size"),
      .device_type = type("device"),
      .module_type = type("Module"),
      .strided = get("strided"),
      .return_types = get("return_types"),
      .traced_type = type("TracedTensor"),
      .proxy_offset = proxy_slot->d_member->offset,
      .new_traced = get("new_traced"),
      .number_types = {type("TracedBool"), type("TracedInt"), type("TracedFloat")},
      .is_grad_enabled = get("is_grad_enabled"),
      .is_any_autocast_enabled = get("is_any_autocast_enabled"),
      .autocast_state = get("autocast_state"),
      .default_dtype = get("get_default_dtype"),
      .mode_count = get("mode_count"),
      .default_device = get("default_device"),
      .without_modes = get("without_modes"),
      .mode = get("MODE"),
      .has_active_mode = get("has_active_mode"),
      .pop_mode = get("pop_mode"),
      .push_mode = get("push_mode"),
      .plain_module = get("plain_module"),
      .global_hook_tables = get("global_hook_tables"),
      .module_globals = get("module_globals"),
      .resolve = get("resolve"),
      .library_folder = get("library_folder"),
  };
  LoadTorchConstants(py::module_::import("torch"));
  return new TorchApi(api);
}

}  // namespace

const TorchApi& Torch() {
  if (LoadedTorch() == nullptr) internal::torch_api = Load();
  return *LoadedTorch();
}

const TorchApi* TorchIfImported() {
  if (LoadedTorch() != nullptr) return LoadedTorch();
  PyObject* torch = PyDict_GetItem(PyImport_GetModuleDict(), TM_NAME("torch").ptr());
  return torch != nullptr && torch != Py_None ? &Torch() : nullptr;
}

void ReadTorchState() {
  const TorchApi& torch = Torch();
  Context& state = context;
  state.grad_enabled = IsTrue(CallNoArgs(torch.is_grad_enabled));
  static const py::handle usual = ConstantFor(kFloat32, Dialect::kTorch);
  const py::object dtype = CallNoArgs(torch.default_dtype);
  state.default_dtype = dtype.is(usual) ? kFloat32 : ToDType(dtype);
  // torch's "any" leaves MPS out.
  const bool was_on_mps = state.autocast[static_cast<size_t>(DeviceType::kMps)].has_value();
  state.autocast = {};
  if (!was_on_mps && !IsTrue(CallNoArgs(torch.is_any_autocast_enabled))) return;
  for (const auto [device, lower] : py::dict(CallNoArgs(torch.autocast_state))) {
    state.autocast.at(static_cast<size_t>(ToDevice(device).type())) = ToDType(lower);
  }
}

void ReadTorchDevice() {
  // A default device is a mode of its own.
  const bool has_modes = PyObject_IsTrue(CallNoArgs(Torch().mode_count).ptr()) == 1;
  context.default_device = has_modes ? ToDevice(CallNoArgs(Torch().default_device)) : kCpu;
}

EagerScope::EagerScope() {
  if (LoadedTorch() == nullptr) return;
  manager_ = CallNoArgs(Torch().without_modes);
  CallMethod(manager_, TM_NAME("__enter__"));
}

EagerScope::~EagerScope() {
  if (!manager_) return;
  PyObject* result = PyObject_CallMethodNoArgs(manager_.ptr(), exit_name_.ptr());
  if (result == nullptr) PyErr_WriteUnraisable(manager_.ptr());
  Py_XDECREF(result);
}

}  // namespace tensormeta::python
