#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(distributions) {
  Unary("aten.uniform")
      .Samples({"[4,5], -2, 3.5"})
      .Error(kRuntime, "[2], 1, 0", "must not exceed")
      .Error(kRuntime, "float16[2], 0, 1e9", "too wide");
  Unary("aten.cauchy")
      .Samples({"[4,5], 1, 0.5"})
      .Error(kRuntime, "[2], 0, 0", "must be positive")
      .Error(kRuntime, "int64[2]", "continuous");
  Unary("aten.log_normal")
      .Samples({"[4,5], 0, 0.5"})
      .Error(kRuntime, "[2], 0, 0", "must be positive");
  Unary("aten.exponential").Samples({"[4,5], 2.5"}).Error(kRuntime, "[2], 0", "must be positive");
  Unary("aten.geometric", "", "0.3").Error(kRuntime, "[2], 1", "below 1");

  Info("normal")
      .Samples({"[4,5], [4,5]{positive}|2.0|_", "1.0, [4,5]{positive}",
                "[5], float64[4,1]{positive}", "1.0, 2.0, (4,5), dtype=same|_"})
      .Error(kRuntime, "[2], -1.0", "must not be negative")
      .Error(kRuntime, "[2], complex64[2]", "must be real")
      .Error(kRuntime, "[2], [3]{positive}", "broadcast")
      .Error(kType, "1j, [2]{positive}", "real number");
  for (const char* name : {"aten.normal_functional", "Tensor.normal_"}) {
    Unary(name).Samples({"[4,5], 1, 0.5"}).Error(kRuntime, "[2], 0, -1", "must not be negative");
  }

  Info("bernoulli")
      .Samples({"[4,5]{prob}", "[2,3,4,5], 0.3"})
      .Error(kRuntime, "[2], 2", "from 0 to 1");
  Info("Tensor.bernoulli_")
      .Samples({"[4,5], _|0.3|float32[5]{prob}"})
      .Error(kRuntime, "[2], [3]{prob}", "broadcast")
      .Error(kNotImplemented, "[2], int64[2]=1", "p must be");

  Info("multinomial")
      .Samples({"[3,5]{positive}, 2", "[5]{positive}, 7, True"})
      .Error(kRuntime, "[2,3,4], 1", "1 or 2 dimensions")
      .Error(kRuntime, "int64[3], 1", "floating point")
      .Error(kRuntime, "[3], 0", "must be positive")
      .Error(kRuntime, "[3], 4", "without replacement")
      .Error(kRuntime, "[2,0], 1, True", "categories");
  for (const char* name : {"poisson", "_standard_gamma", "_sample_dirichlet"}) {
    Info(name).Samples({"[4,5]{positive}", "[2,3,4,5]{positive}"});
  }
  Info("binomial")
      .Samples({"[4,5]{1..9, whole}, [4,5]{prob}|[5]{prob}"})
      .Error(kValue, "int64[2], [2]", "floating point")
      .Error(kRuntime, "[2], float64[2]", "same dtype");

  Info("bernoulli")
      .Waive("raised", "out-narrower", "[4,5]{prob}, out=int16[4,5]",
             "eager draws in the dtype of out=, where we cast as other ops do");
  Info("normal")
      .Waive("error-type", "out-narrower", "[4,5], out=int16[4,5]",
             "eager looks for a kernel in the dtype of out=")
      .Waive("accepted", "out-resized", "[4,5], out=[0]",
             "with a number for std, eager fills out= before it resizes it")
      .Waive("accepted", "complex grad", "complex64[5]{grad}, [5]{positive}",
             "eager has no derivative, and raises at once only for complex");
}

}  // namespace tensormeta::opinfo
