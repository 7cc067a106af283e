#include <string>

#include "table.h"

namespace tensormeta::opinfo {
namespace {

std::string Functional(const char* name) { return Text("nn.functional.", name); }

}  // namespace

TM_OPINFOS(activations) {
  for (const char* name :
       {"relu", "selu", "celu", "aten.relu6", "aten.hardtanh", "aten.leaky_relu", "aten.elu",
        "aten.silu", "aten.mish", "aten.hardsigmoid", "aten.hardswish", "hardshrink"}) {
    Unary(name);
  }
  for (const char* name : {"relu", "relu6", "selu", "celu", "elu", "hardtanh", "leaky_relu", "silu",
                           "mish", "hardsigmoid", "hardswish", "rrelu"}) {
    Unary(Functional(name)).Samples({"[4,5], inplace=True"});
  }
  for (const char* name :
       {"gelu", "softshrink", "softplus", "logsigmoid", "softsign", "tanhshrink"}) {
    Unary(Functional(name));
  }
  for (const char* name : {"celu", "elu", "leaky_relu", "softshrink", "softplus"}) {
    Info(Functional(name)).Samples({"[4,5], 2|0.3"});
  }

  Info("relu").Error(kRuntime, "bool[2]", "not bool");
  Info("aten.silu").Error(kRuntime, "complex64[2]{grad}", "must not require grad");
  Info("aten.elu").Samples({"[4,5], 2, 0.5, 1.5"});
  Info("celu").Error(kRuntime, "[2], 0", "must not be 0");
  Info("hardshrink").Samples({"[4,5], 2"}).Error(kRuntime, "float16[2], 1e9", "overflow");
  Info("aten.hardtanh").Samples({"[4,5], 2, 1"}).Error(kRuntime, "bool[2]", "not bool");
  Info(Functional("hardtanh"))
      .Samples({"[4,5], 0.5, 2.5"})
      .Error(kValue, "[2], 1, 0", "must not exceed")
      .Error(kType, "[2], 1j, 0", "must be real")
      .Error(kRuntime, "uint8[2], -1, 1", "unsigned");
  Unary("threshold", "", "0.5, 2").Error(kRuntime, "int8[2], 0, 1000", "overflow");
  Unary(Functional("threshold"), "", "1, 2.5").Samples({"[4,5], 1, 2, True"});
  Info(Functional("gelu"))
      .Samples({"[4,5], approximate='tanh'"})
      .Error(kRuntime, "[2], approximate='erf'", "'none' or 'tanh'");
  Info(Functional("softshrink")).Error(kRuntime, "[2], -1", "from 0 to");
  Info(Functional("softplus")).Samples({"[4,5], 2, 1"});

  Info(Functional("glu"))
      .Samples({"[3,4]", "[2,6,3,5], 0|1"})
      .Error(kRuntime, "[]", "0-d")
      .Error(kRuntime, "[2,3]", "even size")
      .Error(kIndex, "[2,4], 2", "out of range");
  Info("prelu")
      .Samples({"[2,3,4,5], [3]|[1]|[]", "[4]|[], [1]"})
      .Error(kRuntime, "[2,3], [2]", "channels")
      .Error(kRuntime, "[2,3], [1,3]", "at most one dimension")
      .Error(kRuntime, "[2,3], float64[3]", "same dtype");
  Info("_prelu_kernel").Samples({"[2,3,4], [1,3,1]"}).Error(kRuntime, "[2,3], [2]", "broadcast");

  Unary("rrelu")
      .Samples({"[4,5], 0.1, 0.5, True"})
      .Error(kRuntime, "[2], 0.5, 0.1", "must not exceed");
  Info(Functional("rrelu")).Samples({"[4,5], training=True, inplace=_|True"});
  Info("aten.rrelu_with_noise_functional")
      .Samples({"[4,5], [4,5], training=_|True"})
      .Error(kRuntime, "[2], [3], training=True", "same shape");

  Info("nn.functional.threshold")
      .Waive("raised", "expanded", "[4,5]{expand(0)}, 1, 2, True",
             "refused: eager lets the last write to a shared address win");
  Info("nn.functional.gelu")
      .Skip("values out-permuted", "on some processors, eager ignores the strides of out=")
      .Skip("values special", "on some processors, eager gives NaN for infinity");
  Info("_prelu_kernel").Edges({"[3,2]{expand(0)}, [3,2]{order(1,0)}"});
  Info("threshold")
      .Waive("raised", "expanded in-place", "[4,5]{expand(0)}, 0.5, 2",
             "refused: eager lets the last write to a shared address win");
}

}  // namespace tensormeta::opinfo
