#include "window.h"

#include "tensormeta/prims/views.h"

namespace tensormeta::onnx {

Shape PerAxis(Ints given, size_t count, int64_t least, std::string_view name) {
  if (given.empty()) return Shape(count, least);
  TM_CHECK_VALUE(given.size() == count, name, " must have ", count, " entries, not ", given);
  for (const int64_t entry : given) {
    TM_CHECK_VALUE(entry >= least && entry <= kMaxAttribute, name, " must be from ", least, " to ",
                   kMaxAttribute, ", not ", given);
  }
  return {given.begin(), given.end()};
}

Window::Window(SymInts kernel_shape, Ints given_strides, Ints given_dilations, Ints pads,
               std::string_view auto_pad)
    : kernel(ToShape(kernel_shape)),
      strides(PerAxis(given_strides, kernel.size(), 1, "strides")),
      dilations(PerAxis(given_dilations, kernel.size(), 1, "dilations")),
      low(PerAxis(pads, 2 * kernel.size(), 0, "pads")),
      high(low.begin() + rank(), low.end()),
      padding(static_cast<Padding>(
          auto_pad.empty()
              ? 0
              : Choice("auto_pad", auto_pad, {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}))) {
  low.resize(rank());
  if (padding != kExplicit) low = high = Shape(rank());
  for (const SymInt size : kernel)
    TM_CHECK_VALUE(size > 0, "the kernel, ", kernel, ", must not be empty");
}

void Window::Share(int64_t axis, SymInt total) {
  const SymInt half = FloorDiv(total, 2);
  low[axis] = padding == kSameUpper ? half : total - half;
  high[axis] = total - low[axis];
}

Shape Window::Place(const Tensor& x, bool ceil_mode) {
  TM_CHECK(x.rank() == rank() + 2, "the kernel has ", rank(), " axes, so X must have rank ",
           rank() + 2, ", not shape ", x.shape());
  Shape counts;
  for (int64_t axis = 0; axis < rank(); ++axis) {
    const SymInt size = x.size(axis + 2);
    const SymInt stride = strides[axis];
    if (is_same()) {
      counts.push_back(CeilDiv(size, stride));
      Share(axis, Max((counts.back() - 1) * stride + span(axis) - size, 0));
      continue;
    }
    SymInt room = size + low[axis] + high[axis] - span(axis);
    // A last window may stick out, but may not begin in the padding.
    if (ceil_mode) room = Min(room + stride, size + low[axis]) - 1;
    TM_CHECK(room >= 0, "the kernel spans ", span(axis), " elements of axis ", axis + 2,
             ", where the padded input has only ", size + low[axis] + high[axis]);
    counts.push_back(FloorDiv(room, stride) + 1);
  }
  return counts;
}

Tensor Window::Covered(const Tensor& x, SymInts counts, const Scalar& value) const {
  // More than enough, since the exact amount would make the sizes hard to simplify.
  Shape after;
  for (int64_t axis = 0; axis < rank(); ++axis) {
    const bool sticks_out = !Provable((counts[axis] - 1) * strides[axis] + span(axis) <=
                                      x.size(axis + 2) + low[axis] + high[axis]);
    after.push_back(is_same() ? span(axis) - 1 : high[axis] + (sticks_out ? strides[axis] - 1 : 0));
  }
  const bool pads = !Sum(Joined(low, after)).Is(0);
  Tensor result = pads ? clang::pad(x, low, after, value) : x;
  for (int64_t axis = 0; axis < rank(); ++axis) {
    result = clang::narrow(result, axis + 2, 0, (counts[axis] - 1) * strides[axis] + span(axis));
  }
  return result;
}

Tensor Window::Patches(const Tensor& x, SymInts counts, const Scalar& value) const {
  Tensor result = Covered(x, counts, value);
  for (int64_t axis = 0; axis < rank(); ++axis) {
    result = prims::unfold(result, axis + 2, span(axis), strides[axis]);
    result = clang::slice(result, -1, std::nullopt, std::nullopt, dilations[axis]);
  }
  return result;
}

}  // namespace tensormeta::onnx
