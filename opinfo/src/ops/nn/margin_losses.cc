#include "table.h"

namespace tensormeta::opinfo {
namespace {

// The op of ATen and that of torch.nn.functional, whose entry it returns.
Entry MarginLoss(const char* name, const char* operands) {
  constexpr DTypeSet kSwept = kFloats | kInt64 | kInt8;
  Info(Text("aten.", name)).Samples({Text(operands, ", reduction=_|0|2")}).DTypes(kSwept);
  return Info(Text("nn.functional.", name))
      .Samples({Text(operands, ", reduction=_|'none'")})
      .DTypes(kSwept);
}

}  // namespace

TM_OPINFOS(margin_losses) {
  MarginLoss("margin_ranking_loss", "[3,5], [3,5], [3,5]=(1,-1), 0.5")
      .Error(kRuntime, "[3,5], [3,5], [5]", "same rank")
      .Error(kRuntime, "[3], [3], bool[3]", "must not be bool");
  MarginLoss("hinge_embedding_loss", "[3,5], [3,5]=(1,-1), 2.0")
      .Error(kRuntime, "bool[3], [3]", "must not be bool");
  MarginLoss("cosine_embedding_loss", "[3,5], [3,5], [3]=(1,-1), -0.5")
      .Samples({"[5], [5], int64[]=1"})
      .Error(kRuntime, "[3,5], [3,5], [3,5]", "at most one dimension")
      .Error(kRuntime, "[5], [5], [5]", "one dimension more");
  MarginLoss("triplet_margin_loss", "[3,5], [3,5], [3,5]")
      .Samples({"[3,5], [3,5], [3,5], 2.0, 1.0, swap=True"})
      .Error(kRuntime, "[3,5], [3,5], [5]", "same rank")
      .Error(kValue, "[5], [5], [5], 0.0", "must be positive");
  MarginLoss("multi_margin_loss", "[3,5], int64[3]{<5}")
      .Samples({"[3,5], int64[3]{<5}, 2, 0.5, [5]", "[5], int64[]{<5}, reduction='none'"})
      .Error(kValue, "[3,5], int64[3]{<5}, 3", "1 or 2")
      .Error(kValue, "[3,5], int64[3]{<5}, weight=[1,5]", "one dimension")
      .Error(kRuntime, "[3,5], int64[3]{<5}, weight=[4]", "each of the 5")
      .Error(kRuntime, "[3,5,2], int64[3]", "[classes] or")
      .Error(kRuntime, "[3,0], int64[3]", "at least one class")
      .Error(kRuntime, "[3,5], int64[4]", "each of the 3")
      .Error(kRuntime, "[3,5], int32[3]", "must be int64");
  Info("aten.multi_margin_loss").Error(kRuntime, "[3,5], int64[3]{<5}, 3", "1 or 2");
  MarginLoss("multilabel_margin_loss", "[3,5], int64[3,5]{-1..4}")
      .Samples({"[5], int64[5]=(3,0,-1,2,1), reduction='none'"})
      .Error(kRuntime, "[3,5], int64[3,4]", "shape of input");
  Info("aten.multilabel_margin_loss_forward")
      .Samples({"[3,5], int64[3,5]{-1..4}, 0|1"})
      .DTypes(kFloats);

  Info("margin_ranking_loss").Samples({"[3], [3], [3]=(1,-1), reduction=_|1"}).DTypes(kFloats);
  Info("hinge_embedding_loss").Samples({"[3], [3]=(1,-1), reduction=_|1"}).DTypes(kFloats);
  Info("cosine_embedding_loss")
      .Samples({"[3,5], [3,5], [3]=(1,-1), reduction=_|1"})
      .DTypes(kFloats);
  Info("triplet_margin_loss").Samples({"[3,5], [3,5], [3,5], reduction=_|1"}).DTypes(kFloats);

  for (const char* name :
       {"aten.multi_margin_loss", "nn.functional.multi_margin_loss", "aten.multilabel_margin_loss",
        "nn.functional.multilabel_margin_loss", "aten.multilabel_margin_loss_forward"}) {
    Info(name).Skip("values empty", "eager leaves the loss of an empty batch unset");
  }
}

}  // namespace tensormeta::opinfo
