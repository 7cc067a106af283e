#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(attention) {
  const char* const heads = "[2,3,4,8], [2,3,5,8], [2,3,5,8]";
  const char* const plain = "[3,4,8], [3,5,8], [3,5,8]";
  Info("nn.functional.scaled_dot_product_attention")
      .Samples({Text(heads, ", is_causal=_|True, scale=_|0.5"),
                Text(heads, ", bool[4,5]|[2,1,4,5]|float32[3,4,5]"),
                Text(heads, ", bool[4,5]=(1,0,1,1,0,0,0,0,0,0), is_causal=_|True"),
                Text(heads, ", dropout_p=0.2"), "[3,4,8], [3,5,8], [3,5,7], _|bool[5]",
                "[2,6,4,8]{order(0,2,1,3)}, [2,3,5,8], [2,3,5,8], enable_gqa=True",
                "[2,6,4,8]{order(0,2,1,3)}, [1,1,5,8], [1,1,5,8]"})
      .DTypes(kFloats | kInt64 | kComplex64)
      .Error(kRuntime, "[8], [5,8], [5,8]", "[..., length, features]")
      .Error(kRuntime, "[4,8], float64[5,8], [5,8]", "dtype")
      .Error(kRuntime, "int64[4,8], int64[5,8], int64[5,8]", "must be floating")
      .Error(kRuntime, "[4,8], [5,7], [5,8]", "same last size")
      .Error(kRuntime, "[4,8], [5,8], [6,8]", "same length")
      .Error(kRuntime, "[4,4,8], [3,5,8], [3,5,8], enable_gqa=True", "must divide")
      .Error(kRuntime, Text(plain, ", int64[4,5]"), "attn_mask must be bool")
      .Error(kRuntime, Text(plain, ", [4,6]"), "must broadcast")
      .Error(kRuntime, Text(plain, ", [4,5], is_causal=True"), "cannot be combined")
      .Error(kIndex, Text(heads, ", [5]"), "query length")
      .Tolerance(10);
  Info("_scaled_dot_product_attention_math")
      .Samples({Text(plain, ", _|[4,5]"), Text(heads, ", is_causal=True, scale=0.5"),
                Text(plain, ", None, 0.5, False, bool[3,4,5]")})
      .DTypes(kFloats)
      .Tolerance(10);
  Info("_scaled_dot_product_flash_attention_for_cpu")
      .Samples({Text("[2,3,4,8]{fixed}, [2,3,5,8]{fixed}, [2,3,5,8]{fixed}, is_causal=_|True, "
                     "attn_mask=_|[4,5]")})
      .DTypes(kFloats)
      .Error(kRuntime, plain, "[batch, heads")
      .Error(kRuntime, Text(heads, ", 0.5"), "no dropout")
      .Error(kRuntime, Text(heads, ", attn_mask=bool[4,5]"), "must be floating")
      .Error(kRuntime, "[2,3,4,8], [2,3,5,8], [2,3,5,7]", "same last size")
      .Tolerance(10);

  Info("_scaled_dot_product_attention_math")
      .Waive("raised", "mixed", "[3,4,8], [3,5,8], float16[3,5,8]",
             "eager leaves its checks to scaled_dot_product_attention")
      .Waive("raised", "near-miss", "int64[3,4,8], [3,5,8], [3,5,8]",
             "eager leaves its checks to scaled_dot_product_attention")
      .Waive("error-type", "0-d", "[], [3,5,8], [3,5,8]",
             "eager reads sizes before it checks ranks");
  for (const char* dtype : {"bool", "uint8", "int8", "int16", "int32", "int64"}) {
    Info("_scaled_dot_product_attention_math")
        .Waive("raised", dtype, Text(plain, ", None, 0.5, False, bool[3,4,5]"),
               "refused: eager rounds the weights to integers, which are 0");
  }
  Info("_scaled_dot_product_flash_attention_for_cpu")
      .Skip("values huge", "the scores overflow, and eager then gives 0");
}

}  // namespace tensormeta::opinfo
