#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(special) {
  for (const char* name : {"erf", "erfc", "i0"}) Unary(name);
  Unary("erfinv", "-0.9..0.9");
  for (const char* name : {"lgamma", "digamma"}) Unary(name, "positive");
  Unary("mvlgamma", "2..6", "3")
      .Error(kRuntime, "[2], 0", "at least 1")
      .Error(kRuntime, "bool[2], 1", "not bool");
  for (const char* name : {"entr",
                           "ndtr",
                           "modified_bessel_i0",
                           "spherical_bessel_j0",
                           "i0e",
                           "i1",
                           "i1e",
                           "airy_ai",
                           "bessel_j0",
                           "bessel_j1",
                           "bessel_y0",
                           "bessel_y1",
                           "erfcx",
                           "log_ndtr",
                           "modified_bessel_i1",
                           "modified_bessel_k0",
                           "modified_bessel_k1",
                           "ndtri",
                           "scaled_modified_bessel_k0",
                           "scaled_modified_bessel_k1"}) {
    Unary(Text("special.", name));
  }

  Info("polygamma")
      .Samples({"0|1|3, [4,5]{positive}"})
      .Error(kRuntime, "-1, [2]", "must not be negative");
  Unary("Tensor.polygamma", "positive", "2");
  for (const char* name : {"igamma", "igammac"}) Binary(name, "positive", "positive").Numbers({});
  Binary("special.zeta", "2..5", "positive").Numbers({0, 1});
  for (const char* name :
       {"chebyshev_polynomial_t", "chebyshev_polynomial_u", "chebyshev_polynomial_v",
        "chebyshev_polynomial_w", "shifted_chebyshev_polynomial_t",
        "shifted_chebyshev_polynomial_u", "shifted_chebyshev_polynomial_v",
        "shifted_chebyshev_polynomial_w", "hermite_polynomial_h", "hermite_polynomial_he",
        "laguerre_polynomial_l", "legendre_polynomial_p"}) {
    // An infinite degree would keep eager busy for ever, so these are not Binary.
    Info(Text("special.", name))
        .Samples({"[4,5], [4,5]{0..5, whole}", "[3,1,5], [4,1]{0..5, whole}"})
        .Numbers({0, 1})
        .Error(kRuntime, "[2], [3]", "broadcast");
  }
}

}  // namespace tensormeta::opinfo
