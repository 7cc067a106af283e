#include "table.h"

namespace tensormeta::opinfo {
namespace {

// `call` has no alternatives, and its first tensor is [2,3].
Entry Plain(Words name, const std::string& call) {
  constexpr std::string_view kFirst = "[2,3]";
  const size_t end = call.find(kFirst) + kFirst.size();
  const bool has_attributes = call[end] == '{';
  const std::string with_grad = Text(call.substr(0, end), has_attributes ? "{grad," : "{grad}",
                                     call.substr(end + (has_attributes ? 1 : 0)));
  return Info(name).Samples({call}).Waive("requires_grad", "grad", with_grad,
                                          "in eager all results require grad if one operand does, "
                                          "even those that are not made from it");
}

Entry InPlace(Words name, const std::string& call) {
  return Info(name).Samples({call}).Skip("alias count",
                                         "in torch.ops.aten it returns None, and not the list");
}

// An op and its in-place form, which is an op of its own.
void WithInPlace(const char* name, const std::string& call,
                 std::initializer_list<Words> others = {}) {
  Plain(Text("_foreach_", name), call).Samples(others);
  InPlace(Text("_foreach_", name, "_"), call).Samples(others);
}

void AddToBoth(const char* name, Words samples) {
  for (const char* suffix : {"", "_"}) Info(Text("_foreach_", name, suffix)).Samples({samples});
}

std::string Pair(const char* domain) { return Text("([2,3]{", domain, "}, [4]{", domain, "})"); }

}  // namespace

TM_OPINFOS(foreach) {
  for (const char* name :
       {"abs", "atan", "ceil", "cos", "cosh", "erf", "erfc", "exp", "expm1", "floor", "frac", "neg",
        "round", "sigmoid", "sign", "sin", "sinh", "tanh", "trunc"}) {
    WithInPlace(name, "([2,3], [4])");
  }
  for (const char* name : {"acos", "asin", "lgamma", "log", "log10", "log1p", "log2", "reciprocal",
                           "rsqrt", "sqrt", "tan"}) {
    WithInPlace(name, Pair("prob"));
  }
  for (const char* name : {"_foreach_max", "_foreach_clone", "aten._foreach_zero"}) {
    Plain(name, "([2,3], [4])");
  }
  InPlace("_foreach_zero_", "([2,3], [4])");
  Plain("_foreach_norm", "([2,3], [4])")
      .Samples({"([2,3], [4]), 1|inf", "([2,3], [4]), 2, dtype=float64"});
  Plain("_foreach_powsum", "([2,3], [4])").Samples({"([2,3], [4]), 1"});

  const std::string positive = Pair("positive");
  for (const char* name :
       {"add", "sub", "mul", "div", "clamp_min", "clamp_max", "maximum", "minimum", "pow"}) {
    WithInPlace(name, Text(positive, ", ", positive), {Text(positive, ", 2|(2, 3)")});
  }
  for (const char* name : {"add", "mul", "div"}) AddToBoth(name, "([2,3], [4]), []{positive}");
  AddToBoth("add", "([2,3], [4]), []{positive}, alpha=2");
  for (const char* name : {"add", "sub"}) AddToBoth(name, "([2,3], [4]), ([3], [4]), alpha=2");
  for (const char* name : {"maximum", "maximum_", "minimum", "minimum_"}) {
    Info(Text("_foreach_", name))
        .Waive("error-type", "complex", "(complex64[2]), (complex64[2])",
               "eager finds no kernel before it asks whether complex numbers have an order");
  }
  Info("_foreach_pow").Samples({Text("2, ", positive)});
  Info("_foreach_neg_").Error(kRuntime, "(complex64[2]{conj})", "no conjugate view");
  Info("_foreach_add")
      .Error(kRuntime, "(), 1", "at least one tensor")
      .Error(kRuntime, "([2], [3]), (1, 2, 3)", "an item for each")
      .Error(kRuntime, "([2], [3]), [1]", "a list or a 0-d tensor");
  Plain("_foreach_mm", "([2,3], [4,5]), ([3,6], [5,7])");
  Plain("aten._foreach_copy", "([2,3], [4]), ([2,3], float64[4])")
      .Skip("near-miss", "eager crashes on a longer list of sources");
  InPlace("_foreach_copy_", "([2,3], [4]), ([2,3], float64[4])");

  const std::string three = Text("([2,3], [4]), ([2,3], [4]), ", positive);
  for (const char* name : {"addcmul", "addcdiv"}) {
    WithInPlace(name, three,
                {Text(three, ", 2|(2, 3)"), Text("([5], [4]), ([5], [4]), ([5]{positive}, ",
                                                 "[4]{positive}), [2]{fixed}=(2,3)")});
  }
  Info("_foreach_addcmul")
      .Error(kRuntime, Text(three, ", [2,2]"), "a vector on the CPU")
      .Error(kRuntime, Text(three, ", [5]"), "an element for each");
  WithInPlace("lerp", three, {"([2,3], [4]), ([2,3], [4]), 0.25|(0.25, 0.75)"});
}

}  // namespace tensormeta::opinfo
