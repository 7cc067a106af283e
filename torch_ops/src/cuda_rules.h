// Where CUDA's kernels differ from the CPU's, which are what an op declares. These rules are read
// from PyTorch's sources.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "meta/internal/rule_table.h"

namespace tensormeta::torch {

inline bool IsOnCuda(const Tensor& a) { return a.device().type() == DeviceType::kCuda; }

enum class Order : uint8_t { kRowMajor, kColumnMajor };

struct CudaKernel {
  // Dtypes of the first tensor operand that the CPU has no kernel for. The body takes those of
  // `adds` as they are. For those of `widens` it runs in a wider dtype, and the result is narrowed.
  // Devices that have no rules of their own accept these too.
  DTypeSet adds;
  DTypeSet widens;
  // Dtypes that only the CPU has a kernel for.
  DTypeSet lacks;
  // Raises for other calls that CUDA rejects.
  void (*check)(Values args) = nullptr;
  // The layout of the result at position `ordered`, in place of the one that the op declares.
  std::optional<Order> order;
  size_t ordered = 0;
};

// The dtypes to declare for an op that has no kernel on the CPU. Its rule adds CUDA's.
inline constexpr DTypeSet kNotOnCpu;

// An op without a rule is as on the CPU, so only one that is not there needs one.
inline bool IsNotOnCpu(const OpBase& op) { return op.dtypes().ToVector().empty(); }

TM_RULE_TABLE(CudaRules, CudaKernel, IsNotOnCpu);

// Whether the op's declared dtypes and layout settle a call whose first tensor is `input`.
inline bool IsAsDeclared(const OpBase& op, const Tensor* input) {
  return input == nullptr || (!IsOnCuda(*input) && op.dtypes().Has(input->dtype()));
}

// For any other call: checks it for the device of `input`, and runs the body.
Value RunOnDevice(const OpBase& op, Values args, const Tensor& input);
// The strides that the device gives the result, if they are not the declared ones.
std::optional<Shape> StridesOnDevice(const OpBase& op, const Tensor& result);

// Raises unless the target has this compute capability, as 10 * major + minor.
void CheckCapability(int least);

}  // namespace tensormeta::torch

// TM_CUDA_OP(op, Body, "schema", traits), for one that only CUDA has and no other file calls.
#define TM_CUDA_OP(op, Body, ...) \
  static const Op<decltype(Body)> op(this_family, Body, __VA_ARGS__, kNotOnCpu)
