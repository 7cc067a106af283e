#pragma once

namespace tensormeta::onnx {

// Adds ONNX's ops, as "onnx.Add" and so on, and those of the layers below, to Registry::Global().
// Loading a model does not need it; finding an op by name does. Later calls do nothing.
void RegisterOps();

}  // namespace tensormeta::onnx
