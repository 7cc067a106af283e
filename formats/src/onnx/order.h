// ONNX wants each node after those that it reads, but tools leave graphs unsorted, and runtimes
// take them.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "onnx/messages.h"

namespace tensormeta::onnx {

// How deep graphs and functions may be nested.
inline constexpr int kMaxNesting = 64;
void CheckNesting(int depth);

// A node's inputs, and the names that its graphs read from outside.
ValueNames NamesRead(const NodeProto& node, int depth = 0);

// Puts each of `nodes` after those among them that it reads. Raises for a cycle.
void Sort(absl::Span<Bytes> nodes);

// Such as "node '/encoder/MatMul'", or by its first output if it has no name.
std::string Describe(const NodeProto& node);

}  // namespace tensormeta::onnx
