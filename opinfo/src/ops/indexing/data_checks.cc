#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(data_checks) {
  Info("aten.item").Samples({"[]", "[1,1]"}).Error(kRuntime, "[2]", "one element");
  Info("aten.is_nonzero").Samples({"[]", "[1]=0"}).Error(kRuntime, "[2]", "any() or all()");
  Info("equal")
      .Samples({"[4,5], [4,5]", "[4,5], @0", "[4,5], [3]"})
      .Error(kRuntime, "[4], [4]{meta}", "device");
  Info("allclose").Samples({"[4,5], [5]", "[4,5], @0, equal_nan=_|True", "[4], [4], 0.5, 8.0"});

  Info("_assert")
      .Samples({"[]=1, 'broken'", "True, 'broken'"})
      .Error(kAssertion, "False, 'broken'", "broken");
  Info("_assert_async").Samples({"[]=1, _|'broken'"}).Error(kRuntime, "[2]", "one element");
  Info("_assert_scalar").Samples({"True|2, 'broken'"}).Error(kRuntime, "0, 'broken'", "broken");
  Info("_assert_tensor_metadata")
      .Samples({"[4,5]{fixed}, (4,5), _|(5,1), dtype=same"})
      .Error(kRuntime, "[4,5], (5,4)", "does not have shape")
      .Error(kRuntime, "[4,5], None, (1,4)", "strides are")
      .Error(kRuntime, "[4], dtype=int8", "not of dtype")
      .Error(kRuntime, "[4], device=device('meta')", "not on");
  for (const char* name : {"sym_constrain_range", "sym_constrain_range_for_size"}) {
    Info(name)
        .Samples({"4, min=_|2, max=_|9"})
        .Error(kRuntime, "1, min=2", "below min")
        .Error(kRuntime, "10, max=9", "above max");
  }
}

}  // namespace tensormeta::opinfo
