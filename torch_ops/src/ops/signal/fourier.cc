#include "tensormeta/torch_ops/fourier.h"

#include "autocast_tables.h"
#include "cuda_rules.h"
#include "pointwise.h"
#include "spectra.h"
#include "tensormeta/torch_ops/padding.h"
#include "tensormeta/torch_ops/rearrange.h"

namespace tensormeta::torch {
namespace {

using Norm = std::optional<std::string_view>;
using OptionalSizes = std::optional<SymInts>;
using OptionalDims = std::optional<Ints>;

constexpr bool kForward = true;
constexpr bool kInverse = false;

Scaling ScalingFor(Norm norm, bool forward) {
  const std::string_view scaled = norm.value_or("backward");
  if (scaled == "ortho") return Scaling::kByRootOfSize;
  TM_CHECK(scaled == "forward" || scaled == "backward",
           "norm must be 'backward', 'forward' or 'ortho', not ", Quoted(scaled));
  return (scaled == "forward") == forward ? Scaling::kBySize : Scaling::kNone;
}

// The dimensions to transform, and the size of the signal along each.
struct Signal {
  Dims dims;
  Shape sizes;
};

Signal SignalOf(const Tensor& self, OptionalSizes s, OptionalDims dim) {
  TM_CHECK_INDEX(self.rank() > 0 || !dim || dim->empty(),
                 "a 0-d tensor has no dimension to transform");
  const int64_t count = s ? std::ssize(*s) : self.rank();
  Signal signal;
  if (dim) signal.dims = CanonicalDims(*dim, self.rank());
  TM_CHECK(!s || !dim || s->size() == dim->size(), "s and dim must have the same length");
  TM_CHECK(count <= self.rank(), "s has ", count, " sizes, and the input only ", self.rank(),
           " dimensions");
  if (!dim) signal.dims = DimRange(self.rank() - count, self.rank());
  for (size_t i = 0; i < signal.dims.size(); ++i) {
    signal.sizes.push_back(s && !(*s)[i].Is(-1) ? (*s)[i] : self.size(signal.dims[i]));
  }
  return signal;
}

void CheckPoints(SymInt size) {
  TM_CHECK(size > 0, "a transform needs at least one point, not ", size);
}

void CheckHasDims(Ints dims) { TM_CHECK(!dims.empty(), "there must be a dimension to transform"); }

// `self` in a dtype that can be transformed, cut or padded with zeros to the signal's sizes.
Tensor Prepared(const Tensor& self, const Signal& signal, bool complex) {
  const DType dtype = InexactType(self.dtype());
  CheckTransformable(dtype, self.device());
  Tensor x = clang::convert(self, complex ? ComplexType(dtype) : dtype);
  Shape padding(2 * x.rank());
  for (size_t i = 0; i < signal.dims.size(); ++i) {
    const int64_t dim = signal.dims[i];
    CheckPoints(signal.sizes[i]);
    padding[2 * (x.rank() - dim) - 1] = Max(signal.sizes[i] - x.size(dim), 0);
    x = clang::slice(x, dim, 0, signal.sizes[i]);
  }
  return Provable(Sum(padding) == 0) ? x : constant_pad_nd(x, padding, 0);
}

template <bool kDirection>
Tensor Full(const Tensor& self, OptionalSizes s, OptionalDims dim, Norm norm) {
  const Signal signal = SignalOf(self, s, dim);
  const Tensor x = Prepared(self, signal, true);
  return ComplexToComplex(x, signal.dims, ScalingFor(norm, kDirection), kDirection);
}

// The inverse of a real signal is the conjugate of its transform, and eager gives that as a view.
template <bool kDirection>
Tensor OfReals(const Tensor& self, OptionalSizes s, OptionalDims dim, Norm norm, bool onesided) {
  CheckNotComplex(self);
  const Signal signal = SignalOf(self, s, dim);
  CheckHasDims(signal.dims);
  const Tensor x = Prepared(self, signal, false);
  const Scaling scaling = ScalingFor(norm, kDirection);
  if (kDirection == kForward) return RealToComplex(x, signal.dims, scaling, onesided);
  const Tensor last = clang::conj(RealToComplex(x, {signal.dims.back()}, scaling, onesided));
  const Ints others = Ints(signal.dims).first(signal.dims.size() - 1);
  return others.empty() ? last : ComplexToComplex(last, others, scaling, kInverse);
}

template <bool kDirection>
Tensor ToHalf(const Tensor& self, OptionalSizes s, OptionalDims dim, Norm norm) {
  return OfReals<kDirection>(self, s, dim, norm, true);
}

template <bool kDirection>
Tensor Any(const Tensor& self, OptionalSizes s, OptionalDims dim, Norm norm) {
  return IsComplex(self.dtype()) ? Full<kDirection>(self, s, dim, norm)
                                 : OfReals<kDirection>(self, s, dim, norm, false);
}

template <bool kDirection>
Tensor FromHalf(const Tensor& self, OptionalSizes s, OptionalDims dim, Norm norm) {
  Signal signal = SignalOf(self, s, dim);
  CheckHasDims(signal.dims);
  const bool given = s && !s->back().Is(-1);
  const SymInt size = given ? s->back() : 2 * (signal.sizes.back() - 1);
  CheckPoints(size);
  signal.sizes.back() = FloorDiv(size, 2) + 1;
  Tensor x = Prepared(self, signal, true);
  const Scaling scaling = ScalingFor(norm, kDirection);
  if (kDirection == kInverse) return ComplexToReal(x, signal.dims, scaling, size);
  const Ints others = Ints(signal.dims).first(signal.dims.size() - 1);
  if (!others.empty()) x = ComplexToComplex(x, others, scaling, kForward);
  return ComplexToReal(clang::conj(x), {signal.dims.back()}, scaling, size);
}

template <Tensor (*Body)(const Tensor&, OptionalSizes, OptionalDims, Norm)>
Tensor AlongOne(const Tensor& self, std::optional<SymInt> n, int64_t dim, Norm norm) {
  if (n) CheckPoints(*n);
  return Body(self, n ? OptionalSizes(SymInts(&*n, 1)) : std::nullopt, Ints(&dim, 1), norm);
}

// Checks the arguments of one of ATen's three ops.
Scaling CheckedScaling(const Tensor& self, Ints dim, int64_t normalization) {
  TM_CHECK(normalization >= 0 && normalization <= 2, "normalization must be 0, 1 or 2, not ",
           normalization);
  for (const int64_t each : dim) {
    CheckCanonicalDim(each, self.rank());
    CheckPoints(self.size(each));
  }
  CanonicalDims(dim, self.rank());
  return static_cast<Scaling>(normalization);
}

Tensor AtenComplex(const Tensor& self, Ints dim, int64_t normalization, bool forward) {
  return ComplexToComplex(self, dim, CheckedScaling(self, dim, normalization), forward);
}

Tensor AtenFromReal(const Tensor& self, Ints dim, int64_t normalization, bool onesided) {
  CheckHasDims(dim);
  return RealToComplex(self, dim, CheckedScaling(self, dim, normalization), onesided);
}

Tensor AtenToReal(const Tensor& self, Ints dim, int64_t normalization, SymInt last_dim_size) {
  CheckHasDims(dim);
  const Scaling scaling = CheckedScaling(self, dim, normalization);
  CheckPoints(last_dim_size);
  const SymInt given = self.size(dim.back());
  const SymInt needed = FloorDiv(last_dim_size, 2) + 1;
  TM_CHECK((given == needed) | (given == last_dim_size), given, " frequencies do not determine ",
           last_dim_size, " real values");
  const Tensor half = clang::narrow(self, dim.back(), 0, needed);
  return ComplexToReal(half, dim, scaling, last_dim_size);
}

template <bool kOnesided>
Tensor Frequencies(SymInt n, double d, const Options& options) {
  const DType dtype = DTypeOf(options);
  TM_CHECK(IsInexact(dtype), "dtype must be floating point, not ", dtype);
  Checked(dtype, kFloats);
  TM_CHECK(n >= (kOnesided ? -1 : 0), "n (", n, ") must not be negative");
  Tensor cycles = clang::Iota(kOnesided ? FloorDiv(Max(n, 0), 2) + 1 : n, DeviceOf(options));
  if (!kOnesided) {
    const Tensor negative = cycles - n;
    cycles = clang::where(clang::lt(cycles, CeilDiv(n, 2)), cycles, negative);
  }
  return clang::convert(cycles, dtype) * (1 / (Scalar(n) * d));
}

template <bool kDirection>
Tensor Shift(const Tensor& self, OptionalDims dim) {
  TM_CHECK_INDEX(self.rank() > 0 || !dim || dim->empty(), "a 0-d tensor has no dimension to shift");
  Dims dims = dim ? Dims(dim->begin(), dim->end()) : AllDims(self);
  Shape shifts;
  for (int64_t& each : dims) {
    each = CanonicalDim(each, self.rank());
    shifts.push_back(FloorDiv(self.size(each) + (kDirection == kForward ? 0 : 1), 2));
  }
  return roll(self, shifts, dims);
}

constexpr Trait kTransform = kOut | kOwnLayout;

}  // namespace

TM_TORCH_FAMILY(fourier);

TM_OP(fft_c2c, AtenComplex, "_fft_c2c(self, dim, normalization, forward)", kOwnLayout, kComplexes);
TM_OP(fft_r2c, AtenFromReal, "_fft_r2c(self, dim, normalization, onesided)", kOwnLayout,
      kFullFloats);
TM_OP(fft_c2r, AtenToReal, "_fft_c2r(self, dim, normalization, last_dim_size)", kOwnLayout,
      kComplexes);

TM_OP(fft, AlongOne<Any<kForward>>, "fft::fft(self, n=None, dim=-1, norm=None)", kTransform);
TM_OP(ifft, AlongOne<Any<kInverse>>, "fft::ifft(self, n=None, dim=-1, norm=None)", kTransform);
TM_OP(rfft, AlongOne<ToHalf<kForward>>, "fft::rfft(self, n=None, dim=-1, norm=None)", kTransform);
TM_OP(irfft, AlongOne<FromHalf<kInverse>>, "fft::irfft(self, n=None, dim=-1, norm=None)",
      kTransform);
TM_OP(hfft, AlongOne<FromHalf<kForward>>, "fft::hfft(self, n=None, dim=-1, norm=None)", kTransform);
TM_OP(ihfft, AlongOne<ToHalf<kInverse>>, "fft::ihfft(self, n=None, dim=-1, norm=None)",
      kTransform | kExactOut);

TM_OP(fft2, Full<kForward>, "fft::fft2(self, s=None, dim=[-2, -1], norm=None)", kTransform);
TM_OP(ifft2, Full<kInverse>, "fft::ifft2(self, s=None, dim=[-2, -1], norm=None)", kTransform);
TM_OP(rfft2, ToHalf<kForward>, "fft::rfft2(self, s=None, dim=[-2, -1], norm=None)", kTransform);
TM_OP(irfft2, FromHalf<kInverse>, "fft::irfft2(self, s=None, dim=[-2, -1], norm=None)", kTransform);
TM_OP(hfft2, FromHalf<kForward>, "fft::hfft2(self, s=None, dim=[-2, -1], norm=None)", kTransform);
TM_OP(ihfft2, ToHalf<kInverse>, "fft::ihfft2(self, s=None, dim=[-2, -1], norm=None)", kTransform);

TM_OP(fftn, Full<kForward>, "fft::fftn(self, s=None, dim=None, norm=None)", kTransform);
TM_OP(ifftn, Full<kInverse>, "fft::ifftn(self, s=None, dim=None, norm=None)", kTransform);
TM_OP(rfftn, ToHalf<kForward>, "fft::rfftn(self, s=None, dim=None, norm=None)", kTransform);
TM_OP(irfftn, FromHalf<kInverse>, "fft::irfftn(self, s=None, dim=None, norm=None)", kTransform);
TM_OP(hfftn, FromHalf<kForward>, "fft::hfftn(self, s=None, dim=None, norm=None)", kTransform);
TM_OP(ihfftn, ToHalf<kInverse>, "fft::ihfftn(self, s=None, dim=None, norm=None)", kTransform);

TM_OP(fftfreq, Frequencies<false>, "fft::fftfreq(n, d=1.0, **options)", kOut);
TM_OP(rfftfreq, Frequencies<true>, "fft::rfftfreq(n, d=1.0, **options)", kOut);
TM_OP(fftshift, Shift<kForward>, "fft::fftshift(self, dim=None)", kOwnLayout);
TM_OP(ifftshift, Shift<kInverse>, "fft::ifftshift(self, dim=None)", kOwnLayout);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, fft, ifft, rfft, irfft, hfft, ihfft, fft2, ifft2,
        rfft2, irfft2, fftn, ifftn, rfftn, irfftn);
TM_RULE(CudaRules, {.adds = kComplex32}, fft_c2c, fft_c2r);
TM_RULE(CudaRules, {.adds = kFloat16}, fft_r2c);

}  // namespace tensormeta::torch
