// The gradients of the sorting prims. This layer has no op of its own for them.
#include "tensormeta/prims/sorting.h"

#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "prims/internal/view_inverses.h"

namespace tensormeta::clang {

OpFamily sorting_family = {"sorting", Layer::kClang};

TM_GRADIENT(prims::sort,
            [](const Backward& out, const Tensor& a, int64_t dim, bool /*descending*/) {
              return GatherAdjoint(out.grad, a.shape(), dim, out.values[1]);
            });
TM_GRADIENT(prims::topk,
            [](const Backward& out, const Tensor& a, SymInt /*k*/, int64_t dim, bool /*largest*/,
               bool /*sorted*/) { return GatherAdjoint(out.grad, a.shape(), dim, out.values[1]); });
TM_NO_RULE(GradientRules, "the result holds positions", prims::searchsorted);

namespace {

Tensor BatchSearchSorted(const Batch& batch, const Tensor& sequence, const Tensor& values,
                         bool right) {
  if (sequence.rank() > 1) return prims::searchsorted(batch(sequence), batch(values), right);
  const Tensor rows = prims::Reshaped(batch(values), batch.Before({values.numel()}));
  return prims::Reshaped(prims::searchsorted(batch.IfBatched(sequence), rows, right),
                         batch.Before(values.shape()));
}

}  // namespace

TM_BATCHING(prims::searchsorted, BatchSearchSorted);
TM_RULE(BatchingRules, batching::SameOp, prims::sort, prims::topk);

}  // namespace tensormeta::clang
