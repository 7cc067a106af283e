#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(arithmetic) {
  for (const char* name : {"add", "sub", "rsub"}) {
    Binary(name)
        .Samples({"[4,5], [5], alpha=2|0.5|2j", "[4,5], 2|0.5, alpha=-3"})
        .Edges({"[4], [4], alpha=True"})
        .Error(kRuntime, "int64[2], int64[2], alpha=0.5", "does not suit")
        .Error(kRuntime, "int8[2], int8[2], alpha=1000", "overflow");
  }
  for (const char* name : {"add", "sub"}) {
    Info(name).Numbers({0, 1}).Samples({"[4,5], 2, [5]"});
    Info(Text("aten.", name)).Samples({"[4,5], 3, 2"});
  }
  Info("sub").Error(kRuntime, "bool[2], 1", "cannot be subtracted");
  Binary("mul").Numbers({0, 1});

  Binary("div", "", "nonzero")
      .Numbers({0, 1})
      .Samples({"[4,5]{whole}, [5]{nonzero, whole}|2|-3, rounding_mode='trunc'|'floor'|None"})
      .Error(kRuntime, "[2], [2], rounding_mode='up'", "rounding_mode");
  Binary("true_divide", "", "nonzero").Numbers({0, 1});
  for (const char* name : {"floor_divide", "remainder", "fmod"}) {
    Binary(name, "", "nonzero").Error(kRuntime, "int64[2], 0", "by zero");
  }
  Info("floor_divide").Numbers({0, 1});
  Info("remainder").Numbers({0, 1}).Error(kType, "1, 2", "must be a tensor");

  for (const char* name : {"pow", "float_power"}) {
    Binary(name, "positive", "0..3")
        .Numbers({0, 1})
        .Edges({"[4,5]{positive}, -1|0|True|False|0.5|1000"});
  }
  Info("pow").Error(kRuntime, "int64[2], -1", "negative powers");

  for (const char* name : {"__rtruediv__", "__rfloordiv__", "__rmod__"}) {
    Binary(Text("Tensor.", name), "nonzero");
  }
  Binary("Tensor.__rpow__", "0..3", "positive");

  for (const char* name : {"addcmul", "addcdiv"}) {
    Info(name)
        .Samples({"[4,5], [4,5], [4,5]{nonzero}, value=_|2|0.5", "[5], [3,1,1], [4,1]{nonzero}",
                  "[4,5], 2, [5], []{nonzero}"})
        .Error(kRuntime, "[2], [3], [2]", "broadcast")
        .Error(kRuntime, "[2], [2], [2], value=1j", "does not fit");
  }
  Info("addcdiv").Error(kRuntime, "[2], int64[2], int64[2]", "both be integers");
  Info("lerp")
      .Samples({"[4,5], [4,5], [4,5]{prob}|0.25|0.75", "[5], [4,1], [3,1,1]|float64[]"})
      .Edges({"[], [], float64[]|2j"})
      .Error(kRuntime, "[2], float64[2], 0.5", "input and end")
      .Error(kRuntime, "[2], [2], float64[2]", "input and weight");
}

}  // namespace tensormeta::opinfo
