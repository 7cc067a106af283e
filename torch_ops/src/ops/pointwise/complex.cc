#include "tensormeta/torch_ops/complex.h"

#include <numbers>

#include "autocast_tables.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"
#include "forms.h"
#include "nested/rules.h"
#include "pointwise.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::torch {
namespace {

void CheckParts(const Tensor& a, const Tensor& b, std::string_view names) {
  constexpr DTypeSet kParts = kFullFloats | kFloat16;
  TM_CHECK(kParts.Has(a.dtype()) && kParts.Has(b.dtype()), names, " must be ", kParts, ", not ",
           a.dtype(), " and ", b.dtype());
  CheckSameDType(a, b, names);
}

Tensor FromParts(const Tensor& real, const Tensor& imag) {
  CheckParts(real, imag, "real and imag");
  return clang::complex(real, imag);
}

Tensor Polar(const Tensor& abs, const Tensor& angle) {
  CheckParts(abs, angle, "abs and angle");
  const auto formula = [](const Tensor& r, const Tensor& theta) {
    const Tensor real = r * clang::cos(theta);
    return clang::complex(real, r * clang::sin(theta));
  };
  return Fuse(Checked(abs.dtype(), kFullFloats), formula, abs, angle);
}

Tensor Angle(const Tensor& self) {
  if (IsComplex(self.dtype())) {
    const Tensor y = clang::imag(self);
    return WithFormat(clang::atan2(y, clang::real(self)), MemoryFormat::kContiguous);
  }
  return Fuse(self, [](const Tensor& x) {
    const Tensor on_axis = clang::convert(clang::lt(x, 0), x.dtype()) * std::numbers::pi;
    return clang::where(clang::IsNan(x), x, on_axis);
  });
}

// Only the result for a complex input may be cast.
Tensor AbsOut(const Tensor& self, const Tensor& out) {
  TM_CHECK(IsComplex(self.dtype()) || out.dtype() == self.dtype(),
           "out must have the input's dtype, ", self.dtype(), ", not ", out.dtype());
  return WriteOut(abs_out, {self}, out, abs(self));
}

Tensor ConjPhysical(const Tensor& self) {
  return IsComplex(self.dtype()) ? clang::clone(clang::conj(self)) : self;
}

Tensor ConjPhysicalInPlace(const Tensor& self) {
  CheckWritable(self);
  return IsComplex(self.dtype()) ? WriteInPlace(self, ConjPhysical(self)) : self;
}

Tensor ConjPhysicalOut(const Tensor& self, const Tensor& out) {
  CheckSameDType(self, out, "input and out");
  return WriteOut(conj_physical, {self}, out, ConjPhysical(self));
}

template <Tensor::Flag kPending>
Tensor Resolved(const Tensor& self) {
  return self.Has(kPending) ? clang::clone(self) : self;
}

}  // namespace

TM_TORCH_FAMILY(complex);

TM_OP(complex, FromParts, "complex(real, imag)", kOut | kExactOut | kOwnLayout);
TM_OP(polar, Polar, "polar(abs, angle)", kOut | kExactOut | kOwnLayout);

TM_OP(abs, Unary<clang::abs>, "abs(self)", kMethod | kInPlace | kExactOut | kOwnLayout,
      kNumbers | kComplex32 | (kFloat8s - kFloat8E8M0FNU));
TM_OP(abs_out, AbsOut, "abs.out(self, *, out)", kWritesOut);
TM_OP(angle, Angle, "angle(self)", kMethod | kOut | kOwnLayout, kAnyNumber);

TM_OP(real, Unary<clang::real>, "real(self)", kProperty | kView);
TM_OP(imag, Unary<clang::imag>, "imag(self)", kProperty | kView);
TM_OP(conj, Unary<clang::conj>, "conj(self)", kMethod | kView);
TM_OP(conj_view, Unary<clang::conj>, "_conj(self)", kMethod | kView, kComplexes | kComplex32);
TM_OP(neg_view, Unary<prims::neg_view>, "_neg_view(self)", kMethod | kView);

TM_OP(conj_physical, ConjPhysical, "conj_physical(self)", kMethod | kView);
TM_OP(conj_physical_, ConjPhysicalInPlace, "conj_physical_(self)", kMethod | kMutates);
TM_OP(conj_physical_out, ConjPhysicalOut, "conj_physical.out(self, *, out)", kWritesOut);
TM_OP(conj_copy, ConjPhysical, "aten::_conj_physical(self)", kLikeInput,
      kCommonDTypes | kComplex32);
TM_OP(resolve_conj, Resolved<Tensor::kConj>, "resolve_conj(self)", kMethod | kView);
TM_OP(resolve_neg, Resolved<Tensor::kNeg>, "resolve_neg(self)", kMethod | kView);

TM_ALIAS("absolute", "abs");
TM_ALIAS("Tensor.__abs__", "Tensor.abs");

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, polar);
TM_RULE(NestedRules, nested::Elementwise, this_family);
TM_RULE(CudaRules, {.widens = kBool}, abs);
TM_RULE(CudaRules, {.widens = kComplex32, .lacks = kHalves}, angle);

TM_GRADIENT_IF(angle, [](const Tensor& self) { return !IsComplex(self.dtype()); }, ZeroGradient);

}  // namespace tensormeta::torch
