#pragma once

namespace tensormeta::prims {

// Adds this layer's ops, and those of the layers below, to Registry::Global(). Calling an op from
// C++ does not need it; finding one by name does. Later calls do nothing.
void RegisterOps();

}  // namespace tensormeta::prims
