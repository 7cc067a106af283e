// The gradients of factorisations and spectra. A name with a g in front is a cotangent.
#include "matrix_algebra.h"
#include "matrix_gradients.h"
#include "tensormeta/torch_ops/factorizations.h"
#include "tensormeta/torch_ops/spectra.h"

namespace tensormeta::torch::gradient_of {
namespace {

using namespace matrices;

// The product of reflectors is I - V T V^H, where T = (I + D S)^-1 D, D = diag(tau), and S is the
// part of V^H V above its diagonal. `gq` is the cotangent of all of that square matrix.
TensorPair ReflectorGradients(const Tensor& gq, const Tensor& input, const Tensor& tau) {
  if (input.numel().Is(0) || tau.numel().Is(0)) return {};
  const SymInt count = tau.size(-1);
  const Tensor identity = clang::convert(OnDiagonal(count, tau.device()), tau.dtype());
  const Tensor below = tril(Columns(input, 0, count), -1);
  const Tensor v = below + Enlarged(identity, input.size(-2), count);
  const Tensor s = triu(Mul({H(v), v}), 1);
  const Tensor w = DivideOnLeft(AsColumn(tau) * s, kUnitUpper, identity);
  const Tensor t = w * AsRow(tau);
  const Tensor gt = -Mul({H(v), gq, v});
  const Tensor gs = -triu(Mul({H(t), gt, H(t)}), 1);
  Tensor gv = Mul({v, gs + H(gs)});
  gv = gv - Mul({gq, v, H(t)});
  gv = gv - Mul({H(gq), v, t});
  return {Enlarged(tril(gv, -1), input.size(-2), input.size(-1)),
          clang::diagonal(Mul({H(w), gt, H(identity - Mul({s, t}))}))};
}

// The differences of each two values, column less row, with 1 on the diagonal.
Tensor Gaps(const Tensor& values) {
  const Tensor row = AsRow(values);
  const Tensor differences = row - AsColumn(values);
  return clang::where(OnDiagonal(values.size(-1), values.device()), 1, differences);
}

Tensor WithDiagonal(const Tensor& a, const Tensor& diagonal) {
  const Tensor row = AsRow(diagonal);
  return clang::where(OnDiagonal(a.size(-1), a.device()), row, a);
}

// Twice the skew-Hermitian part.
Tensor Skew(const Tensor& a) { return a - H(a); }

}  // namespace

Tensor Cholesky(const Backward& out, const Tensor& /*self*/, bool upper, bool /*check_errors*/) {
  const Tensor l = upper ? H(out.value) : out.value;
  const Tensor lower = tril(Mul({H(l), upper ? H(out.grad) : out.grad}));
  const Tensor middle = (lower + H(tril(lower, -1))) * 0.5;
  return DivideOnRight(DivideOnLeft(H(l), kUpper, middle), l, kLower);
}

// In blocks, the square part is L1 U1. Beside it is L1 U2, or below it L2 U1.
Tensor LuFactor(const Backward& out, const Tensor& a, bool pivot, bool /*check_errors*/) {
  const SymInt k = ShorterSide(a);
  const SymInt extra_rows = a.size(-2) - k;
  const SymInt extra_columns = a.size(-1) - k;
  const auto [p, l, u] = lu_unpack(out.value, out.values[1], true, pivot);
  const Tensor l1 = H(Rows(l, 0, k));
  const Tensor u1 = H(Columns(u, 0, k));
  const Tensor top = Rows(out.grad, 0, k);
  Tensor gl1 = Columns(top, 0, k);
  Tensor gu1 = gl1;
  Tensor beside;
  Tensor below;
  if (!extra_columns.Is(0)) {
    beside = DivideOnLeft(l1, kUnitUpper, Columns(top, k, extra_columns));
    gl1 = gl1 - Mul({beside, H(Columns(u, k, extra_columns))});
  }
  if (!extra_rows.Is(0)) {
    below = DivideOnRight(Columns(Rows(out.grad, k, extra_rows), 0, k), u1, kLower);
    gu1 = gu1 - Mul({H(Rows(l, k, extra_rows)), below});
  }
  const Tensor lower = tril(Mul({l1, gl1}), -1);
  const Tensor middle = lower + triu(Mul({gu1, u1}));
  Tensor ga = DivideOnRight(DivideOnLeft(l1, kUnitUpper, middle), u1, kLower);
  if (beside.defined()) ga = clang::cat({ga, beside}, -1);
  if (below.defined()) ga = clang::cat({ga, Enlarged(below, extra_rows, a.size(-1))}, -2);
  return pivot ? Mul({p, ga}) : ga;
}

Tensor LuUnpack(const Backward& out, const Tensor& lu_data, const Tensor& /*lu_pivots*/,
                bool unpack_data, bool /*unpack_pivots*/) {
  if (!unpack_data) return ZerosLike(lu_data);
  const Tensor lower = Enlarged(tril(out.GradOrZeros(1), -1), lu_data.size(-2), lu_data.size(-1));
  return lower + Enlarged(triu(out.GradOrZeros(2)), lu_data.size(-2), lu_data.size(-1));
}

// The columns beyond the square part of R are Q^H times those of A.
Tensor Qr(const Backward& out, const Tensor& a, std::string_view mode) {
  TM_CHECK(mode != "r", "the derivative needs Q, which mode='r' leaves out: use 'reduced'");
  TM_CHECK(mode != "complete" || Require(a.size(-2) <= a.size(-1)),
           "with mode='complete', a matrix with more rows than columns has no derivative");
  const Tensor& q = out.value;
  const SymInt k = q.size(-1);
  const SymInt extra = a.size(-1) - k;
  const Tensor gr = out.GradOrZeros(1);
  const Tensor square = H(Columns(out.values[1], 0, k));
  Tensor gq = out.GradOrZeros(0);
  Tensor beside;
  if (!extra.Is(0)) {
    const Tensor gv = Columns(gr, k, extra);
    beside = Mul({q, gv});
    gq = gq + Mul({q, Columns(out.values[1], k, extra), H(gv)});
  }
  const Tensor from_r = Mul({Columns(gr, 0, k), square});
  const Tensor upper = triu(from_r - Mul({H(q), gq}));
  const Tensor diagonal = clang::real(clang::diagonal(upper));
  const Tensor middle = WithDiagonal(upper + H(upper), diagonal);
  const Tensor ga = DivideOnRight(gq + Mul({q, middle}), square, kLower);
  return beside.defined() ? clang::cat({ga, beside}, -1) : ga;
}

Gradients HouseholderProduct(const Backward& out, const Tensor& input, const Tensor& tau) {
  const SymInt size = input.size(-2);
  return out.Each(ReflectorGradients(Enlarged(out.grad, size, size), input, tau));
}

Gradients Ormqr(const Backward& out, const Tensor& self, const Tensor& tau, const Tensor& other,
                bool left, bool transpose) {
  TensorPair reflectors;
  if (out.Needs(0) || out.Needs(1)) {
    const Tensor applied = left ? Mul({out.grad, H(other)}) : Mul({H(other), out.grad});
    reflectors = ReflectorGradients(transpose ? H(applied) : applied, self, tau);
  }
  return out.Each(std::get<0>(reflectors), std::get<1>(reflectors),
                  [&] { return ormqr(self, tau, out.grad, left, !transpose); });
}

// The vectors keep their length of 1.
Tensor Eig(const Backward& out) {
  const Tensor& v = out.values[1];
  Tensor middle;
  if (out.grads[1].defined()) {
    const Tensor projected = Mul({H(v), out.grads[1]});
    const Tensor stretch = AsRow(clang::real(clang::diagonal(projected)));
    const Tensor turned = projected - Mul({H(v), v * stretch});
    const Tensor mixed = turned / Gaps(Conj(out.value));
    middle = WithDiagonal(mixed, out.GradOrZeros(0));
  } else {
    middle = DiagonalMatrix(out.grad);
  }
  const Tensor adjoint = H(v);
  return linalg_solve(adjoint, Mul({middle, adjoint}), true);
}

Tensor Eigh(const Backward& out, const Tensor& /*a*/, std::string_view /*uplo*/, bool compute_v) {
  TM_CHECK(compute_v, "the derivative needs the eigenvectors: pass compute_v=True");
  const Tensor& v = out.values[1];
  if (!out.grads[1].defined()) return Mul({v * AsRow(out.grad), H(v)});
  const Tensor turned = Skew(Mul({H(v), out.grads[1]})) * 0.5;
  const Tensor mixed = turned / Gaps(out.value);
  return Mul({v, WithDiagonal(mixed, out.GradOrZeros(0)), H(v)});
}

Tensor Svd(const Backward& out, const Tensor& a, bool /*full_matrices*/, bool compute_uv,
           std::optional<std::string_view> /*driver*/) {
  TM_CHECK(compute_uv, "the derivative needs the singular vectors: pass compute_uv=True");
  const SymInt k = ShorterSide(a);
  const Tensor u = Columns(out.value, 0, k);
  const Tensor& s = out.values[1];
  const Tensor vh = Rows(out.values[2], 0, k);
  const bool has_u = out.grads[0].defined();
  const bool has_v = out.grads[2].defined();
  if (!has_u && !has_v) return Mul({u * AsRow(out.grads[1]), vh});

  const Tensor gu = Columns(out.GradOrZeros(0), 0, k);
  const Tensor gvh = Rows(out.GradOrZeros(2), 0, k);
  const Tensor u_turn = Skew(Mul({H(u), gu}));
  const Tensor v_turn = Skew(Mul({vh, H(gvh)}));
  const Tensor from_u = u_turn * AsRow(s);
  const Tensor turns = from_u + v_turn * AsColumn(s);
  Tensor middle = turns / Gaps(s * s);
  if (out.grads[1].defined()) middle = middle + DiagonalMatrix(out.grads[1]);
  // Complex vectors may also change their phase.
  if (IsComplex(a.dtype()) && has_u && has_v) {
    const Tensor phases = clang::diagonal(u_turn);
    middle = middle + DiagonalMatrix(phases / (s * 2));
  }
  Tensor ga = Mul({u, middle, vh});
  // The longer vectors may leave the space that they span.
  if (has_u && !Provable(a.size(-2) <= k)) {
    const Tensor scaled = gu / AsRow(s);
    ga = ga + Mul({scaled - Mul({u, Mul({H(u), scaled})}), vh});
  }
  if (has_v && !Provable(a.size(-1) <= k)) {
    const Tensor scaled = gvh / AsColumn(s);
    ga = ga + Mul({u, scaled - Mul({scaled, H(vh), vh})});
  }
  return ga;
}

// A function's derivative in the direction E is a corner of that function of [[A, E], [0, A]].
Tensor MatrixExp(const Backward& out, const Tensor& self) {
  const SymInt size = self.size(-1);
  const Tensor a = H(self);
  const Tensor blocks = clang::cat({clang::cat({a, out.grad}, -1), clang::pad(a, {size}, {0})}, -2);
  return Columns(Rows(matrix_exp(blocks), 0, size), size, size);
}

}  // namespace tensormeta::torch::gradient_of
