#include "table.h"

namespace tensormeta::opinfo {
namespace {

void Update(const char* name, std::initializer_list<Words> samples) {
  for (const std::string& path : {Text(name, "_"), Text("aten.", name)}) {
    Info(path)
        .DTypes(kFullFloats)
        .Samples(samples)
        .Skip("near-miss | mixed | 0-d | strided | random",
              "eager walks the tensors as flat arrays, and checks nothing of them");
  }
}

}  // namespace

TM_OPINFOS(optimizers) {
  const char* const any = "([2,3]{fixed}, [4]{fixed})";
  const char* const positive = "([2,3]{positive,fixed}, [4]{positive,fixed})";
  const std::string three = Text(any, ", ", any, ", ", any, ", ");
  const char* const steps = "(float32[]=1, float32[]=3)";
  // Eager looks at no dtype in a step that it skips.
  const char* const one = "(float32[4]{positive,fixed}), ";
  const char* const scaled = ", grad_scale=float32[]=4, found_inf=float32[]=0|float32[]=1";

  const char* const rates = ", beta1=0.9, beta2=0.99, eps=1e-3, weight_decay=0.0|0.25";
  for (const char* name : {"_fused_adam", "_fused_adamw"}) {
    Update(name, {Text(three, positive, ", (), ", steps, rates,
                       ", lr=0.125, amsgrad=False, maximize=False|True"),
                  Text(one, one, one, one, one, "(float32[]=2)", rates,
                       ", lr=float32[]=0.125, amsgrad=True, maximize=False", scaled)});
  }
  Update("_fused_sgd",
         {Text(three, "weight_decay=0.25, momentum=0.5, lr=0.125, dampening=0.25, ",
               "nesterov=False|True, maximize=False, is_first_step=False|True"),
          Text(one, one, "(), weight_decay=0.0, momentum=0.0, lr=float32[]=0.125, ",
               "dampening=0.0, nesterov=False, maximize=True, is_first_step=False", scaled)});
  const char* const decays =
      ", lr_decay=0.25, eps=1e-3, weight_decay=0.0|0.25, maximize=False|True";
  Update("_fused_adagrad", {Text(any, ", ", any, ", ", positive, ", ", steps, ", lr=0.125", decays),
                            Text(one, one, one, "(float32[]=2), lr=0.125", decays, scaled)});
  const char* const plain_sgd =
      ", weight_decay=0.0, momentum=0.0, dampening=0.0, nesterov=False, maximize=False, "
      "is_first_step=False";
  Info("_fused_sgd_")
      .Error(kRuntime, Text("([4]), ([4], [4]), (), lr=0.125", plain_sgd), "a tensor for each")
      .Error(kRuntime, Text("([4]), ([4]), (), lr=[2]", plain_sgd), "lr must have one element")
      .Error(kRuntime, Text("([4]), ([4]), ([4]), lr=0.125", plain_sgd), "must be empty");
  Info("_fused_adagrad_")
      .Error(kRuntime,
             "([4]), ([4]), ([4]), ([2]), lr=0.125, lr_decay=0.0, eps=1e-3, weight_decay=0.0, "
             "maximize=False",
             "state_steps must have");

  Update("_amp_foreach_non_finite_check_and_unscale",
         {Text(any, ", float32[]=0, float32[]=0.25"), "([9]{special}), float32[]=0, float32[]=1"});
  Update("_amp_update_scale",
         {"float32[]=8, int32[]=0|int32[]=2, float32[]=0|float32[]=1, 2.0, 0.5, 3"});
  Info("_amp_update_scale_")
      .Error(kRuntime, "float32[2], int32[], float32[], 2.0, 0.5, 3", "float32 tensor of one")
      .Error(kRuntime, "float32[], int64[], float32[], 2.0, 0.5, 3", "int32 tensor of one");
}

}  // namespace tensormeta::opinfo
