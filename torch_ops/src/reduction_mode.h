// How a loss is reduced.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "family.h"
#include "tensormeta/torch_ops/reductions.h"

namespace tensormeta::torch {

// As ATen numbers them.
inline constexpr int64_t kNoReduction = 0;
inline constexpr int64_t kMeanReduction = 1;
inline constexpr int64_t kSumReduction = 2;

// From the arguments of torch.nn.functional, where the two deprecated flags win if they are given.
inline int64_t ReductionMode(std::string_view name, std::optional<bool> size_average = {},
                             std::optional<bool> reduce = {}) {
  if (size_average || reduce) {
    if (!reduce.value_or(true)) return kNoReduction;
    return size_average.value_or(true) ? kMeanReduction : kSumReduction;
  }
  if (name == "mean" || name == "elementwise_mean") return kMeanReduction;
  TM_CHECK_VALUE(name == "none" || name == "sum", "reduction must be 'none', 'mean' or 'sum', not ",
                 Quoted(name));
  return name == "sum" ? kSumReduction : kNoReduction;
}

inline Tensor Reduced(const Tensor& losses, int64_t reduction) {
  TM_CHECK_AS(kUnsupported, reduction >= kNoReduction && reduction <= kSumReduction,
              "reduction must be 0 (none), 1 (mean) or 2 (sum), not ", reduction);
  if (reduction == kMeanReduction) return mean(losses);
  return reduction == kSumReduction ? sum(losses) : losses;
}

}  // namespace tensormeta::torch

// The end of most schemas in torch.nn.functional.
#define TM_REDUCTION_FLAGS "size_average=None, reduce=None, reduction='mean'"
