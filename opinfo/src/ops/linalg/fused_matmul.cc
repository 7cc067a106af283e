// Grouped, quantised and scaled matrix products.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(fused_matmul) {
  Info("prims.grouped_matmul")
      .Samples({"[6,4], [2,4,5], int32[2]=(2,6)", "[2,3,4], [4,6], int32[2]=(2,6)",
                "[3,6], [6,5], int32[2]=(2,6)"})
      .Error(kRuntime, "[2,3,4], [2,4,5], int32[2]", "must be a matrix")
      .Error(kRuntime, "[6,4], [2,4,5], int64[2]", "int32 vector")
      .Error(kRuntime, "[6,4], [2,3,5], int32[2]", "inner sizes")
      .Error(kRuntime, "[6,4], [2,4,5], int32[3]", "an entry for each");
  for (const char* name : {"_grouped_mm", "nn.functional.grouped_mm"}) {
    Info(name)
        .Tolerance(10)
        .Samples({"[6,8], [2,8,16]|[2,8,5]{order(0,2,1)}, offs=int32[2]=(2,6)",
                  "[2,3,8], [8,16], offs=int32[2]=(8,16)", "[3,16], [16,8], offs=int32[2]=(8,16)",
                  "[2,3,8], [2,8,16]"})
        .Error(kRuntime, "float64[2,3,8], float64[2,8,8]", "float32, float16 or bfloat16")
        .Error(kRuntime, "[8], [2,8,8]", "2-d or 3-d")
        .Error(kRuntime, "[2,3,5], [2,5,8]", "multiples of 16 bytes")
        .Error(kRuntime, "[2,3,8], [2,4,8]", "must equal")
        .Error(kRuntime, "[6,8], [2,8,8]", "offs must be given")
        .Error(kRuntime, "[6,8], [2,8,8], offs=int64[2]", "int32")
        .Error(kRuntime, "[6,8], [2,8,8], offs=int32[3]", "an entry for each")
        .Error(kRuntime, "[2,3,8], [2,8,8], bias=[8]", "bias must be None")
        .Error(kRuntime, "[2,3,8], [2,8,8], out_dtype=float64", "out_dtype");
  }
  Info("_addmm_activation")
      .DTypes(kFloats | kInts)
      .Tolerance(10)
      .Samples({"[5], [3,4], [4,5], alpha=2, use_gelu=_|True"})
      .Error(kRuntime, "[4], [3,4], [4,5]", "does not broadcast");
  Info("_int_mm").Samples({"[3,4], int8[4,5]"}).Error(kRuntime, "[3,4], [4,5]", "int8");
  Info("_weight_int8pack_mm")
      .Tolerance(10)
      .Samples({"[3,32], int8[4,32], [4]"})
      .Error(kRuntime, "float64[3,32], int8[4,32], [4]", "float32, float16 or bfloat16")
      .Error(kRuntime, "[3,32], [4,32], [4]", "int8 matrix")
      .Error(kRuntime, "[3,32], int8[4,32], [5]", "an entry for each")
      .Error(kRuntime, "[3,32]{step(2)}, int8[4,32], [4]", "contiguous");

  const char* const factors = "float8_e4m3fn[3,16], float8_e4m3fn[16,32], ";
  Info("_scaled_mm")
      .DTypes(kFloat32)
      .Tolerance(10)
      .Samples({Text(factors, "[]{prob}, []{prob}, bias=_|[32], out_dtype=float32")})
      .Edges({Text(factors, "[3,1]{prob}, [1,32]{prob}, out_dtype=float32"),
              Text(factors, "[]=0.125, []=0.25, scale_result=_|[]=2")})
      .Error(kValue, "[3,16], [16,32], [], []", "must be float8")
      .Error(kValue, Text(factors, "float64[], []"), "must be float32")
      .Error(kValue, Text(factors, "[2], []"), "one element")
      .Error(kRuntime, Text(factors, "[], [], [3]"), "an entry for each")
      .Error(kRuntime, Text(factors, "[], [], scale_result=[2]"), "one float32")
      .Error(kUnsupported,
             "float8_e5m2[3,16]{cuda}, float8_e4m3fn[16,32]{cuda, order(1,0)}, []{cuda}, []{cuda}, "
             "scale_result=[]{cuda}",
             "scale_result is not")
      .Error(kUnsupported, Text(factors, "float8_e8m0fnu[4], []"), "block-wise")
      .Error(kUnsupported, "float4_e2m1fn_x2[3,16], float4_e2m1fn_x2[16,32], [], []", "float4");

  Info("_int_mm")
      .Skip("values expanded", "on some processors, eager misreads a stride of 0")
      .Waive("error-type", "near-miss", "int8[3,4], int8[5]",
             "eager reads sizes before it checks ranks")
      .Waive("error-type", "0-d", "int8[], int8[4,5]", "eager reads sizes before it checks ranks");
  Info("_weight_int8pack_mm")
      .Skip("offset | random", "eager crashes on operands that are not aligned")
      .Waive("error-type", "near-miss", "[3,32], int8[32], [4]",
             "eager reads sizes before it checks ranks")
      .Waive("error-type", "0-d", "[], int8[4,32], [4]",
             "eager reads sizes before it checks ranks");
  Info("_weight_int8pack_mm")
      .Skip("large | long | size-1", "eager reads whole blocks of the inner size");
}

}  // namespace tensormeta::opinfo
