// The objects of torch that native code uses. The module does not link to torch: they are handed
// over by tensormeta._frontend, on first need.
#pragma once

#include <array>

#include "capi.h"
#include "tensormeta/meta/context.h"

namespace tensormeta::python {

struct TorchApi {
  PyTypeObject* tensor_type = nullptr;
  PyTypeObject* parameter_type = nullptr;
  PyTypeObject* generator_type = nullptr;
  PyTypeObject* size_type = nullptr;
  PyTypeObject* device_type = nullptr;
  PyTypeObject* module_type = nullptr;
  py::handle strided;
  py::handle return_types;

  // The torch.Tensor subclass that traced code sees, and where its instances keep their proxy.
  PyTypeObject* traced_type = nullptr;
  Py_ssize_t proxy_offset = 0;
  py::handle new_traced;
  // The subclasses of torch.SymBool, SymInt and SymFloat, by NumberKind.
  std::array<PyTypeObject*, 3> number_types = {};

  py::handle is_grad_enabled;
  py::handle is_any_autocast_enabled;
  py::handle autocast_state;
  py::handle default_dtype;
  py::handle mode_count;
  py::handle default_device;
  py::handle without_modes;
  // Our function mode, and torch's stack of them.
  py::handle mode;
  py::handle has_active_mode;
  py::handle pop_mode;
  py::handle push_mode;
  // What a module's call reads: a dict of attributes as a module without hooks has them, and the
  // names of hook tables among some globals.
  py::handle plain_module;
  py::handle global_hook_tables;
  py::handle module_globals;
  // What to call in place of a torch function.
  py::handle resolve;
  // Torch's own, whose code is not the user's.
  py::handle library_folder;
};

namespace internal {
extern const TorchApi* torch_api;
}

// Null until Torch() has been called.
inline const TorchApi* LoadedTorch() { return internal::torch_api; }
// Imports torch if need be.
const TorchApi& Torch();
// Null unless the program has imported torch.
const TorchApi* TorchIfImported();

// Copies torch's grad mode, autocast state and default dtype into the Context.
void ReadTorchState();
// The same for the default device, which few ops need.
void ReadTorchDevice();

// Lets torch's functions run as in eager, until the end of the scope.
class EagerScope {
 public:
  EagerScope();
  EagerScope(const EagerScope&) = delete;
  EagerScope& operator=(const EagerScope&) = delete;
  ~EagerScope();

 private:
  py::object manager_;
  py::handle exit_name_ = TM_NAME("__exit__");
};

}  // namespace tensormeta::python
