#include "tensormeta/torch_ops/searching.h"

#include "family.h"
#include "tensormeta/prims/sorting.h"

namespace tensormeta::torch {
namespace {

Tensor AsTensor(const Operand& a, DType dtype, Device device) {
  return a.is_tensor() ? clang::convert(a.tensor(), dtype)
                       : clang::full({}, a.number(), dtype, device);
}

Tensor Search(const Tensor& sequence, const Operand& values, bool out_int32, bool right) {
  TM_CHECK(sequence.rank() > 0, "the sorted sequence must have a dimension");
  if (values.is_tensor()) CheckSameDevice(sequence, values.tensor(), "the operands");
  const size_t batch = sequence.rank() - 1;
  TM_CHECK(
      batch == 0 || (values.shape().size() == batch + 1 &&
                     Require(Equal(sequence.shape().first(batch), values.shape().first(batch)))),
      "the sorted sequence, ", sequence.shape(), ", must be a vector or differ from the ",
      "values, ", values.shape(), ", in its last size alone");
  const DType dtype = ResultType(sequence, values);
  CheckDType(dtype, prims::searchsorted.dtypes(), "the dtype");
  const Tensor sorted = clang::convert(sequence, dtype);
  return clang::convert(
      prims::searchsorted(sorted, AsTensor(values, dtype, sequence.device()), right),
      out_int32 ? kInt32 : kInt64);
}

Tensor SearchSorted(const Tensor& sorted_sequence, const Operand& self, bool out_int32, bool right,
                    std::optional<std::string_view> side, const MaybeTensor& sorter) {
  TM_CHECK(!side || side == "left" || side == "right", "side must be 'left' or 'right', not ",
           Quoted(side.value_or("")));
  TM_CHECK(!(right && side == "left"), "right=True contradicts side='left': pass only one");
  right = right || side == "right";
  if (!sorter) return Search(sorted_sequence, self, out_int32, right);
  CheckSameDevice(sorted_sequence, *sorter, "sorted_sequence and sorter");
  CheckSameShape(sorted_sequence, *sorter, "sorted_sequence and sorter");
  TM_CHECK(sorter->dtype() == kInt64, "sorter must be int64, not ", sorter->dtype());
  return Search(clang::gather(sorted_sequence, -1, *sorter), self, out_int32, right);
}

Tensor Bucketize(const Operand& self, const Tensor& boundaries, bool out_int32, bool right) {
  TM_CHECK(boundaries.rank() == 1, "boundaries must be a vector, and has shape ",
           boundaries.shape());
  return Search(boundaries, self, out_int32, right);
}

Tensor IsIn(const Operand& elements, const Operand& test_elements, bool /*assume_unique*/,
            bool invert) {
  TM_CHECK_TYPE(elements.is_tensor() || test_elements.is_tensor(), "one operand must be a tensor");
  for (const Operand& operand : {elements, test_elements}) {
    CheckDType(ResultType({&operand}), kReals, "each operand");
  }
  if (!test_elements.is_tensor()) return (invert ? clang::ne : clang::eq)(elements, test_elements);
  const Tensor& tests = test_elements.tensor();
  const DType dtype = ResultType(elements, tests);
  const Tensor column = clang::unsqueeze(AsTensor(elements, dtype, tests.device()), {-1});
  const Tensor matches = clang::eq(column, clang::flatten(clang::convert(tests, dtype)));
  Tensor found = clang::any(matches, {-1});
  return invert ? ~found : found;
}

constexpr Trait kExact = kOut | kExactOut;

}  // namespace

TM_TORCH_FAMILY(searching);

TM_OP(
    searchsorted, SearchSorted,
    "searchsorted(sorted_sequence, self, *, out_int32=False, right=False, side=None, sorter=None)",
    kExact);
TM_OP(bucketize, Bucketize, "bucketize(self, boundaries, *, out_int32=False, right=False)", kExact);
TM_OP(isin, IsIn, "isin(elements, test_elements, *, assume_unique=False, invert=False)", kExact);

}  // namespace tensormeta::torch
