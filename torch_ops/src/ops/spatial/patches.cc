#include "tensormeta/torch_ops/patches.h"

#include "advanced_index.h"
#include "family.h"
#include "forms.h"
#include "regroup.h"
#include "spatial.h"
#include "tensormeta/torch_ops/views.h"

namespace tensormeta::torch {
namespace {

Shape PairOf(SymInts values, SymInt least, std::string_view name) {
  Shape pair = PerDim(values, 2, name);
  TM_CHECK(Require(pair[0] >= least) && Require(pair[1] >= least), name, " ", values,
           " must be at least ", least);
  return pair;
}

// How patches slide over an image.
struct Patches {
  Patches(SymInts image, SymInts kernel_size, SymInts dilations, SymInts paddings, SymInts strides)
      : kernel(PairOf(kernel_size, 1, "kernel_size")),
        dilation(PairOf(dilations, 1, "dilation")),
        padding(PairOf(paddings, 0, "padding")),
        stride(PairOf(strides, 1, "stride")) {
    for (size_t i = 0; i < 2; ++i) {
      padded.push_back(image[i] + 2 * padding[i]);
      span.push_back((kernel[i] - 1) * dilation[i] + 1);
      TM_CHECK(span[i] <= padded[i], "a patch spans ", span[i],
               " elements, and the padded image has ", padded[i]);
      count.push_back(FloorDiv(padded[i] - span[i], stride[i]) + 1);
    }
  }

  // Along the rows or columns of the padded image, the position of each element of each patch. It
  // broadcasts to [kernel..., count...].
  Tensor Positions(int64_t axis, Device device) const {
    const Shape shape = Joined(kernel, count);
    const Tensor within = clang::positions(shape, axis, device) * dilation[axis];
    return within + clang::positions(shape, axis + 2, device) * stride[axis];
  }

  Shape kernel;
  Shape dilation;
  Shape padding;
  Shape stride;
  Shape padded;
  Shape span;
  Shape count;
};

// The batch dimension, if there is one, of an input that has `rank` others.
SymInts BatchOf(const Tensor& input, int64_t rank) {
  TM_CHECK(input.rank() == rank || input.rank() == rank + 1, "the input must have ", rank, " or ",
           rank + 1, " dimensions, not ", input.rank());
  TM_CHECK(Product(input.shape().last(rank)) > 0, "only the batch dimension may be empty");
  return input.shape().first(input.rank() - rank);
}

Tensor ImageToColumns(const Tensor& input, SymInts kernel_size, SymInts dilation, SymInts padding,
                      SymInts stride) {
  TM_CHECK_INDEX(input.rank() >= 3, "the input must have channels, a height and a width");
  const SymInts batch = BatchOf(input, 3);
  const Patches patches(input.shape().last(2), kernel_size, dilation, padding, stride);
  Tensor windows = input;
  if (!AllAre(patches.padding, 0)) windows = clang::pad(input, patches.padding, patches.padding);
  for (int64_t axis = 0; axis < 2; ++axis) {
    windows = unfold(windows, input.rank() - 2 + axis, patches.span[axis], patches.stride[axis]);
    windows = clang::slice(windows, -1, 0, std::nullopt, patches.dilation[axis]);
  }
  return Regrouped(
      clang::movedim(windows, {-2, -1}, {-4, -3}),
      Joined(batch, {input.size(-3) * Product(patches.kernel), Product(patches.count)}));
}

// Patches add up where they overlap.
Tensor ColumnsToImage(const Tensor& input, SymInts output_size, SymInts kernel_size,
                      SymInts dilation, SymInts padding, SymInts stride) {
  const SymInts batch = BatchOf(input, 2);
  const Shape image = PairOf(output_size, 1, "output_size");
  const Patches patches(image, kernel_size, dilation, padding, stride);
  const SymInt area = Product(patches.kernel);
  TM_CHECK(Mod(input.size(-2), area) == 0, "the length of a column (", input.size(-2),
           ") must be a multiple of the kernel's ", area, " elements");
  TM_CHECK(input.size(-1) == Product(patches.count), "the input has ", input.size(-1),
           " columns, and the image has ", patches.count[0], " x ", patches.count[1], " patches");
  const Shape planes = Joined(batch, {FloorDiv(input.size(-2), area)});
  const int64_t rows = std::ssize(planes);
  const Tensor values =
      Regrouped(clang::Widen(input), Joined(planes, Joined(patches.kernel, patches.count)));
  const AdvancedIndex index = {
      {rows, rows + 1},
      {patches.Positions(0, input.device()), patches.Positions(1, input.device())}};
  Tensor sums =
      WithIndexed(clang::Full(Joined(planes, patches.padded), 0, values), index, values, true);
  for (int64_t axis = 0; axis < 2; ++axis) {
    sums = clang::narrow(sums, rows + axis, patches.padding[axis], image[axis]);
  }
  return clang::convert(sums, input.dtype());
}

constexpr DTypeSet kPatchDTypes = kInexacts | kBool;

}  // namespace

TM_TORCH_FAMILY(patches);

TM_OP(nn_unfold, Calls<im2col>, "nn::unfold(input, kernel_size, dilation=1, padding=0, stride=1)",
      kPlain, kPatchDTypes);
TM_OP(im2col, ImageToColumns, "aten::im2col(self, kernel_size, dilation, padding, stride)", kPlain,
      kPatchDTypes);
TM_OP(nn_fold, Calls<col2im>,
      "nn::fold(input, output_size, kernel_size, dilation=1, padding=0, stride=1)", kPlain,
      kPatchDTypes);
TM_OP(col2im, ColumnsToImage,
      "aten::col2im(self, output_size, kernel_size, dilation, padding, stride)", kPlain,
      kPatchDTypes);

}  // namespace tensormeta::torch
