#include "onnx_info.h"

namespace tensormeta::opinfo {
namespace {

void DefineRearrangements() {
  Onnx("Identity").Samples({"[4,5]"});
  Onnx("Reshape")
      .Samples({"[3,4,5], (0,-1)|(5,12)|(-1,0,1)", "[0,4], (4,0), allowzero=True"})
      .Error(kRuntime, "[4], (2,0)", "no size to copy")
      .Error(kType, "[4], [2]", "integers");
  Onnx("Flatten").Samples({"[3,4,5], axis=_|0|3|-1"}).Error(kIndex, "[4], axis=2", "out of range");
  Onnx("Squeeze").Samples({"[1,4,1], _|(-1)"});
  Onnx("Unsqueeze")
      .Samples({"[4,5], (0)|(-1,1)"})
      .Error(kRuntime, "[4], (0,0)", "repeated")
      .Error(kUnsupported, "[4], int64[1]", "constants");
  Onnx("Transpose").Samples({"[3,4,5], perm=_|(1,0,2)"});
  Onnx("Expand").Samples({"[4,1], (3,1,5)|(1)"});
  Onnx("Tile").Samples({"[4,5], (2,3)|(1,0)"}).Error(kRuntime, "[4,5], (2)", "an entry for each");
  Onnx("Concat")
      .Samples({"[4,5], [3,5], axis=0|-2"})
      .Error(kRuntime, "[4], int64[4], axis=0", "dtype");
  Onnx("Split")
      .Samples({"[4,7], (2,5), axis=1", "[4,7], axis=1, num_outputs=3", "[4,7], outputs=2"})
      .Error(kRuntime, "[7], (2,4)", "add up")
      .Error(kRuntime, "[7], outputs=2", "evenly");
  Onnx("Slice")
      .Samples({"[6,7], (1,-9), (-1,9223372036854775807)",
                "[6,7], (-1)|(2)|(99), (-9223372036854775807)|(3), (1), (-1)|(-2)",
                "[6,7], (1), (6), (0), (2)"})
      .Error(kRuntime, "[4], (0), (2), (0), (0)", "must not be 0");
  Onnx("Pad")
      .Samples({"[4,5], (1,2,0,3), mode=_|'reflect'|'edge'|'wrap'", "[4,5], (-1,2), []=1.5, (1)"})
      .Error(kRuntime, "[4], (-3,-2)", "remove more");
  Onnx("CenterCropPad").Samples({"[4,7], (9,2)", "[4,7], (4), axes=(-1)"});
  Onnx("DepthToSpace")
      .Samples({"[1,8,3,5], blocksize=2, mode=_|'CRD'"})
      .Error(kRuntime, "[1,6,3,5], blocksize=2", "multiple");
  Onnx("SpaceToDepth")
      .Samples({"[1,3,4,6], blocksize=2"})
      .Error(kRuntime, "[1,3,4,5], blocksize=2", "multiples");
}

void DefineSequences() {
  Onnx("SplitToSequence").Samples({"[3,5], keepdims=_|False"});
  Onnx("SequenceEmpty").Samples({"dtype=float32"});
  Onnx("SequenceConstruct").Samples({"[4], [5]"});
  Onnx("SequenceAt").Samples({"([4], [5]), int64[]=-1"});
  Onnx("SequenceInsert").Samples({"([4], [5]), [3]"});
  Onnx("SequenceErase").Samples({"([4], [5])"}).Error(kIndex, "()", "out of range");
  Onnx("SequenceLength").Samples({"([4], [5])"});
  Onnx("ConcatFromSequence").Samples({"([4], [4]), axis=-1, new_axis=_|True"});
  for (const char* name : {"Optional", "OptionalGetElement", "OptionalHasElement"})
    Onnx(name).Samples({"[4]"});
  Onnx("OptionalGetElement").Error(kValue, "None", "empty");
}

void DefineIndexing() {
  Onnx("Gather").Samples({"[5,3], int64[2,4]{-5..4}|int32[]=-1", "[5,3], int64[4]{<3}, axis=-1"});
  Onnx("GatherElements")
      .Samples({"[5,3], int64[4,3]{-5..4}"})
      .Error(kRuntime, "[5,3], int64[4]", "rank 2");
  Onnx("GatherND")
      .Samples({"[5,6,3], int64[4,2]{-5..4}", "[5,6,3], int64[5,1]{<6}, batch_dims=1"})
      .Error(kRuntime, "[5], int64[2]", "last size");
  Onnx("Scatter").Samples({"[5,3], int64[1,3]{<5}, [1,3]"});
  Onnx("ScatterElements")
      .Samples({"[5,3], int64[1,3]{-5..4}, [1,3]",
                "[5,3], int64[4,3]{<5}, [4,3], reduction='add'|'mul'|'max'|'min'"});
  Onnx("ScatterND")
      .Samples({"[5,3], int64[2,1]=(-1,2), [2,3]",
                "[5,6], int64[4,2]{-5..4}, [4], reduction='add'|'max'"})
      .Error(kRuntime, "[5,3], int64[2,1], [2]", "updates must have shape");
  Onnx("TensorScatter").Samples({"[2,7,4], [2,3,4], _|int64[2]=(1,4)"});
  Onnx("DynamicSlice")
      .Samples({"[6,7], int64[2]=(1,-4), sizes=(2,3)",
                "[6,7], int32[2]=(9,-9), sizes=(2,3), out_of_range='clamp'"})
      .Error(kRuntime, "[6], int64[1], sizes=(7)", "does not fit");
  Onnx("NonZero", kBool).Samples({"[4,5]"});
  Onnx("Compress").Samples({"[4,5], bool[3], axis=_|1"});
  Onnx("Unique").Samples(
      {"[4,5]{whole}, sorted=_|False", "[6,2]=(1,2,0,3), axis=0, sorted=_|False"});
  Onnx("OneHot", kInt64).Samples({"[4,5]{-3..2}, []=3, float32[2], axis=_|1"});
  Onnx("Trilu").Samples({"[3,4,5], _|int64[]=-1, upper=_|False"});
  Onnx("ReverseSequence")
      .Samples({"[5,3,2], int64[3]{1..5}", "[3,5], int64[3]{1..5}, batch_axis=0, time_axis=1"});
  Onnx("TfIdfVectorizer", kInt64)
      .Samples(
          {"[3,9]{0..2}, mode='TF'|'IDF', min_gram_length=1, max_gram_length=2, max_skip_count=1, "
           "ngram_counts=(0,2), ngram_indexes=(0,1,2,3), pool_int64s=(0,2,1,1,2,0)"});
}

void DefineReductions() {
  for (const char* name :
       {"ReduceSum", "ReduceProd", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL1", "ReduceL2",
        "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp"}) {
    Onnx(name)
        .Samples({"[2,3,4]{positive}, _|(-1,0), keepdims=_|False"})
        .Error(kIndex, "[4], (1)", "out of range");
  }
  for (const char* name : {"ArgMax", "ArgMin"})
    Onnx(name, kInt32)
        .Samples({"[4,5]{0..2}, axis=_|-1, keepdims=False, select_last_index=_|True"});
  for (const char* name : {"CumSum", "CumProd"})
    Onnx(name).Samples({"[4,5], -1, exclusive=_|True, reverse=_|True"});
  for (const char* name : {"Softmax", "LogSoftmax", "Hardmax"})
    Onnx(name).Samples({"[3,4,5], axis=_|1, opset=_|11"});
  Onnx("LogCumSumExp").Samples({"[4,5], axis=_|-1"});
  Onnx("TopK", kInt32)
      .Samples({"[4,5]{0..3}, (2), axis=_|0, largest=_|False"})
      .Error(kRuntime, "[4], (5)", "must be from 0 to 4");
}

}  // namespace

TM_OPINFOS(onnx_shapes) {
  DefineRearrangements();
  DefineSequences();
  DefineIndexing();
  DefineReductions();
}

}  // namespace tensormeta::opinfo
