#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(class_losses) {
  const char* const rows = "[3,5], int64[3]{<5}";
  const char* const images = "[3,5,4,6], int64[3,4,6]{<5}";
  const auto native = [](const char* name, const char* operands) {
    return Info(name)
        .Samples(
            {Text(operands, ", None|[5]{positive}, 0|1|2, -100"), Text(operands, ", None, 2, 1")})
        .DTypes(kFloats | kInt64);
  };
  native("aten.nll_loss", rows)
      .Error(kRuntime, images, "[classes] or")
      .Error(kRuntime, "[3,5], int64[4]", "without its classes");
  native("aten.nll_loss_forward", rows);
  for (const char* name : {"aten.nll_loss2d", "aten.nll_loss2d_forward", "aten.nll_loss_nd",
                           "aten.cross_entropy_loss"}) {
    native(name, images);
  }

  for (const char* name : {"nn.functional.nll_loss", "nn.functional.cross_entropy"}) {
    Info(name)
        .Samples({Text(rows, ", _|[5]{positive}, reduction=_|'none'|'sum'"),
                  Text(images, ", ignore_index=2"), "[5], int64[]{<5}, reduction=_|'none'",
                  "[3,5,4], int64[3,4]{<5}, reduction='none'", "[3,5], uint8[3]{<5}"})
        .DTypes(kFloats | kInt64)
        .Error(kValue, "[3,5], int64[4]", "batch sizes")
        .Error(kValue, "[5], int64[2]", "one class, not 2")
        .Error(kRuntime, "[5], int64[1,1]", "one class")
        .Error(kRuntime, "[3,5,4], int64[3,6]", "without its classes")
        .Error(kRuntime, "[3,5], int32[3]", "as int64")
        .Error(kRuntime, Text(rows, ", [4]"), "each of the 5")
        .Error(kRuntime, Text(rows, ", float64[5]"), "dtype");
  }
  Info("nn.functional.nll_loss").Error(kValue, "[], int64[]", "dimension of classes");
  Info("nn.functional.cross_entropy")
      .Samples(
          {Text(rows,
                ", _|[5]{positive}, ignore_index=1, reduction='sum'|'none', "
                "label_smoothing=0.2"),
           Text(images, ", label_smoothing=0.2"),
           "[3,5,4], [3,5,4]{prob}, _|[5]{positive}, reduction=_|'none', label_smoothing=_|0.2",
           "[5], [5]{simplex}, [5]{positive}"})
      .Error(kRuntime, "[3,5], int64[3,5]", "holds probabilities")
      .Error(kRuntime, "[3,5], [3,5], ignore_index=1", "needs a target of classes")
      .Error(kRuntime, Text(rows, ", label_smoothing=1.5"), "at most 1");

  for (const char* name : {"aten.nll_loss", "aten.nll_loss_forward"}) {
    Info(name).Waive("error-type", "near-miss scalar", "[3,5], int64[]{<5}, None, 2, 1",
                     "eager indexes a 0-d target");
  }
}

}  // namespace tensormeta::opinfo
