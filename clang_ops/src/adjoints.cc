#include "clang_ops/internal/adjoints.h"

#include <algorithm>

#include "tensormeta/clang_ops/core.h"
#include "tensormeta/prims/convolution.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::clang {
namespace {

// The first elements of `a` along each dimension.
Tensor Cropped(Tensor a, SymInts shape) {
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    if (a.size(dim).word() != shape[dim].word()) a = prims::slice(a, dim, 0, shape[dim], 1);
  }
  return a;
}

}  // namespace

Tensor SumAdjoint(const Tensor& grad, SymInts shape, Ints dims) {
  if (dims.empty()) return grad;
  return prims::broadcast_in_dim(grad, shape, OtherDims(std::ssize(shape), dims));
}

Tensor CumsumAdjoint(const Tensor& grad, int64_t dim) {
  return flip(cumsum(flip(grad, {dim}), dim), {dim});
}

Tensor SliceAdjoint(const Tensor& grad, SymInts shape, int64_t dim, SymInt start, SymInt step) {
  if (!step.Is(1)) {
    return TakeAdjoint(grad, shape, dim, Iota(grad.size(dim), grad.device()) * step + start);
  }
  const Shape none(shape.size());
  return prims::pad(grad, WithSize(none, dim, start),
                    WithSize(none, dim, shape[dim] - start - grad.size(dim)),
                    CastNumber(0, grad.dtype()));
}

Tensor UnfoldAdjoint(const Tensor& grad, SymInts shape, int64_t dim, SymInt step) {
  const Shape windows = {grad.size(dim), grad.size(-1)};
  const Tensor starts = positions(windows, 0, grad.device()) * step;
  const Tensor index = starts + positions(windows, 1, grad.device());
  return TakeAdjoint(movedim(grad, {-1}, {dim + 1}), shape, dim, index);
}

Tensor TakeAdjoint(const Tensor& grad, SymInts shape, int64_t dim, const Tensor& index) {
  const Tensor slices = movedim(grad, DimRange(dim, dim + index.rank()), AllDims(index));
  const Tensor zeros = Full(Joined({shape[dim]}, WithoutDims(shape, {dim})), 0, grad);
  return movedim(index_put(zeros, {index}, slices, true), {0}, {dim});
}

Tensor GatherAdjoint(const Tensor& grad, SymInts shape, int64_t dim, const Tensor& index) {
  return scatter(Full(shape, 0, grad), dim, index, grad, "sum");
}

Tensor SoftmaxAdjoint(const Tensor& grad, const Tensor& result, int64_t dim) {
  const Tensor weights = Widen(result);
  const Tensor weighted = Widen(grad) * weights;
  return weighted - weights * sum(weighted, {dim}, true);
}

Tensor LogSoftmaxAdjoint(const Tensor& grad, const Tensor& result, int64_t dim) {
  const Tensor wide = Widen(grad);
  const Tensor total = sum(wide, {dim}, true);
  return wide - exp(Widen(result)) * total;
}

Tensor ConvolutionInputAdjoint(const Tensor& grad, SymInts shape, const Tensor& weight,
                               const ConvolutionWindows& windows) {
  const auto& [stride, padding, dilation, transposed, groups] = windows;
  if (grad.numel().Is(0)) return Full(shape, 0, grad);
  // The elements at the end that no window reached.
  Shape unread(stride.size());
  for (size_t i = 0; !transposed && i < stride.size(); ++i) {
    const SymInt span = dilation[i] * (weight.shape()[i + 2] - 1) + 1;
    unread[i] = shape[i + 2] + 2 * padding[i] - span - (grad.shape()[i + 2] - 1) * stride[i];
  }
  return Cropped(prims::convolution(grad, weight, std::nullopt, stride, padding, dilation,
                                    !transposed, unread, groups),
                 shape);
}

// Correlates the two over the batch, which takes the place of the channels.
Tensor ConvolutionWeightAdjoint(const Tensor& grad, SymInts shape, const Tensor& input,
                                const ConvolutionWindows& windows) {
  const auto& [stride, padding, dilation, transposed, groups] = windows;
  if (grad.numel().Is(0) || input.numel().Is(0)) return Full(shape, 0, grad);
  const Tensor& kernel = transposed ? input : grad;
  Tensor image = transposed ? grad : input;
  // Elements that no window reached are cut off first, since they would widen the result.
  Shape margin = ToShape(padding);
  Shape at_end;
  for (size_t i = 0; i < stride.size(); ++i) {
    const SymInt span = dilation[i] * (shape[i + 2] - 1) + 1;
    const SymInt reached = (kernel.shape()[i + 2] - 1) * stride[i] + span;
    at_end.push_back(reached - padding[i] - image.shape()[i + 2]);
  }
  if (std::ranges::all_of(at_end, &SymInt::is_constant) && !Identical(at_end, padding) &&
      std::ranges::all_of(padding, &SymInt::is_constant)) {
    image = pad(image, padding, at_end);
    margin = Shape(stride.size());
  }
  const Tensor by_group = unflatten(image, 1, {groups, shape[1]});
  const Tensor left = flatten(transpose(by_group, 0, 2), 1, 2);
  const Tensor product = prims::convolution(left, transpose(kernel, 0, 1), std::nullopt, dilation,
                                            margin, stride, false, Shape(stride.size()), groups);
  return Cropped(transpose(product, 0, 1), shape);
}

}  // namespace tensormeta::clang
