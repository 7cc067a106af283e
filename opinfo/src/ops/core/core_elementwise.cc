// The elementwise ops that the prims and clang layers both have.
#include <initializer_list>

#include "table.h"

namespace tensormeta::opinfo {
namespace {

void UnaryInBothLayers(std::initializer_list<const char*> names, const char* domain = "") {
  for (const char* name : names) {
    Unary(Text("prims.", name), domain).Like(name);
    Unary(Text("clang.", name), domain).Like(name);
  }
}

void BinaryInBothLayers(std::initializer_list<const char*> names, const char* left = "",
                        const char* right = "") {
  for (const char* name : names) {
    Binary(Text("prims.", name), left, right)
        .Like(name)
        .Error(kType, "1, 2", "must be a tensor")
        .Error(kRuntime, "[2], int8[2]", "same dtype")
        .Error(kRuntime, "[2], [2]{cuda}", "same device");
    Binary(Text("clang.", name), left, right)
        .Like(name)
        .Error(kRuntime, "[2], [2]{cuda}", "one device");
  }
}

}  // namespace

TM_OPINFOS(core_elementwise) {
  UnaryInBothLayers({"abs",   "neg",  "bitwise_not", "ceil", "floor", "round", "trunc",  "sign",
                     "asinh", "atan", "cos",         "cosh", "exp",   "exp2",  "expm1",  "sigmoid",
                     "sin",   "sinh", "tan",         "tanh", "erf",   "erfc",  "signbit"});
  UnaryInBothLayers({"acos", "asin", "atanh", "erfinv"}, "-0.9..0.9");
  UnaryInBothLayers({"acosh"}, "1..4");
  UnaryInBothLayers(
      {"log", "log10", "log1p", "log2", "reciprocal", "rsqrt", "sqrt", "lgamma", "digamma"},
      "positive");
  Info("prims.exp").Error(kNotImplemented, "int64[2]", "not int64");
  Info("clang.bitwise_not").Error(kNotImplemented, "float32[2]", "not float32");

  BinaryInBothLayers({"add", "mul", "sub", "maximum", "minimum", "atan2", "bitwise_and",
                      "bitwise_or", "bitwise_xor", "eq", "ne", "lt", "le", "gt", "ge"});
  BinaryInBothLayers({"div", "floor_divide", "fmod", "remainder"}, "", "nonzero");
  BinaryInBothLayers({"pow"}, "positive", "0..3");
  BinaryInBothLayers({"hypot", "nextafter", "gcd", "complex"});
  for (const char* layer : {"prims.", "clang."}) {
    Unary(Text(layer, "bessel_i0")).Like("i0");
    Binary(Text(layer, "shift_left"), "", "0..4").Like("bitwise_left_shift");
    Binary(Text(layer, "shift_right"), "", "0..4").Like("bitwise_right_shift");
  }
  Info("prims.add").Error(kRuntime, "int64[2], 0.5", "cannot stand for");

  Info("prims.where")
      .Like("where")
      .Samples({"bool[4,5], [4,5], [4,5]"})
      .Error(kNotImplemented, "[2], [2], [2]", "condition must be")
      .Error(kRuntime, "bool[3], [2], [2]", "same shape")
      .Error(kType, "bool[2]", "where");
  Info("clang.where")
      .Like("where")
      .Samples({"bool[4,5], [4,5], [4,5]", "bool[5], [4,1], int64[]", "bool[3], 1, 2.5"})
      .Error(kRuntime, "[2], [2], [2]", "must be bool")
      .Error(kRuntime, "bool[3], [2], [2]", "broadcast")
      .Error(kType, "bool[2]", "where");
  for (const char* layer : {"prims.", "clang."}) {
    for (const char* name : {"neg", "ceil", "floor", "round", "trunc", "nextafter", "where"}) {
      Info(Text(layer, name)).Elementwise().Exact();
    }
  }
  for (const char* name : {"prims.gcd", "clang.gcd"}) {
    Info(name).Skip("wide", "the lowest integer may be divided by -1, which stops the processor");
  }
}

}  // namespace tensormeta::opinfo
