#include "table.h"

namespace tensormeta::opinfo {
namespace {

constexpr DTypeSet kSwept = kFloats | kComplex64 | kInt64 | kUInt8 | kBool;

// The op of ATen and that of torch.nn.functional, whose entry it returns.
Entry Loss(const char* name, const char* operands) {
  Info(Text("aten.", name)).Samples({Text(operands, ", reduction=_|0|2")}).DTypes(kSwept);
  return Info(Text("nn.functional.", name))
      .Samples({Text(operands, ", reduction=_|'none'|'sum'")})
      .DTypes(kSwept)
      .Error(kValue, Text(operands, ", reduction='max'"), "reduction must be");
}

}  // namespace

TM_OPINFOS(losses) {
  const char* const pair = "[3,5], [3,5]";
  for (const char* name : {"l1_loss", "mse_loss", "huber_loss"}) {
    Loss(name, pair)
        .Samples({"[3,5], [5]|float32[3,5]", "[3,5], [3,5], weight=[3,5]{positive}"})
        .Error(kValue, "[3,5], [3,5], weight=[5]", "shape of input");
  }
  Info("nn.functional.l1_loss")
      .Samples({"[3,5], [3,5], size_average=False", "[3,5], [3,5], reduce=False"})
      .Error(kRuntime, "bool[3], bool[3]", "cannot be subtracted");
  Info("nn.functional.huber_loss")
      .Samples({"[3,5], [3,5], delta=2.5"})
      .Error(kRuntime, "[3], [3], delta=0.0", "must be positive")
      .Error(kRuntime, "int64[3], [3]", "cannot hold");
  Loss("smooth_l1_loss", pair)
      .Samples({"[3,5], [5], beta=0.0|2.5"})
      .Error(kRuntime, "[3], [3], beta=-1.0", "must not be negative");
  Loss("soft_margin_loss", "[3,5], [3,5]{-1..1}")
      .Error(kRuntime, "[5], [3,5]", "must keep shape")
      .Error(kRuntime, "[5], complex[5]", "cannot be stored")
      .Error(kRuntime, "int64[5], int64[5]", "must be floating");
  Loss("binary_cross_entropy", "[3,5]{prob}, [3,5]{prob}")
      .Samples({"[3,5]{prob}, [3,5]{prob}, [5]"})
      .Error(kValue, "[3,5]{prob}, [5]{prob}", "shape of input")
      .Error(kRuntime, "[3]{prob}, float64[3]{prob}", "dtype");
  Info("aten.binary_cross_entropy").Error(kRuntime, "[3]{prob}, [4]{prob}", "same size");
  Loss("binary_cross_entropy_with_logits", "[3,5], [3,5]{prob}")
      .Samples({"[3,5], [3,5]{prob}, [5]{positive}, pos_weight=[5]{positive}"})
      .Error(kRuntime, "[3], int64[3]", "target must be floating")
      .Error(kRuntime, "[3], [3], pos_weight=bool[3]", "must not be bool")
      .Tolerance(4);
  Loss("kl_div", "[3,5]{log_simplex}, [3,5]{simplex}")
      .Samples({"[3,5], [3,5]{log_simplex}, reduction='batchmean', log_target=True",
                "[4], [4]=(0,0.5,0,0.5)"})
      .Error(kRuntime, "[3], int64[3]", "must be floating");

  Info("poisson_nll_loss")
      .Samples({"[3,5]{positive}, [3,5]{positive}, True|False, True|False, 1e-8, 0|1"})
      .DTypes(kSwept);
  Info("nn.functional.poisson_nll_loss")
      .Samples({"[3,5], [3,5]{positive}, full=_|True, reduction=_|'none'"})
      .DTypes(kSwept);
  Info("nn.functional.multilabel_soft_margin_loss")
      .Samples({"[3,5], [3,5]{0..1}, _|[5], reduction=_|'none'"})
      .DTypes(kSwept)
      .Error(kRuntime, "[3,5], bool[3,5]", "must not be bool");
  Info("nn.functional.gaussian_nll_loss")
      .Samples(
          {"[3,5], [3,5], [3,5]{positive}|[3]{positive}|[3,1]{positive}|0.5, reduction=_|'none'",
           "[3,5], [3,5], [1,5]{positive}, True, 0.5"})
      .DTypes(kFloats)
      .Error(kValue, "[3,5], [3,5], [5]{positive}", "shape of input")
      .Error(kValue, "[3,5], [3,5], -1.0", "must not be negative")
      .Error(kType, "[3,5], [3,5], 1", "a tensor or a float");

  for (const char* name : {"binary_cross_entropy_with_logits", "kl_div"}) {
    Info(name).Samples({"[3,5], [3,5]{prob}, reduction=_|1"}).DTypes(kFloats).Tolerance(4);
  }

  Info("aten.binary_cross_entropy")
      .Waive("raised", "near-miss", "[5]{prob}, [3,5]{prob}",
             "eager resizes its result, with a warning");
  for (const char* name : {"aten.soft_margin_loss", "nn.functional.soft_margin_loss"}) {
    Info(name).Waive("accepted", "complex grad", "complex64[3,5]{grad}, complex64[3,5]",
                     "eager has no derivative, and raises at once only for complex");
  }
  Info("nn.functional.l1_loss")
      .Waive("error-type", "number-0", "2, [3,5]", "eager's Python asks a number for its size")
      .Waive("error-type", "number-1", "[3,5], 2", "eager's Python asks a number for its size");
}

}  // namespace tensormeta::opinfo
