// Cholesky, LU, LDL and QR.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

Entry OfAnyMatrix(const char* name) {
  return Info(name)
      .Samples({"[3,5]{invertible}|[5,3]{invertible}|[2,4,4]{invertible}"})
      .Edges({"[0,3]|[3,0]|[0,3,3]"})
      .Error(kRuntime, "[3]", "must be a matrix");
}

}  // namespace

TM_OPINFOS(factorizations) {
  for (const char* name : {"linalg.cholesky", "linalg.cholesky_ex", "cholesky"}) {
    Info(name)
        .Samples({"[3,3]{spd}|[2,3,3]{spd}, upper=_|True"})
        .Error(kRuntime, "[2,3]", "square");
  }
  for (const char* name :
       {"linalg.lu", "linalg.lu_factor", "linalg.lu_factor_ex", "_lu_with_info", "lu"}) {
    OfAnyMatrix(name).Error(kRuntime, "[3,3], pivot=False", "always pivots");
  }
  Info("lu").Samples({"[2,3,3]{invertible}, get_infos=True"});
  Info("lu_unpack")
      .Samples({"[2,3,5]|[2,5,3], int32[2,3]=3, unpack_data=_|False, unpack_pivots=_|False"})
      .Error(kRuntime, "[3,3], int64[3]=3", "must be int32");
  for (const char* name : {"linalg.ldl_factor", "linalg.ldl_factor_ex"}) {
    Info(name)
        .Samples({"[3,3]{spd}|[2,3,3]{spd}, hermitian=_|True"})
        .Error(kRuntime, "[2,3]", "square");
  }

  OfAnyMatrix("linalg.qr")
      .Samples({"[2,5,3], 'complete'|'r'"})
      .Error(kRuntime, "[3,3], 'raw'", "mode must be");
  OfAnyMatrix("qr").Samples({"[2,5,3], False"});
  OfAnyMatrix("geqrf");
  for (const char* name : {"linalg.householder_product", "orgqr"}) {
    Info(name)
        .Samples({"[5,3], [3]|[2]", "[2,5,3], [2,3]"})
        .Error(kRuntime, "[2,5,3], [3]", "a vector for each")
        .Error(kRuntime, "[3,5], [3]", "no more than");
  }
  Info("ormqr")
      .Samples({"[5,3], [3], [5,4], transpose=_|True", "[2,5,3], [2,3], [2,4,5], False"})
      .Error(kRuntime, "[5,3], [3], [4,5]", "5 rows")
      .Error(kRuntime, "[5,3], [4], [5,4]", "3 entries")
      .Error(kRuntime, "[5,3], [3], [2,5,4]", "batch shape");

  Info("cholesky").Samples({"[3,3]{spd}, out=[0]|[3,3]"});

  for (const char* name :
       {"linalg.lu", "linalg.lu_factor", "linalg.lu_factor_ex", "_lu_with_info", "lu"}) {
    Info(name).Waive("raised", "empty edge", "int8[0,3]",
                     "eager runs no kernel on an empty tensor, so it takes any dtype");
  }
  Info("lu_unpack")
      .Skip("near-miss", "eager does not check the shape of the pivots, and corrupts memory");
  Info("geqrf").Waive("accepted", "complex grad", "complex64[3,5]{grad}",
                      "eager has no derivative, and raises at once only for complex");
}

}  // namespace tensormeta::opinfo
