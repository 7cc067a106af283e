// New tensors whose elements follow from their positions.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Scalar& end, const Options& options)> arange;
// `range` includes its end.
extern const Op<Tensor(const Scalar& start, const Scalar& end, const Scalar& step,
                       const Options& options)>
    arange_start_step, range;

extern const Op<Tensor(const Operand& start, const Operand& end, SymInt steps,
                       const Options& options)>
    linspace;
extern const Op<Tensor(const Operand& start, const Operand& end, SymInt steps, double base,
                       const Options& options)>
    logspace;

extern const Op<Tensor(SymInt n, const Options& options)> eye;
extern const Op<Tensor(SymInt n, SymInt m, const Options& options)> eye_m;

extern const Op<Tensor(SymInt row, SymInt col, SymInt offset, const Options& options)> tril_indices,
    triu_indices;

}  // namespace tensormeta::torch
