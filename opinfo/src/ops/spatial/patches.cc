#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(patches) {
  Info("nn.functional.unfold")
      .Samples(
          {"[4,5,7,8]|[5,7,8], 3|(2,3)", "[4,5,7,8], (2,3), dilation=2, padding=1, stride=(1,3)"})
      .Error(kIndex, "[7,8], 3", "a height and a width")
      .Error(kRuntime, "[2,4,5,7,8], 3", "3 or 4 dimensions")
      .Error(kRuntime, "[0,7,8], 3", "only the batch")
      .Error(kRuntime, "[5,7,8], 0", "must be at least 1")
      .Error(kRuntime, "[5,7,8], 8", "a patch spans 8");
  Info("aten.im2col")
      .Samples({"[4,5,7,8], (2,3), (1,2), (1,0), (2,1)"})
      .Error(kRuntime, "[5,7,8], (2,2), (1,1), (-1,0), (1,1)", "must be at least 0");
  Info("nn.functional.fold")
      .Samples({"[7,8,12]|[8,12], (4,5), 2", "[7,12,4], (5,6), (2,3), (3,1), (1,0), (3,2)"})
      .Error(kRuntime, "[7,12], (4,5), 2", "a multiple of the kernel's")
      .Error(kRuntime, "[8,11], (4,5), 2", "3 x 4 patches");
  Info("aten.col2im")
      .Samples({"[7,8,12], (4,5), (2,2), (1,1), (0,0), (1,1)"})
      .Error(kRuntime, "[12], (4,5), (2,2), (1,1), (0,0), (1,1)", "2 or 3 dimensions");

  Info("nn.functional.unfold")
      .Waive("accepted", "near-miss", "[5,7,8], (2)", "eager takes n for a pair, but not (n,)");
  Info("aten.im2col")
      .Waive("accepted", "near-miss", "[4,5,7,8], (2), (1,2), (1,0), (2,1)",
             "eager takes n for a pair, but not (n,)");
  Info("nn.functional.fold")
      .Waive("accepted", "near-miss", "[7,8,12], (4,5), (2)",
             "eager takes n for a pair, but not (n,)");
  Info("aten.col2im")
      .Waive("accepted", "near-miss", "[7,8,12], (4,5), (2), (1,1), (0,0), (1,1)",
             "eager takes n for a pair, but not (n,)");
}

}  // namespace tensormeta::opinfo
