#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(backward) {
  Info("aten._adaptive_avg_pool2d_backward")
      .Samples({"[2,3,4,5], [2,3,7,8]", "[3,4,5], [3,7,8]"})
      .Error(kRuntime, "[2,3,4,5], float64[2,3,7,8]", "dtype");
  Info("aten.avg_pool2d_backward")
      .Samples({"[2,5,3,4], [2,5,6,8], (2,2), (2,2), (0,0), False, True, None|3"})
      .Error(kRuntime, "[2,5,3,3], [2,5,6,8], (2,2), (2,2), (0,0), False, True, None",
             "the output's shape");
  Info("aten.max_pool2d_with_indices_backward")
      .Samples({"[2,5,3,4], [2,5,6,8], (2,2), (2,2), (0,0), (1,1), False, int64[2,5,3,4]{0..0}",
                "[1,2,1], [1,4,3], (2,3), (2,3), (0,0), (1,1), False, int64[1,2,1]=(4,7)"});
  Info("aten.convolution_backward")
      .Samples({"[2,4,5,6], [2,3,7,8], [4,3,3,3], (4), (1,1), (0,0), (1,1), False, (0,0), 1, "
                "(True,True,True)|(True,False,False)",
                "[2,4,9], [2,5,7], [5,4,3], None, (1), (0), (1), True, (0), 1, (True,True,False)"})
      .Error(kRuntime, "[2,4], [2,4], [4,4], None, (1), (0), (1), False, (0), 1, (True,True,True)",
             "at least 3 dimensions")
      .Error(kRuntime, "[2,4,5], [2,3,7], [4,3,3], None, (1), (0), (1), False, (0), 1, (True,True)",
             "3 entries");
  Info("aten.embedding_dense_backward")
      .Samples(
          {"[2,3,4], int64[2,3]{<5}, 5, -1|1, False|True", "[3,4], int32[3]{<5}, 5, -1, False"})
      .Error(kRuntime, "[3,4], int64[3]{<5}, -5, -1, False", "must not be negative")
      .Error(kRuntime, "[2,4], int64[3]{<5}, 5, -1, False", "a row for each index");
  Info("aten.native_layer_norm_backward")
      .Samples({"[3,4], [3,4], (4), [3,1]{fixed}, [3,1]{prob,fixed}, [4]{fixed}, [4]{fixed}, "
                "(True,True,True)|(False,True,False)",
                "[2,3,4], [2,3,4], (3,4), [2,1,1]{fixed}, [2,1,1]{prob,fixed}, None, None, "
                "(True,False,False)"})
      .Error(kRuntime, "[3,4], [3,4], (5), [3,1], [3,1], None, None, (True,False,False)",
             "must end with")
      .Error(kRuntime, "[3,4], [3,4], (4), [3,1], [3,1], None, None, (True,True,False)",
             "that is None");
  Info("aten.native_group_norm_backward")
      .Samples(
          {"[3,4,5]{fixed}, [3,4,5]{fixed}, [3,2]{fixed}, [3,2]{prob,fixed}, [4]{fixed}, 3, 4, "
           "5, 2, (True,True,True)|(True,False,False)"})
      .Error(kRuntime, "[3,4,5], [3,4,5], [3,2], [3,2], [4], 3, 4, 6, 2, (True,True,True)",
             "N * C * HxW")
      .Error(kRuntime, "[3,4,5], [3,4,5], [3,2], [3,2], [4], 3, 4, 5, 3, (True,True,True)",
             "divisor")
      .Error(kRuntime, "[3,4,5], [3,4,5], [3,2], [3,2], None, 3, 4, 5, 2, (True,True,True)",
             "weight is None")
      .Error(kRuntime, "[3,4,5], [3,4,5], float64[3,2], [3,2], [4], 3, 4, 5, 2, (True,True,True)",
             "the input's dtype")
      .Error(kRuntime, "[3,4,5], [3,4,5], [3,1], [3,2], [4], 3, 4, 5, 2, (True,True,True)",
             "mean must have 6 elements");

  for (const char* name : {"aten._adaptive_avg_pool2d_backward", "aten.avg_pool2d_backward",
                           "aten.max_pool2d_with_indices_backward", "aten.convolution_backward",
                           "aten.embedding_dense_backward", "aten.native_layer_norm_backward",
                           "aten.native_group_norm_backward"}) {
    Info(name).Skip("near-miss | empty | mixed | 0-d",
                    "eager trusts autograd's arguments, and may leave its buffers on others");
  }
  Info("aten.embedding_dense_backward")
      .Waive("raised", "bool", "[2,3,4], int64[2,3]{<5}, 5, 1, True",
             "a bool gradient cannot be divided by a frequency")
      .Waive("accepted", "complex grad", "complex64[3,4]{grad}, int32[3]{<5}, 5, -1, False",
             "eager has no derivative, and raises at once only for complex");
}

}  // namespace tensormeta::opinfo
