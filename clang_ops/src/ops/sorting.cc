// The gradients of the sorting prims. This layer has no op of its own for them.
#include "tensormeta/prims/sorting.h"

#include "clang_ops/internal/adjoints.h"
#include "clang_ops/internal/gradient.h"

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

}  // namespace tensormeta::clang
