#pragma once

#include <string_view>

#include "tensormeta/meta/context.h"

namespace tensormeta {

// The end of a message about operands on two devices. In a trace, one is most often a weight.
inline std::string_view AdviceOnDevices(Device a, Device b) {
  const auto holds_weights = [](Device device) { return device.type() <= DeviceType::kMeta; };
  if (context.recorder == nullptr || context.target || !(holds_weights(a) || holds_weights(b))) {
    return ": move one with .to()";
  }
  return ": move one with .to(), or place the weights with tensormeta.target(device)";
}

}  // namespace tensormeta
