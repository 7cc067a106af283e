// Views, with dimensions and positions that may count from the end. One that would change nothing
// returns its operand.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

// One size may be -1. `view` raises if the strides allow no view, where `reshape` copies.
extern const Op<Tensor(const Tensor& a, SymInts shape)> view;
extern const Op<Tensor(const Tensor& a, SymInts shape)> reshape;
// Merges dimensions `first` to `last`, and splits `dim`, as reshape does.
extern const Op<Tensor(const Tensor& a, int64_t first, int64_t last)> flatten;
extern const Op<Tensor(const Tensor& a, int64_t dim, SymInts sizes)> unflatten;

// Broadcasts. A size of -1 keeps that dimension as it is.
extern const Op<Tensor(const Tensor& a, SymInts shape)> expand;

// The dimensions must have size 1.
extern const Op<Tensor(const Tensor& a, Ints dims)> squeeze;
// `dims` are the positions of the new dimensions in the result.
extern const Op<Tensor(const Tensor& a, Ints dims)> unsqueeze;

extern const Op<Tensor(const Tensor& a, Ints dims)> permute;
extern const Op<Tensor(const Tensor& a, int64_t dim0, int64_t dim1)> transpose;
extern const Op<Tensor(const Tensor& a, Ints source, Ints destination)> movedim;

// Python's start:stop:step along `dim`: bounds wrap, and then clamp.
extern const Op<Tensor(const Tensor& a, int64_t dim, std::optional<SymInt> start,
                       std::optional<SymInt> stop, SymInt step)>
    slice;
// Exactly `length` positions, which must exist.
extern const Op<Tensor(const Tensor& a, int64_t dim, SymInt start, SymInt length)> narrow;
// One position, without its dimension.
extern const Op<Tensor(const Tensor& a, int64_t dim, SymInt index)> select;

// As torch.diagonal.
extern const Op<Tensor(const Tensor& a, SymInt offset, int64_t dim1, int64_t dim2)> diagonal;

// The parts, and the conjugate, as views. For a real tensor, `real` and `conj` return it.
extern const UnaryOp real;
extern const UnaryOp imag;
extern const UnaryOp conj;

}  // namespace tensormeta::clang
