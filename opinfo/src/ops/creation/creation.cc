#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(creation) {
  for (const char* name : {"empty", "zeros", "ones"}) {
    Info(name)
        .Samples({"(4,5), dtype=same", "2, 3, 4", "()", "3, dtype=same, requires_grad=True"})
        .Error(kRuntime, "(2,-1)", "must not be negative")
        .Error(kRuntime, "2, dtype=int64, requires_grad=True", "can require grad");
    Info(Text(name, "_like"))
        .Samples(
            {"[4,5], dtype=_|int32", "[2,3,4,5], memory_format=_|channels_last|contiguous_format"})
        .Error(kRuntime, "[2], memory_format=channels_last", "4 dimensions");
    Info(Text("Tensor.new_", name))
        .Samples({"[2], (4,5), dtype=_|int32", "[2], 3, 4", "[2], ()"})
        .Error(kRuntime, "[2], (-1)", "must not be negative");
  }
  Info("empty")
      .Samples({"(2,3,4,5), memory_format=channels_last"})
      .Error(kRuntime, "(2), memory_format=preserve_format", "needs a tensor");
  Info("empty_strided")
      .Samples({"(2,3), (1,7)|(0,1), dtype=same"})
      .Error(kRuntime, "(2,3), (1)", "same length")
      .Error(kRuntime, "(2), (-1)", "must not be negative");
  Info("Tensor.new_empty_strided")
      .Samples({"[4], (2,3), (1,7), dtype=_|int32"})
      .Error(kRuntime, "[4], (2,3), (1)", "same length");
  Info("empty_permuted")
      .Samples({"(2,3,4), (2,0,1), dtype=same", "(), ()"})
      .Error(kRuntime, "(2,3), (0,0)", "each of the 2")
      .Error(kRuntime, "(2,3), (0,-1)", "each of the 2");
  for (const char* name : {"empty", "empty_like", "empty_strided", "empty_permuted",
                           "Tensor.new_empty", "Tensor.new_empty_strided"}) {
    Info(name).IgnoreValues();
  }

  Info("full")
      .Samples({"(4,5), 2|0.5|True, dtype=same|_", "(3), 2j"})
      .Edges({"(3)|(1)|(0), 1e9|-1|nan, dtype=same"})
      .Error(kRuntime, "(-1), 0", "must not be negative")
      .Error(kRuntime, "(2), 1000, dtype=int8", "overflow");
  Info("full_like")
      .Samples({"[4,5], 2|0.5, dtype=_|int32", "[2,3,4,5], 1, memory_format=_|channels_last"})
      .Error(kRuntime, "int8[2], 1000", "overflow");
  Info("Tensor.new_full")
      .Samples({"[2], (4,5), 2|0.5, dtype=_|int32"})
      .Error(kRuntime, "int8[2], (3), 1000", "overflow");
  Info("scalar_tensor")
      .Samples({"2|0.5|True, dtype=same|_"})
      .Edges({"1e9|2j, dtype=same"})
      .Error(kRuntime, "1000, dtype=int8", "overflow");

  Info("empty_strided")
      .Waive("raised", "random", "(1,3), (-1,1)",
             "eager lets a negative stride pass where it is not used");
}

}  // namespace tensormeta::opinfo
