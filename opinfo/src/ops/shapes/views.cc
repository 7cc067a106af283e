#include "table.h"

namespace tensormeta::opinfo {
namespace {

void DefineReshapes() {
  for (const char* name : {"view", "reshape"}) {
    Info(name)
        .Samples({"[4,6], (24)|(-1)|(2,2,6)|(4,3,-1)|(1,4,1,6)|(4,6)", "[], ()|(1,1)", "[1,1], ()"})
        .Edges({"[0,3], (3,0)|(0,-1)|(-1,3)", "[4,6]{order(1,0)}, (24)|(2,2,3,2)",
                "[4,6]{expand(0)}, (2,2,6)|(8,3)"})
        .Error(kRuntime, "[4,6], (5,5)", "has 25 elements")
        .Error(kRuntime, "[4,6], (-1,-1)", "only one size may be -1")
        .Error(kRuntime, "[4,6], (5,-1)", "a multiple of 5");
  }
  Info("view").Samples({"[4,6], 2, 12"}).Error(kRuntime, "[4,6]{order(1,0)}, (24)", "use reshape");
  for (const char* name : {"view_as", "reshape_as"}) {
    Info(name).Samples({"[4,6], [2,12]|[4,6]"}).Error(kRuntime, "[4,6], [5]", "has 5 elements");
  }
  Info("flatten")
      .Samples({"[3,4,5]", "[3,4,5], 1|-1", "[3,4,5], 0, 1|0", "[]"})
      .Error(kRuntime, "[3,4,5], 2, 1", "must not come after");
  Info("unflatten")
      .Samples({"[5,6], 1|-1, (2,3)|(-1,2)|(6)|(1,6,1)"})
      .Error(kRuntime, "[5,6], 1, ()", "must not be empty")
      .Error(kRuntime, "[], 0, (1)", "no dimension")
      .Error(kRuntime, "[5,6], 1, (4,2)", "has 8 elements");
  for (const char* name : {"ravel", "aten.alias"}) Info(name).Samples({"[3,4]", "[5]", "[]"});
}

void DefineBroadcasts() {
  for (const char* name : {"expand", "broadcast_to"}) {
    Info(name)
        .Samples({"[3,1], (3,4)|(-1,4)|(2,3,4)|(1,3,1)|(3,0)", "[], ()|(2,3)"})
        .Error(kRuntime, "[3,1], (5,4)", "only sizes of 1 can change")
        .Error(kRuntime, "[3,1], (3)", "fewer dimensions")
        .Error(kRuntime, "[3], (-1,3)", "must not be negative");
  }
  Info("expand_as").Samples({"[3,1], [2,3,4]"}).Error(kRuntime, "[3], [4]", "does not broadcast");
  Info("broadcast_tensors")
      .Samples({"[3,1], [4], int64[2,1,1]", "[3]"})
      .Error(kRuntime, "[3], [4]", "do not broadcast");
}

void DefineSqueezes() {
  Info("squeeze")
      .Samples({"[3,1,4,1]", "[3,1,4,1], 0|1|-1|(1,3)|(0,1)|()", "[]", "[], 0"})
      .Error(kIndex, "[3,1], 2", "out of range")
      .Error(kRuntime, "[3,1], (1,-1)", "repeated");
  Info("unsqueeze").Samples({"[3,4], 0|1|2|-1|-3", "[], 0|-1"}).Error(kIndex, "[3], 2", "range");
  for (const char* name : {"atleast_1d", "atleast_2d", "atleast_3d"}) {
    Info(name).Samples({"[3]|[]|[3,4]|[2,3,4]", "[], [3], [3,4]", "([3], [])"});
  }
}

void DefinePermutations() {
  Info("permute")
      .Samples({"[3,4,5], (2,0,1)|(0,1,2)|(-1,1,0)", "[], ()"})
      .Error(kRuntime, "[3,4], (0)", "must name each")
      .Error(kRuntime, "[3,4], (0,0)", "repeated");
  for (const char* name : {"transpose", "swapaxes"}) {
    Info(name).Samples({"[3,4,5], 0|1, 1|-1", "[], 0, -1"}).Error(kIndex, "[3,4], 0, 2", "range");
  }
  Info("movedim")
      .Samples({"[3,4,5], 0|-1, 1|2", "[3,4,5], (0,2), (1,0)", "[3,4], (), ()", "[], 0, 0"})
      .Error(kRuntime, "[3,4], (0,1), (0)", "the same length");
  Info("t").Samples({"[3,4]|[3]|[]"}).Error(kRuntime, "[2,3,4]", "up to 2 dimensions");
  Info("T").Samples({"[3,4]|[2,3,4]|[3]|[]"});
  Info("H").Samples({"[3,4]|[]"}).Error(kRuntime, "[2,3,4]", "use .mH");
  for (const char* name : {"mT", "mH", "adjoint"}) {
    Info(name).Samples({"[3,4]|[2,3,4]|[]"}).Error(kRuntime, "[3]", "not a vector");
  }
}

void DefineParts() {
  Info("select")
      .Samples({"[3,5], 0|1|-1, 0|2|-1"})
      .Error(kIndex, "[2,5], 0, 2", "out of range")
      .Error(kIndex, "[], 0, 0", "0-d");
  Info("narrow")
      .Samples({"[7,5], 0|-1, 1|-3, 2|0", "[7], 0, 7, 0"})
      .Error(kIndex, "[7], 0, 8, 0", "out of range")
      .Error(kRuntime, "[7], 0, 5, 3", "exceeds");
  Info("aten.slice")
      .Samples({"[7,5], 0|-1, None|1|-2|9, None|4|-1", "[7,5], 0, 1, 9223372036854775807, 1|3"})
      .Error(kRuntime, "[7], 0, 0, 3, 0", "must be positive");
  Info("diagonal")
      .Samples({"[4,5]", "[4,5], 1|-2|7|-7", "[3,4,5], 0|1, 2|-2, 0"})
      .Error(kRuntime, "[4,5], 0, 1, -1", "different dimensions");
  Info("unfold")
      .Samples({"[7,5], 0|-1, 3|0, 1|2", "[], 0, 0|1, 1"})
      .Error(kRuntime, "[7], 0, 8, 1", "window size")
      .Error(kRuntime, "[7], 0, 2, 0", "must be positive");
}

}  // namespace

TM_OPINFOS(views) {
  DefineReshapes();
  DefineBroadcasts();
  DefineSqueezes();
  DefinePermutations();
  DefineParts();
  AllExact();
}

}  // namespace tensormeta::opinfo
