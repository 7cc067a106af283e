#include "table.h"

namespace tensormeta::opinfo {
namespace {

// `rest` follows the gradient and the input.
Entry Backward(const char* name, const char* rest = "", const char* domain = "") {
  const std::string input = Text("[4,5]", *domain != 0 ? Text("{", domain, "}") : "");
  return Info(Text("aten.", name))
      .DTypes(kFloats)
      .Samples({Text("[4,5], ", input, rest)})
      .Skip("near-miss | mixed", "eager trusts autograd's arguments");
}

}  // namespace

TM_OPINFOS(activation_backward) {
  for (const char* name :
       {"silu_backward", "mish_backward", "infinitely_differentiable_gelu_backward"}) {
    Backward(name);
  }
  const Entry composed = Info("aten.infinitely_differentiable_gelu_backward");
  const char* const no_such_gradient = "refused: no gradient has such a dtype";
  for (const char* dtype : {"bool", "uint8", "int8", "int16", "int32", "int64"}) {
    composed.Waive("raised", dtype, "[4], [4]", no_such_gradient);
  }
  composed.Waive("raised", "rare", "float8_e5m2[4], float8_e5m2[4]", no_such_gradient);
  for (const char* name : {"hardsigmoid_backward", "hardswish_backward"}) {
    Backward(name).Samples({"[7], [7]=(-4,-3,-1,0,1,3,4)"});
  }
  for (const char* name : {"sigmoid_backward", "tanh_backward"}) Backward(name, "", "prob");
  for (const char* name : {"threshold_backward", "hardshrink_backward", "softshrink_backward"}) {
    Backward(name, ", 0.5").Samples({"[5], [5]=(-2,-1,0,1,2), 1"});
  }
  Backward("hardtanh_backward", ", -1, 2").Samples({"[5], [5]=(-2,-1,0,1,2), -1, 1"});
  Backward("softplus_backward", ", 1|2, 3");
  Backward("leaky_relu_backward", ", 0.25, False|True")
      .Error(kRuntime, "[4], [4], -0.5, True", "negative slope");
  Backward("rrelu_with_noise_backward", ", [4,5]{prob}, 0.125, 0.25, False|True, False");
  Backward("gelu_backward", ", approximate='none'|'tanh'")
      .Error(kRuntime, "[4], [4], approximate='fast'", "'none' or 'tanh'");
  Backward("logit_backward", ", None|0.25", "prob");
  Backward("_prelu_kernel_backward", ", [4,1]");
  Info("aten.elu_backward")
      .DTypes(kFloats)
      .Samples({"[4,5], 1|1.5, 2, 0.5, False|True, [4,5]"})
      .Skip("near-miss | mixed", "eager trusts autograd's arguments")
      .Error(kRuntime, "[4], -1, 1, 1, True, [4]", "negative alpha");
  Info("aten.glu_backward")
      .Samples({"[4,3], [4,6], 1|-1"})
      .Skip("near-miss | mixed | size-1 | 0-d | random",
            "eager does not check the gradient's shape")
      .Error(kRuntime, "[4,3], [4,7], 1", "even size");

  Info("aten.log_sigmoid_forward").Samples({"[4,5]"});
  Info("aten.log_sigmoid_backward")
      .Samples({"[4,2], [4,2]=(1,-1), [4,2]=(0.36787944117144233)"})
      .Skip("near-miss | mixed | special | random", "the buffer must be that of the input");
}

}  // namespace tensormeta::opinfo
