#include "table.h"

namespace tensormeta::opinfo {

namespace {

Entry Lenient(const char* name) {
  return Info(name)
      .Skip("near-miss", "eager reads and writes past the end of parameters that are too short")
      .Skip("expanded", "eager writes to running statistics whose elements share an address");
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

  for (const char* name : {"aten._batch_norm_no_update", "aten._batch_norm_with_update",
                           "aten._batch_norm_with_update_functional"}) {
    Info(name).Waive("error-type", "0-d", "[], None, None, [3], [3], 0.1, 1e-5",
                     "eager asks for a vector of length -1");
  }
  Info("aten._native_batch_norm_legit_functional")
      .Waive("error-type", "0-d", "[], None, None, [3], [3], True, 0.1, 1e-5",
             "eager asks for a vector of length -1");
  for (const char* name : {"batch_norm", "instance_norm"}) {
    Info(name).Waive("accepted", "empty", "[4,0,5], [0], [0], [0], [0], True, 0.1, 1e-5, False",
                     "eager reads the first element of an empty weight");
  }
  Info("batch_norm")
      .Waive("raised", "empty edge", "bool[0], None, None, None, None, True, 0.1, 1e-5, False",
             "eager runs no kernel on an empty tensor, so it takes any dtype");
  Info("instance_norm")
      .Waive("error-type", "0-d", "[], None, None, [3], [3], True, 0.1, 1e-5, False",
             "eager reads sizes before it checks ranks");
  for (const char* name : {"nn.functional.batch_norm", "nn.functional.instance_norm"}) {
    Info(name).Waive("accepted", "empty", "[4,0,5,2], [0], [0], [0], [0]",
                     "eager reads the first element of an empty weight");
  }
  Info("nn.functional.instance_norm")
      .Waive("error-type", "0-d", "[], [3], [3], [3], [3], False",
             "eager reads sizes before it checks ranks");
  Info("nn.functional.batch_norm")
      .Waive("accepted", "strided [3,1,1]",
             "[4,3,5]{order(2,1,0)}, [3], [3]{positive}, [3,1,1], training=True",
             "some of eager's kernels need a weight of one dimension")
      .Waive("accepted", "random",
             "[4,3,5]{order(2,1,0)}, [3], [3]{positive}, [3,1,1], training=True",
             "some of eager's kernels need a weight of one dimension");
}

}  // namespace tensormeta::opinfo
