// The steps by which a failing sample is shrunk, the largest first.
#include <cstdint>
#include <vector>

#include "editing.h"
#include "tensormeta/opinfo/variants.h"

namespace tensormeta::opinfo {
namespace {

// Removes this dimension, counted from the end, from each tensor that has it.
void DropDim(Sample& sample, int64_t from_end) {
  for (size_t i = 0; i < sample.tensors.size(); ++i) {
    TensorSpec& spec = sample.tensors[i];
    if (spec.rank() < from_end || !HasFreeLayout(sample, i)) continue;
    Dims shape = spec.shape;
    shape.erase(shape.end() - from_end);
    Reshape(spec, shape);
  }
}

void SimplifyShapes(const Sample& sample, Edits& edits) {
  const int64_t rank = sample.tensors.empty() ? 0 : sample.tensors[0].rank();
  for (int64_t from_end = rank; from_end > 0 && !HasBoundValues(sample); --from_end) {
    edits.Edit(sample.variant, [&](Sample& copy) { DropDim(copy, from_end); });
  }
  for (const int64_t size : SizesOf(sample)) {
    for (const int64_t smaller : {int64_t{1}, int64_t{2}, size / 2, size - size / 4,
                                  size - size / 16, size - size / 128, size - 1}) {
      edits.Add(sample.variant, Resized(sample, {{size, smaller}}));
    }
  }
}

void SimplifyTensor(const Sample& sample, size_t position, Edits& edits) {
  const auto add = [&](auto change) {
    edits.Edit(sample.variant, [&](Sample& copy) { change(copy.tensors[position]); });
  };
  add([](TensorSpec& spec) { spec.requires_grad = spec.conj = spec.domain.special = false; });
  add([](TensorSpec& spec) { spec.domain.spread = Domain::kOrdinary; });
  if (!HasFreeLayout(sample, position)) return;
  add([](TensorSpec& spec) { spec.layout = {}; });
  add([](TensorSpec& spec) { spec.layout.order.clear(); });
  add([](TensorSpec& spec) { spec.layout.step = 1; });
  add([](TensorSpec& spec) { spec.layout.offset = spec.layout.offset > 1 ? 1 : 0; });
  add([](TensorSpec& spec) { spec.layout.expanded.reset(); });
}

}  // namespace

std::vector<Sample> Simplifications(const Sample& sample) {
  Edits edits(sample);
  for (size_t i = 0; i < sample.arguments.size(); ++i) {
    if (sample.arguments[i].keyword.empty()) continue;
    edits.Edit(sample.variant, [&](Sample& copy) {
      copy.arguments.erase(copy.arguments.begin() + static_cast<int64_t>(i));
    });
  }
  for (size_t i = 0; i < sample.tensors.size(); ++i) SimplifyTensor(sample, i, edits);
  SimplifyShapes(sample, edits);
  return edits.Take();
}

}  // namespace tensormeta::opinfo
