// The rules of the collective prims. This layer has no op of its own for them.
#include "tensormeta/prims/collectives.h"

#include <utility>

#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "tensormeta/prims/shapes.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::clang {

OpFamily collectives_family = {"collectives", Layer::kClang};

namespace {

// Eager differentiates no other reduction.
void CheckIsSum(const Backward& out, std::string_view reduction) {
  if (reduction != "sum") out.NotImplemented(Text("the reduction '", reduction, "'"));
}

}  // namespace

// These are the gradients of the sum of all the processes' losses.
TM_GRADIENT(prims::all_reduce, [](const Backward& out, const Tensor& /*a*/,
                                  std::string_view reduction, Ints group, int64_t rank) {
  CheckIsSum(out, reduction);
  return prims::all_reduce(out.grad, reduction, group, rank);
});
TM_GRADIENT(prims::all_gather,
            [](const Backward& out, const Tensor& /*a*/, Ints group, int64_t rank) {
              return prims::reduce_scatter(out.grad, "sum", group, rank);
            });
TM_GRADIENT(prims::reduce_scatter, [](const Backward& out, const Tensor& /*a*/,
                                      std::string_view reduction, Ints group, int64_t rank) {
  CheckIsSum(out, reduction);
  return prims::all_gather(out.grad, group, rank);
});
TM_GRADIENT(prims::all_to_all,
            [](const Backward& out, const Tensor& /*a*/, SymInts received, SymInts sent, Ints group,
               int64_t rank) { return prims::all_to_all(out.grad, sent, received, group, rank); });
TM_NO_RULE(GradientRules, kNoneInEager, prims::broadcast_from, prims::send);

namespace {

Tensor SwapFirstDims(const Tensor& a) {
  Dims order = DimRange(0, a.rank());
  std::swap(order[0], order[1]);
  return prims::transpose(a, order);
}

// The op cuts or joins along dimension 0, so the batch goes behind that.
std::optional<Value> BehindRows(const Batch& batch, const OpBase& op, Values args) {
  Arguments all(args.begin(), args.end());
  all.front() = SwapFirstDims(batch(args.front().tensor()));
  return SwapFirstDims(op.Call(absl::MakeSpan(all)).tensor());
}

}  // namespace

TM_RULE(BatchingRules, batching::SameOp, prims::all_reduce, prims::broadcast_from);
TM_RULE(BatchingRules, BehindRows, prims::all_gather, prims::reduce_scatter, prims::all_to_all);
TM_NO_RULE(BatchingRules, "the peer expects one example: send the batch, outside vmap",
           prims::send);

}  // namespace tensormeta::clang
