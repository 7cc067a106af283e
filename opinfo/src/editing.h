// What the makers of variants, near misses and simplifications share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {

// Collects edited copies of one sample, each different from it and from the others.
class Edits {
 public:
  explicit Edits(const Sample& original);

  void Add(std::string_view variant, std::optional<Sample> sample);
  void Edit(std::string_view variant, absl::FunctionRef<void(Sample&)> edit);
  std::vector<Sample> Take() { return std::move(samples_); }

 private:
  const Sample& original_;
  std::vector<Sample> samples_;
  std::vector<std::string> calls_;
};

// Whether the tensor's strides and offset are its own and are not the point of the sample.
bool HasFreeLayout(const Sample& sample, size_t position);
// Whether some values, such as indices, are valid only at the sample's sizes and dimensions.
bool HasBoundValues(const Sample& sample);

// Gives the tensor another shape, and a layout that suits it.
void Reshape(TensorSpec& spec, Dims shape);
// Removes the tensors that no argument refers to.
void DropUnusedTensors(Sample& sample);

// The number of arguments at every depth, and one of them by its place in that order.
size_t CountArguments(Sample sample);
Argument& ArgumentAt(Sample& sample, size_t place);

}  // namespace tensormeta::opinfo
