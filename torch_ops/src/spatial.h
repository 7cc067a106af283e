// What the ops on images share. Their inputs are [batch, channels, ...], where the batch may be
// missing and the last dimensions are the spatial ones.
#pragma once

#include <algorithm>
#include <string_view>

#include "family.h"

namespace tensormeta::torch {

// An entry for each of `count` spatial dimensions, from that many or from one.
Shape PerDim(SymInts values, int64_t count, std::string_view name);

// Whether each is that constant.
inline bool AllAre(SymInts values, int64_t constant) {
  return std::ranges::all_of(values, [&](SymInt value) { return value.Is(constant); });
}

inline Dims SpatialDims(const Tensor& a, int64_t count) {
  return DimRange(a.rank() - count, a.rank());
}
// The shape of `a` with other spatial sizes.
inline Shape WithSpatial(const Tensor& a, SymInts sizes) {
  return Joined(a.shape().first(a.rank() - sizes.size()), sizes);
}

// Raises unless `a` has channels, `count` spatial dimensions and perhaps a batch.
void CheckImageRank(const Tensor& a, int64_t count);
// Raises if one of the last `count` dimensions is empty.
void CheckLastNotEmpty(const Tensor& a, int64_t count);

// Whether eager takes a batched input for channels-last. It sees [N, C, L] as [N, C, 1, L].
bool LooksChannelsLast(const Tensor& a);
// Whether eager gives channels-last results for this convolution, and for its gradients.
bool ConvolvesChannelsLast(const Tensor& input, const Tensor& weight, SymInts stride,
                           SymInts output_padding, SymInt groups);
// For any rank from 2.
Shape ChannelsLastStrides(const Tensor& a);
Tensor WithChannelsLastIf(bool channels_last, const Tensor& a);
// `result` in the format of `input`, which has `count` spatial dimensions.
Tensor InFormatOf(const Tensor& input, int64_t count, const Tensor& result);

// A vector of one value for each channel, shaped to broadcast along dimension 1 of `a`.
Tensor AlongChannels(const Tensor& vector, const Tensor& a);

// The row-major position of each element within the last `count` dimensions of `a`.
Tensor FlatPositions(const Tensor& a, int64_t count);
// The maxima over `dims`, and their entries in `positions`, where -1 marks padding. Eager picks
// the last NaN, or else the first maximum.
TensorPair MaxWithPositions(const Tensor& windows, const Tensor& positions, Ints dims);

}  // namespace tensormeta::torch
