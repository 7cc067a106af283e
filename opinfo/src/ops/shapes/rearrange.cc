#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(rearrange) {
  Info("flip")
      .Samples({"[3,4,5], (0)|(2,0)|(-1)|()", "[], (0)"})
      .Error(kRuntime, "[3,4], (1,-1)", "repeated");
  Info("fliplr").Samples({"[3,4]|[3,4,5]"}).Error(kRuntime, "[3]", "at least 2 dimensions");
  Info("flipud").Samples({"[3,4]|[3]"}).Error(kRuntime, "[]", "at least 1 dimension");
  Info("roll")
      .Samples({"[4,5], 2|-1|0|13, _|0|-1", "[4,5], (1,2), (0,1)|(1,1)", "[], 1",
                "[6,3,4,5]{channels_last}, 1|0, 0|1|2"})
      .Error(kRuntime, "[4,5], (1,2), 0", "an entry for each")
      .Error(kIndex, "[4,5], 1, 2", "out of range");
  Info("rot90")
      .Samples({"[4,5], _|0|2|3|-3", "[3,4,5], 1, (2,0)|(-1,1)"})
      .Error(kRuntime, "[4,5], 1, (0)", "of a plane")
      .Error(kIndex, "[4,5], 1, (0,2)", "out of range")
      .Error(kRuntime, "[4,5], 1, (0,-2)", "repeated");

  for (const char* name : {"repeat", "tile"}) {
    Info(name)
        .Samples({"[4,5], (2,3)|(1,1)|(2,1,3)|(0,2)", "[], ()|(2,3)"})
        .Edges({"[4,5], (2)", "[0,5], (-1,2)"})
        .Error(kRuntime, "[4], (-1)", "must not be negative");
  }
  Info("repeat").Error(kRuntime, "[4,5], (2)", "tile takes fewer");

  Info("pixel_shuffle")
      .Samples({"[3,8,5,6], 2|1", "[9,4,5], 3", "[3,8,5,6]{channels_last}, 2", "[3,7,8,5,6], 2"})
      .Error(kRuntime, "[6,4,5], 2", "the square of upscale_factor")
      .Error(kRuntime, "[2,3,8,4,5]{channels_last}, 2", "channels_last_3d")
      .Error(kRuntime, "[8,4,5], 0", "must be positive")
      .Error(kRuntime, "[4,4], 2", "at least 3 dimensions");
  Info("pixel_unshuffle")
      .Samples({"[3,5,4,6], 2|1", "[5,6,9], 3", "[3,5,4,6]{channels_last}, 2", "[3,7,5,4,6], 2"})
      .Error(kRuntime, "[3,4,5], 2", "multiples of downscale_factor");
  for (const char* name : {"channel_shuffle", "native_channel_shuffle"}) {
    Info(name)
        .Samples(
            {"[4,6,5,7], 2|3|1", "[4,6,5], 2", "[4,6,5,7]{channels_last}, 3", "[4,6,3,5,7], 2"})
        .Error(kRuntime, "[4,6,5], 4", "divisor of the channels");
  }

  Info("pixel_unshuffle")
      .Waive("shape", "empty symbolic", "[5,6,9], 3",
             "eager leaves an empty input in its old shape");
  AllExact();
}

}  // namespace tensormeta::opinfo
