// Products of vectors, matrices and batches of matrices.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

void Accumulating(const char* name, const char* addends, const char* factors) {
  Info(name)
      .Tolerance(10)
      .Samples({Text(addends, ", ", factors), Text("[], ", factors, ", beta=2|0, alpha=3")})
      .Edges({Text("[], ", factors, ", beta=2.5|True|1j", ", alpha=_|0.5"),
              Text("float32[]=nan, ", factors, ", beta=0")})
      .Error(kRuntime, Text("[7], ", factors), "does not broadcast");
}

// Only accelerators have these, so eager cannot confirm them.
void WithOutDType(const char* name, const char* operands, const char* on_cpu) {
  Info(name)
      .Samples({Text(operands, ", float32")})
      .Error(kRuntime, Text(operands, ", int32"), "out_dtype (int32)")
      .Error(kNotImplemented, Text(on_cpu, ", float32"), "the CPU does not");
}

}  // namespace

TM_OPINFOS(matmul) {
  Info("matmul")
      .Samples({"[3,4]|[4]|[6,1,3,4], [4,5]|[4]|[2,4,5]"})
      .Edges({"[3,0], [0,5]"})
      .Error(kRuntime, "[], [4]", "need a dimension")
      .Error(kRuntime, "[3,4], float64[4,5]", "same dtype")
      .Error(kRuntime, "[2,3,4], [5,6]", "second-to-last");
  Info("Tensor.__rmatmul__")
      .Samples({"[4,5], [3,4]"})
      .Error(kRuntime, "[3,4], [3,4]", "must equal");
  Info("mm")
      .Samples({"[3,4], [4,5]"})
      .Error(kRuntime, "[2,3,4], [4,5]", "2-d")
      .Error(kRuntime, "[3,4], [5,6]", "must equal");
  Info("bmm").Samples({"[2,3,4], [2,4,5]"}).Error(kRuntime, "[1,3,4], [2,4,5]", "as many matrices");
  Info("mv").Samples({"[3,4], [4]"}).Error(kRuntime, "[3,4], [3]", "length");
  for (const char* name : {"dot", "vdot"}) {
    Info(name).Samples({"[4], [4]"}).Error(kRuntime, "[4], [3]", "length");
  }
  Info("outer").Samples({"[3], [4]|float64[4]"}).Error(kRuntime, "[3,1], [4]", "1-d");
  Info("nn.functional.linear")
      .Tolerance(10)
      .Samples({"[3,4]|[2,3,4]|[4], [5,4], _|[5]"})
      .Edges({"[3,4]|[2,3,4]|[4], [4], _|[]", "[3,4]|[2,3,4], [5,4], []|[1,5]|[3,5]|float64[5]"})
      .Error(kRuntime, "[], [5,4]", "a dimension for its features")
      .Error(kRuntime, "[3,4], [2,5,4]", "matrix or a vector")
      .Error(kRuntime, "[3,4], [5,6]", "weight expects 6")
      .Error(kRuntime, "[3,4], [4], []", "must be a matrix")
      .Error(kRuntime, "[3,4], [5,4], float64[5]", "input and bias")
      .Error(kRuntime, "[3,4], [5,4], [4]", "does not broadcast");

  Accumulating("addmm", "[3,5]|[5]|[3,1]", "[3,4], [4,5]");
  Accumulating("addmv", "[3]|[1]", "[3,4], [4]");
  Accumulating("addbmm", "[3,5]|[5]", "[2,3,4], [2,4,5]");
  Accumulating("baddbmm", "[2,3,5]|[3,5]", "[2,3,4], [2,4,5]");
  Accumulating("addr", "[3,5]|[5]", "[3], [5]");
  Info("addr").Error(kRuntime, "int64[], int64[3], int64[5], beta=0.5", "does not suit");

  WithOutDType("mm", "float16[3,4]{cuda}, float16[4,5]{cuda}", "[3,4], [4,5]");
  WithOutDType("bmm", "float16[2,3,4]{cuda}, float16[2,4,5]{cuda}", "[2,3,4], [2,4,5]");
  WithOutDType("addmm", "float16[5]{cuda}, float16[3,4]{cuda}, float16[4,5]{cuda}",
               "[5], [3,4], [4,5]");
  WithOutDType("baddbmm", "float16[5]{cuda}, float16[2,3,4]{cuda}, float16[2,4,5]{cuda}",
               "[5], [2,3,4], [2,4,5]");

  Info("addmv")
      .Waive("shape", "empty", "[1], [0,4], [4]",
             "with an empty matrix, eager returns input without broadcasting it")
      .Waive("error-type", "near-miss scalar", "[], [3,5], [4]",
             "eager fails while it words its own error")
      .Waive("raised", "expanded in-place", "[3]{expand(0)}, [3,4], [4]",
             "refused: eager lets the last write to a shared address win");
  Info("matmul").Waive("accepted", "out-permuted",
                       "[6,1,3,4], [4,5], out=[6,1,3,5]{order(3,2,1,0)}",
                       "eager cannot write a folded product to a permuted out");
  Info("addbmm")
      .Waive("raised", "rare", "float8_e5m2[3,5], float8_e5m2[2,3,4], float8_e5m2[2,4,5]",
             "eager takes float8 in this batched product alone")
      .Waive("raised", "in-place", "[], [2,3,4], [2,4,5]",
             "eager resizes the input of this in-place op alone");
  for (const char* name : {"addbmm", "baddbmm"}) {
    Info(name)
        .Waive("error-type", "near-miss", "[5], [2,3,4], [4,5]",
               "eager reads sizes before it checks ranks")
        .Waive("accepted", "empty beta=", "int8[], int8[2,3,0], int8[2,0,5], beta=2.5",
               "eager rejects a fractional beta for integers only when a factor is empty");
  }
  Info("addmm").Waive("accepted", "empty beta=", "int8[], int8[3,0], int8[0,5], beta=2.5",
                      "eager rejects a fractional beta for integers only when a factor is empty");
  Info("baddbmm").Waive("raised", "expanded in-place", "[2,3,5]{expand(0)}, [2,3,4], [2,4,5]",
                        "refused: eager lets the last write to a shared address win");
  Info("matmul").Samples({"[7,2]{special}, [2,6]{special}"});
}

}  // namespace tensormeta::opinfo
