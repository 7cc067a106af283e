#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(sequences) {
  Info("_pack_padded_sequence")
      .Samples({"[5,3,4], int64[3]=(4,2,2), False", "[3,5], int64[3]=(5,3,1), True"})
      .DTypes(kCommonDTypes)
      .Error(kRuntime, "[0,3], int64[3]=1, False", "cannot be packed")
      .Error(kRuntime, "[5,3], int32[3]=1, False", "int64 vector")
      .Error(kRuntime, "[5,3], int64[2]=1, False", "2 lengths");
  Info("_pad_packed_sequence")
      .Samples({"[8,5], int64[4]=(3,3,1,1), True|False, 2, 0|6"})
      .DTypes(kCommonDTypes)
      .Error(kRuntime, "[], int64[1]=1, False, 0, 0", "a dimension")
      .Error(kRuntime, "[8,5], int64[0], False, 0, 0", "must not be empty")
      .Error(kRuntime, "[8,5], int64[4]=(3,3,1,1), False, 0, 2", "at least the longest");

  const char* const scores = "[7,2,5]{log_simplex}, int64[2,3]{1..4}";
  for (const char* name : {"ctc_loss", "aten.ctc_loss", "nn.functional.ctc_loss"}) {
    const char* const none = name[0] == 'n' ? "'none'" : "0";
    Info(name)
        .Samples(
            {Text(scores, ", (7,6), (3,2), reduction=_|", none),
             Text(scores, ", int64[2]=(7,6), int64[2]=(3,2), reduction=_|", none),
             Text("[7,5]{log_simplex}, int64[3]{1..4}, int64[]=7, int64[]=3, reduction=", none),
             "[7,2,5]{log_simplex}, int32[4]{1..4}, (7,6), (3,1), zero_infinity=True"})
        .DTypes(kFloats)
        .Error(kRuntime, "[7,2,5,1], int64[2,3], (7,6), (3,2)", "log_probs must be")
        .Error(kRuntime, "[0,2,5], int64[2,3], (0,0), (3,2)", "must not be empty")
        .Error(kRuntime, "[7,2,5], int64[2,3,1], (7,6), (3,2)", "1 or 2 dimensions")
        .Error(kRuntime, "[7,2,5], int64[4,3], (7,6), (3,2)", "one row for each")
        .Error(kRuntime, Text(scores, ", (7,6), (3,2), 5"), "one of the 5")
        .Error(kRuntime, Text(scores, ", (7,6,5), (3,2)"), "one entry for each")
        .Error(kRuntime, Text(scores, ", (8,6), (3,2)"), "input length 8")
        .Error(kRuntime, Text(scores, ", (7,6), (3,-1)"), "must not be negative")
        .Error(kRuntime, Text(scores, ", (7,6), (4,2)"), "do not suit")
        .Error(kRuntime, Text(scores, ", [2], int64[2]"), "must be integers");
  }
  // Eager leaves the table unset beyond each sequence's length.
  Info("_ctc_loss")
      .Samples({Text(scores, ", (7,6), (3,2)"), Text(scores, ", int64[2]=(7,6), int64[2]=(3,2)")})
      .DTypes(kFloats)
      .IgnoreValues({1})
      .Error(kRuntime, "[7,5], int64[3], (7), (3)", "[steps, batch, classes]");

  Info("_pad_packed_sequence")
      .Waive("accepted", "float4_e2m1fn_x2", "[8,5], int64[4]=(3,3,1,1), True, 2, 0",
             "eager cannot fill this dtype");
  for (const char* name : {"ctc_loss", "aten.ctc_loss", "nn.functional.ctc_loss"}) {
    Info(name).Waive("accepted", "near-miss",
                     "[7,2,5]{log_simplex}, int64[3]{1..4}, int64[2]=(7,6), int64[2]=(3,2)",
                     "eager compares the values of the lengths with the shapes");
  }
}

}  // namespace tensormeta::opinfo
