#include "table.h"

namespace tensormeta::opinfo {
namespace {

void DefineBrackets() {
  Info("getitem")
      .Samples({"[7,5], 1|-1|1:3|::2|2:6:3|-9:9|4:2|...|None|()|True|False",
                "[7,5,6], (:, 1:-1, None, 0)|(..., 2)|(1, ..., None)|(None, 2, ::2, -1)",
                "[], ...|None", "[7,5], int64[]=2|int64[3]{<7}|int32[2,3]{<7}|int64[2]=(-1,-7)",
                "[7,5,6], (:, int64[3]{<5})|(..., None, int64[2,3]{<6})|(0, :, int64[3]{<6})",
                "[7,5,6], (int64[3]{<7}, :, int64[2,1]{<6})|(:, int64[3]{<5}, int64[3]{<6})",
                "[7,5], (int64[3]{<7}, None, int64[3]{<5})|(True, int64[3]{<7})",
                "[4,3,2,5]{channels_last}, int64[6]{<4}",
                "[7,5], bool[7]|bool[7,5]|uint8[7]=(0,1)|bool[]|(:, bool[5])"})
      .Edges({"[3,4,5], (..., 0, ...)|(..., ...)", "[0,4], int64[0]", "[3,0], int64[2]{<3}"})
      .Error(kIndex, "[3], 3", "out of range")
      .Error(kIndex, "[3], (0, 0)", "too many indices")
      .Error(kValue, "[3], ::-1", "use flip")
      .Error(kIndex, "[3], float32[2]", "must be int64")
      .Error(kIndex, "[3,4], (int64[2], int64[5])", "must broadcast together")
      .Error(kIndex, "[3,4], bool[4]", "the mask's shape")
      .Error(kIndex, "[0,4], int64[2]", "is empty")
      .Error(kRuntime, "[3], int64[2]{cuda}", "must be on the CPU")
      .Error(kDataDependent, "[3], bool[3]", "data_dependent_shapes");
  Info("setitem")
      .Samples({"[7,5], 1|1:3|::2|...|None|True|False, 2|[5]|[1,1,5]|int64[]",
                "[7,5], int64[3]{<7, unique}, 2|[5]|[3,5]|[1,3,1]|[]",
                "[7,5,6], (:, int64[3]{<5, unique}), [3,6]|[7,1,1]",
                "[7,5,6], (int64[3]{<7, unique}, :, int64[3]{<6}), [3,5]|[5]",
                "[7,5], bool[7,5]|bool[7]|(:, bool[5])|(bool[7], 1), 2|[]|[1]|float64[]",
                "[7,5], bool[], 2|[5]", "[7,5], bool[7], [5]|[1,5]", "[7,5], (:, bool[5]), [7,1]",
                "[4,5], bool[4]=(1,0,1,1), [3,5]|[3,1]", "[2,2], bool[2,2]=(1,0,1,1), [3]",
                "[4,5], (bool[4]=(1,0,1,0), int64[2]{<5}), 2", "[7,5], int64[]=2, [5]"})
      .Edges({"[3], 0, 300|-1|2.5|1j|1e10|1e300"})
      .Error(kRuntime, "[3,4], 0, [5]", "does not broadcast")
      .Error(kRuntime, "[3,4], 0, [2,4]", "more dimensions")
      .Error(kRuntime, "[3,4], int64[2], int64[4]", "the same dtype")
      .Error(kRuntime, "[3,4], (:, int64[2]), [5]", "does not broadcast")
      .Error(kRuntime, "[3,4], bool[3], [5]", "does not broadcast")
      .Error(kRuntime, "[3], bool[3], [5]", "one for each element")
      .Error(kRuntime, "[3], int64[3], @0", "overlaps")
      .Error(kRuntime, "[3]{grad}, 0, 1", "requires grad")
      .Error(kUnsupported, "[3]{expand(0)}, int64[2], 1", "share one address");
}

void DefineAtenOps() {
  Info("aten.index")
      .Samples({"[7,5,6], (int64[3]{<7})|(None, int64[2,3]{<5})|(int64[]{<7}, None, int64[3]{<6})",
                "[7,5], (None, bool[5])"})
      .Error(kIndex, "[3], ()", "at least one tensor")
      .Error(kIndex, "[3], (None, int64[2])", "cover 2 dimensions")
      .Error(kRuntime, "[3], (bool[])", "must have a dimension");
  for (const char* name : {"index_put", "index_put_", "_index_put_impl_"}) {
    Info(name)
        .Samples({"[7,5], (int64[3]{<7, unique}), [3,5]|[]", "[7,5], (int64[9]{<7}), [9,5], True",
                  "[7,5], (int64[3]{<7, unique}, int64[3]{<5}), [3]",
                  "[7,5], (bool[7]), [5]|[], False|True"})
        .Error(kRuntime, "[7,5], (int64[3]), [1,3,5]", "does not broadcast")
        .Error(kType, "[7], int64[3], []", "a tuple of tensors")
        .Error(kType, "[7], (1), []", "a tensor or None");
  }
  Info("_unsafe_masked_index")
      .Samples({"[7,5], bool[3,1], (int64[3]{-9..9}), 1", "[0], bool[3]=0, (int64[3]), 1"})
      .Error(kRuntime, "[7], bool[7], (bool[7]), 1", "int64 or int32");
  Info("_unsafe_masked_index_put_accumulate")
      .Samples({"[7,5], bool[3,1], (int64[3]{-9..9}), [3,5]"})
      .Error(kRuntime, "[7], bool[7], (bool[7]), [7]", "int64 or int32");
}

}  // namespace

TM_OPINFOS(subscripts) {
  DefineBrackets();
  DefineAtenOps();

  Info("setitem")
      .Waive("raised", "expanded", "[7,5]{expand(0)}, (:, bool[5]), 2",
             "refused: eager lets the last write to a shared address win")
      .Waive("accepted", "near-miss bool[", "[7,5], (:, bool[5]=1), [2]",
             "only a run counts what a mask selects")
      .Waive("error-type", "near-miss bool[", "[5], bool[4]=(1,0,1,1), [3,1]",
             "of two faults, eager reports the mask's")
      .Waive("accepted", "0-d bool[]", "[], bool[], float64[]",
             "eager converts a 0-d value for every mask but a 0-d one");
  for (const char* name : {"index_put", "index_put_", "_index_put_impl_"}) {
    Info(name)
        .Waive("error-type", "near-miss ()", "[7,5], (), []",
               "eager fails an internal assertion if no dimension is indexed")
        .Waive("accepted", "near-miss bool[", "[7,5], (bool[7]=1), [2,5], True",
               "only a run counts what a mask selects");
  }
  for (const char* name : {"index_put_", "_index_put_impl_"}) {
    Info(name).Waive("raised", "expanded", "[7,5]{expand(0)}, (bool[7]), [5], True",
                     "refused: eager lets the last write to a shared address win");
  }
  Info("_unsafe_masked_index")
      .Waive("raised", "near-miss empty", "[0], bool[4]=0, (int64[3]), 1",
             "eager ignores the mask of an empty input")
      .Waive("shape", "near-miss empty", "[0], bool[3]=0, (int64[]), 1",
             "eager ignores the mask of an empty input");
  Info("_unsafe_masked_index_put_accumulate")
      .Waive("error-type", "near-miss ()", "[7,5], bool[3,1], (), [3,5]",
             "eager does not check that a dimension is indexed")
      .Waive("raised", "near-miss", "[7,5], [3,1], (int64[3]{-9..9}), [3,5]",
             "eager takes a mask of any dtype");
  Info("getitem").Exact();
}

}  // namespace tensormeta::opinfo
