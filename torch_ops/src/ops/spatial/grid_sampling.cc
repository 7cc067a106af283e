#include "tensormeta/torch_ops/grid_sampling.h"

#include <algorithm>
#include <array>

#include "autocast_tables.h"
#include "backward_ops.h"
#include "clang_ops/internal/batching.h"
#include "prims/internal/flop_rules.h"
#include "spatial.h"
#include "tensormeta/torch_ops/matmul.h"

namespace tensormeta::torch {
namespace {

// In the order in which ATen numbers them.
using ModeNames = std::array<std::string_view, 3>;
constexpr ModeNames kInterpolations = {"bilinear", "nearest", "bicubic"};
constexpr ModeNames kPaddings = {"zeros", "border", "reflection"};
constexpr int64_t kBicubic = 2;

int64_t ModeNumber(const ModeNames& names, std::string_view given, std::string_view parameter) {
  const auto* const found = std::ranges::find(names, given);
  TM_CHECK_VALUE(found != names.end(), parameter, " must be one of ", names, ", not ",
                 Quoted(given));
  return found - names.begin();
}

template <int64_t kCount>
Tensor GridSampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                   int64_t padding_mode, bool /*align_corners*/) {
  TM_CHECK(grid.size(0) == input.size(0), "input and grid must have the same batch size, not ",
           input.size(0), " and ", grid.size(0));
  TM_CHECK(input.rank() == kCount + 2 && grid.rank() == input.rank(),
           "input and grid must both have rank 4 for images, or 5 for volumes");
  CheckSameDevice(input, grid, "input and grid");

  TM_CHECK(grid.size(-1) == kCount, "the last size of grid must be ", kCount, ", not ",
           grid.size(-1));
  CheckLastNotEmpty(input, kCount);
  TM_CHECK(
      interpolation_mode >= 0 && interpolation_mode <= 2 && padding_mode >= 0 && padding_mode <= 2,
      "interpolation_mode and padding_mode must be 0, 1 or 2");
  TM_CHECK(kCount == 2 || interpolation_mode != kBicubic, "only images can be sampled bicubically");
  const Shape shape = WithSpatial(input, grid.shape().subspan(1, kCount));
  if (!Product(shape).Is(0)) {
    CheckDType(input.dtype(), kFloats);
    CheckSameDType(input, grid, "input and grid");
  }
  return Tensor(shape, input.dtype(), input.device());
}

Tensor AnyGridSampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                      int64_t padding_mode, bool align_corners) {
  const auto& sampler = input.rank() == 5 ? grid_sampler_3d : grid_sampler_2d;
  return sampler(input, grid, interpolation_mode, padding_mode, align_corners);
}

Tensor GridSample(const Tensor& input, const Tensor& grid, std::string_view mode,
                  std::string_view padding_mode, std::optional<bool> align_corners) {
  const int64_t interpolation = ModeNumber(kInterpolations, mode, "mode");
  return grid_sampler(input, grid, interpolation,
                      ModeNumber(kPaddings, padding_mode, "padding_mode"),
                      align_corners.value_or(false));
}

// The centres of the cells along `dim` of `shape`, in -1..1.
Tensor Coordinates(SymInts shape, int64_t dim, bool align_corners, const Tensor& like) {
  const SymInt size = shape[dim];
  const Tensor cells =
      clang::convert(clang::positions(shape, dim, like.device()), ComputeType(like.dtype()));
  const Tensor centres = (cells * 2 - (size - 1)) / (align_corners ? Max(size - 1, 1) : size);
  return clang::expand(clang::convert(centres, like.dtype()), shape);
}

Tensor AffineGridGenerator(const Tensor& theta, SymInts size, bool align_corners) {
  TM_CHECK(size.size() == 4 || size.size() == 5, "size must be that of images or volumes, not ",
           size);
  CheckShape(size);
  const SymInts spatial = size.subspan(2);
  const int64_t count = std::ssize(spatial);
  const Shape expected = {size[0], count, count + 1};
  TM_CHECK(Equal(theta.shape(), expected), "theta must have shape ", expected, ", not ",
           theta.shape());
  TensorList point;
  for (int64_t dim = count - 1; dim >= 0; --dim) {
    point.push_back(Coordinates(spatial, dim, align_corners, theta));
  }
  point.push_back(clang::Full(spatial, 1, theta));
  const Tensor points = clang::flatten(clang::stack(point, -1), 0, -2);
  return clang::unflatten(matmul(points, clang::transpose(theta)), 1, spatial);
}

Tensor AffineGrid(const Tensor& theta, SymInts size, std::optional<bool> align_corners) {
  TM_CHECK_VALUE(IsFloating(theta.dtype()), "theta must be floating, not ", theta.dtype());
  TM_CHECK_AS(kNotImplemented, size.size() == 4 || size.size() == 5,
              "size must be that of images or volumes, not ", size);
  const int64_t count = std::ssize(size) - 2;
  TM_CHECK_VALUE(theta.rank() == 3 && Require(Equal(theta.shape().last(2), {count, count + 1})),
                 "theta must be [batch, ", count, ", ", count + 1, "], not ", theta.shape());
  for (const SymInt extent : size) TM_CHECK_VALUE(extent > 0, "size ", size, " must be positive");
  return affine_grid_generator(theta, size, align_corners.value_or(false));
}

template <int64_t kCount>
TensorPair GridSamplerBackward(const Tensor& grad_output, const Tensor& input, const Tensor& grid,
                               int64_t interpolation_mode, int64_t padding_mode, bool align_corners,
                               Scalars output_mask) {
  const Tensor output =
      GridSampler<kCount>(input, grid, interpolation_mode, padding_mode, align_corners);
  CheckGradient(grad_output, input, output.shape());
  // Eager always gives the grid's gradient.
  return {ReadMask(output_mask, 2)[0] != 0 ? Tensor::Contiguous(input, input.dtype()) : Tensor(),
          Tensor::Contiguous(grid, grid.dtype())};
}

template <const auto& kBackward>
Gradients GridSamplerGradient(const Backward& out, const Tensor& input, const Tensor& grid,
                              int64_t interpolation_mode, int64_t padding_mode,
                              bool align_corners) {
  return out.Each(kBackward(out.grad, input, grid, interpolation_mode, padding_mode, align_corners,
                            out.Mask(2)));
}

// On a fixed grid sampling is linear, so it is the gradient of its own backward op.
template <const auto& kForward>
Gradients SecondGradient(const Backward& out, const Tensor& /*grad_output*/, const Tensor& input,
                         const Tensor& grid, int64_t interpolation_mode, int64_t padding_mode,
                         bool align_corners, Scalars /*output_mask*/) {
  if (out.grads[1].defined() || out.Needs(2)) out.NotImplemented("a grid that requires grad");
  return out.Each(
      [&] { return kForward(out.grad, grid, interpolation_mode, padding_mode, align_corners); },
      [&] { return ZerosLike(input); });
}

}  // namespace

TM_TORCH_FAMILY(grid_sampling);

#define TM_SAMPLER "(input, grid, interpolation_mode, padding_mode, align_corners)"
TM_OP(grid_sampler, AnyGridSampler, "grid_sampler" TM_SAMPLER);
TM_OP(grid_sampler_2d, GridSampler<2>, "grid_sampler_2d" TM_SAMPLER, kLeaf);
TM_OP(grid_sampler_3d, GridSampler<3>, "grid_sampler_3d" TM_SAMPLER, kLeaf);
TM_OP(affine_grid_generator, AffineGridGenerator,
      "affine_grid_generator(theta, size, align_corners)", kPlain, kFloats);

TM_OP(nn::grid_sample, GridSample,
      "nn::grid_sample(input, grid, mode='bilinear', padding_mode='zeros', align_corners=None)");
TM_OP(nn::affine_grid, AffineGrid, "nn::affine_grid(theta, size, align_corners=None)");

#define TM_BACKWARD \
  "(grad_output, input, grid, interpolation_mode, padding_mode, align_corners, output_mask)"
TM_OP(grid_sampler_2d_backward, GridSamplerBackward<2>,
      "aten::grid_sampler_2d_backward" TM_BACKWARD, kLeaf, kFloats);
TM_OP(grid_sampler_3d_backward, GridSamplerBackward<3>,
      "aten::grid_sampler_3d_backward" TM_BACKWARD, kLeaf, kFloats);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32, .accelerator = Cast::kWidest}, grid_sampler);
TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, grid_sampler_2d, grid_sampler_3d);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(FlopRules, kNoProducts, this_family);

TM_RULE(BatchingRules, batching::Loop, this_family);

TM_GRADIENT(grid_sampler_2d, GridSamplerGradient<grid_sampler_2d_backward>);
TM_GRADIENT(grid_sampler_3d, GridSamplerGradient<grid_sampler_3d_backward>);
TM_GRADIENT(grid_sampler_2d_backward, SecondGradient<grid_sampler_2d>);
TM_GRADIENT(grid_sampler_3d_backward, SecondGradient<grid_sampler_3d>);

}  // namespace tensormeta::torch
