// Views and in-place changes that reach past a tensor's elements, to its storage.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, SymInts size, SymInts stride,
                       std::optional<SymInt> storage_offset)>
    as_strided;
extern const Op<Tensor(const Tensor& self, SymInts size, SymInts stride)> reshape_alias;

extern const Op<Tensor(const Tensor& self, DType dtype)> view_dtype;
extern const UnaryOp view_as_real, view_as_complex;

extern const Op<Tensor(const Tensor& self, SymInts size, std::optional<MemoryFormat> memory_format)>
    resize_;
extern const Op<Tensor(const Tensor& self, const Tensor& the_template,
                       std::optional<MemoryFormat> memory_format)>
    resize_as_;

// These move `self` to empty storage, and to the storage of `source`.
extern const UnaryOp set_;
extern const Op<Tensor(const Tensor& self, const Tensor& source)> set_source_;
extern const Op<Tensor(const Tensor& self, const Tensor& source, SymInt storage_offset,
                       SymInts size, SymInts stride)>
    set_strided_;

}  // namespace tensormeta::torch
