#include "autocast.h"

#include <string>
#include <string_view>

#include "tensormeta/clang_ops/copies.h"

namespace tensormeta::torch {
namespace {

// Op names, each between spaces.
struct Policy {
  std::string_view lower;
  std::string_view float32;
  std::string_view widest;
};

constexpr Policy kCpuPolicy = {
    .lower =
        " conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d "
        "_convolution addbmm addmm baddbmm bmm linalg_vecdot linear matmul mm prelu "
        "scaled_dot_product_attention ",
    .float32 =
        " avg_pool3d binary_cross_entropy cdist grid_sample grid_sampler mse_loss prod trace ",
    .widest = " cat stack index_copy ",
};

constexpr Policy kAcceleratorPolicy = {
    .lower =
        " conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d "
        "_convolution convolution addbmm addmm addmv addr baddbmm bmm chain_matmul einsum "
        "linalg_multi_dot linalg_vecdot linear matmul mm mv prelu scaled_dot_product_attention ",
    .float32 =
        " exp log pow rsqrt layer_norm group_norm softmax log_softmax sum prod cumsum cumprod ",
    .widest = " addcdiv addcmul atan2 bilinear cross dot index_put scatter_add tensordot vdot ",
};

bool IsEligible(const Tensor& a) {
  return context.autocast[static_cast<size_t>(a.device().type())] && IsFloating(a.dtype()) &&
         a.dtype() != kFloat64;
}

}  // namespace

Value RunUnderAutocast(const OpBase& op, Values args, OpFamily::Wrapper run) {
  std::optional<DeviceType> device;
  bool has_float32 = false;
  for (const Value& arg : args) {
    ForEachTensor(arg, [&](const Tensor& a) {
      if (!IsEligible(a)) return;
      if (!device || !a.device().is_cpu()) device = a.device().type();
      has_float32 = has_float32 || a.dtype() == kFloat32;
    });
  }
  if (!device) return run(op, args);

  const Policy& policy = *device == DeviceType::kCpu ? kCpuPolicy : kAcceleratorPolicy;
  const std::string name = Text(" ", op.name(), " ");
  const auto in = [&](std::string_view names) {
    return names.find(name) != std::string_view::npos;
  };
  const bool listed = in(policy.lower) || in(policy.float32) || in(policy.widest);
  const bool writes = op.Has(kMutates | kWritesOut);
  if (!listed && !writes) return run(op, args);

  const bool widen = in(policy.float32) || (in(policy.widest) && has_float32);
  const DType dtype = widen ? kFloat32 : *context.autocast[static_cast<size_t>(*device)];
  Arguments cast;
  for (const Value& arg : args) {
    cast.push_back(MapTensors(arg, [&](const Tensor& a) {
      return !writes && IsEligible(a) ? clang::convert(a, dtype) : a;
    }));
  }
  const Scoped off(context.autocast, {});
  return run(op, cast);
}

}  // namespace tensormeta::torch
