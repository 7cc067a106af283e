// Sorting, and the values at given ranks.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

void Prims() {
  Info("prims.sort")
      .Samples({"[3,4,5], 1|2, False|True"})
      .Error(kIndex, "[2,3], -1, False", "at least 0");
  Info("prims.topk")
      .Like("topk")
      .Samples({"[3,4,5], 2, 1|2, False|True, True"})
      .Error(kRuntime, "[2,3], 4, 1, True, True", "from 0 to");
  Info("prims.searchsorted")
      .Samples({"[5]{sorted}|[3,5]{sorted}, [3,4], False|True"})
      .Error(kRuntime, "[2,5], [3,4], False", "last size");
}

void Quantiles(const char* name) {
  Info(name)
      .Samples({"[3,4,5], 0.3|[2]{prob}|[]{prob}, dim=_|1, keepdim=_|True",
                "[3,7], [2]{prob}, 1, interpolation='lower'|'higher'|'midpoint'|'nearest'",
                "[2,4]=(1,nan,3,2,nan,nan,nan,nan), 0.4, 1"})
      .Edges({"[], 0.5|[2]{prob}, dim=_|0, keepdim=_|True", "[4], 0|1"})
      .Error(kRuntime, "[0], 0.5", "empty")
      .Error(kNotImplemented, "int64[3], 0.5", "float64")
      .Error(kRuntime, "[3], 1.5", "from 0 to 1")
      .Error(kType, "[3], 1j", "real")
      .Error(kRuntime, "[3], [2,2]{prob}", "number or a vector")
      .Error(kRuntime, "[3], 0.5, interpolation='cubic'", "interpolation must be");
}

}  // namespace

TM_OPINFOS(sorting) {
  Prims();
  for (const char* name : {"sort", "argsort"}) {
    AlongDim(name)
        .Samples({"[3,8]{special}, descending=_|True", "[3,4], stable=True, dim=0"})
        .Error(kRuntime, "complex64[3]", "no order");
  }
  Info("msort").Samples({"[3,4,5]"}).Edges({"[]"});
  Info("topk")
      .Samples({"[3,5], 2", "[3,4,5], 2, 1, largest=_|False, sorted=_|False"})
      .Edges({"[], 0|1|2", "[3,4], 0", "[0,3], 0|1, 0|1"})
      .Error(kRuntime, "[2,3], 4", "from 0 to");
  Info("kthvalue")
      .Samples({"[3,5], 2", "[3,4,5], 2, 1, keepdim=_|True"})
      .Edges({"[], 0|1|2", "[0,3], 1, 0|1"})
      .Error(kRuntime, "[2,3], 0", "from 1 to");
  for (const char* name : {"median", "nanmedian", "mode"}) {
    Reduction(name).Samples({"[3,4]"}).Error(kIndex, "[0,3], 0", "is empty");
  }
  for (const char* name : {"median", "nanmedian"}) {
    Info(name).Edges(
        {"float32[3,4]=(1,nan,3,nan,2,7,2,0,nan,nan,5,nan), dim=_|1", "float32[3]=nan"});
  }
  Info("mode").Samples({"[2,6]=(3,1,3,1,2,0,5,4,4,5,5,1), 1"});
  Quantiles("quantile");
  Quantiles("nanquantile");

  Info("kthvalue")
      .Waive("raised", "complex scalar", "complex64[], 1", "eager runs no kernel on a 0-d tensor")
      .Waive("error-type", "complex empty", "complex64[0,3], 1, 0", "eager checks the dtype last");
  for (const char* name : {"median", "nanmedian", "mode"}) {
    Info(name)
        .Waive("error-type", "empty edge", "complex64[0,3], dim=0", "eager checks the dtype last")
        .Waive("raised", "complex empty",
               Text("complex64[0,3]", std::string_view(name) == "mode" ? ", dim=1" : ""),
               "eager runs no kernel on an empty tensor, so it takes any dtype");
  }
  Info("mode").Waive("raised", "complex scalar", "complex64[]",
                     "eager runs no kernel on a 0-d tensor");
  for (const char* name : {"median", "nanmedian"}) {
    Info(name).Skip("expanded",
                    "along a stride of 0, eager reads the elements that follow in memory");
  }
  Info("topk").Samples({"[3,8]{special}, 3"});
}

}  // namespace tensormeta::opinfo
