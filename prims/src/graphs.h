// What the prims of control flow share with the functions that record their graphs.
#pragma once

#include "tensormeta/meta/tensor.h"

namespace tensormeta {

// The first size of the tensors that a loop runs over. Raises unless they have one in common.
SymInt CommonLength(Tensors xs);

}  // namespace tensormeta
