// Making nested tensors, and getting dense ones back.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

// Nested tensors here take more than torch's do, and keep their components in their own way.
Entry Nested(Words name) {
  return Info(name)
      .DTypes(kFullFloats | kInt64)
      .Skip("near-miss | error", "eager checks few of these, and fails somewhere inside");
}

}  // namespace

TM_OPINFOS(nested) {
  for (const char* name : {"nested.nested_tensor", "nested.as_nested_tensor"}) {
    Nested(name)
        .Samples({"list([2,3], [4,3])", "list([2,3], [4,5]), dtype=float64"})
        .Error(kType, "list([2], 1)", "must be a tensor")
        .Error(kRuntime, "list([2], list([2]))", "equally deep")
        .Error(kRuntime, "list([2], [2,3])", "same rank")
        .Error(kRuntime, "list([2], int8[2])", "same dtype")
        .Error(kRuntime, "list([2], [2]{cuda})", "is on cuda")
        .Error(kRuntime, "list([2], list(list()))", "empty group")
        .Error(kRuntime, "list([2]), layout='sparse'", "strided or jagged");
  }
  Info("nested.nested_tensor").Error(kType, "[2,3]", "must be a list");
  Info("nested.as_nested_tensor")
      .Samples({"[2,3,4]{fixed}"})  // Eager misreads other layouts.
      .Error(kRuntime, "[2]", "2 dimensions");

  Nested("nested.nested_tensor_from_jagged")
      .Samples({"[7,4], int64[3]=(0,2,7)"})
      .Error(kRuntime, "[7,4]", "must be given")
      .Error(kUnsupported, "[7,4], int64[3], int64[2]", "gaps")
      .Error(kValue, "[7,4], int64[3], jagged_dim=0", "jagged_dim")
      .Error(kRuntime, "[7,4], float32[3]", "vector of integers")
      .Error(kRuntime, "[7,4], int64[0]", "must not be empty");
  Nested("nested.masked_select")
      .Samples({"[3,4], bool[3,4]"})
      .Error(kRuntime, "[3,4], [3,4]", "must be bool")
      .Error(kRuntime, "[], bool[]", "must have a dimension");

  Nested("nested.to_padded_tensor")
      .Samples({"strided_nested([2,3], [4,5])|jagged_nested([2,3], [4,3]), 0.0"})
      .Error(kRuntime, "[2,3], 0.0", "must be a nested tensor");
  Nested("values")
      .Samples({"strided_nested([2,3], [4,3])|jagged_nested([2,3], [4,3])"})
      .Error(kRuntime, "[2,3]", "must be a nested tensor");
  Nested("offsets")
      .Samples({"jagged_nested([2,3], [4,3])"})
      .Error(kRuntime, "[2,3]", "must be a nested tensor");
}

}  // namespace tensormeta::opinfo
