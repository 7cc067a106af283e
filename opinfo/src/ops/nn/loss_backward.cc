#include "table.h"

namespace tensormeta::opinfo {
namespace {

Entry Backward(const char* name) {
  return Info(Text("aten.", name, "_backward"))
      .Skip("near-miss | empty | mixed | 0-d",
            "eager trusts autograd's arguments, and may leave its buffers on others");
}

// `rest` follows the reduction.
Entry OfElements(const char* name, const char* rest) {
  return Backward(name).Samples(
      {Text("[], [4,5], [4,5], 1|2", rest), Text("[4,5], [4,5], [4,5], 0", rest)});
}

}  // namespace

TM_OPINFOS(loss_backward) {
  OfElements("mse_loss", "").Error(kRuntime, "[], [4,5], [3], 1", "must broadcast");
  OfElements("soft_margin_loss", "");
  OfElements("smooth_l1_loss", ", 1.0|2.5");
  OfElements("huber_loss", ", 1.0|2.5");
  for (const char* dtype : {"uint8", "int8", "int16", "int32", "int64"}) {
    const char* const reason = "refused: no gradient is an integer";
    Info("aten.mse_loss_backward").Waive("raised", dtype, "[], [4], [4], 1", reason);
    Info("aten.smooth_l1_loss_backward").Waive("raised", dtype, "[], [4], [4], 1, 1.0", reason);
  }
  Backward("binary_cross_entropy")
      .Samples({"[], [4,5]{prob}, [4,5]{prob}, None|[5], 1|2",
                "[4,5], [4,5]{prob}, [4,5]{prob}, None, 0"});

  Backward("nll_loss")
      .Samples({"[], [4,5], int64[4]{<5}, None|[5], 1|2, -100|1, []{positive}",
                "[4], [4,5], int64[4]{<5}, None|[5], 0, 1, []{positive}",
                "[], [5], int64[]{<5}, None, 1, -100, []{positive}"})
      .Error(kRuntime, "[], [4,5,3], int64[4], None, 1, -100, []", "input must be")
      .Error(kRuntime, "[], [4,5], int64[4], None, 1, -100, [2]", "total_weight must have one")
      .Error(kRuntime, "[], [4,5], int64[3], None, 1, -100, []", "target must have shape")
      .Error(kRuntime, "[4], [4,5], int64[4]{<5}, None, 1, -100, []", "the output's shape")
      .Error(kRuntime, "[], [4,5], int64[4]{<5}, [3], 1, -100, []", "each of the 5 classes");
  Backward("nll_loss2d")
      .Samples({"[], [2,5,3,4], int64[2,3,4]{<5}, None|[5], 1|2, -100|1, []{positive}",
                "[2,3,4], [2,5,3,4], int64[2,3,4]{<5}, None, 0, 1, []{positive}"})
      .Waive("accepted", "strided",
             "[], [2,5,3,4]{channels_last}, int64[2,3,4]{<5}, None, 1, -100, []{positive}",
             "eager takes only a contiguous input");

  Backward("multi_margin_loss")
      .Samples({"[], [4,5], int64[4]{<5}, 1|2, 1.0, None|[5], 1|2",
                "[4], [4,5], int64[4]{<5}, 1, 0.5, None, 0"})
      .Error(kRuntime, "[], [4,5], int64[4]{<5}, 3, 1.0", "1 or 2")
      .Error(kRuntime, "[], [4,5,3], int64[4]{<5}, 1, 1.0", "input must be");
  const char* const labels = "[2,3], int64[2,3]=(2,-1,0,1,0,-1), ";
  Backward("multilabel_margin_loss")
      .Samples({Text("[], ", labels, "1|2, [2,3]=(0,0,1,1,1,0)"),
                Text("[2], ", labels, "0, [2,3]=(0,0,1,1,1,0)")})
      .Skip("special | random", "is_target must be that of the target");

  const char* const alignment = "[2], [4,2,3]{log_simplex}, int64[2,1]{1..2}, ";
  const char* const saved = ", [2]{positive}, [2,4,3]{-4..-1}, 0";
  Backward("_ctc_loss")
      .Samples({Text(alignment, "(4,3), (1,1)", saved),
                Text(alignment, "int64[2]=(4,3), int64[2]=(1,1)", saved)})
      .Skip("symbolic | random | special | error",
            "the lengths and the table must be the forward pass's")
      .Error(kRuntime, Text("[2], [4,3], int64[2,1], (4,3), (1,1)", saved), "log_probs must be");
}

}  // namespace tensormeta::opinfo
