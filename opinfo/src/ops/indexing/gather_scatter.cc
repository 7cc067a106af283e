#include "table.h"

namespace tensormeta::opinfo {
namespace {

void DefinePointwise() {
  Info("gather")
      .Samples({"[5,4], 0|-2, int64[3,4]{<5}", "[5,4], 1, int32[2,6]{<4}"})
      .Edges({"[], 0, int64[]=0|int64[2]=0", "[5], 0, int64[]=1", "[5,4], 0, int64[0]|float32[0]"})
      .Error(kRuntime, "[5,4], 0, int16[3,4]", "int64 or int32")
      .Error(kRuntime, "[5,4], 0, int64[3]", "as many dimensions")
      .Error(kRuntime, "[5,4], 0, int64[3,6]", "may be larger")
      .Error(kRuntime, "[0,4], 0, int64[3,4]", "is empty");
  Info("take_along_dim")
      .Samples({"[5,4], int64[3,4]{<5}|int64[3,1]{<5}|int64[2,4]=(-1,2), 0",
                "[1,4], int64[3,6]{<4}, -1", "[5,4], int64[2,3]{<5}"})
      .Error(kRuntime, "[5,4], int64[3], 0", "the same rank")
      .Error(kRuntime, "[5,4], int32[3,4], 0", "must be int64");
  Info("scatter")
      .Samples({"[9,4], 0|-2, int64[2,4]{<9, unique}, [2,4]|[3,5]|2",
                "[5,4], 1, int32[3,6]{<4}, [3,6]|2, reduce='add'|'multiply'"})
      .Edges(
          {"[], 0, int64[]=0, []|2", "[5,4], 0, int64[0], [3]", "[5], 0, int64[1]=0, 300|2.5|1j"})
      .Error(kRuntime, "[5], 0, int64[3], [2]", "no larger than src")
      .Error(kRuntime, "[5], 0, int64[3], [3,2]", "the same rank")
      .Error(kRuntime, "[5], 0, int64[3], int64[3]", "the same dtype")
      .Error(kRuntime, "[5], 0, int64[3], [3], reduce='max'", "'add' or 'multiply'")
      .Error(kRuntime, "[5], 0, int64[5], @0, out=@0", "overlaps");
  Info("scatter_add")
      .Samples({"[5,4], 0, int64[6,4]{<5}, [6,4]|[7,8]", "[], 0, int64[3]=0, [3]"})
      .Error(kIndex, "[5], 1, int64[3], [3]", "out of range");
  Info("scatter_reduce")
      .Samples({"[5,4], 0, int64[3,4]{<5}, [3,4], 'sum'|'prod'|'mean'|'amax'|'amin', "
                "include_self=True|False",
                "[], 0, int64[3]=0, [3], 'mean'|'max', include_self=False"})
      .Error(kRuntime, "[5], 0, int64[3], [3], 'median'", "reduce must be");
}

void DefineSlicewise() {
  Info("index_select")
      .Samples({"[5,3], 0|-2, int64[4]{<5}", "[5,3], 1, int32[]{<3}"})
      .Edges({"[], 0, int64[1]=0|int64[]=0", "[0,3], 0, int64[0]"})
      .Error(kIndex, "[5,3], 0, int64[2,2]", "at most one dimension")
      .Error(kRuntime, "[5,3], 0, int64[2], out=[4,3]{expand(0)}", "share one address")
      .Error(kRuntime, "[], 0, int64[2]", "takes one index");
  Info("index_add")
      .Samples({"[5,3], 0, int64[4]{<5}, [4,3], alpha=_|2", "[5,3], -1, int32[]{<3}, [5,1]"})
      .Edges({"[], 0, int64[1]=0, []|[1]", "[5], 0, int64[1]=0, []",
              "[5], 0, int64[1]=0, [1], alpha=0.5"})
      .Error(kRuntime, "[5,3], 0, int64[4], [2,3]", "one slice of the input")
      .Error(kRuntime, "[5,3], 0, int64[3], [3]", "the same rank");
  Info("index_reduce")
      .Samples({"[5,3], 0, int64[4]{<5}, [4,3], 'prod'|'mean'|'amax'|'amin', "
                "include_self=True|False"})
      .Error(kRuntime, "[5], 0, int64[3], [3], 'sum'", "index_add sums");
  Info("index_copy")
      .Samples({"[5,3], 0, int64[4]{<5, unique}, [4,3]", "[5,3], -1, int64[]{<3}, [5,1]"})
      .Edges({"[]|[5]|[5,1], 0, int64[1]=0, []|[1]"})
      .Error(kIndex, "[5,3], 0, int64[3], [3]", "the same rank")
      .Error(kRuntime, "[5,3], 0, int64[4], [4,2]", "may differ only")
      .Error(kIndex, "[5,3], 0, int64[4], [2,3]", "4 indices for the 2 slices")
      .Error(kRuntime, "[5], 0, int32[3], [3]", "must be int64");
  Info("index_fill")
      .Samples({"[5,3], 0|-2, int64[4]{<5}|int64[]=-1, 2|[]", "[], 0, int64[1]=0, 2"})
      .Edges({"[5], 0, int64[1]=0, 300|2.5"})
      .Error(kRuntime, "[5], 0, int64[3], [3]", "0-d tensor")
      .Error(kIndex, "[5], 0, int32[3], 1", "must be int64")
      .Error(kRuntime, "[5], 0, int64[3], 1j", "complex value")
      .Error(kRuntime, "[5], 0, int64[3,2], 1", "at most one dimension");
}

}  // namespace

TM_OPINFOS(gather_scatter) {
  DefinePointwise();
  DefineSlicewise();

  for (const char* name :
       {"gather", "take_along_dim", "scatter", "scatter_add", "scatter_reduce", "index_add"}) {
    Info(name).Skip("float4_e2m1fn_x2", "eager fails an internal assertion");
  }
  for (const char* name : {"scatter", "scatter_add"}) {
    Info(name).Waive("error-type", "near-miss", "[5,4], 0, int64[3,4]{<5}, [4]",
                     "eager reads sizes before it checks ranks");
  }
  Info("scatter_reduce")
      .Waive("error-type", "near-miss", "[5,4], 0, int64[3,4]{<5}, [4], 'sum'",
             "eager reads sizes before it checks ranks")
      .Waive("accepted", "complex grad", "complex64[5]{grad}, 0, int64[3]{<5}, complex64[3], 'sum'",
             "eager has no derivative, and raises at once only for complex");
  Info("index_reduce")
      .Waive("raised", "rare 'prod'", "uint16[5,3], 0, int64[4]{<5}, uint16[4,3], 'prod'",
             "eager's product alone takes these, and only on one path");
  Info("index_fill")
      .Waive("raised", "expanded in-place", "[5,3]{expand(0)}, 0, int64[4]{<5}, 2",
             "refused: eager lets the last write to a shared address win");
  for (const char* name : {"gather", "take_along_dim", "index_select", "index_copy"})
    Info(name).Exact();
}

}  // namespace tensormeta::opinfo
