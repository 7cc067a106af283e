// The ops that only CUDA has.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

Entry OnCuda(const char* name, DTypeSet dtypes = kFloats) {
  return Info(name).DTypes(dtypes).Skip("", "it needs a GPU");
}

void Attention() {
  const char* const heads = "[2,3,4,8]{cuda}, [2,3,5,8]{cuda}, [2,3,5,8]{cuda}";
  const char* const lengths = "[2,4,3,8]{cuda}, [2,5,3,8]{cuda}, [2,5,3,8]{cuda}";
  const char* const packed =
      "[7,3,8]{cuda}, [7,3,8]{cuda}, [7,3,8]{cuda}, int32[3]{cuda}=(0,3,7), int32[3]{cuda}=(0,3,7)";
  const char* const halves =
      "float16[2,3,4,8]{cuda}, float16[2,3,4,8]{cuda}, float16[2,3,4,8]{cuda}";
  OnCuda("_scaled_dot_product_flash_attention", kHalves)
      .Samples({Text(heads, ", is_causal=_|True, scale=_|0.5")})
      .Error(kNotImplemented, "float16[2,3,4,8], float16[2,3,4,8], float16[2,3,4,8]", "only CUDA")
      .Error(kRuntime, "float16[2,3,4,7]{cuda}, @0, @0", "a multiple of 8")
      .Error(kUnsupported, Text(halves, ", return_debug_mask=True"), "return_debug_mask");
  OnCuda("_scaled_dot_product_efficient_attention", kHalves | kFloat32)
      .Samples({Text(heads, ", None, True|False, is_causal=_|True"),
                Text(heads, ", [2,3,4,5]{cuda, strides(96,32,8,1), fixed}, True")})
      .Error(kRuntime, Text(halves, ", float32[4,4]{cuda}, True"), "the query's dtype");
  OnCuda("_scaled_dot_product_cudnn_attention", kHalves)
      .Samples({Text(heads, ", None|[2,3,4,5]{cuda}, True")});
  OnCuda("aten._flash_attention_forward", kHalves)
      .Samples({Text(lengths, ", None, None, 4, 5, 0.0, False|True, False, window_size_left=_|2"),
                Text(packed, ", 4, 4, 0.0, False|True, False")})
      .Error(kRuntime, Text(halves, ", int32[3]{cuda}, None, 4, 4, 0.0, False, False"), "together")
      .Error(kUnsupported,
             Text(halves, ", None, None, 3, 3, 0.0, False, False, alibi_slopes=float32[4]{cuda}"),
             "alibi_slopes");
  OnCuda("aten._efficient_attention_forward", kHalves | kFloat32)
      .Samples({Text(lengths, ", None, None, None, None, None, 0.0, 0|1|2, True")})
      .Error(kRuntime, Text(halves, ", None, None, None, None, None, 0.0, 3"), "custom_mask_type")
      .Error(kUnsupported, Text(halves, ", None, None, None, None, None, 0.0, 1, window_size=2"),
             "windows");
}

void AttentionBackward() {
  const char* const heads = "[2,3,4,8]{cuda}, [2,3,4,8]{cuda}, [2,3,5,8]{cuda}, [2,3,5,8]{cuda}, ";
  const char* const seeds = "int64[]{cuda}, int64[]{cuda}, ";
  OnCuda("aten._scaled_dot_product_flash_attention_backward", kHalves)
      .Samples({Text(heads,
                     "[2,3,4,8]{cuda}, float32[2,3,4]{cuda}, None, None, 4, 5, 0.0, False|True, "
                     "uint64[2]{cuda}, uint64[]{cuda}")});
  OnCuda("aten._scaled_dot_product_cudnn_attention_backward", kHalves)
      .Samples({Text(heads, "[2,3,4,8]{cuda}, float32[2,3,4,1]{cuda}, ", seeds,
                     "None, None, None, 4, 5, 0.0, False")});
  const auto efficient = [&](const char* logs, const char* dropout_p) {
    return Text(heads, "None, [2,3,4,8]{cuda}, float32", logs, "{cuda}, int64[], int64[], ",
                dropout_p, ", list(True, True, True, False)");
  };
  OnCuda("aten._scaled_dot_product_efficient_attention_backward", kHalves | kFloat32)
      .Samples({efficient("[2,3,32]", "0.0")})
      .Error(kRuntime, efficient("[2,3,0]", "0.0"), "an element for each query")
      .Error(kUnsupported, efficient("[2,3,32]", "0.5"), "dropout");
}

void Cudnn() {
  const char* const image = "[2,4,7,6]{cuda}";
  const char* const flags = "1, False, False, False";
  const char* const steps = "(1,1), (1,1), (1,1)";
  OnCuda("cudnn_convolution")
      .Samples({Text(image, ", [5,4,3,3]{cuda}, (1,0), (2,1), (1,1), ", flags)});
  OnCuda("cudnn_convolution_transpose")
      .Samples({Text(image, ", [4,5,3,3]{cuda}, (1,0), (1,0), (2,1), (1,1), ", flags)});
  OnCuda("cudnn_convolution_relu")
      .Samples({Text(image, ", [5,4,3,3]{cuda}, None|[5]{cuda}, ", steps, ", 1")});
  OnCuda("cudnn_convolution_add_relu")
      .Samples(
          {Text(image, ", [5,4,3,3]{cuda}, [2,5,7,6]{cuda}, None|0.5, [5]{cuda}, ", steps, ", 1")});
  OnCuda("cudnn_batch_norm", kFullFloats)
      .Samples({Text(
          image, ", [4]{cuda}, [4]{cuda}, [4]{cuda}, [4]{cuda, positive}, True|False, 0.1, 1e-5")});
  OnCuda("aten.cudnn_batch_norm_backward", kFullFloats)
      .Samples(
          {Text(image, ", ", image,
                ", [4]{cuda}, None, None, [4]{cuda}, [4]{cuda, positive}, 1e-5, uint8[0]{cuda}")});
  OnCuda("aten._fused_rms_norm_backward", kFloats)
      .Samples({"[3,4]{cuda}, [3,4]{cuda}, (4), [3,1]{cuda, prob}, None|[4]{cuda}, (True,True)"});
  OnCuda("cudnn_grid_sampler", kFloats - kBFloat16)
      .Samples({Text(image, ", [2,3,5,2]{cuda, -1..1}")});
  OnCuda("cudnn_affine_grid_generator", kFloats - kBFloat16).Samples({"[4,2,3]{cuda}, 4, 1, 5, 6"});
  const char* const network =
      "[5,2,3]{cuda}, ([12,3]{cuda}, [12,4]{cuda}), 2, None, [1,2,4]{cuda}, ";
  const char* const settings = ", 4, 0, 1, False, 0.0, False, False, (), None";
  OnCuda("_cudnn_rnn")
      .Samples({Text(network, "None, 3", settings)})
      .Error(kRuntime, Text(network, "None, 4", settings), "mode must be")
      .Error(kRuntime, Text(network, "None, 2", settings), "cx must be given");

  OnCuda("aten._thnn_fused_lstm_cell")
      .Samples({"[2,12]{cuda}, [2,12]{cuda}, [2,3]{cuda}",
                "[2,12]{cuda}, [2,12]{cuda}, [2,3]{cuda}, [12]{cuda}, [12]{cuda}"})
      .Error(kRuntime, "[2,9]{cuda}, [2,12]{cuda}, [2,3]{cuda}", "the gates must have shape");
  OnCuda("aten._thnn_fused_gru_cell")
      .Samples({"[2,9]{cuda}, [2,9]{cuda}, [2,3]{cuda}, [9]{cuda}, [9]{cuda}"})
      .Error(kRuntime, "[2,9]{cuda}, [2,9]{cuda}, [2,3]{cuda}, [3]{cuda}, [9]{cuda}",
             "a bias must");
  OnCuda("_fused_dropout").Samples({"[4,5]{cuda}, 0.75"});
  OnCuda("_masked_scale")
      .Samples({"[4,5]{cuda}, uint8[4,5]{cuda, 0..1}, 2.0"})
      .Error(kRuntime, "[4]{cuda}, bool[4]{cuda}, 2.0", "must be uint8");
}

void Products() {
  OnCuda("_convert_weight_to_int4pack", kUInt8)
      .Samples({"[16,64]{cuda}, 2|8"})
      .Error(kRuntime, "uint8[16,64]{cuda}, 3", "innerKTiles")
      .Error(kRuntime, "uint8[16,8]{cuda}, 2", "a multiple of 32");
  OnCuda("_weight_int4pack_mm", kBFloat16)
      .Samples({"[3,128]{cuda}, int32[2,4,32,1]{cuda}, 32, [4,16,2]{cuda}"})
      .Error(kRuntime, "bfloat16[3,64]{cuda}, int32[2,4,32,1]{cuda}, 32, [4,16,2]{cuda}",
             "expects 128");
  const char* const experts = "[2,16,32]{cuda, order(0,2,1), fixed}";
  OnCuda("_scaled_grouped_mm", kFloat8E4M3FN)
      .Samples({Text("[48,16]{cuda, fixed}, ", experts,
                     ", float32[48]{cuda}, float32[2,32]{cuda}, int32[2]{cuda}=(16,48)"),
                Text("[2,48,16]{cuda, fixed}, ", experts,
                     ", float32[2,48]{cuda}, float32[2,32]{cuda}")});

  const char* const factors =
      "float8_e4m3fn[3,16]{fixed}, float8_e4m3fn[16,32]{order(1,0), fixed}, ";
  const auto scaled = [&](const char* a, const char* b, int recipe) {
    return Text(factors, "list(float32", a, "{fixed}), list(", recipe, "), list(), list(float32", b,
                "{fixed}), list(", recipe, "), list(), None, float32");
  };
  Info("_scaled_mm_v2")
      .DTypes(kFloat32)
      .Samples({scaled("[]", "[]", 0), scaled("[3,1]", "[1,32]", 1)})
      .Error(kValue, scaled("[2]", "[]", 0), "one element")
      .Error(kUnsupported, scaled("[3,1]", "[32,1]", 4), "this recipe");
}

}  // namespace

TM_OPINFOS(cuda_kernels) {
  Attention();
  AttentionBackward();
  Cudnn();
  Products();
}

}  // namespace tensormeta::opinfo
