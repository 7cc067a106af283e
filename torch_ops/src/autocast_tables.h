// Which ops autocast lists, and how it treats them.
#pragma once

#include <cstdint>
#include <optional>

#include "meta/internal/rule_table.h"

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

// On a device for which an op has none, the ops that it calls follow their own. Every accelerator
// has CUDA's.
struct Casts {
  std::optional<Cast> cpu;
  std::optional<Cast> accelerator;
};

constexpr Casts Everywhere(Cast cast) { return {cast, cast}; }

// A composite follows what it calls, so only a leaf must say how it is treated.
inline bool IsTorchLeaf(const OpBase& op) { return op.layer() == Layer::kTorch && op.Has(kLeaf); }

TM_RULE_TABLE(AutocastRules, Casts, IsTorchLeaf);

inline constexpr std::string_view kNotListed = "eager's autocast does not list it";

inline std::optional<Cast> FindCast(DeviceType device, const OpBase& op) {
  const Casts* casts = AutocastRules().Find(op);
  if (casts == nullptr) return std::nullopt;
  return device == DeviceType::kCpu ? casts->cpu : casts->accelerator;
}

}  // namespace tensormeta::torch
