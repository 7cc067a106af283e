// Products over chosen dimensions, of many factors, and powers.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

void OverDimensions() {
  Info("tensordot")
      .Samples({"[3,4,5], [4,5,6], dims=_|0|((2),(1))|((2,1),(1,0))", "[3,4], [3,4]"})
      .Edges({"[3,1], [4,5], 1", "[], [], 0", "[3,4], [3,4], ((0,0),(0,0))"})
      .Error(kRuntime, "[3,4], [5,6], 1", "must match")
      .Error(kRuntime, "[3,4], [4], 2", "lower rank")
      .Error(kRuntime, "[3,4], [4], 'all'", "integer or two lists")
      .Error(kRuntime, "[3,4], [4], ((0,1),(0))", "same length")
      .Error(kValue, "[3,4], [4], ((1),(0),(0))", "two lists")
      .Error(kType, "[3,4], [4], (1,0)", "two lists of integers")
      .Error(kAssertion, "[3,4], [4], int64[3]", "two rows");
  Info("aten.tensordot").Samples({"[3,4], [4,5], (1), (0)"});
  Info("inner")
      .Samples({"[3,4]|[4]|[], [2,5,4]|[4]|[]"})
      .Error(kRuntime, "[3,4], [3]", "last dimensions");
  Info("kron")
      .Samples({"[2,3], [4,5]|[5]|[]", "[3], float64[2,4,5]"})
      .Error(kRuntime, "[2,3]{order(1,0)}, [4,5]", "same order");
  Info("linalg.vecdot")
      .Tolerance(10)
      .Samples({"[3,4], [3,4]|[4], dim=_|0", "[4], [4]"})
      .Edges({"[4], [1]", "[], []"})
      .Error(kRuntime, "int64[3], int64[3]", "floating or complex");
  for (const char* name : {"linalg.cross", "cross"}) {
    Info(name)
        .Tolerance(10)
        .Samples({"[4,3], [4,3]|[1,3]", "[3,4], [3,4], dim=0"})
        .Error(kRuntime, "[4,3], [3]", "same rank")
        .Error(kRuntime, "[4,3], [4,3], dim=0", "size 3");
  }
  Info("cross").Error(kRuntime, "[4,2], [4,2]", "no dimension");
  Info("bilinear")
      .Tolerance(20)
      .Samples({"[2,3], [2,4], [5,3,4], None|[5]", "[3], [4], [5,3,4], None",
                "[6,2,3], [6,2,4], [5,3,4], [5]"})
      .Error(kRuntime, "[2,3], [4], [5,3,4], None", "same rank")
      .Error(kRuntime, "[2,3], [2,3], [5,3,4], None", "weight expects")
      .Error(kRuntime, "[2,3], [6,4], [5,3,4], None", "may differ only")
      .Error(kRuntime, "[2,3], [2,4], [5,3,4], [4]", "an entry for each");
  Info("_trilinear").Tolerance(20).Samples({"[2,3], [5,3,4], [2,4], (1,3), (0), (1,2), (2,3)"});
}

void Chains() {
  Info("linalg.multi_dot")
      .Tolerance(20)
      .Samples({"([2,3], [3,4], [4,5])", "([3], [3,4], [4,5], [5])", "([2,3], [3])"})
      .Error(kRuntime, "([2,3])", "at least two")
      .Error(kRuntime, "([2,3], [3], [3,4])", "must be a matrix")
      .Error(kRuntime, "([2,3], [4,5])", "cannot be multiplied");
  Info("chain_matmul")
      .Tolerance(20)
      .Samples({"[2,3], [3,4], [4,5]", "[2,3]"})
      .Error(kRuntime, "[2,3], [3]", "2-d");
  Info("aten.chain_matmul").Samples({"([2,3], [3,4])"}).Error(kRuntime, "()", "at least one");
  Info("matrix_power")
      .Tolerance(20)
      .Samples({"[3,3]{-1..1}|[2,3,3]{-1..1}, 0|1|2|5", "[2,3,3]{invertible}, -1|-2"})
      .Error(kRuntime, "[2,3], 2", "square");
}

}  // namespace

TM_OPINFOS(contractions) {
  OverDimensions();
  Chains();
  Info("linalg.diagonal")
      .Samples({"[2,3,4], offset=_|1|-1", "[2,3,4], dim1=0, dim2=1"})
      .Error(kRuntime, "[2,3], dim1=1", "different dimensions");
  Info("vander")
      .Samples({"[4]{-2..2}, N=_|3, increasing=_|True"})
      .Edges({"[4], 0|1"})
      .Error(kRuntime, "[2,3]", "1-d")
      .Error(kRuntime, "[3], -1", "negative");
  Info("linalg.vander")
      .Samples({"[4]{-2..2}|[2,4]{-2..2}, N=_|3"})
      .Edges({"[], N=_|3"})
      .Error(kRuntime, "[3], N=1", "at least 2");

  Info("bilinear")
      .Waive("accepted", "empty", "[3], [0], [5,3,0], None",
             "eager cannot reshape an input that has no features")
      .Waive("accepted", "complex grad", "complex64[3]{grad}, complex64[4], complex64[5,3,4], None",
             "eager has no derivative, and raises at once only for complex");
  Info("matrix_power")
      .Waive("raised", "out-wider", "[3,3], 0, out=float64[3,3]",
             "eager checks the dtype of out only for some powers")
      .Waive("strides", "out-resized", "[2,3,3]{invertible}, -1, out=[0]",
             "eager lays out an inverse in out= otherwise than in its result");
  Info("vander").Waive("requires_grad", "grad", "[4]{grad}, 0",
                       "eager does not track a result that has only constants");
  Info("_trilinear").Skip("random | near-miss", "eager mishandles a dimension that no operand has");
}

}  // namespace tensormeta::opinfo
