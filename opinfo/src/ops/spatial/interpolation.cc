#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(interpolation) {
  constexpr DTypeSet kSwept = kFloats | kUInt8;
  Info("nn.functional.interpolate")
      .Samples(
          {"[2,3,5,6], (8,4), mode=_|'nearest-exact'|'bilinear'|'bicubic'|'area'",
           "[2,3,5,6], scale_factor=2|0.6|(1.1,2.1), mode=_|'nearest-exact'|'bilinear'|'bicubic'",
           "[2,3,5], scale_factor=1.1|2.1, mode=_|'linear'|'area', recompute_scale_factor=_|True",
           "[2,3,5,6,4], scale_factor=(1.1,2.1,0.5), mode=_|'trilinear'",
           "[2,3,5,6], 1|9, mode='bilinear'|'bicubic', align_corners=True",
           "[2,3,5,6], 4, mode='bilinear'|'lanczos', antialias=True"})
      .DTypes(kSwept)
      .Error(kValue, "[2,3,5]", "exactly one")
      .Error(kValue, "[2,3,5], (4,4)", "one entry for each")
      .Error(kValue, "[2,3,5], 4, recompute_scale_factor=True", "needs scale_factor")
      .Error(kValue, "[2,3,5], 4, align_corners=True", "no meaning")
      .Error(kValue, "[2,3,5], 4, antialias=True", "antialias needs")
      .Error(kValue, "[2,3,5,6], 4, mode='lanczos'", "needs antialias")
      .Error(kType, "[2,3,5], (4.5)", "must hold integers")
      .Error(kType, "[2,3,5], (None)", "must hold numbers")
      .Error(kType, "[2,3,5], scale_factor=2j", "must be real")
      .Error(kNotImplemented, "[2,3,5], 4, mode='bilinear'", "does not suit")
      .Error(kRuntime, "[2,3,5], 0", "must be positive")
      .Error(kRuntime, "[2,3,5], scale_factor=inf", "must be finite")
      .Error(kRuntime, "[2,0,5], 4", "must not be empty")
      .Tolerance(4);
  Info("nn.functional.upsample")
      .Samples({"[2,3,5], 8, mode=_|'linear'"})
      .DTypes(kSwept)
      .Tolerance(4);
  for (const char* name : {"nn.functional.upsample_nearest", "nn.functional.upsample_bilinear"}) {
    Info(name).Samples({"[2,3,5,6], 8", "[2,3,5,6], scale_factor=2"}).DTypes(kSwept).Tolerance(4);
  }
  Info("nn.functional.interpolate")
      .Samples({"[1,2,4,3]|[1,2,4,90]|[1,5,4,90]{channels_last}, scale_factor=(1.2,1.7)|(2.2,1.7)",
                "[1,2,4,3,3]|[1,5,4,3,3]{channels_last}, scale_factor=(1.2,2.2,1.7)"});
}

}  // namespace tensormeta::opinfo
