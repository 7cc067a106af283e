#include "autocast.h"

#include <optional>
#include <string_view>

#include "autocast_tables.h"
#include "meta/internal/settings.h"
#include "tensormeta/torch_ops/conversions.h"

namespace tensormeta::torch {
namespace {

// Autocast as it is on for one kind of device.
struct Region {
  DeviceType device;
  DType lower;

  bool Casts(const Tensor& a) const {
    return a.device().type() == device && IsFloating(a.dtype()) && a.dtype() != kFloat64;
  }
};

// Nothing if no operand can be cast. A CPU scalar does not outrank an accelerator's tensor.
std::optional<Region> RegionOf(Values args) {
  std::optional<Region> found;
  for (const Value& arg : args) {
    ForEachTensor(arg, [&](const Tensor& a) {
      const std::optional<DType> lower = context.autocast[static_cast<size_t>(a.device().type())];
      if (!lower || (found && a.device().is_cpu())) return;
      if (const Region region = {a.device().type(), *lower}; region.Casts(a)) found = region;
    });
  }
  return found;
}

DType Widest(const Region& region, Values args) {
  DType widest = region.lower;
  for (const Value& arg : args) {
    ForEachTensor(arg, [&](const Tensor& a) {
      if (!region.Casts(a) || widest == kFloat32) return;
      TM_CHECK(a.dtype() == kFloat32 || a.dtype() == region.lower, "autocast to ", region.lower,
               " cannot promote ", a.dtype(), ": convert it with .float()");
      widest = a.dtype();
    });
  }
  return widest;
}

const Value* Argument(const OpBase& op, Values args, std::string_view name) {
  for (size_t i = 0; i < args.size(); ++i) {
    if (op.schema().params[i].name == name) return &args[i];
  }
  return nullptr;
}

// Eager lowers the products of a gated network, whose state then promotes them again. Only
// oneDNN's LSTM lowers the state too.
DType GatedType(const Region& region, const OpBase& op, Values args) {
  // cuDNN's networks run in float16, whichever dtype autocast was given.
  if (region.device == DeviceType::kCuda) return kFloat16;
  if (region.device != DeviceType::kCpu) return region.lower;
  const Value& hx = *Argument(op, args, "hx");
  if (hx.is_tensor()) return PromoteTypes(region.lower, hx.tensor().dtype());
  const Tensors states = hx.tensors();
  if (states.size() != 2) return region.lower;
  TM_CHECK_AS(kUnsupported, Equal(states[0].shape(), states[1].shape()),
              "an LSTM with projections is not supported under CPU autocast: call it inside "
              "torch.autocast('cpu', enabled=False)");
  const bool one_dnn = op.schema().overload == "input" && args[0].tensor().dtype() == kFloat32;
  return one_dnn ? region.lower : PromoteTypes(region.lower, states[1].dtype());
}

// Nothing means that the operands stay as they are.
std::optional<DType> TargetType(Cast cast, const Region& region, const OpBase& op, Values args) {
  switch (cast) {
    case Cast::kLower:
      return region.lower;
    case Cast::kFloat32:
      return kFloat32;
    case Cast::kFloat32UnlessTyped: {
      const Value* const dtype = Argument(op, args, "dtype");
      return dtype == nullptr || dtype->is_none() ? std::optional(kFloat32) : std::nullopt;
    }
    case Cast::kWidest:
      return Widest(region, args);
    case Cast::kGated:
      return GatedType(region, op, args);
    case Cast::kUnsafe:
      TM_FAIL(kRuntime,
              "this loss is not safe under autocast: use binary_cross_entropy_with_logits");
    case Cast::kUnsupported:
      TM_FAIL(
          kUnsupported,
          "it is not supported under autocast: call it inside torch.autocast(..., enabled=False)");
    case Cast::kNever:
      break;
  }
  return std::nullopt;
}

// The conversions, and then a call on their results, take the place of the running call. Nothing
// if no operand is to be converted.
std::optional<Value> CallOnConverted(const OpBase& op, Values args, DType dtype,
                                     absl::FunctionRef<bool(const Tensor&)> converts) {
  bool changed = false;
  Arguments converted;
  for (const Value& arg : args) {
    converted.push_back(MapTensors(arg, [&](const Tensor& a) {
      if (!converts(a)) return a;
      changed = true;
      return to_dtype(a, dtype);
    }));
  }
  if (!changed) return std::nullopt;
  NoteSettingRead();
  return op.Call(absl::MakeSpan(converted));
}

}  // namespace

Value RunUnderAutocast(const OpBase& op, Values args, OpFamily::Wrapper run) {
  const std::optional<Region> region = RegionOf(args);
  if (!region) return run(op, args);
  const std::optional<Cast> cast =
      op.Has(kMutates | kWritesOut) ? Cast::kNever : FindCast(region->device, op);
  if (!cast) return run(op, args);

  const std::optional<DType> dtype = TargetType(*cast, *region, op, args);
  const Scoped off(context.autocast, {});
  if (!dtype) return run(op, args);
  const auto converts = [&](const Tensor& a) { return region->Casts(a) && a.dtype() != *dtype; };
  std::optional<Value> result = CallOnConverted(op, args, *dtype, converts);
  return result ? *std::move(result) : run(op, args);
}

Value RunLeafUnderDefaultDType(const OpBase& op, Values args, OpFamily::Wrapper run) {
  Value result = run(op, args);
  if (!result.is_tensor() || result.tensor().dtype() != context.default_dtype) return result;
  bool has_inexact = false;
  for (const Value& arg : args) {
    ForEachTensor(arg, [&](const Tensor& a) { has_inexact |= IsInexact(a.dtype()); });
  }
  if (has_inexact) return result;
  const auto all = [](const Tensor& /*a*/) { return true; };
  return CallOnConverted(op, args, context.default_dtype, all).value_or(result);
}

}  // namespace tensormeta::torch
