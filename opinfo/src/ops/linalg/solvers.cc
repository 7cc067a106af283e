// Inverses, determinants and linear systems.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

void Systems() {
  for (const char* name : {"linalg.solve", "linalg.solve_ex", "_linalg_solve_ex"}) {
    Info(name)
        .Samples({"[3,3]{invertible}|[2,3,3]{invertible}, [3,4]|[3]|[5,1,3,4]",
                  "[2,3,3]{invertible}, [2,3]", "[2,3,3]{invertible}, [4,3], left=False"})
        .Error(kRuntime, "[3,3], [4,5]", "must have 3 rows")
        .Error(kRuntime, "[3,3], []", "must be a matrix")
        .Error(kRuntime, "[3,3], [3], left=False", "must hold matrices");
  }
  Info("linalg.solve_triangular")
      .Samples({"[3,3]{upper}|[2,3,3]{upper}, [3,4]|[2,3,4], upper=True",
                "[3,3]{lower}, [4,3], upper=False, left=False, unitriangular=_|True"})
      .Edges({"complex[3,3]{upper, conj, order(1,0)}, complex[3,4]|complex[2,3,4], upper=True"})
      .Error(kRuntime, "[3,3], [3], upper=True", "must be a matrix");
  for (const char* name : {"triangular_solve", "cholesky_solve"}) {
    Info(name)
        .Samples({"[3,4]|[2,3,4], [3,3]{upper}|[2,3,3]{upper}, True"})
        .Error(kRuntime, "[4,5], [3,3]", "must have 3 rows");
  }
  Info("linalg.lu_solve")
      .Samples({"[3,3]{spd}, int32[3]=3, [3,4]|[2,3,4], adjoint=_|True",
                "[2,3,3]{spd}, int32[2,3]=3, [4,3], left=False"})
      .Error(kRuntime, "[3,3], int32[2]=1, [3,4]", "must have shape");
  Info("lu_solve")
      .Samples({"[3,4]|[2,3,4], [3,3]{spd}, int32[3]=3"})
      .Error(kRuntime, "[3,4], [3,3], int64[3]=3", "must be int32");
  Info("linalg.ldl_solve")
      .Samples({"[3,3]{spd}, int32[3]=3, [3,4]", "[2,3,3]{spd}, int64[2,3]=3, [2,3,4]"})
      .Error(kRuntime, "[3,3], [3], [3,4]", "the pivots must be");
  Info("linalg.tensorsolve")
      .Samples({"[4,4]{invertible}, [4]", "[6,2,3], [6]", "[2,6,3], [6], (0,2)"})
      .Error(kRuntime, "[6,2,4], [6]", "as many equations")
      .Error(kRuntime, "[1], [1,1]", "more dimensions");
  Info("linalg.lstsq")
      .IgnoreValues({0})
      .Samples({"[5,3]{invertible}, [5,4]|[5], driver=_|'gels'|'gelsd'",
                "[2,3,5]{invertible}, [2,3,4]|[2,3]|[1,3,4], driver=_|'gels'|'gelss'",
                "[2,5,3]{invertible}, [2,5,4], driver='gels'|'gelsd'"})
      .Error(kRuntime, "[2,5,3], [5]", "one fewer")
      .Error(kRuntime, "[2,5,3], [5,4]", "a vector for each")
      .Error(kRuntime, "[5,3], [4,2]", "as many rows")
      .Error(kRuntime, "[5,3], [5,2], driver='qr'", "driver must be");
}

}  // namespace

TM_OPINFOS(solvers) {
  for (const char* name :
       {"linalg.inv", "linalg.inv_ex", "inverse", "cholesky_inverse", "linalg.det", "det", "logdet",
        "linalg.slogdet", "slogdet", "_linalg_det", "_linalg_slogdet"}) {
    Info(name).Samples({"[3,3]{spd}|[2,3,3]{spd}"}).Error(kRuntime, "[2,3]", "square");
  }
  // These are not symmetric, and their rows must be swapped.
  for (const char* name :
       {"linalg.inv_ex", "linalg.det", "linalg.slogdet", "_linalg_det", "_linalg_slogdet"}) {
    Info(name).Samples({"[2,3,3]=(0,2,1,3,1,0,1,-1,4,1,2,0,2,1,3,4,0,1)"});
  }
  Info("linalg.tensorinv")
      .Samples({"[4,4]{invertible}|[6,2,3], 1", "[2,3,6]"})
      .Error(kRuntime, "[4,4], 0", "from 1 to")
      .Error(kRuntime, "[2,3,4]", "same product");
  Systems();

  Info("linalg.tensorinv").Samples({"[4,4]{invertible}, 1, out=[0]"});
  Info("cholesky_solve").Samples({"[3,4], [3,3]{lower}, out=[0]"});

  Info("_linalg_check_errors")
      .DTypes(kInt32)
      .Samples({"int32[2]{fixed}=0, 'inv', is_matrix=False"})
      .Error(kRuntime, "int64[2]=0, 'inv', is_matrix=False", "must be int32");

  Info("linalg.ldl_solve").Skip("near-miss", "eager crashes on a batch that broadcasts");
  for (const char* name : {"linalg.tensorinv", "linalg.tensorsolve"}) {
    Info(name).Skip("expanded", "repeated rows are singular");
  }
  for (const char* name : {"linalg.solve", "linalg.solve_ex", "_linalg_solve_ex"}) {
    Info(name).Waive("conj", "empty left=False",
                     "complex64[2,3,3]{invertible}, complex64[0,3], left=False",
                     "eager returns before it marks an empty solution");
  }
  Info("linalg.lu_solve")
      .Waive("conj", "empty left=False",
             "complex64[3,3]{spd}, int32[3]=3, complex64[0,3], left=False",
             "eager returns before it marks an empty solution");
  Info("linalg.lstsq")
      .Skip("values large | values long", "the rank that eager finds varies from call to call")
      .Skip("empty driver='gelss' | empty driver='gelsd'",
            "LAPACK faults on a system with no right-hand side");
}

}  // namespace tensormeta::opinfo
