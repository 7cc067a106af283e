#include "tensormeta/clang_ops/matmul.h"

#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "prims/internal/view_inverses.h"
#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/clang_ops/views.h"
#include "tensormeta/prims/matmul.h"

namespace tensormeta::clang {
namespace {

SymInts BatchOf(const Tensor& a) { return a.shape().first(a.rank() - 2); }

Tensor MultiplyMatrices(const Tensor& a, const Tensor& b) {
  if (b.rank() == 2 || Identical(BatchOf(a), BatchOf(b))) return prims::matmul(a, b);
  const Shape batch = BroadcastShapes(BatchOf(a), BatchOf(b));
  const Tensor left = expand(a, Joined(batch, a.shape().last(2)));
  return prims::matmul(left, expand(b, Joined(batch, b.shape().last(2))));
}

Tensor Matmul(const Tensor& a, const Tensor& b) {
  TM_CHECK(a.rank() > 0 && b.rank() > 0, "both operands need a dimension: use * to scale");
  CheckSameDType(a, b, "the operands");
  CheckSameDevice(a, b, "the operands");
  const SymInt inner = b.size(b.rank() == 1 ? -1 : -2);
  TM_CHECK(a.size(-1) == inner, "the last dimension of input (", a.size(-1), ") must equal the ",
           b.rank() == 1 ? "length" : "second-to-last", " of other (", inner, ")");
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {b.rank() == 1 ? -1 : -2});
  if (b.rank() == 1) return squeeze(MultiplyMatrices(a, unsqueeze(b, {1})), {-1});
  return MultiplyMatrices(a, b);
}

Tensor Adjoint(const Tensor& a) { return Conj(transpose(a)); }

}  // namespace

TM_FAMILY(matmul, Layer::kClang);
TM_OP(matmul, Matmul, "matmul(a, b)", kPlain, kNumbers | (kFloat8s - kFloat8E8M0FNU));

TM_GRADIENT(prims::matmul, [](const Backward& out, const Tensor& a, const Tensor& b) {
  return out.Each([&] { return prims::matmul(out.grad, Adjoint(b)); },
                  [&] {
                    if (b.rank() == a.rank()) return prims::matmul(Adjoint(a), out.grad);
                    return prims::matmul(Adjoint(flatten(a, 0, -2)), flatten(out.grad, 0, -2));
                  });
});

TM_GRADIENT(prims::grouped_matmul,
            [](const Backward& out, const Tensor& a, const Tensor& b, const Tensor& ends) {
              return out.Each([&] { return prims::grouped_matmul(out.grad, transpose(b), ends); },
                              [&] { return prims::grouped_matmul(transpose(a), out.grad, ends); });
            });

namespace {

Tensor BatchMatmul(const Batch& batch, const Tensor& a, const Tensor& b) {
  if (b.rank() > 2) return prims::matmul(batch(a), batch(b));
  if (!batch.Has(b)) return prims::matmul(batch(a), b);
  const SymInts rows = a.shape().first(a.rank() - 1);
  const Tensor matrices = prims::Reshaped(batch(a), batch.Before({Product(rows), a.size(-1)}));
  return prims::Reshaped(prims::matmul(matrices, batch(b)),
                         batch.Before(Joined(rows, {b.size(-1)})));
}

}  // namespace

TM_BATCHING(prims::matmul, BatchMatmul);
TM_RULE(BatchingRules, batching::Loop, prims::grouped_matmul);

}  // namespace tensormeta::clang
