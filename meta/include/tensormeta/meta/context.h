// The state of one thread that ops depend on.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "tensormeta/meta/device.h"
#include "tensormeta/meta/dtype.h"

namespace tensormeta {

class Recorder;
class SymbolScope;

// The kernels behind scaled_dot_product_attention, numbered as torch.nn.attention.SDPBackend is.
enum class AttentionBackend : uint8_t { kMath, kFlash, kEfficient, kCudnn };
inline constexpr int kAttentionBackendCount = 4;

// What torch.nn.attention.sdpa_kernel sets.
struct AttentionSettings {
  // For each AttentionBackend, whether it may be chosen.
  std::array<bool, kAttentionBackendCount> enabled = {true, true, true, true};
  // The order in which CUDA tries them, if it is not the device's own.
  std::optional<std::array<AttentionBackend, kAttentionBackendCount>> priority;

  bool operator==(const AttentionSettings&) const = default;
};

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
  AttentionSettings attention;

  // Where a front end shows weights, if not where they are.
  std::optional<Device> target;
  // What its type means without an index. The other types then mean index 0.
  Device current_device;
  // CUDA's compute capability, as 10 * major + minor.
  int16_t capability = 90;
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
