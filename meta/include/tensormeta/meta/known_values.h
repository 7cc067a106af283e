// How small tensors come to carry their values. KnownValues, in runtime.h, reads them.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta {

// The most elements of a tensor that carries values.
inline constexpr int64_t kMaxKnownValues = 64;

// Gives the element at a position, if it can.
using ElementAt = absl::FunctionRef<std::optional<Scalar>(Ints position)>;

// Stores the elements of `result`, which is on new storage that no one else has seen. Stores
// nothing if it is large, or if an element is unknown or might be rounded otherwise than in eager.
void SetKnownValues(const Tensor& result, ElementAt element);

// For the inputs of a trace, whose values differ from run to run.
void ForgetKnownValues(const Tensor& a);

// Calls `visit` with each position of a constant shape, in row-major order.
void ForEachPosition(SymInts shape, absl::FunctionRef<void(Ints position)> visit);

// Called after each recorded prim that has an operand with values. The prims layer sets it.
using ValueFolder = void (*)(const OpBase& prim, Values args, const Tensor& result);
extern constinit ValueFolder value_folder;

}  // namespace tensormeta
