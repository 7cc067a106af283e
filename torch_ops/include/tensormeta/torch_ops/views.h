// Other shapes and orders for the same storage.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using ReshapeOp = Op<Tensor(const Tensor& self, SymInts shape)>;
using ReshapeAsOp = Op<Tensor(const Tensor& self, const Tensor& other)>;
using TensorListOp = Op<TensorList(Tensors tensors)>;

extern const ReshapeOp view, reshape, broadcast_to;
extern const ReshapeAsOp view_as, reshape_as, expand_as;
extern const Op<Tensor(const Tensor& self, SymInts size, bool implicit)> expand;
extern const TensorListOp broadcast_tensors;

extern const Op<Tensor(const Tensor& self, int64_t start_dim, int64_t end_dim)> flatten;
extern const Op<Tensor(const Tensor& self, int64_t dim, SymInts sizes)> unflatten;
extern const UnaryOp ravel, alias;

extern const UnaryOp squeeze;
extern const Op<Tensor(const Tensor& self, Ints dim)> squeeze_dims;
extern const Op<Tensor(const Tensor& self, int64_t dim)> unsqueeze;
extern const UnaryOp atleast_1d, atleast_2d, atleast_3d;
extern const TensorListOp atleast_1d_each, atleast_2d_each, atleast_3d_each;

extern const Op<Tensor(const Tensor& self, Ints dims)> permute;
extern const Op<Tensor(const Tensor& self, int64_t dim0, int64_t dim1)> transpose, swapaxes;
extern const Op<Tensor(const Tensor& self, Ints source, Ints destination)> movedim;
// numpy_T and matrix_H are the attributes T and H.
extern const UnaryOp t, numpy_T, mT, matrix_H, mH, adjoint;

extern const Op<Tensor(const Tensor& self, int64_t dim, SymInt index)> select;
extern const Op<Tensor(const Tensor& self, int64_t dim, SymInt start, SymInt length)> narrow;
extern const Op<Tensor(const Tensor& self, int64_t dim, std::optional<SymInt> start,
                       std::optional<SymInt> end, SymInt step)>
    slice;
extern const Op<Tensor(const Tensor& self, SymInt offset, int64_t dim1, int64_t dim2)> diagonal;
extern const Op<Tensor(const Tensor& self, int64_t dimension, SymInt size, SymInt step)> unfold;

}  // namespace tensormeta::torch
