// The node that vmap makes of a composite that has no batching rule, and that autograd must see
// whole. Its children are the batched decomposition, and its gradient is the composite's, batched.
#pragma once

#include <array>
#include <string_view>

#include "clang_ops/internal/batching.h"

namespace tensormeta {

// By Randomness.
inline constexpr std::array<std::string_view, 3> kRandomnessNames = {"error", "different", "same"};

// Calls `op` on each example. `in_batch` has a 1 for each tensor in the list `args` that has the
// batch in front, and a 0 for each that the examples share.
extern const Op<Value(const Value& op, const Value& args, Ints in_batch, SymInt batch_size,
                      std::string_view randomness)>
    batched_call;

// Its arguments, from those of one example.
Arguments BatchedCallArguments(const Batch& batch, const OpBase& op, Values args);

}  // namespace tensormeta
