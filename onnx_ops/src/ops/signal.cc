// Fourier transforms, windows and mel filters. Complex values are pairs along a last axis.
#include <numbers>

#include "family.h"
#include "tensormeta/prims/fourier.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::onnx {
namespace {

Tensor AsComplex(const Tensor& pairs) {
  CheckMinRank(pairs, 2, "the signal");
  const int64_t parts = GuardInt(pairs.size(-1));
  TM_CHECK(parts == 1 || parts == 2, "the signal's last size must be 1 if it is real, or 2, not ",
           parts);
  const Tensor wide = Widen(pairs);
  const Tensor real = clang::select(wide, -1, 0);
  return clang::complex(real, parts == 2 ? Operand(clang::select(wide, -1, 1)) : 0.0);
}

// Cut, or padded with zeros, to `length` along `axis`.
Tensor Fitted(const Tensor& a, int64_t axis, SymInt length) {
  if (Provable(length <= a.size(axis))) return clang::narrow(a, axis, 0, length);
  const Shape none(a.rank());
  return clang::narrow(clang::pad(a, none, WithSize(none, axis, length), 0), axis, 0, length);
}

Tensor Spectrum(const Tensor& signal, int64_t axis, bool onesided, DType dtype) {
  const Tensor whole = prims::fft(signal, {axis}, false);
  const Tensor kept =
      onesided ? clang::narrow(whole, axis, 0, FloorDiv(signal.size(axis), 2) + 1) : whole;
  return convert(prims::view_as_real(kept), dtype);
}

Tensor DFT(const Tensor& input, const MaybeTensor& dft_length, const MaybeAxes& given_axis,
           bool inverse, bool onesided, int64_t opset) {
  TM_CHECK(!given_axis || given_axis->size() == 1, "axis must have one element");
  const Tensor signal = AsComplex(input);
  const int64_t axis = Axis(given_axis ? given_axis->front() : opset < 20 ? 1 : -2, input.rank());
  TM_CHECK_INDEX(axis < signal.rank(),
                 "the last axis holds real and imaginary parts, and cannot be transformed");
  const bool to_real = inverse && onesided;
  const SymInt length = dft_length ? IntegerIn(*dft_length, "dft_length")
                        : to_real  ? 2 * (signal.size(axis) - 1)
                                   : signal.size(axis);
  TM_CHECK(length > 0, "the length must be positive, not ", length);
  if (!inverse) return Spectrum(Fitted(signal, axis, length), axis, onesided, input.dtype());
  const Tensor sums =
      to_real ? clang::unsqueeze(
                    prims::irfft(Fitted(signal, axis, FloorDiv(length, 2) + 1), axis, length), {-1})
              : prims::view_as_real(prims::fft(Fitted(signal, axis, length), {axis}, true));
  return convert(sums / length, input.dtype());
}

Tensor STFT(const Tensor& given, const Tensor& frame_step, const MaybeTensor& window,
            const MaybeTensor& frame_length, bool onesided) {
  // Exporters leave out the last axis of a real signal.
  const Tensor signal = given.rank() == 2 ? clang::unsqueeze(given, {2}) : given;
  CheckRank(signal, 3, "signal");
  if (window) CheckRank(*window, 1, "window");
  const SymInt step = IntegerIn(frame_step, "frame_step");
  const SymInt length = window         ? window->size(0)
                        : frame_length ? IntegerIn(*frame_length, "frame_length")
                                       : signal.size(1);
  TM_CHECK(Require(step > 0) && Require(length > 0) && Require(length <= signal.size(1)),
           "frames of ", length, " every ", step, " do not fit a signal of ", signal.size(1));
  const Tensor frames = prims::unfold(AsComplex(signal), 1, length, step);
  return Spectrum(window ? frames * Widen(*window) : frames, 2, onesided, signal.dtype());
}

// The phase of each sample of a window, from 0 to 2 pi.
Tensor Phases(const Tensor& size, bool periodic) {
  const SymInt count = SizeIn(AsScalar(size, "size"));
  return Positions(count, kFloat64, size) * (2 * std::numbers::pi) / (periodic ? count : count - 1);
}

Tensor HannWindow(const Tensor& size, bool periodic, DType dtype) {
  return convert(0.5 - clang::cos(Phases(size, periodic)) * 0.5, dtype);
}

Tensor HammingWindow(const Tensor& size, bool periodic, DType dtype, std::optional<double> alpha,
                     std::optional<double> beta, int64_t opset) {
  const double mean = alpha.value_or(opset < 29 ? 25.0 / 46 : 0.54);
  return convert(
      mean - clang::cos(Phases(size, periodic)) * beta.value_or(opset < 29 ? 21.0 / 46 : 0.46),
      dtype);
}

Tensor BlackmanWindow(const Tensor& size, bool periodic, DType dtype) {
  const Tensor phases = Phases(size, periodic);
  const Tensor first = 0.42 - clang::cos(phases) * 0.5;
  return convert(first + clang::cos(phases * 2) * 0.08, dtype);
}

Tensor MelWeightMatrix(const Tensor& num_mel_bins, const Tensor& dft_length,
                       const Tensor& sample_rate, const Tensor& lower, const Tensor& upper,
                       DType dtype) {
  const SymInt mels = SizeIn(AsScalar(num_mel_bins, "num_mel_bins"));
  const SymInt length = SizeIn(AsScalar(dft_length, "dft_length"));
  const auto mel_of = [](const Tensor& hertz) {
    return clang::log10(convert(AsScalar(hertz, "an edge"), kFloat64) / 700 + 1);
  };
  const Tensor low = mel_of(lower);
  const Tensor step = (mel_of(upper) - low) / (mels + 2);
  const Tensor hertz =
      (clang::pow(10, Positions(mels + 2, kFloat64, lower) * step + low) - 1) * 700;
  const Tensor scaled = hertz * (length + 1);
  const Tensor edges = clang::floor(scaled / AsScalar(sample_rate, "sample_rate"));
  const Tensor peaks = clang::narrow(edges, 0, 1, mels);
  const Tensor past_peak =
      clang::unsqueeze(Positions(FloorDiv(length, 2) + 1, kFloat64, lower), {1}) - peaks;
  const Tensor rise = peaks - clang::narrow(edges, 0, 0, mels);
  const Tensor fall = clang::narrow(edges, 0, 2, mels) - peaks;
  const Tensor widths = clang::maximum(clang::where(clang::lt(past_peak, 0), rise, fall), 1);
  return convert(clang::maximum(1 - clang::abs(past_peak) / widths, 0), dtype);
}

}  // namespace

TM_ONNX_FAMILY(signal);
TM_ONNX_OP(DFT,
           "DFT(input, dft_length=None, axis=None, *, inverse=False, onesided=False, opset=29)",
           kFloats);
TM_ONNX_OP(STFT, "STFT(signal, frame_step, window=None, frame_length=None, *, onesided=True)",
           kFloats);
TM_ONNX_OP(HannWindow, "HannWindow(size, *, periodic=True, output_datatype=float32)",
           kInt32 | kInt64);
TM_ONNX_OP(HammingWindow,
           "HammingWindow(size, *, periodic=True, output_datatype=float32, alpha=None, beta=None, "
           "opset=29)",
           kInt32 | kInt64);
TM_ONNX_OP(BlackmanWindow, "BlackmanWindow(size, *, periodic=True, output_datatype=float32)",
           kInt32 | kInt64);
TM_ONNX_OP(
    MelWeightMatrix,
    "MelWeightMatrix(num_mel_bins, dft_length, sample_rate, lower_edge_hertz, upper_edge_hertz, *, "
    "output_datatype=float32)",
    kInt32 | kInt64);

}  // namespace tensormeta::onnx
