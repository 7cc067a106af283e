// Eigenvalues, singular values, and the functions of a matrix that follow from them.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

Entry OfAnyMatrix(const char* name) {
  return Info(name)
      .Samples({"[3,5]{invertible}|[2,5,3]{invertible}"})
      .Edges({"[0,3]|[3,0]|[0,3,3]"})
      .Error(kRuntime, "[3]", "must be a matrix");
}

}  // namespace

TM_OPINFOS(spectra) {
  for (const char* name : {"linalg.eig", "linalg.eigvals", "matrix_exp"}) {
    Info(name).Samples({"[3,3]|[2,3,3]"}).Edges({"[2,3,1,1]"}).Error(kRuntime, "[2,3]", "square");
  }
  for (const char* name : {"linalg.eigh", "linalg.eigvalsh", "_linalg_eigh"}) {
    Info(name)
        .Samples({"[3,3]{symmetric}|[2,3,3]{symmetric}, _|'U'"})
        .Error(kRuntime, "[3,3], 'D'", "'L' or 'U'");
  }
  Info("_linalg_eigh").Samples({"[3,3]{symmetric}, 'L', False"});

  OfAnyMatrix("linalg.svd").Samples({"[2,3,5], False"});
  OfAnyMatrix("linalg.svdvals").Error(kRuntime, "[3,3], driver='gesvd'", "accelerator");
  OfAnyMatrix("svd").Samples({"[2,3,5], True|False, True|False"});
  OfAnyMatrix("_linalg_svd").Samples({"[2,3,5], True|False, True|False"});

  for (const char* name : {"linalg.matrix_rank", "linalg.pinv"}) {
    OfAnyMatrix(name)
        .Samples({"[2,3,5], 0.1|float64[4,1]{prob}", "[2,3,5], atol=0.1, rtol=_|0.01",
                  "[2,3,5], rtol=float64[2]{prob}", "[3,3]{spd}, hermitian=True"})
        .Error(kRuntime, "[3,5], hermitian=True", "square")
        .Error(kRuntime, "[3,5], atol=complex64[]", "must be real");
  }
  OfAnyMatrix("pinverse").Samples({"[3,5], 0.1"});
  OfAnyMatrix("linalg.cond")
      .Samples({"[2,3,3]{invertible}, 1|-2|inf|'fro'|'nuc'"})
      .Edges({"[0,3], 1|'fro'"})
      .Error(kRuntime, "[3,3], 3", "p must be")
      .Error(kRuntime, "[3,3], 'max'", "'fro' or 'nuc'")
      .Error(kRuntime, "[3,5], 1", "needs the inverse");

  for (const char* name : {"linalg.svd", "linalg.svdvals", "svd", "_linalg_svd", "linalg.cond"}) {
    Info(name).Waive("raised", "empty edge", "float16[0,3]",
                     "eager runs no kernel on an empty tensor, so it takes any dtype");
  }
  Info("linalg.pinv")
      .Waive("error-type", "0-d atol=", "[], atol=0.1", "eager reads sizes before it checks ranks");
  Info("svd").Waive("strides", "out-resized", "[2,3,5], True, False, out=([0], [0], [0])",
                    "without compute_uv, eager lays out= out otherwise than its result");
}

}  // namespace tensormeta::opinfo
