#include "tensormeta/meta/device.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace {

constexpr std::array<std::string_view, kDeviceTypeCount> kNames = {
    "cpu", "meta", "cuda", "mps",  "xpu",    "xla",
    "hpu", "mtia", "ipu",  "lazy", "vulkan", "privateuseone"};

}  // namespace

Device Device::Parse(std::string_view text) {
  const size_t colon = text.find(':');
  const auto* name = std::find(kNames.begin(), kNames.end(), text.substr(0, colon));
  TM_CHECK(name != kNames.end(), Quoted(text), " is not a device: the types are ", kNames);
  const auto type = static_cast<DeviceType>(name - kNames.begin());
  if (colon == std::string_view::npos) {
    return type == context.current_device.type() ? context.current_device : type;
  }

  const std::string_view digits = text.substr(colon + 1);
  const char* begin = digits.data();
  const char* end = begin + digits.size();
  int8_t index = -1;
  const bool whole = std::from_chars(begin, end, index).ptr == end;
  TM_CHECK(whole && index >= 0, Quoted(text), " is not a device: the index must be from 0 to 127");
  return {type, index};
}

std::string_view Name(DeviceType type) { return kNames[static_cast<size_t>(type)]; }

void AppendTo(std::string& out, Device device) {
  out += Name(device.type());
  if (device.index() >= 0) out += Text(":", device.index());
}

}  // namespace tensormeta
