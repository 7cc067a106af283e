#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(fourier) {
  for (const char* kind : {"fft", "ifft", "rfft", "irfft", "hfft", "ihfft"}) {
    Info(Text("fft.", kind))
        .Samples({"[3,4,5], dim=_|0|1", "[2,3,4,5], 7|2, 1|-1, 'ortho'", "[6], norm='forward'"})
        .Edges({"[3,1]", "[0,4]", "[3,0], 4"})
        .Error(kIndex, "[]", "0-d")
        .Error(kIndex, "[2,3], dim=2", "out of range")
        .Error(kRuntime, "[4], 0", "at least one point")
        .Error(kRuntime, "[4], norm='unit'", "norm must be")
        .Error(kRuntime, "float16[4]", "32 or 64 bits");
    for (const char* rank : {"2", "n"}) {
      Info(Text("fft.", kind, rank))
          .Samples({"[3,4,5], norm=_|'ortho'", "[2,3,4,5], _|(6,2)|(-1,7), dim=(2,0)|(1,3)",
                    "[3,4,5], (2,6), norm='forward'", "[2,3,4,5], dim=(3,0,1)|1"})
          .Edges({"[3,4], dim=()", "[]|[4]"})
          .Error(kRuntime, "[3,4], (2), (0,1)", "same length")
          .Error(kRuntime, "[3,4], dim=(0,0)", "");
    }
  }
  Info("fft.fftn")
      .Error(kRuntime, "[3], (2,2)", "only 1 dimensions")
      .Error(kRuntime, "[0,3], dim=1", "needs elements");
  Info("fft.rfftn")
      .Error(kRuntime, "[3], dim=()", "must be a dimension")
      .Error(kRuntime, "complex64[3]", "must be real");

  Info("_fft_c2c")
      .Samples({"[3,4,5], list(1)|list(2,0), 0|1|2, True|False"})
      .Error(kRuntime, "complex64[3], list(0), 3, True", "0, 1 or 2");
  Info("_fft_r2c").Samples({"[3,4,5], list(1)|list(2,0), 0|2, True|False"});
  Info("_fft_c2r").Samples({"[3,4,5], list(1)|list(2,1), 0|2, 6|7"});

  Info("_fft_c2r").Error(kRuntime, "complex64[3], list(0), 0, 9", "do not determine");

  for (const char* name : {"fft.fftfreq", "fft.rfftfreq"}) {
    Info(name)
        .Samples({"5|6|0, _|0.5, dtype=same|_"})
        .Error(kRuntime, "-4", "must not be negative")
        .Error(kRuntime, "4, dtype=int64", "floating point");
  }
  for (const char* name : {"fft.fftshift", "fft.ifftshift"}) {
    Info(name)
        .Samples({"[4,5], _|-1", "[2,3,4,5], (3,1)"})
        .Edges({"[]", "[3], ()|(0,0)"})
        .Error(kIndex, "[], 0", "0-d")
        .Error(kIndex, "[2], 1", "out of range");
  }

  Info("prims.fft")
      .Samples({"[3,4,5], (0,2), False|True"})
      .Error(kRuntime, "[3], (), False", "must be a dimension")
      .Error(kRuntime, "[0], (0), False", "is empty");
  Info("prims.rfft").Samples({"[3,4,5], 1|2"}).Error(kIndex, "[3], 1", "below the rank");
  Info("prims.irfft").Samples({"[3,4,5], 1, 6|7"}).Error(kRuntime, "[3], 0, 8", "do not determine");

  for (const char* name : {"_fft_c2c", "_fft_r2c", "_fft_c2r"}) {
    Info(name).Skip("near-miss | 0-d",
                    "eager does not check the arguments of these, and may crash");
  }
  Info("_fft_c2c")
      .Waive("raised", "error", "complex64[3], list(0), 3, True",
             "eager does not check the normalization");
  Info("fft.ifft")
      .Waive("accepted", "out-wider", "[3], out=complex128[3]",
             "eager casts to out= for complex inputs alone")
      .Waive("strides", "out-resized", "[3,4,5], dim=1, out=complex64[0]",
             "eager lays out= out otherwise than its result");
  Info("fft.ihfftn")
      .Waive("values", "out", "[4], out=complex64[3]",
             "along one dimension, eager leaves out= unwritten")
      .Waive("shape", "out-resized", "[4], out=complex64[0]",
             "along one dimension, eager leaves out= unwritten")
      .Waive("accepted", "out-wider", "[4], out=complex128[3]",
             "along one dimension, eager does not cast to out=");
}

}  // namespace tensormeta::opinfo
