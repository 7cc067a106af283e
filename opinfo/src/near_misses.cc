// Calls that differ from a valid one in one place.
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "editing.h"
#include "tensormeta/opinfo/variants.h"

namespace tensormeta::opinfo {
namespace {

constexpr std::string_view kVariant = "near-miss";
// Beyond the ranks and most of the sizes in samples.
constexpr int64_t kTooLarge = 11;

void BreakTensor(const Sample& sample, size_t position, Edits& edits) {
  const TensorSpec& spec = sample.tensors[position];
  const auto reshape = [&](Dims shape) {
    edits.Edit(kVariant, [&](Sample& copy) { Reshape(copy.tensors[position], std::move(shape)); });
  };
  for (int64_t dim = 0; dim < spec.rank(); ++dim) {
    Dims shape = spec.shape;
    ++shape[dim];
    reshape(shape);
  }
  if (spec.rank() > 0) reshape(Dims(spec.shape.begin() + 1, spec.shape.end()));
  Dims longer = spec.shape;
  longer.insert(longer.begin(), 2);
  reshape(longer);
  edits.Edit(kVariant, [&](Sample& copy) {
    copy.tensors[position].dtype = IsInexact(spec.dtype) ? kInt64 : kFloat32;
  });
}

std::vector<Value> OtherConstants(const Value& constant) {
  if (constant.is_constant_int()) return {-1, 0, kTooLarge, -kTooLarge};
  if (constant.is_number() && constant.number().is_float()) return {-1.5, 0.0};
  if (constant.kind() == Value::Kind::kString) return {"bogus"};
  return {};
}

void BreakArgument(Sample sample, size_t place, Edits& edits) {
  const auto change = [&](auto edit) {
    edits.Edit(kVariant, [&](Sample& copy) { edit(ArgumentAt(copy, place)); });
  };
  const Argument& argument = ArgumentAt(sample, place);
  for (const Value& constant : OtherConstants(argument.constant)) {
    change([&](Argument& target) {
      target.constant = constant;
      target.is_size = false;
    });
  }
  if (argument.kind == Argument::kTuple && !argument.items.empty()) {
    change([](Argument& target) { target.items.pop_back(); });
    change([&](Argument& target) { target.items.push_back(argument.items.back()); });
  }
}

}  // namespace

std::vector<Sample> NearMisses(const Sample& sample) {
  Edits edits(sample);
  for (size_t position = 0; position < sample.tensors.size(); ++position) {
    if (HasFreeLayout(sample, position)) BreakTensor(sample, position, edits);
  }
  const size_t count = CountArguments(sample);
  for (size_t place = 0; place < count; ++place) BreakArgument(sample, place, edits);
  return edits.Take();
}

}  // namespace tensormeta::opinfo
