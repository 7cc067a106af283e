#include "onnx_info.h"

namespace tensormeta::opinfo {
namespace {

void DefineUnary() {
  for (const char* name :
       {"Abs", "Sign", "Neg",     "Ceil",      "Floor", "Round",    "Asinh",    "Atan",
        "Cos", "Cosh", "Exp",     "Expm1",     "Sin",   "Sinh",     "Tan",      "Tanh",
        "Erf", "Relu", "Sigmoid", "HardSwish", "Mish",  "Softsign", "Softplus", "ms_Gelu"}) {
    Onnx(name).Samples({"[4,5]"}).Error(kNotImplemented, "bool[4]", "bool");
  }
  for (const char* name : {"Sqrt", "Reciprocal", "Log", "Log1p"})
    Onnx(name).Samples({"[4,5]{positive}"});
  for (const char* name : {"Acos", "Asin", "Atanh"}) Onnx(name).Samples({"[4,5]{prob}"});
  for (const char* name : {"Selu", "Elu", "Celu", "LeakyRelu", "ThresholdedRelu", "HardSigmoid",
                           "Swish", "ms_QuickGelu"}) {
    Onnx(name).Samples({"[4,5], alpha=_|0.5"});
  }
  Onnx("Acosh").Samples({"[4,5]{2..5}"});
  Onnx("Not", kBool).Samples({"[4,5]"});
  Onnx("BitwiseNot", kInt32 | kUInt16).Samples({"[4,5]"});
  Onnx("IsNaN").Samples({"[4,5]{special}"});
  Onnx("IsInf").Samples({"[4,5]{special}, detect_negative=_|False, detect_positive=_|False"});
  Onnx("Shrink").Samples({"[4,5], bias=_|1.5, lambd=1.0"});
  Onnx("Gelu")
      .Samples({"[4,5], approximate=_|'tanh'"})
      .Error(kValue, "[4], approximate='fast'", "one of");
  Onnx("GeGLU").Samples({"[4,5], [4,5]"}).Error(kRuntime, "[4,5], [5]", "B must have shape");
  Onnx("SwiGLU").Samples({"[4,5], [4,5], alpha=_|0.5"});
  Onnx("ms_BiasGelu").Samples({"[4,5], [5]"});
  Onnx("ms_FastGelu").Samples({"[4,5], _|[5]"});
}

void DefineBinary() {
  constexpr DTypeSet kMixed = kFloat32 | kInt32 | kUInt64;
  for (const char* name :
       {"Add", "Sub", "Mul", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}) {
    Onnx(name, kMixed)
        .Samples({"[4,5], [4,5]|[5]|[]", "[4,1], [3,1,5]"})
        .Error(kRuntime, "[4,5], [4]", "do not broadcast")
        .Error(kRuntime, "[4], float64[4]", "dtype");
  }
  Onnx("Div", kMixed).Samples({"[4,5], [5]{nonzero}"});
  Onnx("Mod", kInt32 | kUInt64).Samples({"[4,5], [5]{nonzero}, fmod=_|True"});
  Onnx("Pow").Samples({"[4,5]{positive}, [5]|int64[]=2"});
  for (const char* name : {"And", "Or", "Xor"}) Onnx(name, kBool).Samples({"[4,5], [5]"});
  for (const char* name : {"BitwiseAnd", "BitwiseOr", "BitwiseXor"})
    Onnx(name, kInt32 | kUInt16).Samples({"[4,5], [5]"});
  Onnx("BitShift", kUInt8 | kUInt64).Samples({"[4,5], [5]{0..7}, direction='LEFT'|'RIGHT'"});
  for (const char* name : {"Sum", "Mean", "Max", "Min"})
    Onnx(name).Samples({"[4,5], [5], [4,1]"}).Error(kValue, "()", "at least one");
  Onnx("PRelu").Samples({"[4,5], [5]|[4,1]"}).Error(kRuntime, "[5], [4,5]", "does not broadcast");
  Onnx("Clip", kFloat32 | kInt32)
      .Samples({"[4,5], []=-1, _|[]=2", "[4,5], None, []=2"})
      .Error(kRuntime, "[4], [2]", "one element");
  Onnx("Where", kBool).Samples({"[4,1], float32[5], float32[4,5]"});
}

void DefineConversions() {
  Onnx("Cast").Samples({"[4,5], to=int32|bool|float16|float64"});
  Onnx("CastLike").Samples({"[4,5], int64[3]"});
  Onnx("BitCast").Samples({"[4,5], to=int32"}).Error(kType, "[4], to=int64", "not as wide");
  for (const char* name : {"QuantizeLinear", "ms_QuantizeLinear"}) {
    Onnx(name)
        .Samples({"[4,5], []=0.125, _|int8[]=3", "[4,5], [5]=0.25, uint8[5]"})
        .Error(kRuntime, "[4,5], [4]", "y_scale must have shape");
  }
  Onnx("QuantizeLinear").Samples({"[4,5], [4,3]=0.25, int8[4,3], block_size=2"});
  for (const char* name : {"DequantizeLinear", "ms_DequantizeLinear"}) {
    Onnx(name, kInt8).Samples({"[4,5], float32[], _|[]", "[4,5], float32[4], [4], axis=0"});
  }
  Onnx("DynamicQuantizeLinear").Samples({"[4,5]"});
  Onnx("Pack", kUInt8)
      .Samples(
          {"[4,11]{0..7}, bits=3, output_type=_|uint32", "[4,11]{0..2}, radix=3, group_size=5"})
      .Error(kValue, "[4]", "either bits");
  Onnx("Unpack", kUInt8).Samples({"[4,5], int64[]=11, bits=3"});
}

void DefineCreation() {
  Onnx("Constant").Samples({"value=(1.5, 2.5), shape=(2)"});
  Onnx("ConstantOfShape").Samples({"(2,3)"}).Error(kRuntime, "(2,-3)", "negative");
  Onnx("Shape").Samples({"[3,4,5], start=_|1|-9, end=_|-1"});
  Onnx("Size").Samples({"[3,4,5]"});
  Onnx("Range", kFloat32 | kInt64)
      .Samples({"[]=1, []=8, []=2", "[]=8, []=1, []=-3", "[]=8, []=1, []=1"});
  Onnx("EyeLike").Samples({"[4,5], k=_|-1, dtype=_|int64"}).Error(kRuntime, "[4]", "rank 2");
  for (const char* name : {"RandomNormal", "RandomUniform"}) Onnx(name).Samples({"shape=(4,5)"});
  for (const char* name : {"RandomNormalLike", "RandomUniformLike", "Bernoulli"})
    Onnx(name).Samples({"[4,5]{prob}"});
  Onnx("Multinomial").Samples({"[4,5], sample_size=3"});
  Onnx("Dropout").Samples({"[4,5], outputs=_|2", "[4,5], []=0.5, bool[]=True, outputs=2"});
}

}  // namespace

TM_OPINFOS(onnx_elementwise) {
  DefineUnary();
  DefineBinary();
  DefineConversions();
  DefineCreation();
}

}  // namespace tensormeta::opinfo
