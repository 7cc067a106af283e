// Ops that take positions, or give sizes, that are known only at run time.
#pragma once

#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

// A view of the window of shape `sizes` that begins at `starts`: integers, 0-d integer tensors, or
// one 1-d tensor. A negative start counts from the end. If the window does not fit, `out_of_range`
// is either "raise", or "clamp" to move it until it does.
extern const Op<Tensor(const Tensor& a, Operands starts, SymInts sizes,
                       std::string_view out_of_range)>
    dynamic_slice;
// A copy of `a` with `update`, converted, in such a window.
extern const Op<Tensor(const Tensor& a, const Tensor& update, Operands starts,
                       std::string_view out_of_range)>
    dynamic_update_slice;

// The positions of the elements that are not zero, as the rows of an int64 matrix.
extern const UnaryOp nonzero;
// The columns of that matrix, which index `a`.
TensorList NonzeroIndices(const Tensor& a);

// The distinct slices along `dim` in increasing order, or with `consecutive` the first of each run.
// Then where each slice of `a` is among those, and how often each occurs.
extern const Op<TensorTriple(const Tensor& a, int64_t dim, bool consecutive)> unique;

// The elements of a 1-d integer tensor. Their number is guarded if it is symbolic.
Shape ReadIntegers(const Tensor& a);

// The element of `a`, as a size of a result. `what` names it, as in "the number of classes".
SymInt ReadSize(const Tensor& a, std::string_view what);

// Whether all of `condition` can be required to be true, as a trace then asserts at run time.
// Outside a trace, unknown values pass.
bool RequireAll(const Tensor& condition);

}  // namespace tensormeta::clang
