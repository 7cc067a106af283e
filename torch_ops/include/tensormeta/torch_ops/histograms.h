// Counts of the elements that fall in each bin. The last bin includes its upper edge.
#pragma once

#include <optional>
#include <vector>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

// Lower and upper limits in turn, one pair for each dimension.
using HistogramRange = const std::optional<std::vector<double>>&;

extern const Op<Tensor(const Tensor& self, SymInt bins, const Scalar& min, const Scalar& max)>
    histc;

extern const Op<TensorPair(const Tensor& self, const Tensor& bins, const MaybeTensor& weight,
                           bool density)>
    histogram_edges;
extern const Op<TensorPair(const Tensor& self, SymInt bins, HistogramRange range,
                           const MaybeTensor& weight, bool density)>
    histogram;

// `bins` is a count, or a count or a tensor of edges for each dimension.
extern const Op<std::tuple<Tensor, TensorList>(const Tensor& self, const Value& bins,
                                               HistogramRange range, const MaybeTensor& weight,
                                               bool density)>
    histogramdd;

}  // namespace tensormeta::torch
