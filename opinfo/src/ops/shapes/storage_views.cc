#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(storage_views) {
  Info("as_strided")
      .Samples({"[4,6]{fixed}, (3,2), (2,1)|(0,5), _|4", "[9]{fixed, offset(3)}, (2,2), (1,2), _|0",
                "[5]{fixed}, (), ()"})
      .Error(kRuntime, "[4], (3), (2)", "reaches element 4")
      .Error(kRuntime, "[4], (2), (-1)", "must not be negative");
  Info("aten._reshape_alias").Samples({"[4,6]{fixed}, (2,12), (12,1)"});

  Info("view")
      .Samples({"[3,4], same", "int32[3,4], int16|uint8|int64"})
      .Error(kRuntime, "int32[3,5], int64", "multiple of 2")
      .Error(kRuntime, "int32[], int16", "0-d");
  Info("view_as_real")
      .Samples({"[3,4]", "[]"})
      .Error(kRuntime, "float32[3]", "must be complex")
      .Error(kRuntime, "complex64[3]{conj}", "resolve_conj");
  Info("view_as_complex")
      .Samples({"[3,4,2]", "[2]"})
      .Error(kRuntime, "int32[3,2]", "must be float16")
      .Error(kRuntime, "[3,4]", "size 2");

  Info("resize_")
      .Samples({"[4,6]{fixed}, (3,5)|(24)|()", "[4,6], (4,6)",
                "[4,6]{fixed}, (1,2,3,4), memory_format=channels_last"})
      .Error(kRuntime, "[4]{grad}, (2)", "requires grad")
      .Error(kRuntime, "[4], (-2)", "must not be negative");
  Info("resize_as_")
      .Samples({"[4,6]{fixed}, [3,5]",
                "[4,6]{fixed}, [1,2,3,4]{channels_last, fixed}, memory_format=preserve_format"})
      .Error(kRuntime, "[4]{grad}, [2]", "requires grad");
  Info("set_")
      .Samples({"[3], [4,5]", "[3]", "[3], [4,5]{fixed}, 2, (3,2), _|(1,3)"})
      .Error(kRuntime, "[3], int64[3]", "the same dtype")
      .Error(kRuntime, "[3], [4,5]{order(1,0)}, 0, (2)", "must be contiguous");

  Info("aten._reshape_alias")
      .Waive("raised", "near-miss", "[4,6], (3,13), (12,1)",
             "eager does not check the storage's bounds")
      .Waive("raised", "random", "[4,6], (3,13), (12,1)",
             "eager does not check the storage's bounds");
  for (const char* name : {"resize_", "resize_as_"}) {
    Info(name).Skip("values random | values 0-d | values empty | values symbolic",
                    "the elements that a storage gains are uninitialised");
  }
  Info("set_")
      .Waive("raised", "near-miss", "[3], [4,5], 2, (11,2)",
             "refused: eager grows the source's storage")
      .Waive("conj", "conj", "complex64[3]{conj}",
             "eager leaves the flag on the tensor that it empties");
  Info("resize_as_")
      .Skip("values large | values long", "the elements that a storage gains are uninitialised");
}

}  // namespace tensormeta::opinfo
