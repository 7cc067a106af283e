// Numbers read from tensors, and assertions. The assertions return None.
#pragma once

#include <optional>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Scalar(const Tensor& self)> item;
extern const Op<SymBool(const Tensor& self)> is_nonzero;
extern const Op<SymBool(const Tensor& self, const Tensor& other)> equal;
extern const Op<SymBool(const Tensor& self, const Tensor& other, double rtol, double atol,
                        bool equal_nan)>
    allclose;

extern const Op<Value(const Operand& condition, std::string_view message)> assert_true;
extern const Op<Value(const Tensor& self, std::string_view assert_msg)> assert_async;
extern const Op<Value(const Scalar& self, std::string_view assert_msg)> assert_scalar;
extern const Op<Value(const Tensor& a, std::optional<SymInts> size, std::optional<SymInts> stride,
                      std::optional<DType> dtype, std::optional<Device> device)>
    assert_tensor_metadata;

using RangeOp = Op<Value(SymInt size, std::optional<SymInt> min, std::optional<SymInt> max)>;
extern const RangeOp sym_constrain_range;
extern const RangeOp sym_constrain_range_for_size;

}  // namespace tensormeta::torch
