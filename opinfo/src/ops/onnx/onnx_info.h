#pragma once

#include "table.h"

namespace tensormeta::opinfo {

// An ONNX op's dtypes are those of the ops that it calls, which have sweeps of their own.
// tests/onnx_ops runs these samples as models, beside ONNX Runtime.
inline Entry Onnx(const char* name, DTypeSet dtypes = kFloat32) {
  return Info(Text("onnx.", name)).DTypes(dtypes);
}

}  // namespace tensormeta::opinfo
