#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(complex) {
  for (const char* name : {"complex", "polar"}) {
    Binary(name)
        .Numbers({})
        .Error(kRuntime, "int64[2], int64[2]", "must be float16")
        .Error(kRuntime, "[2], float64[2]", "same dtype");
  }
  Unary("abs")
      .Edges({"[3], out=float64[3]|int64[3]|real[0]"})
      .Error(kRuntime, "[3], out=float64[3]", "the input's dtype");
  Unary("angle").Edges({"[3], out=float64[3]|int64[3]"});

  for (const char* name : {"real", "imag", "conj", "conj_physical", "Tensor.conj_physical_",
                           "resolve_conj", "resolve_neg"}) {
    Unary(name).Samples({"complex[3,4]{conj}"});
  }
  Info("conj_physical")
      .Samples({"[3], out=[3]"})
      .Error(kRuntime, "[3], out=float64[3]", "same dtype");
  Info("imag").Error(kRuntime, "[2]", "imaginary part");
  Unary("_conj");
  Unary("aten._conj_physical");
  Unary("_neg_view");

  Info("_neg_view").Skip("bool | rare", "eager gives a view that cannot be read");
}

}  // namespace tensormeta::opinfo
