#include "tensormeta/torch_ops/windows.h"

#include <numbers>

#include "pointwise.h"

namespace tensormeta::torch {
namespace {

// `curve` gives the window's values at positions from -1 to 1.
Tensor Window(SymInt length, bool periodic, const Options& options,
              absl::FunctionRef<Tensor(const Tensor&)> curve) {
  const DType dtype = DTypeOf(options);
  TM_CHECK(IsInexact(dtype), "dtype must be floating point, not ", dtype);
  TM_CHECK(length >= 0, "window_length (", length, ") must not be negative");
  if (Provable(length <= 1)) return clang::full({length}, 1, dtype, DeviceOf(options));
  Checked(dtype, kFloats);
  const SymInt intervals = Max(periodic ? length : length - 1, 1);
  const Tensor doubled = clang::Iota(length, DeviceOf(options)) * 2 - intervals;
  Tensor values = curve(clang::convert(doubled, ComputeType(dtype)) / intervals);
  if (!Provable(length > 1)) {
    values = clang::where(clang::full({}, length == 1, kBool, values.device()), 1, values);
  }
  return clang::convert(values, dtype);
}

Tensor Bartlett(SymInt length, bool periodic, const Options& options) {
  return Window(length, periodic, options, [](const Tensor& x) { return 1 - clang::abs(x); });
}

Tensor Harmonic(const Tensor& x, double order) {
  return clang::cos(x * (order * std::numbers::pi));
}

Tensor Blackman(SymInt length, bool periodic, const Options& options) {
  return Window(length, periodic, options, [](const Tensor& x) {
    const Tensor first = Harmonic(x, 1) * 0.5 + 0.42;
    return first + Harmonic(x, 2) * 0.08;
  });
}

Tensor Hamming(SymInt length, bool periodic, double alpha, double beta, const Options& options) {
  return Window(length, periodic, options,
                [&](const Tensor& x) { return Harmonic(x, 1) * beta + alpha; });
}

Tensor Hann(SymInt length, bool periodic, const Options& options) {
  return Hamming(length, periodic, 0.5, 0.5, options);
}

Tensor Kaiser(SymInt length, bool periodic, double beta, const Options& options) {
  return Window(length, periodic, options, [&](const Tensor& x) {
    const Tensor peak = clang::bessel_i0(clang::Full({}, beta, x));
    return clang::bessel_i0(clang::sqrt(1 - x * x) * beta) / peak;
  });
}

}  // namespace

TM_TORCH_FAMILY(windows);

TM_OP(bartlett_window, Bartlett, "bartlett_window(window_length, periodic=True, **options)");
TM_OP(blackman_window, Blackman, "blackman_window(window_length, periodic=True, **options)");
TM_OP(hamming_window, Hamming,
      "hamming_window(window_length, periodic=True, alpha=0.54, beta=0.46, **options)");
TM_OP(hann_window, Hann, "hann_window(window_length, periodic=True, **options)");
TM_OP(kaiser_window, Kaiser, "kaiser_window(window_length, periodic=True, beta=12.0, **options)");

}  // namespace tensormeta::torch
