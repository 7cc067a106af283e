// What the ops that make a tensor like another share.
#pragma once

#include <optional>

#include "family.h"

namespace tensormeta::torch {

// `options`, with the dtype and device of `like` where it gives none.
inline Options OptionsLike(const Options& options, const Tensor& like) {
  return {DTypeOr(options, like.dtype()), DeviceOf(options, like)};
}

// The strides of torch.empty_like.
inline Shape StridesLike(const Tensor& like, std::optional<MemoryFormat> format) {
  if (format.value_or(MemoryFormat::kPreserve) == MemoryFormat::kPreserve) {
    return PreservedStrides(like);
  }
  return FormatStrides(like.shape(), *format);
}

}  // namespace tensormeta::torch
