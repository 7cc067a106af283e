#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(data_selection) {
  for (const char* name : {"nonzero", "argwhere", "where"}) {
    Info(name).Samples({"[4,5]{whole, 0..1}", "[6]{whole, 0..1}", "[]", "[2,3,4]{whole, 0..1}"});
  }
  Info("nonzero")
      .Samples({"[4,5]{whole, 0..1}, as_tuple=True", "[], as_tuple=True"})
      .Error(kDataDependent, "[4,5]", "data_dependent_shapes");
  Info("where").Error(kDataDependent, "bool[2,3]",
                      "torch.where() does not support only specifying a condition");
  Info("nonzero_static")
      .Samples({"[4,5]{whole, 0..1}, size=3|30, fill_value=_|7", "[6]{whole, 0..1}, size=0|2",
                "[], size=2"})
      .Error(kRuntime, "[4], size=-1", "must not be negative");
  Info("masked_select")
      .Samples({"[4,5], bool[4,5]", "[4,5], bool[5]", "[5], bool[4,1]", "[], bool[]",
                "[4], bool[4], out=[0]"})
      .Error(kRuntime, "[4], bool[4], out=@0", "overlaps")
      .Error(kRuntime, "[4], uint8[4]", "mask must be bool")
      .Error(kRuntime, "[4], bool[3]", "do not broadcast");
  Info("combinations")
      .Samples({"[5], _|0|1|3", "[4], 2|3, True", "[2], 3"})
      .Error(kRuntime, "[2,3]", "one dimension")
      .Error(kRuntime, "[4], -1", "must not be negative")
      .Error(kUnsupported, "[1], 65", "at most 64");

  for (const char* name : {"unique", "unique_consecutive"}) {
    Info(name)
        .Samples({"[4,5]{whole, 0..2}, return_inverse=_|True, return_counts=_|True",
                  "[6,2]{whole, 0..1}, dim=0|-1, return_inverse=True, return_counts=True",
                  "[7]{whole, 0..2}, dim=0", "[], return_inverse=True"})
        .Error(kIndex, "[], dim=0", "no dimension")
        .Error(kRuntime, "[0,3], dim=1", "is empty");
  }
  Info("_unique").Samples({"[4,5]{whole, 0..2}, return_inverse=_|True"});
  Info("_unique2").Samples({"[4,5]{whole, 0..2}, return_inverse=_|True, return_counts=_|True"});
  for (const char* name : {"aten.unique_dim", "aten.unique_dim_consecutive"}) {
    Info(name).Samples({"[6,2]{whole, 0..1}, 0|1, return_inverse=_|True"});
  }
  Info("aten.unique_consecutive")
      .Samples({"[6,2]{whole, 0..1}, return_counts=_|True, dim=_|0", "[7]{whole, 0..1}, dim=0|-1"});
}

}  // namespace tensormeta::opinfo
