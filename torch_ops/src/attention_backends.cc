// Which kernel eager runs attention with. That decides only its layout and what it saves, so no
// condition here guards: sizes are equal if that is provable, and limits go by typical values.
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "attending.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"

namespace tensormeta::torch {
namespace {

using enum AttentionBackend;
using Priority = std::array<AttentionBackend, kAttentionBackendCount>;

// What a backend needs and a call lacks, or nothing.
using Objection = std::string_view;

bool InUnitsOf(SymInt size, int unit) { return std::fmod(Typical(size), unit) == 0; }

Objection ToAnyFused(const Attention& call, bool takes_groups) {
  const Tensor& query = call.query;
  for (const Tensor* a : {&query, &call.key, &call.value}) {
    if (a->rank() != 4) return "4-d operands";
    if (!a->stride(-1).Is(1)) return "a last stride of 1";
    if (!Provable(a->size(0) == query.size(0))) return "one batch size";
  }
  const SymInt heads = call.key.size(1);
  const bool shares = call.grouped && takes_groups;
  if (!Provable(heads == call.value.size(1) & (shares | heads == query.size(1)))) {
    return "one number of heads";
  }
  if (IsOnCuda(query) && call.mask && call.mask->rank() > 0 && !call.mask->stride(-1).Is(1)) {
    return "a mask with a last stride of 1";
  }
  return {};
}

Objection ToMask(const Attention& call) {
  if (!call.mask) return {};
  if (call.mask->requires_grad()) return "a mask that does not require grad";
  TM_CHECK_INDEX(call.mask->rank() >= 2, "attn_mask must be [..., query length, key length]");
  return call.mask->rank() == 3 ? "a mask of 2 or 4 dimensions" : Objection();
}

bool HasOneFeatureSize(const Attention& call) {
  const SymInt size = call.query.size(3);
  return Provable(call.key.size(3) == size & call.value.size(3) == size);
}

Objection ToCpuFlash(const Attention& call) {
  if (call.dropout_p != 0) return "no dropout";
  if (const Objection found = ToAnyFused(call, true); !found.empty()) return found;
  return HasOneFeatureSize(call) ? ToMask(call) : "one last size";
}

Objection ToFlash(const Attention& call, int capability) {
  if (capability < 80) return "compute capability 8.0";
  if (!kHalves.Has(call.query.dtype())) return "float16 or bfloat16";
  if (const Objection found = ToAnyFused(call, true); !found.empty()) return found;
  if (call.mask) return "no attn_mask";
  const double features = Typical(call.query.size(3));
  if (!HasOneFeatureSize(call) || features > 256) return "one last size, of at most 256";
  if (call.is_causal && !Provable(call.query.size(2) == call.key.size(2))) {
    return "as many queries as keys if is_causal";
  }
  const bool has_less_memory = (capability >= 86 && capability <= 89) || capability / 10 == 12;
  const bool trains = IsDifferentiated(call.query, call.key, call.value);
  const bool is_wide = features > 192 && (features <= 224 || call.dropout_p > 0);
  return has_less_memory && trains && is_wide ? "a last size of at most 192 to train" : Objection();
}

Objection ToEfficient(const Attention& call, int capability) {
  const DType dtype = call.query.dtype();
  if (dtype != kFloat32 && dtype != kFloat16 && (dtype != kBFloat16 || capability < 80)) {
    return "float32, float16, or from compute capability 8.0 bfloat16";
  }
  if (const Objection found = ToAnyFused(call, false); !found.empty()) return found;
  const bool has_tensor_cores = capability >= (dtype == kFloat32 ? 80 : 70);
  const int unit = has_tensor_cores ? static_cast<int>(16 / ItemSize(dtype)) : 1;
  const bool aligned = InUnitsOf(call.query.size(3), unit) && InUnitsOf(call.value.size(3), unit);
  return aligned ? Objection() : "last sizes that are multiples of 16 bytes";
}

Objection ToCudnn(const Attention& call, int capability) {
  if (capability < 80) return "compute capability 8.0";
  if (!kHalves.Has(call.query.dtype())) return "float16 or bfloat16";
  if (const Objection found = ToAnyFused(call, true); !found.empty()) return found;
  for (const SymInt size : {call.query.size(3), call.value.size(3)}) {
    if (Typical(size) > 128 || !InUnitsOf(size, kAttentionAlignment)) {
      return "last sizes that are multiples of 8, up to 128";
    }
  }
  if (std::fmod(call.dropout_p * 16, 1) != 0) return "a dropout_p in sixteenths";
  if (call.key.size(2).Is(1) || (call.dropout_p != 0 && call.query.size(2).Is(1))) {
    return "a length above 1";
  }
  return ToMask(call);
}

Objection To(AttentionBackend backend, const Attention& call, int capability) {
  if (backend == kMath) return {};
  if (!IsOnCuda(call.query)) return backend == kFlash ? ToCpuFlash(call) : "CUDA";
  if (backend == kFlash) return ToFlash(call, capability);
  return backend == kEfficient ? ToEfficient(call, capability) : ToCudnn(call, capability);
}

Priority PriorityFor(const Attention& call, const AttentionSettings& settings, int capability) {
  constexpr Priority kUsual = {kFlash, kEfficient, kMath, kCudnn};
  if (!IsOnCuda(call.query)) return kUsual;
  const bool prefers_cudnn = capability / 10 == 9 || capability / 10 == 10;
  return settings.priority.value_or(prefers_cudnn ? Priority{kCudnn, kFlash, kEfficient, kMath}
                                                  : kUsual);
}

}  // namespace

AttentionBackend ChooseBackend(const Attention& call, const AttentionSettings& settings,
                               int capability) {
  const Priority priority = PriorityFor(call, settings, capability);
  const auto is_allowed = [&](AttentionBackend backend) {
    return settings.enabled[static_cast<size_t>(backend)];
  };
  for (const AttentionBackend backend : priority) {
    if (is_allowed(backend) && To(backend, call, capability).empty()) return backend;
  }
  constexpr std::array kNames = {"MATH", "FLASH_ATTENTION", "EFFICIENT_ATTENTION",
                                 "CUDNN_ATTENTION"};
  std::string reasons;
  for (const AttentionBackend backend : priority) {
    if (!is_allowed(backend)) continue;
    reasons +=
        Text(kNames[static_cast<size_t>(backend)], " needs ", To(backend, call, capability), "; ");
  }
  TM_FAIL(kRuntime, "no backend that sdpa_kernel allows takes this call on ", call.query.device(),
          ": ", reasons, "allow SDPBackend.MATH too");
}

Shape OutputStrides(const Attention& call, AttentionBackend backend, SymInts shape) {
  const Tensor& query = call.query;
  if (backend == kMath) return ContiguousStrides(shape);
  if (backend == kEfficient) return DenseStrides(shape, {0, 2, 1, 3});
  if (backend == kFlash && IsOnCuda(query) && !InUnitsOf(shape[3], kAttentionAlignment)) {
    return ContiguousStrides(WithSize(shape, 3, Aligned(shape[3])));
  }
  return HasOneFeatureSize(call) ? PreservedStrides(query) : DenseStrides(shape, DimOrder(query));
}

}  // namespace tensormeta::torch
