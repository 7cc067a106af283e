// Variances and covariances.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(statistics) {
  for (const char* name : {"var", "std", "var_mean", "std_mean"}) {
    Reduction(name)
        .Samples({"[3,4], 1, correction=0|2|0.5|7|None", "[3,4], 1, False, True", "[3,4], False"})
        .Error(kRuntime, "int64[3]", "floating or complex")
        .Error(kRuntime, "[3], correction=1j", "real");
  }
  for (const char* name : {"cov", "corrcoef"}) {
    Info(name)
        .Tolerance(4)
        .Samples({"[3,6]", "[6]"})
        .Edges({"[]|[1,4]|[0,3]|[3,0]"})
        .Error(kRuntime, "[2,3,4]", "at most 2")
        .Error(kRuntime, "bool[2,3]", "must not be bool");
  }
  Info("cov")
      .Samples({"[3,6], correction=0|2, fweights=_|int64[6]{1..3}, aweights=_|real[6]{positive}"})
      .Error(kRuntime, "[3,6], fweights=int64[5]{1..3}", "an entry for each")
      .Error(kRuntime, "[3,6], fweights=[6]{positive}", "integers");

  Info("cov")
      .Waive("mutation", "correction=2 [1]", "[3,1], correction=2, aweights=[1]{positive}",
             "with one weighted observation, eager zeroes its input")
      .Waive("accepted", "empty aweights=", "[3,0], aweights=[0]",
             "no weights sum to zero, which eager finds from their values");
}

}  // namespace tensormeta::opinfo
