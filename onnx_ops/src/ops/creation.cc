// Tensors from sizes, attributes and random draws.
#include "tensormeta/prims/creation.h"

#include <cmath>

#include "family.h"
#include "folding.h"
#include "tensormeta/clang_ops/random.h"

namespace tensormeta::onnx {
namespace {

using Seed = std::optional<double>;

Tensor Constant(Scalars value, SymInts shape, DType dtype) {
  return clang::constant(value, shape, dtype, {});
}

Tensor ConstantOfShape(const Sizes& shape, const Scalar& value, DType dtype) {
  return clang::full(shape, value, dtype, {});
}

Tensor ShapeOf(const Tensor& data, int64_t start, MaybeInt end) {
  const auto place = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + data.rank() : axis, 0, data.rank());
  };
  const SymInts sizes = data.shape().first(place(end.value_or(data.rank())));
  const std::vector<Scalar> values(
      sizes.begin() + std::min<int64_t>(place(start), std::ssize(sizes)), sizes.end());
  return prims::constant(values, {values.size()}, kInt64, data.device());
}

Tensor SizeOf(const Tensor& data) {
  return prims::constant({data.numel()}, {}, kInt64, data.device());
}

// ceil((limit - start) / delta), or nothing if it must be computed at run time.
std::optional<SymInt> KnownSteps(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  std::vector<Scalar> known;
  for (const Tensor* a : {&start, &limit, &delta}) {
    const auto values = KnownValues(*a);
    if (!values) return std::nullopt;
    known.push_back(values->front());
  }
  TM_CHECK_VALUE(known[2] != 0, "delta must not be 0");
  const Scalar span = known[1] - known[0];
  if (span.is_int()) return -FloorDiv(-ToSymInt(span), ToSymInt(known[2]));
  if (!std::ranges::all_of(known, IsExact)) return std::nullopt;
  return CeilToInt(span / known[2]);
}

Tensor Range(const Tensor& given_start, const Tensor& given_limit, const Tensor& given_delta,
             DType /*stash_type*/) {
  CheckSameDType(given_start, given_limit, "start and limit");
  CheckSameDType(given_start, given_delta, "start and delta");
  const Tensor start = Widen(AsScalar(given_start, "start"));
  const Tensor limit = Widen(AsScalar(given_limit, "limit"));
  const Tensor delta = Widen(AsScalar(given_delta, "delta"));
  std::optional<SymInt> steps = KnownSteps(start, limit, delta);
  if (!steps) {
    // In the input's own precision, which for floats decides whether a last step fits.
    const Tensor span = limit - start;
    const auto divide = [](const Scalar& a, const Scalar& b) {
      return a.is_constant() && b.is_constant() ? Element(a / b) : std::nullopt;
    };
    const auto subtract = [](const Scalar& a, const Scalar& b) {
      return a.is_constant() && b.is_constant() ? Element(a - b) : std::nullopt;
    };
    const Tensor ratio =
        IsFloating(start.dtype())
            ? Folded(span / delta, Folded(span, limit, start, subtract), delta, divide)
            : -clang::floor_divide(-span, delta);
    const auto known = KnownValues(ratio);
    steps = known ? CeilToInt(known->front()) : SizeIn(clang::maximum(clang::ceil(ratio), 0));
  }
  return convert(Positions(Max(*steps, 0), start.dtype(), start) * delta + start,
                 given_start.dtype());
}

Tensor EyeLike(const Tensor& input, MaybeDType dtype, int64_t k) {
  CheckRank(input, 2, "input");
  const Tensor rows = clang::positions(input.shape(), 0, input.device());
  return convert(clang::eq(clang::positions(input.shape(), 1, input.device()) - rows, k),
                 dtype.value_or(input.dtype()));
}

// A seed fixes no particular generator in ONNX, so the draws are PyTorch's whatever it is.
Tensor RandomNormal(SymInts shape, DType dtype, double mean, double scale, Seed /*seed*/) {
  CheckDType(dtype, kFloats, "the output");
  return clang::normal(shape, dtype, {}) * scale + mean;
}

Tensor RandomUniform(SymInts shape, DType dtype, double low, double high, Seed /*seed*/) {
  CheckDType(dtype, kFloats, "the output");
  return clang::uniform(shape, dtype, {}) * (high - low) + low;
}

template <auto kDraw>
Tensor DrawLike(const Tensor& input, MaybeDType dtype, double first, double second, Seed seed) {
  return clang::to_device(kDraw(input.shape(), dtype.value_or(input.dtype()), first, second, seed),
                          input.device());
}

Tensor Bernoulli(const Tensor& input, MaybeDType dtype, Seed /*seed*/) {
  const Tensor wide = Widen(input);
  return convert(clang::lt(clang::uniform(input.shape(), wide.dtype(), input.device()), wide),
                 dtype.value_or(input.dtype()));
}

// The largest logit after Gumbel noise is a draw from their softmax.
Tensor Multinomial(const Tensor& input, DType dtype, int64_t sample_size, Seed /*seed*/) {
  CheckRank(input, 2, "input");
  CheckDType(dtype, kInt32 | kInt64, "the output");
  CheckPositive(sample_size, "sample_size");
  const Tensor noise =
      clang::uniform({input.size(0), sample_size, input.size(1)}, kFloat64, input.device());
  const Tensor gumbel = -clang::log(-clang::log(noise));
  return convert(clang::argmax(clang::unsqueeze(input, {1}) + gumbel, 2), dtype);
}

TensorList Dropout(const Tensor& data, const Operand& ratio, const MaybeTensor& training_mode,
                   Seed /*seed*/, int64_t outputs, int64_t opset) {
  const DType mask_type = opset < 10 ? data.dtype() : kBool;
  const auto known =
      training_mode ? KnownValues(AsScalar(*training_mode, "training_mode")) : std::nullopt;
  if (!training_mode || (known && known->front().Is(0))) {
    if (outputs < 2) return {data};
    return {data, clang::full(data.shape(), 1, mask_type, data.device())};
  }
  const Tensor given = ratio.is_tensor() ? Widen(AsScalar(ratio.tensor(), "ratio"))
                                         : clang::full({}, ratio.number(), kFloat32, data.device());
  const Tensor rate = clang::where(AsScalar(*training_mode, "training_mode"), given, 0);
  const Tensor kept = clang::ge(clang::uniform(data.shape(), kFloat32, data.device()), rate);
  const Tensor scale = clang::reciprocal(1 - rate);
  return {convert(Widen(data) * kept * scale, data.dtype()), convert(kept, mask_type)};
}

}  // namespace

TM_ONNX_FAMILY(creation);
TM_ONNX_OP(Constant, "Constant(*, value, shape=[], dtype=float32)");
TM_ONNX_OP(ConstantOfShape, "ConstantOfShape(input, *, value=0, dtype=float32)");
TM_ONNX_OP(ShapeOf, "Shape(data, *, start=0, end=None)");
TM_ONNX_OP(SizeOf, "Size(data)");
TM_ONNX_OP(Range, "Range(start, limit, delta, *, stash_type=float32)", kSignedInts | kFloats);
TM_ONNX_OP(EyeLike, "EyeLike(input, *, dtype=None, k=0)");

TM_ONNX_OP(RandomNormal, "RandomNormal(*, shape, dtype=float32, mean=0.0, scale=1.0, seed=None)",
           kAllDTypes, kRandom);
TM_ONNX_OP(RandomUniform, "RandomUniform(*, shape, dtype=float32, low=0.0, high=1.0, seed=None)",
           kAllDTypes, kRandom);
TM_ONNX_OP(DrawLike<RandomNormal>,
           "RandomNormalLike(input, *, dtype=None, mean=0.0, scale=1.0, seed=None)", kAllDTypes,
           kRandom);
TM_ONNX_OP(DrawLike<RandomUniform>,
           "RandomUniformLike(input, *, dtype=None, low=0.0, high=1.0, seed=None)", kAllDTypes,
           kRandom);
TM_ONNX_OP(Bernoulli, "Bernoulli(input, *, dtype=None, seed=None)", kFloats, kRandom);
TM_ONNX_OP(Multinomial, "Multinomial(input, *, dtype=int32, sample_size=1, seed=None)", kFloats,
           kRandom);
TM_ONNX_OP(Dropout,
           "Dropout(data, ratio=0.5, training_mode=None, *, seed=None, outputs=1, opset=29)",
           kFloats | kFloat8s, kRandom);

}  // namespace tensormeta::onnx
