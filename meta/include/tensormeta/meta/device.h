// Where a tensor would live. No device need be present.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tensormeta {

enum class DeviceType : uint8_t {
  kCpu,
  kMeta,
  kCuda,
  kMps,
  kXpu,
  kXla,
  kHpu,
  kMtia,
  kIpu,
  kLazy,
  kVulkan,
  kPrivateUse,
};
inline constexpr int kDeviceTypeCount = static_cast<int>(DeviceType::kPrivateUse) + 1;

class Device {
 public:
  constexpr Device() = default;
  // As on a tensor in eager, the CPU and the meta device have no index, and the others have one.
  constexpr Device(DeviceType type, int8_t index = 0)
      : type_(type), index_(type <= DeviceType::kMeta ? int8_t{-1} : index) {}
  // From text such as "cpu", "cuda" or "cuda:3".
  static Device Parse(std::string_view text);

  constexpr DeviceType type() const { return type_; }
  constexpr int index() const { return index_; }
  constexpr bool is_cpu() const { return type_ == DeviceType::kCpu; }
  constexpr bool operator==(const Device&) const = default;

 private:
  DeviceType type_ = DeviceType::kCpu;
  int8_t index_ = -1;
};

inline constexpr Device kCpu;

std::string_view Name(DeviceType type);
void AppendTo(std::string& out, Device device);

}  // namespace tensormeta
