// The state of one thread that ops depend on.
#pragma once

#include <array>
#include <optional>
#include <utility>

#include "tensormeta/meta/device.h"
#include "tensormeta/meta/dtype.h"

namespace tensormeta {

class Recorder;
class SymbolScope;

struct Context {
  // Both are set while a trace is being recorded.
  Recorder* recorder = nullptr;
  SymbolScope* symbols = nullptr;

  bool grad_enabled = true;
  // Whether ops may give sizes that depend on values.
  bool data_dependent_shapes = false;
  DType default_dtype = kFloat32;
  Device default_device;
  // For each DeviceType, the type that autocast lowers to, if it is on.
  std::array<std::optional<DType>, kDeviceTypeCount> autocast;
};

extern constinit thread_local Context context;

inline bool AutocastIsOn() {
  bool on = false;
#pragma GCC unroll 16
  for (const std::optional<DType>& dtype : context.autocast) on |= dtype.has_value();
  return on;
}

// Sets a variable until the end of the scope: `const Scoped no_grad(context.grad_enabled, false);`
template <class T>
class Scoped {
 public:
  Scoped(T& variable, std::type_identity_t<T> value)
      : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

}  // namespace tensormeta
