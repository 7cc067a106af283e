// A tensor with one element also fits the overloads that take integers. These are tried first,
// because families are registered in the order of their names.
#include "tensormeta/torch_ops/data_splits.h"

#include "family.h"
#include "nested/rules.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/torch_ops/splits.h"

namespace tensormeta::torch {
namespace {

void CheckOnHost(const Tensor& a, const char* name) {
  TM_CHECK(a.device().is_cpu(), name, " must be on the CPU, not ", a.device(),
           ", because the shapes of the results are computed on the host: call .cpu() on it");
}

Tensor NarrowAtTensor(const Tensor& self, int64_t dim, const Tensor& start, SymInt length) {
  TM_CHECK(start.rank() == 0 && IsInteger(start.dtype()),
           "a start that is a tensor must be a 0-d integer one, not ", start);
  return clang::narrow(self, dim, ToSymInt(ReadScalar(start)), length);
}

TensorList TensorSplitByTensor(const Tensor& self, const Tensor& numbers, int64_t dim) {
  CheckOnHost(numbers, "the tensor of indices or sections");
  TM_CHECK(numbers.dtype() == kInt64 && numbers.rank() <= 1,
           "a tensor of indices or sections must be int64 with at most one dimension, not ",
           numbers);
  if (numbers.rank() == 0) return tensor_split(self, ToSymInt(ReadScalar(numbers)), dim);
  return tensor_split_indices(self, clang::ReadIntegers(numbers), dim);
}

TensorList SplitByTensor(const Tensor& self, const Tensor& split_size, int64_t dim) {
  TM_CHECK_TYPE(split_size.numel() == 1, "a tensor with ", split_size.numel(),
                " elements could hold sizes or positions: pass its .tolist() for sizes, or use "
                "tensor_split for positions");
  return split(self, ToSymInt(ReadScalar(split_size)), dim);
}

TensorList SplitWithSizesInTensor(const Tensor& self, const Tensor& split_sizes, int64_t dim) {
  CheckOnHost(split_sizes, "the tensor of sizes");
  TM_CHECK_TYPE(split_sizes.rank() == 1 && IsInteger(split_sizes.dtype()),
                "a tensor of sizes must hold integers in one dimension, and is ", split_sizes);
  return split_with_sizes(self, clang::ReadIntegers(split_sizes), dim);
}

}  // namespace

TM_TORCH_FAMILY(data_splits);
TM_OP(narrow_tensor, NarrowAtTensor, "narrow.Tensor(self, dim, start, length)", kView | kMethod);
TM_OP(tensor_split_tensor, TensorSplitByTensor,
      "tensor_split.tensor_indices_or_sections(self, tensor_indices_or_sections, dim=0)",
      kView | kMethod);
TM_OP(split_tensor, SplitByTensor, "split.tensor_size(self, split_size, dim=0)", kView | kMethod);
TM_OP(split_with_sizes_tensor, SplitWithSizesInTensor,
      "split_with_sizes.tensor_sizes(self, split_sizes, dim=0)", kView | kMethod);

TM_RULE(NestedRules, nested::SelectRange, narrow_tensor);
TM_RULE(NestedRules, nested::Split, tensor_split_tensor, split_tensor, split_with_sizes_tensor);

}  // namespace tensormeta::torch
