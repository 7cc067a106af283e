#include "tensormeta/torch_ops/spectrograms.h"

#include "autocast_tables.h"
#include "spectra.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/prims/views.h"
#include "tensormeta/torch_ops/padding.h"

namespace tensormeta::torch {
namespace {

using OptionalSize = std::optional<SymInt>;
using OptionalBool = std::optional<bool>;

// How a signal is cut into frames.
struct Framing {
  SymInt hop;
  SymInt window_length;
  // With n_fft elements, of which the window's own are in the middle.
  Tensor window;
};

Framing FramingOf(const Tensor& self, SymInt n_fft, OptionalSize hop_length,
                  OptionalSize win_length, const MaybeTensor& window) {
  const SymInt hop = hop_length.value_or(FloorDiv(n_fft, 4));
  const SymInt length = win_length.value_or(n_fft);
  TM_CHECK(hop > 0, "hop_length (", hop, ") must be positive");
  TM_CHECK((length > 0) & (length <= n_fft), "win_length (", length, ") must be from 1 to n_fft (",
           n_fft, ")");
  if (window) {
    CheckSameDevice(self, *window, "input and window");
    TM_CHECK(Equal(window->shape(), {length}), "window must have shape [", length, "], not ",
             window->shape());
  }
  const Tensor own =
      window ? *window : clang::full({length}, 1, RealType(self.dtype()), self.device());
  if (Provable(length == n_fft)) return {hop, length, own};
  const SymInt left = FloorDiv(n_fft - length, 2);
  return {hop, length, clang::pad(own, {left}, {n_fft - length - left})};
}

void CheckSignalRank(const Tensor& self) {
  TM_CHECK(self.rank() == 1 || self.rank() == 2, "input must have 1 or 2 dimensions, not ",
           self.rank());
}

Tensor Uncentered(const Tensor& self, SymInt n_fft, OptionalSize hop_length,
                  OptionalSize win_length, const MaybeTensor& window, bool normalized,
                  OptionalBool onesided, OptionalBool return_complex,
                  OptionalBool align_to_window) {
  const bool complex = IsComplex(self.dtype()) || (window && IsComplex(window->dtype()));
  TM_CHECK(return_complex || complex, "a real input needs return_complex: pass True");
  TM_CHECK(IsInexact(self.dtype()), "input must be floating point or complex, not ", self.dtype());
  CheckSignalRank(self);
  TM_CHECK((n_fft > 0) & (n_fft <= self.size(-1)), "n_fft (", n_fft,
           ") must be from 1 to the signal's length, ", self.size(-1));
  const Framing framing = FramingOf(self, n_fft, hop_length, win_length, window);
  TM_CHECK(!complex || !onesided.value_or(false), "a complex signal has no one-sided transform");

  Tensor signal = self.rank() == 1 ? clang::unsqueeze(self, {0}) : self;
  if (align_to_window.value_or(false)) {
    // Frames are counted by the window's length, and the signal grows to hold them whole.
    const SymInt spare = n_fft - framing.window_length;
    signal = clang::pad(signal, {FloorDiv(spare, 2)}, {CeilDiv(spare, 2)});
  }
  Tensor frames = prims::unfold(signal, 1, n_fft, framing.hop);
  if (window || !Provable(framing.window_length == n_fft)) frames = frames * framing.window;
  CheckTransformable(frames.dtype(), frames.device());

  const Scaling scaling = normalized ? Scaling::kByRootOfSize : Scaling::kNone;
  Tensor spectrum = complex ? ComplexToComplex(frames, {2}, scaling, true)
                            : RealToComplex(frames, {2}, scaling, onesided.value_or(true));
  spectrum = clang::transpose(spectrum, 1, 2);
  if (self.rank() == 1) spectrum = clang::squeeze(spectrum, {0});
  return return_complex.value_or(true) ? spectrum : prims::view_as_real(spectrum);
}

Tensor Stft(const Tensor& self, SymInt n_fft, OptionalSize hop_length, OptionalSize win_length,
            const MaybeTensor& window, bool center, std::string_view pad_mode, bool normalized,
            OptionalBool onesided, OptionalBool return_complex, OptionalBool align_to_window) {
  TM_CHECK(!center || !align_to_window, "align_to_window needs center=False");
  Tensor signal = self;
  if (center) {
    CheckSignalRank(self);
    const Dims added = DimRange(0, 3 - self.rank());
    const SymInt half = FloorDiv(n_fft, 2);
    signal = clang::squeeze(
        pad(clang::unsqueeze(self, added), {half, half}, pad_mode, std::nullopt), added);
  }
  return Uncentered(signal, n_fft, hop_length, win_length, window, normalized, onesided,
                    return_complex, align_to_window);
}

// Sums [batch, count, size] frames that start `hop` apart into [batch, length] signals.
Tensor OverlapAdd(const Tensor& frames, SymInt hop, SymInt length) {
  const SymInts grid = frames.shape().subspan(1);
  const Tensor starts = clang::positions(grid, 0, frames.device()) * hop;
  const Tensor places = clang::flatten(starts + clang::positions(grid, 1, frames.device()));
  const Tensor values = clang::flatten(frames, 1, 2);
  const Tensor silence = clang::Full({frames.size(0), length}, 0, frames);
  return clang::scatter(silence, 1, clang::expand(places, values.shape()), values, "sum");
}

Tensor InverseStft(const Tensor& self, SymInt n_fft, OptionalSize hop_length,
                   OptionalSize win_length, const MaybeTensor& window, bool center, bool normalized,
                   OptionalBool onesided, OptionalSize length, bool return_complex) {
  TM_CHECK(IsComplex(self.dtype()),
           "input must be complex, as stft gives with return_complex=True");
  TM_CHECK_INDEX(self.rank() >= 2, "input must have frequencies and frames as dimensions");
  TM_CHECK(self.rank() <= 3, "input must have 2 or 3 dimensions, not ", self.rank());
  TM_CHECK(self.numel() > 0, "input must not be empty");
  CheckTransformable(self.dtype(), self.device());
  const SymInt frequencies = self.size(-2);
  const SymInt half = FloorDiv(n_fft, 2) + 1;
  const bool halved = onesided ? *onesided : Guard(frequencies != n_fft);
  TM_CHECK(frequencies == (halved ? half : n_fft), "with n_fft=", n_fft, " there must be ",
           halved ? half : n_fft, " frequencies, not ", frequencies);
  const Framing framing = FramingOf(self, n_fft, hop_length, win_length, window);
  TM_CHECK(framing.hop <= framing.window_length, "hop_length (", framing.hop,
           ") must not exceed win_length (", framing.window_length, ")");
  TM_CHECK(!return_complex || !halved, "a one-sided input has a real inverse, so return_complex ",
           "must be False");
  TM_CHECK(return_complex || !IsComplex(framing.window.dtype()),
           "a complex window needs return_complex=True");

  const Tensor spectra = clang::transpose(self.rank() == 2 ? clang::unsqueeze(self, {0}) : self);
  const Scaling scaling = normalized ? Scaling::kByRootOfSize : Scaling::kBySize;
  const Tensor frames =
      return_complex ? ComplexToComplex(spectra, {2}, scaling, false)
                     : ComplexToReal(clang::narrow(spectra, 2, 0, half), {2}, scaling, n_fft);

  const SymInt covered = n_fft + framing.hop * (self.size(-1) - 1);
  const SymInt start = center ? FloorDiv(n_fft, 2) : 0;
  const SymInt wanted = length.value_or(covered - 2 * start);
  TM_CHECK(wanted > 0, "the signal would have ", wanted, " samples, and must have at least one");
  const auto summed = [&](const Tensor& a) {
    return clang::slice(OverlapAdd(a, framing.hop, covered), 1, start, start + wanted);
  };
  const Tensor weights =
      summed(clang::expand(framing.window * framing.window, {1, self.size(-1), n_fft}));
  TM_CHECK(clang::RequireAll(clang::ge(clang::abs(weights), 1e-11)),
           "the windows leave a sample with no weight, so it cannot be recovered");
  Tensor signal = summed(frames * framing.window) / weights;
  const SymInt missing = wanted - signal.size(1);
  if (!Provable(missing == 0)) signal = clang::pad(signal, {0}, {missing});
  return self.rank() == 2 ? clang::squeeze(signal, {0}) : signal;
}

}  // namespace

TM_TORCH_FAMILY(spectrograms);

TM_OP(stft_uncentered, Uncentered,
      "aten::stft(self, n_fft, hop_length=None, win_length=None, window=None, normalized=False, "
      "onesided=None, return_complex=None, align_to_window=None)",
      kOwnLayout);
TM_OP(stft, Stft,
      "stft.center(self, n_fft, hop_length=None, win_length=None, window=None, center=True, "
      "pad_mode='reflect', normalized=False, onesided=None, return_complex=None, "
      "align_to_window=None)",
      kMethod | kOwnLayout);
TM_OP(istft, InverseStft,
      "istft(self, n_fft, hop_length=None, win_length=None, window=None, center=True, "
      "normalized=False, onesided=None, length=None, return_complex=False)",
      kMethod);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, stft_uncentered, stft);

}  // namespace tensormeta::torch
