#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(spectrograms) {
  Info("stft")
      .Samples({"[2,30], 8, return_complex=True|False", "[30], 8, 3, 6, _|[6], return_complex=True",
                "[2,30], 8, 2, window=[8], center=False, normalized=True, onesided=False, "
                "return_complex=True",
                "[2,30], 8, 3, 4|5, center=False, return_complex=True, align_to_window=True",
                "[30], 8, window=complex[8], pad_mode='constant'"})
      .Error(kRuntime, "[30], 8", "needs return_complex")
      .Error(kRuntime, "int64[30], 8, center=False, return_complex=True", "floating point")
      .Error(kRuntime, "[2,3,30], 8, center=False, return_complex=True", "1 or 2 dimensions")
      .Error(kRuntime, "[6], 8, center=False, return_complex=True", "signal's length")
      .Error(kRuntime, "[30], 8, 0, return_complex=True", "must be positive")
      .Error(kRuntime, "[30], 8, 2, 9, return_complex=True", "from 1 to n_fft")
      .Error(kRuntime, "[30], 8, window=[7], return_complex=True", "must have shape")
      .Error(kRuntime, "complex64[30], 8, onesided=True", "one-sided")
      .Error(kRuntime, "[30], 8, return_complex=True, align_to_window=True", "center=False");
  Info("aten.stft").Samples({"[2,30], 8, 2, None, None, False, None, True"});

  Info("istft")
      .Samples({"[2,5,7], 8", "[5,7], 8, 3, 6, real[6]{1..2}, normalized=_|True",
                "[2,8,7], 8, center=_|False, return_complex=_|True", "[2,5,7], 8, length=9|40"})
      .Error(kRuntime, "float32[5,7], 8", "must be complex")
      .Error(kIndex, "complex64[5], 8", "frequencies and frames")
      .Error(kRuntime, "complex64[2,3,5,7], 8", "2 or 3 dimensions")
      .Error(kRuntime, "complex64[5,0], 8", "empty")
      .Error(kRuntime, "complex64[6,7], 8", "5 frequencies")
      .Error(kRuntime, "complex64[5,7], 8, 7, 6", "must not exceed")
      .Error(kRuntime, "complex64[5,7], 8, return_complex=True", "real inverse")
      .Error(kRuntime, "complex64[5,7], 8, window=complex64[8]", "complex window")
      .Error(kRuntime, "complex64[5,1], 8", "at least one");

  Info("istft").Waive("raised", "near-miss length=-", "[2,5,7], 8, length=-11",
                      "eager counts a negative length from the end, by accident");
}

}  // namespace tensormeta::opinfo
