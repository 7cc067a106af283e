// The values that prims give to small results.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

// Each returns `result`, with values if it is small. Other prims pass such values on by themselves.
Tensor WithFillValue(Tensor result, const Scalar& value);
Tensor WithPositions(Tensor result);
Tensor WithElements(Tensor result, Scalars values);

}  // namespace tensormeta::prims
