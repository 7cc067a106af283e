#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(embedding) {
  Info("embedding")
      .Samples({"[7,4], int64[2,3]{<7}|int32[5]{<7}|int64[]{<7}"})
      .Error(kRuntime, "[7], int64[3]", "must be a matrix")
      .Error(kRuntime, "[7,4], float32[3]", "int64 or int32")
      .Error(kRuntime, "[7,4], int64[3]{cuda}", "on the device of weight")
      .Error(kRuntime, "[0,4], int64[3]", "no rows");
  Info("nn.functional.embedding")
      .Samples(
          {"int64[2,3]{<7}, [7,4], _|2|-1", "int64[5]{<7}, [7,4], max_norm=3.5, norm_type=2|1"})
      .Error(kAssertion, "int64[3], [7,4], 7", "padding_idx");
  Info("embedding_renorm_")
      .Samples({"[7,4], int64[5]{<7}, 3.5, 2|0|0.5|inf|-inf"})
      .Error(kRuntime, "int64[7,4], int64[5], 1, 2", "floating or complex")
      .Error(kRuntime, "[7,0], int64[5], 1, inf", "an empty row");

  const char* bags = "int64[6]{<7}, [7,4], int64[3]=(0,2,2)";
  Info("nn.functional.embedding_bag")
      .Samples({"int64[3,5]{<7}, [7,4], mode='mean'|'sum'|'max', padding_idx=_|2",
                Text(bags, ", mode='mean'|'sum'|'max', padding_idx=_|-2"),
                Text(bags, ", mode='sum', per_sample_weights=[6]"), Text(bags, ", max_norm=3.5"),
                "int32[6]{<7}, [7,4], int32[3]=(0,2,6), include_last_offset=True"})
      .Error(kValue, Text(bags, ", mode='sum', per_sample_weights=[5]"), "the input's shape")
      .Error(kValue, "int64[3,5], [7]", "must be a matrix")
      .Error(kValue, "int64[6], [7,4]", "a vector of offsets")
      .Error(kRuntime, "int64[3,0], [7,4]", "must not be empty")
      .Error(kValue, Text(bags, ", mode='min'"), "mode must be")
      .Error(kValue, Text(bags, ", mode='max', sparse=True"), "neither")
      .Error(kNotImplemented, Text(bags, ", per_sample_weights=[6]"), "only with mode 'sum'")
      .Error(kRuntime, Text(bags, ", padding_idx=7"), "one of the 7 rows")
      .Error(kRuntime, "int64[3,5], int32[7,4]", "must be floating")
      .Error(kRuntime, "int64[0], [7,4], int64[0], include_last_offset=True", "at least one");

  // The kernels take their indices and offsets to be contiguous.
  const char* operands = "[7,4], int64[6]{<7, fixed}, int64[3]{fixed}=(0,2,6)";
  for (const char* name : {"embedding_bag", "_embedding_bag", "_embedding_bag_forward_only"}) {
    Info(name)
        .Samples({Text(operands, ", False, 0|1|2, False, None, False|True, _|2"),
                  Text(operands, ", False, 0, False, [6]")})
        .IgnoreValues({1, 2, 3})
        .Error(kRuntime, "[7,4], int64[6], int64[3,1]", "must be vectors")
        .Error(kRuntime, Text(operands, ", False, 3"), "mode must be")
        .Error(kRuntime, Text(operands, ", False, 1, False, [6]"), "only with mode 0");
  }

  Info("nn.functional.embedding")
      .Waive("raised", "expanded max_norm=", "int64[5]{<7}, [7,4]{expand(0)}, max_norm=3.5",
             "refused: eager rescales rows that share addresses one after another");
  Info("embedding_renorm_")
      .Waive("raised", "expanded", "[7,4]{expand(0)}, int64[5]{<7}, 3.5, 2",
             "refused: eager rescales rows that share addresses one after another");
  Info("_embedding_bag_forward_only").Skip("grad", "eager's autograd fails on its integer results");
}

}  // namespace tensormeta::opinfo
