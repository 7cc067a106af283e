#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(dropout) {
  for (const char* name :
       {"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"}) {
    for (const char* form : {"", "_"}) {
      Info(Text(name, form))
          .Samples({"[2,3,4,5], 0.3, True|False", "[2,3], 0.0|1.0, True"})
          .DTypes(kCommonDTypes)
          .Error(kRuntime, "[2,3], 1.5, True", "between 0 and 1")
          .Error(kRuntime, "int64[2,3], 0.5, True", "only a floating");
    }
  }
  Info("feature_dropout").Error(kRuntime, "[3], 0.5, True", "[batch, channels");
  for (const char* name : {"dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout",
                           "feature_alpha_dropout"}) {
    Info(Text("nn.functional.", name))
        .Samples({"[2,3,4], 0.3, True|False, _|True", "[2,3], 0.0|1.0, True"})
        .DTypes(kCommonDTypes)
        .Error(kValue, "[2,3,4], -0.5", "between 0 and 1");
  }
  Info("nn.functional.dropout1d").Error(kRuntime, "[2,3,4,5]", "3 dimensions");
  Info("nn.functional.dropout3d").Samples({"[2,3,4,5,6]|[3,4,5,6]"});
  Info("native_dropout")
      .Samples({"[2,3,4], 0.3, True|False|None", "[2,3], 0.0|1.0, True"})
      .DTypes(kCommonDTypes)
      .Error(kRuntime, "[2,3], 1.5, True", "between 0 and 1")
      .Error(kRuntime, "int64[2,3], 0.5, True", "only a floating");
  Info("aten.native_dropout_backward").Samples({"[2,3], bool[2,3], 2.0"}).DTypes(kCommonDTypes);
}

}  // namespace tensormeta::opinfo
