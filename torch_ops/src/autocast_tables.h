// Which ops autocast lists, and how it treats them.
#pragma once

#include <cstdint>
#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

enum class Cast : uint8_t {
  kLower,
  kFloat32,
  // To float32, if the call gives no dtype.
  kFloat32UnlessTyped,
  // To float32 if an operand is, and otherwise to the lower dtype.
  kWidest,
  // As the state of a GRU or an LSTM decides.
  kGated,
  // An error.
  kUnsafe,
  // Eager lowers some steps of what is a leaf here.
  kUnsupported,
  // Neither the op nor what it calls.
  kNever,
};

// The tables for accelerators are CUDA's.
std::optional<Cast> FindCast(DeviceType device, const OpBase& op);

}  // namespace tensormeta::torch
