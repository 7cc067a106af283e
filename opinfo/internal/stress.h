// The samples that try a kernel's arithmetic and its loops, where the others try its layouts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tensormeta/opinfo/form.h"

namespace tensormeta::opinfo {

// The written samples with values from each spread and at sizes that span many blocks: those that
// are valid and not skipped.
std::vector<Sample> StressSamples(const Form& form, DType dtype, uint64_t seed = 0);

// A valid call, or none, in which a tensor has more than `elements` elements and none has many
// more. Its values are periodic.
std::vector<Sample> GiantSamples(const Form& form, DType dtype, int64_t elements);

// StorageValues of a tensor of integers, with the low bits that a double has no room for.
std::vector<int64_t> StorageIntegers(const Sample& sample, size_t position);

}  // namespace tensormeta::opinfo
