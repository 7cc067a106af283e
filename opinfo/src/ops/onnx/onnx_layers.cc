#include "onnx_info.h"

namespace tensormeta::opinfo {
namespace {

void DefineProducts() {
  Onnx("MatMul")
      .Samples({"[2,1,3,4], [6,4,5]|[4]", "[4], [4,5]"})
      .Error(kRuntime, "[3,4], [5,4]", "columns of A");
  Onnx("Gemm").Samples({"[3,4], [4,5], _|[5]|[3,1]",
                        "[4,3], [5,4], [], alpha=0.5, beta=2.0, transA=True, transB=True"});
  Onnx("GroupedMatMul").Samples({"[3,4], [6,4,5], int64[3,2]{<6}, _|[6,5]"});
  Onnx("Einsum").Samples({"[2,3,4], [4,5], equation='...ij,jk->...ik'"});
  Onnx("Det").Samples({"[2,3,3]{invertible}"});
  Onnx("MatMulInteger", kUInt8).Samples({"[3,4], [4,5], [], _|[5]"});
  Onnx("QLinearMatMul", kUInt8)
      .Samples({"[3,4], float32[]=0.5, [], [4,5], float32[]=0.25, [], float32[]=0.3, []"});
  Onnx("ms_FusedMatMul").Samples({"[2,3,4], [2,5,4], alpha=0.5, transB=True"});
  Onnx("ms_MatMulIntegerToFloat", kUInt8)
      .Samples({"[3,4], [4,5], float32[], float32[5], [], [5], _|float32[5]"});
  Onnx("ms_DynamicQuantizeMatMul").Samples({"[3,4], uint8[4,5], [5], uint8[5], _|[5]"});
  Onnx("ms_MatMulNBits")
      .Samples(
          {"[3,40], uint8[5,3,8]{0..255}, [5,3], _|uint8[5,2]{0..255}, K=40, N=5, block_size=16"})
      .Error(kUnsupported, "[3,40], uint8[5,3,8], [5,3], K=40, N=5, block_size=16, bits=3",
             "2, 4 or 8");
}

void DefineWindows() {
  Onnx("Conv")
      .Samples({"[2,4,7,8], [6,2,3,3], _|[6], group=2, strides=_|(2,3), pads=_|(1,0,2,1)",
                "[2,4,9], [6,4,3], dilations=(2)",
                "[2,4,7,8], [6,4,3,2], strides=_|(2,3), auto_pad='SAME_UPPER'|'SAME_LOWER'"})
      .Error(kRuntime, "[2,4,7], [6,5,3]", "channels")
      .Error(kRuntime, "[2,4,2], [6,4,3]", "kernel spans")
      .Error(kValue, "[2,4,7], [6,4,3], strides=(1,1)", "1 entries");
  Onnx("ConvTranspose")
      .Samples(
          {"[2,4,7], [4,6,3], _|[12], group=2, strides=(2), pads=_|(1,2), output_padding=_|(1)",
           "[2,4,7], [4,6,3], strides=(2), auto_pad='SAME_UPPER'|'SAME_LOWER'",
           "[2,4,7], [4,6,3], strides=(2), output_shape=(14)|(16)"});
  Onnx("ConvInteger", kUInt8).Samples({"[2,4,7,8], [6,4,3,3], [], [], pads=(1,1,1,1)"});
  Onnx("QLinearConv", kUInt8)
      .Samples(
          {"[2,4,7,8], float32[]=0.5, [], [6,4,3,3], float32[6]=0.25, [], float32[]=0.7331, [], "
           "_|int32[6]"});
  Onnx("CausalConvWithState").Samples({"[2,5,7], [5,1,4], [5], _|[2,5,3], activation=_|'silu'"});
  Onnx("Col2Im")
      .Samples({"[1,12,20], (4,5), (3,2), pads=(1,0,1,1)"})
      .Error(kRuntime, "[1,12,19], (4,5), (3,2)", "must have shape");
  for (const char* name : {"MaxPool", "AveragePool", "LpPool"}) {
    Onnx(name).Samples(
        {"[2,4,9,10], kernel_shape=(3,2), strides=(2,3), pads=(0,0,0,0)|(1,0,2,1), "
         "ceil_mode=_|True",
         "[2,4,9], kernel_shape=(3), strides=(2), auto_pad='SAME_UPPER'|'SAME_LOWER'|'VALID'",
         "[2,4,9], kernel_shape=(3), dilations=(2)"});
  }
  Onnx("MaxPool").Samples(
      {"[2,4,9,10], kernel_shape=(3,2), pads=(1,1,1,1), storage_order=_|True, outputs=2"});
  Onnx("AveragePool")
      .Samples({"[2,4,10], kernel_shape=(3), strides=(2), pads=(0,0)|(1,1), ceil_mode=_|True, "
                "count_include_pad=True"});
  for (const char* name : {"GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"})
    Onnx(name).Samples({"[2,3,4,5]"});
  Onnx("MaxUnpool").Samples({"[1,1,3], int64[1,1,3]=(1,2,5), kernel_shape=(2), strides=(2)"});
  Onnx("LRN").Samples({"[2,6,4,5], size=3, alpha=0.1"});
}

void DefineSampling() {
  Onnx("Resize")
      .Samples(
          {"[1,2,5,10], None, (1.0,1.0,2.0,0.7), mode='nearest'|'linear'|'cubic', "
           "coordinate_transformation_mode=_|'asymmetric'|'align_corners'|'pytorch_half_pixel'",
           "[1,2,5,10], None, None, (1,2,8,3), nearest_mode='floor'|'ceil'|'round_prefer_ceil'",
           "[1,2,5,10], None, None, (1,2,3,4), mode='linear'|'cubic', antialias=True",
           "[1,2,5,10], None, None, (4,4), axes=(2,3), "
           "keep_aspect_ratio_policy='not_larger'|'not_smaller'"})
      .Error(kValue, "[4,5]", "exactly one");
  Onnx("Upsample").Samples({"[1,2,4,5], (1.0,1.0,2.0,1.5), mode=_|'linear'"});
  Onnx("GridSample")
      .Samples({"[1,3,6,7], [1,4,5,2]{-2..2}, mode='linear'|'nearest'|'cubic', "
                "padding_mode='zeros'|'border'|'reflection', align_corners=_|True"});
  Onnx("AffineGrid").Samples({"[4,2,3], (4,1,5,6), align_corners=_|True"});
  Onnx("DeformConv").Samples({"[1,4,5,6], [3,4,2,2], [1,8,4,5], [3], _|[1,4,4,5]"});
  Onnx("RoiAlign")
      .Samples({"[2,3,8,9], [2,4]=(0.5,1,7,6.5,2,2,4,8), int64[2]=(1,0), output_height=2, "
                "output_width=3, sampling_ratio=_|2, opset=_|10"});
  Onnx("MaxRoiPool").Samples({"[2,3,8,9], [2,5]=(1,0,1,7,6,0,2,2,4,7), pooled_shape=(2,3)"});
  Onnx("NonMaxSuppression").Samples({"[2,9,4], [2,3,9]{unique}, int64[]=4, []=0.125, _|[]=0.5"});
}

void DefineNormalization() {
  Onnx("BatchNormalization")
      .Samples({"[2,3,4], [3], [3], [3], [3]{positive}",
                "[2,3,4], [3], [3], [3], [3]{positive}, training_mode=True, outputs=3"})
      .Error(kRuntime, "[2,3], [3], [3], [4], [3]", "input_mean must have shape");
  Onnx("InstanceNormalization").Samples({"[2,3,5], [3], [3]"});
  Onnx("GroupNormalization")
      .Samples({"[2,6,5], [6], [6], num_groups=3"})
      .Error(kRuntime, "[2,6,5], [6], [6], num_groups=4", "divide");
  Onnx("LayerNormalization").Samples({"[2,3,5], [5], _|[5]", "[2,3,5], [3,5], axis=1"});
  for (const char* name : {"RMSNormalization", "SimplifiedLayerNormalization"})
    Onnx(name).Samples({"[2,3,5], [5]"});
  Onnx("MeanVarianceNormalization").Samples({"[2,3,4,5]"});
  Onnx("LpNormalization").Samples({"[4,5], p=_|1"});
  for (const char* name : {"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"}) {
    Onnx(name).Samples(
        {"[4,5,3], int64[4,3]{<5}, _|[5]{positive}, ignore_index=1, reduction=_|'sum'|'none'"});
  }
  Onnx("ms_SkipLayerNormalization").Samples({"[2,3,8], [2,3,8], [8], [8], _|[8]"});
  Onnx("ms_SkipSimplifiedLayerNormalization").Samples({"[2,3,8], [2,3,8], [8], _|[8]"});
  Onnx("ms_EmbedLayerNormalization", kInt32)
      .Samples({"[2,3]{<9}, [2,3]{<4}, float32[9,8], float32[5,8], float32[4,8], float32[8], "
                "float32[8], [2,3]=(1,1,0)"});
}

void DefineAttention() {
  Onnx("Attention")
      .Samples({"[2,6,3,8], [2,2,5,8], [2,2,5,4], _|[3,5], is_causal=_|True",
                "[2,3,16], [2,3,8], [2,3,8], None, [2,1,5,8], [2,1,5,8], q_num_heads=2, "
                "kv_num_heads=1, is_causal=True, softcap=_|2.0"})
      .Error(kRuntime, "[2,6,3,8], [2,4,5,8], [2,4,5,8]", "multiple");
  Onnx("RotaryEmbedding")
      .Samples({"[2,5,3,8], [9,4], [9,4], int64[2,3]{<9}, interleaved=_|True",
                "[2,3,16], [2,3,2], [2,3,2], num_heads=2, rotary_embedding_dim=4"});
  Onnx("LinearAttention")
      .Samples({"[2,3,8], [2,3,8], [2,3,10], None, [2,3,2]{-1..0}, [2,3,1]{prob}, q_num_heads=2, "
                "kv_num_heads=2"});
  Onnx("ms_RotaryEmbedding")
      .Samples({"[2,3,16], int64[2,3]{<9}|int64[1]=2, [9,4], [9,4], interleaved=_|True"});
  Onnx("ms_GroupQueryAttention")
      .Samples({"[2,3,64], [2,3,32], [2,3,32], None, None, int32[2]=2, int32[]=3, num_heads=4, "
                "kv_num_heads=2, local_window_size=_|2",
                "[2,1,64], [2,1,32], [2,1,32], [2,2,5,16], [2,2,5,16], int32[2]=5, int32[]=6, "
                "[9,8], [9,8], num_heads=4, kv_num_heads=2, "
                "do_rotary=True, rotary_interleaved=_|True",
                "[1,3,128], None, None, [1,2,5,16], [1,2,5,16], int32[1]=7, int32[]=8, "
                "num_heads=4, kv_num_heads=2, softcap=_|2.0, smooth_softmax=_|1"});
  Onnx("ms_MultiHeadAttention")
      .Samples({"[2,3,8], [2,5,8], [2,5,8], [24], _|int32[2,5]=(1,1,1,0,1), num_heads=4",
                "[2,3,8], [2,3,8], [2,3,8], None, None, None, [2,2,5,4], [2,2,5,4], num_heads=2, "
                "unidirectional=True"});
  Onnx("ms_Attention")
      .Samples({"[2,3,5]{-1..1}, [5,24]{-1..1}, [24], _|int32[2]=(3,2), num_heads=4, "
                "unidirectional=_|True"});
}

void DefineSequenceModels() {
  Onnx("RNN")
      .Samples({"[5,3,4], [1,6,4]{-1..1}, [1,6,6]{-1..1}, hidden_size=6, direction=_|'reverse', "
                "activations=_|('Softsign')"})
      .Error(kRuntime, "[5,3,4], [1,6,5], [1,6,6]", "W must have shape");
  Onnx("GRU").Samples(
      {"[5,3,4], [2,18,4]{-1..1}, [2,18,6]{-1..1}, [2,36], int32[3]=(5,2,4), [2,3,6], "
       "hidden_size=6, direction='bidirectional', linear_before_reset=_|True"});
  Onnx("LSTM").Samples(
      {"[5,3,4], [1,24,4]{-1..1}, [1,24,6]{-1..1}, [1,48], None, [1,3,6], [1,3,6], _|[1,18], "
       "hidden_size=6, clip=_|2.0"});
  Onnx("ms_DynamicQuantizeLSTM")
      .Samples({"[5,3,4], int8[1,4,24], int8[1,6,24], [1,48], None, None, None, None, "
                "[1]=0.125, int8[1]=0, [1]=0.0625, int8[1]=0, hidden_size=6"});
  Onnx("DFT")
      .Samples({"[3,8,1], _|int64[]=10, onesided=_|True", "[3,8,2], inverse=_|True"})
      .Error(kRuntime, "[3,8,4]", "last size");
  Onnx("STFT").Samples({"[2,20,1], int64[]=3, [8], onesided=_|False"});
  for (const char* name : {"HannWindow", "HammingWindow", "BlackmanWindow"})
    Onnx(name, kInt64).Samples({"[]=9, periodic=_|False"});
  Onnx("MelWeightMatrix", kInt64).Samples({"[]=8, []=32, []=8000, float32[]=100, float32[]=3900"});
}

}  // namespace

TM_OPINFOS(onnx_layers) {
  DefineProducts();
  DefineWindows();
  DefineSampling();
  DefineNormalization();
  DefineAttention();
  DefineSequenceModels();
}

}  // namespace tensormeta::opinfo
