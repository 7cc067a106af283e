#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(bitwise) {
  Unary("logical_not");
  for (const char* name : {"logical_and", "logical_or", "logical_xor"}) {
    Binary(name, "0..1", "0..1").Numbers({});
  }
  Unary("bitwise_not");
  Unary("Tensor.__invert__").Error(kType, "float32[2]", "integer or bool");
  for (const char* name : {"bitwise_and", "bitwise_or", "bitwise_xor"}) {
    Binary(name).Numbers({0, 1});
  }
  for (const char* name : {"bitwise_left_shift", "bitwise_right_shift"}) {
    Binary(name, "", "0..4").Numbers({0, 1});
  }
  for (const char* name : {"Tensor.__rlshift__", "Tensor.__rrshift__"}) Binary(name, "0..4");
  for (const char* name : {"gcd", "lcm"}) Binary(name).Numbers({});

  Info("logical_not")
      .Waive("raised", "grad in-place", "[4,5]{grad}", "eager lets this overwrite a leaf");
  for (const char* name : {"logical_and", "logical_or", "logical_xor"}) {
    Info(name).Waive("raised", "grad in-place", "[4,5]{grad}, [4,5]",
                     "eager lets these overwrite a leaf");
  }
  for (const char* name : {"gcd", "lcm"}) {
    Info(name).Skip("wide", "the lowest integer may be divided by -1, which stops the processor");
  }
}

}  // namespace tensormeta::opinfo
