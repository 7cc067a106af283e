#include "passes/internal/batched_gradient.h"

#include "clang_ops/internal/vmap.h"
#include "tensormeta/clang_ops/reductions.h"

namespace tensormeta {

BatchedGradient::BatchedGradient(const Batch& batch, Value rule, Tensors operands, Tensors saved)
    : rule_(std::move(rule)),
      batch_size_(batch.size()),
      randomness_(batch.randomness()),
      operands_in_batch_(batch.Flags(operands)),
      saved_in_batch_(batch.Flags(saved)) {}

TensorList BatchedGradient::Apply(Tensors cotangents, Tensors saved,
                                  absl::Span<const bool> needed) const {
  VmapRecorder vmap(batch_size_, randomness_);
  TensorList own_cotangents;
  for (const Tensor& all : cotangents)
    own_cotangents.push_back(all.defined() ? vmap.Example(all) : all);
  TensorList own_saved;
  for (size_t i = 0; i < saved.size(); ++i) {
    own_saved.push_back(saved_in_batch_[i] ? vmap.Example(saved[i]) : saved[i]);
  }
  TensorList gradients = rule_.object<CustomGradient>()->Apply(own_cotangents, own_saved, needed);
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    gradients[i] = vmap.Stacked(gradients[i]);
    if (!operands_in_batch_[i]) gradients[i] = clang::sum(gradients[i], {0}, false);
  }
  vmap.Finish();
  return gradients;
}

}  // namespace tensormeta
