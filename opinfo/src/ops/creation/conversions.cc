#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(conversions) {
  Info("Tensor.to")
      .Samples({"[4,5]{0..4}, same|float64|int32|bool, copy=_|True", "[4,5], float64[2]",
                "[4,5], 'cpu', _|float64",
                "[2,3,4,5], memory_format=channels_last|contiguous_format, dtype=_|float64"})
      .Error(kRuntime, "[2,3], float64, memory_format=channels_last", "4 dimensions");
  Info("aten._to_copy")
      .Samples({"[4,5], dtype=_|float64", "[2,3,4,5], memory_format=channels_last"});
  Info("Tensor.type_as").Samples({"[4,5], [2]|float64[2]"});
  for (const char* name : {"bool", "byte", "char", "short", "int", "long", "half", "bfloat16",
                           "float", "double", "chalf", "cfloat", "cdouble", "cpu"}) {
    Info(Text("Tensor.", name))
        .Samples({"[4,5]{0..4}", "[2,3,4,5]{0..4}, memory_format=channels_last"});
  }
  for (const char* name : {"Tensor.cuda", "Tensor.xpu"}) {
    Info(name)
        .Samples({"[4,5], _|1"})
        .Error(kRuntime, "[2], 'cpu'", "must be of type")
        .Error(kType, "[2], 0.5", "must be a device");
  }

  for (const char* name : {"clone", "Tensor.contiguous"}) {
    Unary(name)
        .Samples({"[2,3,4,5], memory_format=channels_last|contiguous_format"})
        .Error(kRuntime, "[2,3], memory_format=channels_last", "4 dimensions");
  }
  for (const char* name : {"Tensor.copy_", "aten.copy"}) {
    Info(name)
        .Samples({"[4,5], [4,5]|[5]|float64[]{0..4}"})
        .Error(kRuntime, "[2], [3]", "broadcast");
  }
  Unary("detach").Samples({"float32[3]{grad}"});
  Info("Tensor.detach_").Samples({"[4,5]{fixed}", "float32[3]{grad, fixed}"});
  Info("aten.tensor")
      .Samples({"list(1, 2.5), list(2), dtype=same|_"})
      .Error(kType, "list(1j), list(1), dtype=float32", "cannot be stored");
  Info("Tensor.requires_grad_")
      .Samples({"[4,5], _|False", "float32[3]{grad}, False"})
      .Error(kRuntime, "int64[2]", "can require grad");

  for (const char* name : {"Tensor.cuda", "Tensor.xpu"}) {
    Info(name).Skip("", "eager cannot run it without the device");
  }
  Info("aten.copy")
      .Waive("raised", "number-0", "2, []", "eager takes a number as the target, by accident");
  Info("aten.tensor")
      .Skip("", "it stands for torch.tensor, whose data the front end has flattened");
  Info("Tensor.to").Samples({"[4,5], float32|float16|bfloat16"}).Elementwise().Exact();
  for (const char* name : {"half", "bfloat16", "float", "double"}) {
    Info(Text("Tensor.", name)).Samples({"[3,7]"}).Elementwise().Exact();
  }
  Info("clone").Exact();
}

}  // namespace tensormeta::opinfo
