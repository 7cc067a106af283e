// The same values with another dtype, device, layout or place in the autograd graph.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

using MaybeFormat = std::optional<MemoryFormat>;

extern const Op<Tensor(const Tensor& self, std::optional<Device> device, std::optional<DType> dtype,
                       bool non_blocking, bool copy, MaybeFormat memory_format)>
    to;
extern const Op<Tensor(const Tensor& self, DType dtype, bool non_blocking, bool copy,
                       MaybeFormat memory_format)>
    to_dtype;
extern const Op<Tensor(const Tensor& self, const Tensor& other, bool non_blocking, bool copy,
                       MaybeFormat memory_format)>
    to_other;

extern const Op<Tensor(const Tensor& self, MaybeFormat memory_format)> clone;
extern const Op<Tensor(const Tensor& self, MemoryFormat memory_format)> contiguous;
extern const Op<Tensor(const Tensor& self, const Operand& src, bool non_blocking)> copy_;

extern const UnaryOp detach;
extern const Op<Tensor(const Tensor& self, bool requires_grad)> requires_grad_;

// torch.tensor, once a front end has flattened the data.
extern const Op<Tensor(Scalars values, SymInts shape, const Options& options)> tensor;

}  // namespace tensormeta::torch
