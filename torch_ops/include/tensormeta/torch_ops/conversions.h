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
extern const Op<Tensor(const Tensor& self, std::optional<DType> dtype, std::optional<Device> device,
                       bool non_blocking, MaybeFormat memory_format)>
    to_copy;
extern const Op<Tensor(const Tensor& self, const Tensor& other)> type_as;

// Tensor.bool(), Tensor.byte() and so on, and Tensor.cpu().
extern const Op<Tensor(const Tensor& self, MaybeFormat memory_format)> to_bool, to_uint8, to_int8,
    to_int16, to_int32, to_int64, to_float16, to_bfloat16, to_float32, to_float64, to_complex32,
    to_complex64, to_complex128, cpu;
// `device` is a device, its name, its index or None.
extern const Op<Tensor(const Tensor& self, const Value& device, bool non_blocking,
                       MaybeFormat memory_format)>
    cuda, xpu;

extern const Op<Tensor(const Tensor& self, MaybeFormat memory_format)> clone;
extern const Op<Tensor(const Tensor& self, MemoryFormat memory_format)> contiguous;
extern const Op<Tensor(const Tensor& self, const Operand& src, bool non_blocking)> copy_;
// What copy_ would leave in `self`, as a new tensor.
extern const Op<Tensor(const Tensor& self, const Operand& src, bool non_blocking)> copy;

extern const UnaryOp detach, detach_;
extern const Op<Tensor(const Tensor& self, bool requires_grad)> requires_grad_;

// torch.tensor, once a front end has flattened the data.
extern const Op<Tensor(Scalars values, SymInts shape, const Options& options)> tensor;

}  // namespace tensormeta::torch
