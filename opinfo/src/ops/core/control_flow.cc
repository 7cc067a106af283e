#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(control_flow) {
  Info("prims.cond")
      .Samples({"bool[]=0|bool[]=1, fn(doubled), fn(squared), ([4,5], [3])",
                "bool[1], fn(repeated), fn(doubled), ([4,5])"})
      .Error(kRuntime, "int64[], fn(doubled), fn(squared), ([4])", "must be a bool")
      .Error(kRuntime, "bool[], fn(doubled), fn(first), ([4], [3])", "the true branch gives 2")
      .Error(kRuntime, "bool[], fn(doubled), fn(compared), ([4])", "must agree in dtype")
      .Error(kRuntime, "bool[], fn(doubled), fn(overwritten), ([4])", "writes to a tensor");
  Info("prims.while_loop")
      .Samples({"fn(below_three), fn(count), (int64[]=0, [4,5]), ()",
                "fn(below_three), fn(count), (int64[]=1, [4]), ([5])",
                "fn(below_three), fn(count), (int64[]=3, [4]), ([5])",
                "fn(below_three), fn(count_and_repeat), (int64[]=1, [4,5]), ()"})
      .Error(kRuntime, "fn(first), fn(count), (int64[], [4]), ()", "must give a bool tensor")
      .Error(kRuntime, "fn(below_three), fn(first), (int64[], [4]), ()", "has 2 carries")
      .Error(kRuntime, "fn(below_three), fn(compared), (int64[]), ()", "must keep its type");
  Info("prims.scan")
      .Samples({"fn(accumulate), ([5]), ([4,5]), False|True, ()",
                "fn(accumulate), ([5]), ([4,5], [4]), False, ([5])"})
      .Error(kRuntime, "fn(accumulate), ([5]), (), False, ()", "must be a tensor")
      .Error(kRuntime, "fn(accumulate), ([5]), ([]), False, ()", "must have a dimension")
      .Error(kRuntime, "fn(accumulate), ([5]), ([4,5], [3]), False, ()", "the same length")
      .Error(kRuntime, "fn(repeated), ([5]), ([4,5]), False, ()", "must keep its type");
  Info("prims.map")
      .Samples({"fn(squared), ([4,5], [4]), ()", "fn(repeated), ([4,5]), ([3])"})
      .Error(kRuntime, "fn(squared), ([4,5], [3]), ()", "the same length");

  const char* const rest = ", fn(distance), fn(causal), 0.25, (), (), ()";
  Info("clang.flex_attention")
      .DTypes(kFloats)
      .Samples({Text("[2,3,5,4], [2,3,6,4], [2,3,6,7]", rest),
                Text("[3,4,5,6], [1,2,5,6], [1,2,5,6]", rest)})
      .Error(kRuntime, Text("[3,5,4], [3,6,4], [3,6,7]", rest), "must be floating [batch")
      .Error(kRuntime, Text("[2,3,5,4], [2,3,6,8], [2,3,6,7]", rest), "the same features")
      .Error(kRuntime, Text("[2,3,5,4], [2,3,6,4], [2,3,8,7]", rest), "differ only in")
      .Error(kRuntime, Text("[2,3,5,4], [8,3,6,4], [8,3,6,7]", rest), "one batch")
      .Error(kRuntime, Text("[2,3,5,4], [2,2,6,4], [2,2,6,7]", rest), "must divide")
      .Error(kRuntime, Text("[2,3,5,4], [2,3,0,4], [2,3,0,7]", rest), "must be a key")
      .Error(kRuntime, "[1,1,5,4], [1,1,6,4], [1,1,6,7], fn(doubled), fn(causal), 1.0, (), (), ()",
             "score_mod must give one tensor")
      .Error(kRuntime, "[1,1,5,4], [1,1,6,4], [1,1,6,7], fn(first), fn(first), 1.0, (), (), ()",
             "mask_mod must give bool");
}

}  // namespace tensormeta::opinfo
