// vmap. The function is recorded on one example, and its nodes are then replaced by calls on the
// whole batch. Nodes that are the same for every example stay as they are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "clang_ops/internal/batching.h"

namespace tensormeta {

// From torch.vmap's word for it.
Randomness ParseRandomness(std::string_view name);

// One level of vmap, which is open for as long as this lives. Levels nest. If it ends without
// Finish, as after an error, it drops the calls that it has not batched.
class VmapRecorder {
 public:
  VmapRecorder(SymInt batch_size, Randomness randomness);
  VmapRecorder(const VmapRecorder&) = delete;
  VmapRecorder& operator=(const VmapRecorder&) = delete;
  ~VmapRecorder();

  // Stands for each slice of `a` along `dim`.
  Tensor Example(const Tensor& a, int64_t dim = 0);
  // Batches the calls so far, and gives `example` for the whole batch, which runs along `dim`.
  Tensor Stacked(const Tensor& example, int64_t dim = 0);
  // Batches the calls so far, and says whether `a` differs from example to example.
  bool Differs(const Tensor& a);
  // Batches the calls so far, which are the last.
  void Finish();
  // The values of one example that have been batched. They mean nothing once the level has ended.
  TensorList Examples() const;

  class Level;

 private:
  std::unique_ptr<Level> level_;
};

// `body` on each slice of `batched` along its first dimension. The results are stacked along
// theirs, and one that is undefined stays so. The body may read other tensors too.
TensorList Vmap(SymInt batch_size, Randomness randomness, Tensors batched,
                absl::FunctionRef<TensorList(Tensors examples)> body);

// Set, with Scoped, while recording a graph that vmap will call. A 0-d index then stays a tensor.
extern constinit thread_local bool records_for_vmap;

// Whether `a` differs between the examples of a vmap that is open, so that it has no one value.
bool IsBatched(const Tensor& a);

}  // namespace tensormeta
