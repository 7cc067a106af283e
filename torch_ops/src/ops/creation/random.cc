#include "tensormeta/torch_ops/random.h"

#include <cmath>
#include <cstdint>

#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "factories.h"
#include "nested/rules.h"
#include "pointwise.h"
#include "prims/internal/flop_rules.h"
#include "tensormeta/clang_ops/random.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/random.h"

namespace tensormeta::torch {
namespace {

using MaybeFormat = std::optional<MemoryFormat>;

template <const prims::DrawOp& draw>
Tensor Drawn(SymInts size, const Options& options) {
  return draw(size, DTypeOf(options), DeviceOf(options));
}

template <const prims::DrawOp& draw>
Tensor DrawnLike(const Tensor& self, MaybeFormat format, const Options& options) {
  return WithStrides(Drawn<draw>(self.shape(), OptionsLike(options, self)),
                     StridesLike(self, format));
}

// The greatest number up to which `dtype` holds every whole number, or else the greatest int64.
int64_t LastExactInteger(DType dtype) {
  if (IsInexact(dtype)) return static_cast<int64_t>(2 / Epsilon(dtype));
  return dtype == kUInt64 ? INT64_MAX : Highest(dtype).integer();
}

Tensor IntegersFrom(SymInt low, SymInt high, SymInts size, const Options& options) {
  const DType dtype = DTypeOr(options, kInt64);
  CheckShape(size);
  TM_CHECK(low < high, "the lower bound (", low, ") must be below the upper (", high, ")");
  Checked(dtype, kAnyReal);
  if (dtype != kInt64) {
    TM_CHECK((Scalar(low) >= Lowest(dtype)) & (Scalar(high - 1) <= Highest(dtype)), dtype,
             " does not hold all the numbers from ", low, " to ", high - 1);
  }
  // Raises for a shape that is too large.
  const Tensor model(size, kInt64);
  return clang::convert(prims::randint(size, low, high, DeviceOf(options)), dtype);
}

Tensor Integers(SymInt high, SymInts size, const Options& options) {
  return IntegersFrom(0, high, size, options);
}

Tensor IntegersFromLike(const Tensor& self, SymInt low, SymInt high, MaybeFormat format,
                        const Options& options) {
  return WithStrides(IntegersFrom(low, high, self.shape(), OptionsLike(options, self)),
                     StridesLike(self, format));
}

Tensor IntegersLike(const Tensor& self, const Operand& high, MaybeFormat format,
                    const Options& options) {
  CheckNotComplex(high, "high");
  TM_CHECK(high.shape().empty(), "high must be a number or a 0-d tensor");
  const Scalar end = high.is_tensor() ? ReadScalar(high.tensor()) : high.number();
  return IntegersFromLike(self, 0, ToSymInt(end), format, options);
}

Tensor RandomFrom(const Tensor& self, SymInt from, std::optional<SymInt> to) {
  const int64_t last = LastExactInteger(Checked(self.dtype(), kAnyReal));
  const SymInt end = to.value_or(last == INT64_MAX ? last : last + 1);
  return WithStrides(Replacing(self, IntegersFromLike(self, from, end, {}, {})),
                     PreservedStrides(self));
}

Tensor RandomTo(const Tensor& self, SymInt to) { return RandomFrom(self, 0, to); }

Tensor Random(const Tensor& self) { return RandomFrom(self, 0, std::nullopt); }

Tensor Permutation(SymInt n, const Options& options) {
  const DType dtype = DTypeOr(options, kInt64);
  TM_CHECK(n >= 0, "n (", n, ") must not be negative");
  Checked(dtype, kReals);
  // Eager lets bfloat16 round.
  TM_CHECK(dtype == kInt64 || dtype == kBFloat16 || Require(n - 1 <= LastExactInteger(dtype)),
           dtype, " does not hold all the numbers below ", n);
  if (options.requires_grad) CheckCanRequireGrad(dtype);
  return Tensor({n}, dtype, DeviceOf(options))
      .SetFlag(Tensor::kRequiresGrad, options.requires_grad);
}

constexpr Trait kLike = kRandom | kOwnLayout;

}  // namespace

TM_TORCH_FAMILY(random);

TM_OP(rand, Drawn<clang::uniform>, "rand(*size, **options)", kRandom | kOut);
TM_OP(randn, Drawn<clang::normal>, "randn(*size, **options)", kRandom | kOut);
TM_OP(randint, Integers, "randint(high, size, **options)", kRandom | kOut);
TM_OP(randint_low, IntegersFrom, "randint.low(low, high, size, **options)", kRandom | kOut);
TM_OP(randperm, Permutation, "randperm(n, **options)", kRandom | kOut | kLeaf);

TM_OP(rand_like, DrawnLike<clang::uniform>, "rand_like(self, *, memory_format=None, **options)",
      kLike);
TM_OP(randn_like, DrawnLike<clang::normal>, "randn_like(self, *, memory_format=None, **options)",
      kLike);
TM_OP(randint_like, IntegersLike, "randint_like(self, high, *, memory_format=None, **options)",
      kLike);
TM_OP(randint_like_low, IntegersFromLike,
      "randint_like.low_dtype(self, low, high, *, memory_format=None, **options)", kLike);

TM_OP(random, Random, "aten::random(self)", kLike | kInPlace, kReals | kBool);
TM_OP(random_to, RandomTo, "aten::random.to(self, to)", kLike | kInPlace);
TM_OP(random_from, RandomFrom, "aten::random.from(self, from, to)", kLike | kInPlace);

TM_ALIAS("Tensor.random_", "aten.random_");

TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_RULE(NestedRules, nested::Unchanged, rand_like, randn_like, randint_like, randint_like_low);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::Loop, this_family);

}  // namespace tensormeta::torch
