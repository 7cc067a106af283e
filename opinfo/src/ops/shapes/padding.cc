#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(padding) {
  Info("nn.functional.pad")
      .Samples(
          {"[4,5], (1,2)|(1,0,2,3)|(-1,2)|(0,-2)|(0,0)|(), value=_|3",
           "[6,3,4,5]{channels_last}, (1,2)|(-1,0)",
           "[6,4,5], (1,2)|(1,2,3,0)|(-1,2), 'reflect'|'replicate'|'circular'",
           "[6,3,4,5]{channels_last}, (1,2,0,1)|(1,0,0,1,2,0), 'reflect'|'replicate'|'circular'"})
      .Edges({"[4], (1,1), value=300|2.5|inf", "[4], (-2,-2)|(-5,3)|(3,-5)", "[], ()"})
      .Error(kRuntime, "[4], (1)", "two entries for each")
      .Error(kRuntime, "[4], (-3,-2)", "removes more")
      .Error(kNotImplemented, "[3,4], (1,1), 'wrap'", "mode must be")
      .Error(kNotImplemented, "[4], (1,1), 'reflect'", "after 1 or 2 others")
      .Error(kRuntime, "[3,4], (1,1), 'reflect', 2", "only constant padding")
      .Error(kType, "[4], (1,1), value=1j", "must be real");
  Info("constant_pad_nd")
      .Samples({"[4,5], (1,2)|(1,0,-2,3)|(-1,0), _|3"})
      .Edges({"[4], (1,1), 300|2.5|1j"})
      .Error(kRuntime, "[4], (1,1,1,1)", "up to 1");

  for (const char* border : {"reflection", "replication"}) {
    const auto info = [&](int count) { return Info(Text("aten.", border, "_pad", count, "d")); };
    info(1)
        .Samples({"[6,3,5]|[3,5], (1,2)|(-1,3)|(0,0)"})
        .Edges({"[3,5], (-4,4)|(-5,2)|(-6,3)|(-2,-3)|(5,0)", "[0,3,5]|[6,0,5], (1,1)"})
        .Error(kRuntime, "[3,5], (1,1,1,1)", "must have 2 entries")
        .Error(kRuntime, "[5], (1,1)", "2 or 3 dimensions")
        .Error(kRuntime, "[0,5], (1,1)", "only the batch")
        .Error(kRuntime, "[3,5], (-3,-3)", "removes more")
        .Error(kRuntime, "[3,5], (-2,-3)", "must leave some");
    info(2)
        .Samples({"[6,3,4,5]|[3,4,5]|[6,3,4,5]{channels_last}, (1,2,3,0)|(-1,0,0,1)"})
        .Edges({"[3,4,5], (-2,-3,1,1)"})
        .Error(kRuntime, "[4,5], (1,1,1,1)", "3 or 4 dimensions");
    info(3)
        .Samples({"[2,6,3,4,5]|[6,3,4,5], (1,2,3,0,0,1)",
                  "[2,6,3,4,5]{channels_last}|[6,3,4,5]{channels_last}, (1,2,3,0,0,1)"})
        .Error(kRuntime, "[3,4,5], (1,1,1,1,1,1)", "4 or 5 dimensions");
  }
  Info("aten.reflection_pad1d").Error(kRuntime, "[3,5], (5,0)", "must be shorter");
  Info("aten._pad_circular")
      .Samples({"[6,3,5], (1,2)|(5,0,1,3)|(-1,2)"})
      .Edges({"[3,5], (-2,-3)|(-2,3)|(3,-2)|(-3,-3)", "[3,0], (0,0)"})
      .Error(kRuntime, "[3,5], (6,0)", "at most once")
      .Error(kRuntime, "[5], (1,1)", "leaves out the first");

  Info("aten.pad_sequence")
      .Samples({"([3,4], [5,4], [0,4]), False|True, 0.0|2.0, 'right'|'left'", "([3], int64[5])"})
      .Edges({"([3,4], [5,1])", "([3,4], [4])"})
      .Error(kRuntime, "()", "at least one sequence")
      .Error(kRuntime, "([])", "must have a dimension")
      .Error(kRuntime, "([3]), padding_side='both'", "'left' or 'right'")
      .Error(kRuntime, "([3,4], [3,5])", "only in length");

  Info("aten._pad_circular")
      .Waive("raised", "near-miss", "[3,3], (3,-3)",
             "eager reads uninitialised memory when it wraps more than it keeps")
      .Waive("raised", "random", "[3,3], (3,-3)",
             "eager reads uninitialised memory when it wraps more than it keeps");
  AllExact();
}

}  // namespace tensormeta::opinfo
