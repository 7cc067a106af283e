// New tensors of random numbers.
#pragma once

#include <optional>

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(SymInts size, const Options& options)> rand, randn;
extern const Op<Tensor(SymInt high, SymInts size, const Options& options)> randint;
extern const Op<Tensor(SymInt low, SymInt high, SymInts size, const Options& options)> randint_low;
extern const Op<Tensor(SymInt n, const Options& options)> randperm;

extern const Op<Tensor(const Tensor& self, std::optional<MemoryFormat> memory_format,
                       const Options& options)>
    rand_like, randn_like;
extern const Op<Tensor(const Tensor& self, const Operand& high,
                       std::optional<MemoryFormat> memory_format, const Options& options)>
    randint_like;
extern const Op<Tensor(const Tensor& self, SymInt low, SymInt high,
                       std::optional<MemoryFormat> memory_format, const Options& options)>
    randint_like_low;

// Whole numbers, in a tensor like `self`. Their in-place forms are Tensor.random_.
extern const UnaryOp random;
extern const Op<Tensor(const Tensor& self, SymInt to)> random_to;
extern const Op<Tensor(const Tensor& self, SymInt from, std::optional<SymInt> to)> random_from;

}  // namespace tensormeta::torch
