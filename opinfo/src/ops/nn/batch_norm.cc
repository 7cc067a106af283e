#include "table.h"

namespace tensormeta::opinfo {

namespace {

Entry Lenient(const char* name) {
  return Info(name)
      .Waive("near-miss", "eager reads and writes past the end of parameters that are too short")
      .Waive("0-d error-type", "eager asks for a vector of length -1")
      .Waive("expanded", "eager writes to running statistics whose elements share an address")
      .Waive("empty accepted", "eager reads the first element of an empty weight")
      .Waive("empty raised", "eager checks no dtype if there are no elements");
}

}  // namespace

TM_OPINFOS(batch_norm) {
  const auto with_statistics = [](const char* name, const char* rest) {
    return Lenient(name).Samples(
        {Text("[4,3,5], [3], [3], [3], [3]{positive}, ", rest),
         Text("[4,3,5,2], None, None, float32[3], float32[3]{positive}, ", rest)});
  };
  with_statistics("batch_norm", "True|False, 0.1, 1e-5, False")
      .Edges({"[0], None, None, None, None, True, 0.1, 1e-5, False"});
  with_statistics("instance_norm", "True|False, 0.1, 1e-5, False");
  with_statistics("native_batch_norm", "True|False, 0.1, 1e-5")
      .Error(kRuntime, "[0,3], None, None, None, None, True, 0.1, 1e-5", "no statistics");
  with_statistics("_native_batch_norm_legit", "True|False, 0.1, 1e-5")
      .Samples({"[4,3,5], [3], None, True, 0.1, 1e-5"});
  with_statistics("aten._native_batch_norm_legit_functional", "True|False, 0.1, 1e-5");
  for (const char* name :
       {"_native_batch_norm_legit_no_training", "aten._batch_norm_with_update",
        "aten._batch_norm_no_update", "aten._batch_norm_with_update_functional"}) {
    with_statistics(name, "0.1, 1e-5");
  }

  Lenient("nn.functional.batch_norm")
      .Samples({"[4,3,5,2], [3], [3]{positive}, [3], [3], _|True",
                "[4,3], None, None, training=True",
                "[4,3,5], [3], [3]{positive}, [3,1,1], training=True, momentum=0.5"})
      .Waive("random accepted", "some of eager's kernels need a weight of one dimension")
      .Error(kRuntime, "[], None, None", "[batch, channels")
      .Error(kIndex, "[4], None, None, training=True", "out of range")
      .Error(kRuntime, "[4,3], [2], [3]", "each of the 3")
      .Error(kRuntime, "[4,3], None, None", "are needed")
      .Error(kRuntime, "[4,3], [3]{grad}, [3]", "must not require grad")
      .Error(kValue, "[4,3], [3], None, training=True", "together")
      .Error(kValue, "[1,3], [3], [3], training=True", "more than one value")
      .Error(kValue, "[4,3], [3], [3], eps=-1.0", "eps must be positive");
  Lenient("nn.functional.instance_norm")
      .Samples({"[4,3,5]", "[4,3,5,2], [3], [3]{positive}, [3], [3], True|False"})
      .Error(kValue, "[4,3,1]", "more than one spatial");
}

}  // namespace tensormeta::opinfo
