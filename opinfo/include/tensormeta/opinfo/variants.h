// Samples made from other samples. None of these asks whether the op accepts the result.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {

// The sizes above 1 that can be resized or made symbolic, in order of appearance.
std::vector<int64_t> SizesOf(const Sample& sample);
// With each size replaced as `changes` says. Nothing if the values would no longer be valid.
std::optional<Sample> Resized(const Sample& sample, const std::map<int64_t, int64_t>& changes);

// The same call in other layouts, sizes, ranks and dtypes, and with numbers for tensors.
std::vector<Sample> Variants(const Sample& sample);
// The same call with `out=` in several shapes, layouts and dtypes, given what it returns.
std::vector<Sample> OutVariants(const Sample& sample, const Value& result);
// With sizes, layouts and small integers drawn at random.
Sample RandomCall(const Sample& sample, uint64_t seed);
// Each has one thing changed that is likely to break a constraint.
std::vector<Sample> NearMisses(const Sample& sample);
// Each is one step simpler, so that following them always comes to an end.
std::vector<Sample> Simplifications(const Sample& sample);

}  // namespace tensormeta::opinfo
