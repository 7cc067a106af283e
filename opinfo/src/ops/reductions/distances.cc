#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(distances) {
  constexpr DTypeSet kSwept = kFloats | kComplex64 | kInt64;
  Info("cosine_similarity")
      .Samples({"[3,5,4], [3,5,4]|[5,1], _|0|-1", "[3,5], float32[3,5], eps=9.0"})
      .DTypes(kSwept)
      .Error(kRuntime, "int64[3,5], int64[3,5]", "floating dtype")
      .Error(kRuntime, "[3,5], [3,5], eps=-1.0", "must not be negative");
  Info("pairwise_distance")
      .Samples({"[3,5], [3,5]|[5], _|1.0|inf", "[3,4,5], [3,4,5], keepdim=True"})
      .DTypes(kSwept)
      .Error(kRuntime, "bool[3], bool[3]", "cannot be subtracted");
  Info("pdist")
      .Samples({"[4,5], _|1.0"})
      .DTypes(kSwept)
      .Error(kRuntime, "[4]", "[points, coordinates]")
      .Error(kRuntime, "int64[4,5]", "must be floating")
      .Error(kRuntime, "[4,5], -1.0", "must not be negative");
  Info("cdist")
      .Samples({"[4,5], [3,5], _|0.0|1.0|3.0|inf", "[2,4,5], [6,1,3,5]",
                "[4,5], [3,5], compute_mode='use_mm_for_euclid_dist'"})
      .DTypes(kSwept)
      .Error(kRuntime, "[5], [3,5]", "points, coordinates")
      .Error(kRuntime, "[4,5], [3,6]", "same last size")
      .Error(kValue, "[4,5], [3,5], compute_mode='mm'", "not a compute_mode")
      .Tolerance(10);
  Info("aten.cdist")
      .Samples({"[4,5], [3,5], 2.0, None|2"})
      .DTypes(kFullFloats)
      .Error(kRuntime, "[4,5], [3,5], 2.0, 3", "0, 1 or 2");

  Info("norm_except_dim")
      .Samples({"[3,4,5], _|1, dim=0|1|2|-1|-2", "[4]"})
      .DTypes(kSwept)
      .Error(kIndex, "[]", "0-d");
  Info("_weight_norm")
      .Samples({"[3,4,5], [3,1,1]", "[3,4,5], [1,4,1], 1", "[3,4,5], [1,1,5], 2", "[3,4], [], -1"})
      .DTypes(kFloats);
  Info("_weight_norm_interface")
      .Samples({"[3,4,5]{fixed}, [3,1,1]{fixed}", "[3,4,5]{fixed}, [1,1,5]{fixed}, 2"})
      .DTypes(kFloats)
      .Error(kRuntime, "[3,4,5], [1,4,1], 1", "first or the last");
  Info("nn.functional.normalize")
      .Samples({"[3,4,5], _|1.0|inf, dim=_|-1|(0,2)", "[3,4], eps=9.0"})
      .DTypes(kSwept);
  Info("nn.functional.local_response_norm")
      .Samples({"[4,6,5]|[4,6,5,7], 2|3, 0.5", "[4,6,5,7,2]{fixed}, 3"})
      .DTypes(kSwept)
      .Error(kValue, "[4,6], 2", "rank 3 or more")
      .Error(kRuntime, "[4,6,5], 0", "must be positive");

  for (const char* name : {"_weight_norm", "_weight_norm_interface"}) {
    Info(name)
        .Skip("near-miss", "eager reads past the end of a g that is too short")
        .Skip("empty | 0-d", "eager divides by the number of slices, and crashes");
  }
  Info("norm_except_dim")
      .Waive("accepted", "empty", "[0,4,5], dim=0", "eager cannot infer a size when it flattens");
  Info("_weight_norm_interface")
      .Skip("values step(", "eager reads g as if it were contiguous")
      .Edges({"[3,4,5]{fixed}, [3,1,1]{step(2) fixed}"});
}

}  // namespace tensormeta::opinfo
