// What an op can ask of the trace that is being recorded: run-time values and assertions. The two
// prims here stand below their layer because Require and Bind record them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tensormeta/meta/op.h"

namespace tensormeta {

namespace prims {

// Asserts at run time that the condition holds. Returns None.
// Example: check(item(tensor(3)) > 2) gives None
extern const Op<Value(SymBool condition)> check;

// The element of `a`, as a run-time number.
//   1. `a` has one element.
// Example: item(tensor([2.5])) gives 2.5
extern const Op<Scalar(const Tensor& a)> item;

extern OpFamily runtime_family;

}  // namespace prims

// The elements in row-major order, if `a` is small and was built from constants and sizes.
std::optional<std::vector<Scalar>> KnownValues(const Tensor& a);

// The element of a tensor that has one: its known value, or else a run-time number.
Scalar ReadScalar(const Tensor& a);

// Raises DataDependentError unless sizes may depend on values. `what` is the size in question,
// such as "the number of results".
void CheckDataDependentShapesAllowed(std::string_view what);

// A size that the leaf op being recorded computes from values. It must be a whole dimension of one
// of that op's results, from which a run reads it.
SymInt NewDataDependentSize(std::string_view what, SymInt min, std::optional<SymInt> max);

// Notes that `result` is a view or a copy of `source` according to the strides of `source`, so
// that the trace can guard on the choice if a write makes it visible.
void NoteViewOrCopy(const Tensor& source, const Tensor& result);
// Notes that values now depend on the strides and offset of `a`.
void NoteLayoutRead(const Tensor& a);
// The same for the strides alone, so that the trace still holds for inputs at other offsets.
void NoteStridesRead(const Tensor& a);

}  // namespace tensormeta
