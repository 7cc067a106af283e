// The values that a Domain::Spread stands for.
#pragma once

#include <cstdint>
#include <vector>

#include "random.h"
#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {

// Moves ordinary values of one of the sample's tensors to where its spread says. One that would
// leave the domain stays as it is.
void Spread(std::vector<double>& values, const Sample& sample, const TensorSpec& spec,
            Random& random);

}  // namespace tensormeta::opinfo
