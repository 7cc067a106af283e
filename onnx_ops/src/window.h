// The sliding window of a convolution or a pool, over [batch, channels, ...].
#pragma once

#include "family.h"

namespace tensormeta::onnx {

struct Window {
  // Fills in the lists that a node leaves out, and checks them.
  Window(SymInts kernel_shape, Ints given_strides, Ints given_dilations, Ints pads,
         std::string_view auto_pad);

  enum Padding : uint8_t { kExplicit, kSameUpper, kSameLower, kValid };

  int64_t rank() const { return std::ssize(kernel); }
  bool is_same() const { return padding == kSameUpper || padding == kSameLower; }
  SymInt span(int64_t axis) const { return dilations[axis] * (kernel[axis] - 1) + 1; }
  // Splits the padding that SAME_UPPER or SAME_LOWER asks for.
  void Share(int64_t axis, SymInt total);
  // How many windows there are along each axis of `x`. It settles automatic padding.
  Shape Place(const Tensor& x, bool ceil_mode = false);
  // `x` padded with `value`, and cut, to exactly what `counts` windows cover.
  Tensor Covered(const Tensor& x, SymInts counts, const Scalar& value) const;
  // The windows of that, as a view of shape [batch, channels, counts..., kernel...].
  Tensor Patches(const Tensor& x, SymInts counts, const Scalar& value) const;

  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape low;
  Shape high;
  Padding padding;
};

// A list attribute with `count` entries of at least `least`, which are all `least` if it is absent.
Shape PerAxis(Ints given, size_t count, int64_t least, std::string_view name);

}  // namespace tensormeta::onnx

// The attributes that make a Window, as parameters and in a schema.
#define TM_WINDOW_PARAMS Ints strides, Ints dilations, Ints pads, std::string_view auto_pad
#define TM_WINDOW_ARGS strides, dilations, pads, auto_pad
#define TM_WINDOW_SCHEMA "strides=[], dilations=[], pads=[], auto_pad='NOTSET'"
