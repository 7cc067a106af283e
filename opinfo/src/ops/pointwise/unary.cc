#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(unary) {
  for (const char* name :
       {"asinh", "atan", "cos", "cosh", "exp", "exp2", "expm1", "sigmoid", "sin", "sinc", "sinh",
        "tan", "tanh", "sgn", "square", "ceil", "floor", "trunc", "frac"}) {
    Unary(name);
  }
  for (const char* name : {"acos", "asin", "atanh"}) Unary(name, "-0.9..0.9");
  Unary("acosh", "1..4");
  for (const char* name : {"log", "log10", "log1p", "log2", "reciprocal", "rsqrt", "sqrt"}) {
    Unary(name, "positive");
  }
  for (const char* name : {"deg2rad", "rad2deg"}) {
    Unary(name).Error(kRuntime, "complex64[2]", "must be real");
  }
  Unary("logit", "prob").Samples({"[4,5]{-1..2}, 0.2|0.6"}).Edges({"float32[12]{special}, 0.1"});

  Unary("neg").Error(kRuntime, "bool[2]", "logical_not");
  Unary("positive").Error(kRuntime, "bool[2]", "no unary plus");
  Unary("sign").Error(kNotImplemented, "complex64[2]", "use sgn");
  Unary("round").Samples({"[4,5], decimals=0|1|-1"});

  Unary("nan_to_num").Samples({"[12]{special}, 1.0, _|2.0", "[12]{special}, neginf=-3.0"});
  Unary("frexp").Error(kRuntime, "int64[2]", "floating point");
  for (const char* name : {"neg", "ceil", "floor", "trunc", "nan_to_num"}) {
    Info(name).Exact();
  }
}

}  // namespace tensormeta::opinfo
