#include "tensormeta/torch_ops/ranges.h"

#include <algorithm>
#include <cmath>

#include "autocast_tables.h"
#include "pointwise.h"
#include "prims/internal/flop_rules.h"

namespace tensormeta::torch {
namespace {

void CheckProgression(const Scalar& start, const Scalar& end, const Scalar& step) {
  TM_CHECK(!start.is_complex() && !end.is_complex() && !step.is_complex(),
           "start, end and step must be real");
  TM_CHECK((step > 0) | (step < 0), "step must be above or below 0, not ", step);
  for (const Scalar& bound : {start, end}) {
    TM_CHECK(!bound.is_constant() || std::isfinite(bound.real()), "start (", start, ") and end (",
             end, ") must be finite");
  }
  TM_CHECK(((step > 0) & (end >= start)) | ((step < 0) & (end <= start)), "a step of ", step,
           " leads from ", start, " away from the end, ", end);
}

// start, start + step, ... Eager does the sums in 64 bits.
Tensor Progression(const Scalar& start, const Scalar& step, SymInt length, DType dtype,
                   Device device) {
  // Raises for a length that is too large.
  const Tensor model({length}, dtype);
  const Scalar first = CastNumber(start, dtype);
  const Scalar gap = CastNumber(step, dtype);
  Tensor values = clang::Iota(length, device);
  if (first.is_float() || gap.is_float()) values = clang::convert(values, kFloat64);
  if (!gap.Is(1)) values = values * gap;
  if (!first.Is(0)) values = values + first;
  return clang::convert(values, dtype);
}

SymInt WholeSteps(SymInt span, SymInt step) { return -FloorDiv(-span, step); }

Tensor ArangeFrom(const Scalar& start, const Scalar& end, const Scalar& step,
                  const Options& options) {
  const bool whole = start.is_integral() && end.is_integral() && step.is_integral();
  const DType dtype = DTypeOr(options, whole ? kInt64 : context.default_dtype);
  CheckProgression(start, end, step);
  Checked(dtype, kReals);
  if (!whole && dtype != kInt64) {
    return Progression(start, step, CeilToInt((end - start) / step), dtype, DeviceOf(options));
  }
  // For int64 alone, eager truncates the arguments before it counts.
  TM_CHECK_VALUE(ToSymInt(step) != 0, "step (", step, ") becomes 0 as an integer");
  const SymInt length = WholeSteps(ToSymInt(end) - ToSymInt(start), ToSymInt(step));
  return Progression(start, step, length, dtype, DeviceOf(options));
}

Tensor Arange(const Scalar& end, const Options& options) { return ArangeFrom(0, end, 1, options); }

Tensor Range(const Scalar& start, const Scalar& end, const Scalar& step, const Options& options) {
  const DType dtype = Checked(DTypeOf(options), kReals);
  const Scalar first = CastNumber(start, dtype);
  const Scalar last = CastNumber(end, dtype);
  const Scalar gap = CastNumber(step, dtype);
  CheckProgression(first, last, gap);
  return Progression(first, gap, FloorToInt((last - first) / gap) + 1, dtype, DeviceOf(options));
}

DType SpacedType(const Operand& start, const Operand& end, SymInt steps, const Options& options) {
  TM_CHECK(start.shape().empty() && end.shape().empty(),
           "start and end must be numbers or 0-d tensors");
  TM_CHECK(steps >= 0, "steps (", steps, ") must not be negative");
  const bool complex = std::max(start.kind(), end.kind()) == NumberKind::kComplex;
  const DType dtype =
      DTypeOr(options, DefaultType(complex ? NumberKind::kComplex : NumberKind::kFloat));
  TM_CHECK(!complex || IsComplex(dtype), "complex ends need a complex dtype, not ", dtype);
  // Eager has no need of a kernel for one element.
  if (!Provable(steps <= 1)) Checked(dtype, kNumbers);
  return dtype;
}

// Evenly spaced values in 64 bits, between ends that are rounded to `dtype`. Each is measured from
// the nearer end, which makes both exact.
Tensor Spaced(const Operand& start, const Operand& end, SymInt steps, DType dtype, Device device) {
  const DType wide = IsComplex(dtype) ? kComplex128 : kFloat64;
  const auto widened = [&](const Operand& bound) {
    if (!bound.is_tensor() && !steps.Is(0)) CheckFillValue(bound.number(), dtype, steps);
    const Tensor rounded = bound.is_tensor() ? clang::convert(bound.tensor(), dtype)
                                             : clang::full({}, bound.number(), dtype, device);
    return clang::to_device(clang::convert(rounded, wide), device);
  };
  const Tensor first = widened(start);
  const Tensor last = steps.Is(1) ? first : widened(end);
  const Tensor gap = (last - first) / Max(steps - 1, 1);
  const Tensor index = clang::Iota(steps, device);
  const Tensor from_start = first + gap * index;
  const Tensor from_end = last - gap * (steps - 1 - index);
  return clang::where(clang::lt(index, Max(FloorDiv(steps, 2), 1)), from_start, from_end);
}

Tensor Linspace(const Operand& start, const Operand& end, SymInt steps, const Options& options) {
  const DType dtype = SpacedType(start, end, steps, options);
  return clang::convert(Spaced(start, end, steps, dtype, DeviceOf(options)), dtype);
}

Tensor Logspace(const Operand& start, const Operand& end, SymInt steps, double base,
                const Options& options) {
  const DType dtype = SpacedType(start, end, steps, options);
  const DType ends = steps.Is(1) && !IsComplex(dtype) ? kFloat64 : dtype;
  return clang::convert(clang::pow(base, Spaced(start, end, steps, ends, DeviceOf(options))),
                        dtype);
}

Tensor Rectangle(SymInt n, SymInt m, const Options& options) {
  TM_CHECK((n >= 0) & (m >= 0), "the sizes (", n, " and ", m, ") must not be negative");
  const DType dtype = Checked(DTypeOf(options), kCommonDTypes | kFloat8s);
  const Tensor rows = clang::positions({n, m}, 0, DeviceOf(options));
  return clang::convert(clang::eq(rows, clang::positions({n, m}, 1, DeviceOf(options))), dtype);
}

Tensor Identity(SymInt n, const Options& options) { return Rectangle(n, n, options); }

// The number of elements on and below a diagonal.
SymInt LowerCount(SymInt rows, SymInt columns, SymInt offset) {
  offset = Min(Max(offset, -rows), columns);
  // Three triangles, by inclusion and exclusion, with rows of 1, 2, ... n elements.
  const auto triangle = [](SymInt n) { return FloorDiv(Max(n, 0) * (Max(n, 0) + 1), 2); };
  return triangle(rows + offset) - triangle(offset) - triangle(rows + offset - columns);
}

DType IndexType(SymInt row, SymInt col, const Options& options) {
  TM_CHECK((row >= 0) & (col >= 0), "row (", row, ") and col (", col, ") must not be negative");
  return Checked(DTypeOr(options, kInt64), kInt32 | kInt64);
}

Tensor LowerIndices(SymInt row, SymInt col, SymInt offset, const Options& options) {
  const DType dtype = IndexType(row, col, options);
  return Tensor({2, Max(LowerCount(row, col, offset), 0)}, dtype, DeviceOf(options));
}

// Half a turn makes the upper triangle a lower one, and reverses its order.
Tensor UpperIndices(SymInt row, SymInt col, SymInt offset, const Options& options) {
  const DType dtype = IndexType(row, col, options);
  const SymInt turned = col - row - Min(Max(offset, -row), col);
  const Tensor lower = tril_indices(row, col, turned, Options{dtype, DeviceOf(options)});
  const Tensor corner = clang::constant({row - 1, col - 1}, {2, 1}, kInt64, lower.device());
  return clang::convert(corner - clang::flip(lower, {1}), dtype);
}

}  // namespace

TM_TORCH_FAMILY(ranges);

TM_OP(arange, Arange, "arange(end, **options)", kOut);
TM_OP(arange_start_step, ArangeFrom, "arange.start_step(start, end, step=1, **options)", kOut);
TM_OP(range, Range, "range(start, end, step=1, **options)", kOut);
TM_OP(linspace, Linspace, "linspace(start, end, steps, **options)", kOut | kNoGrad);
TM_OP(logspace, Logspace, "logspace(start, end, steps, base=10.0, **options)", kOut | kNoGrad);
TM_OP(eye, Identity, "eye(n, **options)", kOut);
TM_OP(eye_m, Rectangle, "eye.m(n, m, **options)", kOut);
TM_OP(tril_indices, LowerIndices, "tril_indices(row, col, offset=0, **options)", kLeaf);
TM_OP(triu_indices, UpperIndices, "triu_indices(row, col, offset=0, **options)");

TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

}  // namespace tensormeta::torch
