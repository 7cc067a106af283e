// The backward ops of views and of indexing, which put a gradient back among zeros.
#include "backward_ops.h"
#include "clang_ops/internal/adjoints.h"
#include "family.h"
#include "regroup.h"
#include "tensormeta/torch_ops/gather_scatter.h"
#include "tensormeta/torch_ops/view_copies.h"

namespace tensormeta::torch {
namespace {

Tensor Zeros(SymInts sizes, const Tensor& like) {
  CheckShape(sizes);
  return clang::Full(sizes, 0, like);
}

// `grad`, broadcast to what `view` gives for a tensor of `sizes`. The view is not recorded.
template <class View>
Tensor LikeViewOf(const Tensor& grad, SymInts sizes, View view) {
  CheckShape(sizes);
  Shape shape;
  {
    const Scoped<Recorder*> unrecorded(context.recorder, nullptr);
    shape = ToShape(view(Tensor(sizes)).shape());
  }
  TM_CHECK(BroadcastsTo(grad.shape(), shape), "the gradient must have the output's shape, ", shape,
           ", not ", grad.shape());
  return clang::expand(grad, shape);
}

Tensor SelectBackward(const Tensor& grad_output, SymInts input_sizes, int64_t dim, SymInt index) {
  const Tensor grad = LikeViewOf(grad_output, input_sizes,
                                 [&](const Tensor& a) { return clang::select(a, dim, index); });
  dim = CanonicalDim(dim, std::ssize(input_sizes));
  return clang::SliceAdjoint(clang::unsqueeze(grad, {dim}), input_sizes, dim,
                             WrapIndex(index, input_sizes[dim]), 1);
}

Tensor SliceBackward(const Tensor& grad_output, SymInts input_sizes, int64_t dim, SymInt start,
                     SymInt end, SymInt step) {
  SymInt first;
  const Tensor grad = LikeViewOf(grad_output, input_sizes, [&](const Tensor& a) {
    first = clang::slice(a, dim, std::nullopt, start).size(dim);
    return clang::slice(a, dim, start, end, step);
  });
  return clang::SliceAdjoint(grad, input_sizes, CanonicalDim(dim, grad.rank()), first, step);
}

Tensor DiagonalBackward(const Tensor& grad_output, SymInts input_sizes, SymInt offset, int64_t dim1,
                        int64_t dim2) {
  const Tensor grad = LikeViewOf(grad_output, input_sizes, [&](const Tensor& a) {
    return clang::diagonal(a, offset, dim1, dim2);
  });
  return diagonal_scatter(Zeros(input_sizes, grad), grad, offset, dim1, dim2);
}

Tensor TraceBackward(const Tensor& grad, SymInts sizes) {
  TM_CHECK(sizes.size() == 2, "sizes must be those of a matrix, not ", sizes);
  return DiagonalBackward(grad, sizes, 0, 0, 1);
}

Tensor UnfoldBackward(const Tensor& grad_in, SymInts input_sizes, int64_t dim, SymInt size,
                      SymInt step) {
  CheckShape(input_sizes);
  dim = CanonicalDim(dim, std::ssize(input_sizes));
  const Shape shape = input_sizes.empty() ? Shape{1} : ToShape(input_sizes);
  TM_CHECK_VALUE(step > 0, "step must be positive, not ", step);
  TM_CHECK(size >= 0 & size <= shape[dim], "windows of size ", size,
           " do not fit in a dimension of size ", shape[dim]);
  const Shape windows = Joined(WithSize(shape, dim, FloorDiv(shape[dim] - size, step) + 1), {size});
  CheckGradient(grad_in, grad_in, input_sizes.empty() ? Shape{size} : windows);
  if (input_sizes.empty()) return clang::sum(grad_in, {0});
  return clang::UnfoldAdjoint(grad_in, shape, dim, step);
}

Tensor IndexSelectBackward(const Tensor& grad, SymInts self_sizes, int64_t dim,
                           const Tensor& index) {
  return index_add(Zeros(self_sizes, grad), dim, index, grad);
}

Tensor GatherBackward(const Tensor& grad, const Tensor& self, int64_t dim, const Tensor& index,
                      bool sparse_grad) {
  TM_CHECK_AS(kUnsupported, !sparse_grad, "sparse gradients are not supported: pass False");
  return scatter_add(Zeros(self.shape(), grad), dim, index, grad);
}

Tensor RunningExtremeBackward(const Tensor& grad, const Tensor& input, const Tensor& indices,
                              int64_t dim) {
  return scatter_add(ZerosLike(input), dim, indices, grad);
}

Tensor SelectedValueBackward(const Tensor& grad, int64_t dim, const Tensor& indices, SymInts sizes,
                             bool keepdim) {
  const Dims dropped = keepdim || sizes.empty() ? Dims() : Dims{dim};
  const Tensor zeros = Zeros(sizes, grad);
  const Tensor positions = clang::unsqueeze(indices, dropped);
  return scatter(zeros, dim, positions, clang::unsqueeze(grad, dropped));
}

// The source's elements were used in order, so those that the mask picks move to the front.
Tensor MaskedScatterBackward(const Tensor& grad_output, const Tensor& mask, SymInts sizes) {
  TM_CHECK(mask.dtype() == kBool, "mask must be bool, not ", mask.dtype());
  CheckShape(sizes);
  const Shape shape = BroadcastShapes(grad_output.shape(), mask.shape());
  const Tensor picked = Flattened(clang::expand(mask, shape));
  const SymInt count = Product(sizes);
  const Tensor rank = clang::cumsum(clang::convert(picked, kInt64), 0) - 1;
  const Tensor positions = clang::where(picked, rank, count);
  const Tensor placed =
      clang::TakeAdjoint(Flattened(clang::expand(grad_output, shape)), {count + 1}, 0, positions);
  return Regrouped(clang::narrow(placed, 0, 0, count), sizes);
}

}  // namespace

TM_TORCH_FAMILY(index_backward);

TM_OP(select_backward, SelectBackward,
      "aten::select_backward(grad_output, input_sizes, dim, index)");
TM_OP(slice_backward, SliceBackward,
      "aten::slice_backward(grad_output, input_sizes, dim, start, end, step)");
TM_OP(diagonal_backward, DiagonalBackward,
      "aten::diagonal_backward(grad_output, input_sizes, offset, dim1, dim2)");
TM_OP(trace_backward, TraceBackward, "aten::trace_backward(grad, sizes)", kPlain,
      kCommonDTypes | kComplex32);
TM_OP(unfold_backward, UnfoldBackward,
      "aten::unfold_backward(grad_in, input_sizes, dim, size, step)", kPlain, kCommonDTypes);
TM_OP(index_select_backward, IndexSelectBackward,
      "aten::index_select_backward(grad, self_sizes, dim, index)");
TM_OP(gather_backward, GatherBackward,
      "aten::gather_backward(grad, self, dim, index, sparse_grad)");
TM_OP(cummaxmin_backward, RunningExtremeBackward,
      "aten::cummaxmin_backward(grad, input, indices, dim)");
TM_OP(value_selecting_reduction_backward, SelectedValueBackward,
      "aten::value_selecting_reduction_backward(grad, dim, indices, sizes, keepdim)");
TM_OP(masked_scatter_backward, MaskedScatterBackward,
      "aten::masked_scatter_backward(grad_output, mask, sizes)", kPlain,
      kCommonDTypes | kFloat8s | kComplex32);

}  // namespace tensormeta::torch
