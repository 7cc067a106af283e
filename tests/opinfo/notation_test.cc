#include <string>
#include <string_view>
#include <vector>

#include "support/matchers.h"
#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> Calls(std::string_view text, DType dtype = kFloat32) {
  std::vector<std::string> calls;
  for (const Sample& sample : ParseSamples(text, dtype)) calls.push_back(Text(sample));
  return calls;
}

TEST(Notation, PrintsWhatItReads) {
  for (const char* call : {
           "",
           "float32[4,5], 1, -2.5, True, None, 'a, b|c', 1+2j, dim=(0, 1)",
           "int64[4]{<5 unique order(0) step(2) offset(3)}, int64[2]=(2,5)",
           "float32[3,3]{-1..1.5 spd grad expand(0) cuda:0}, @0, @0[2]{strides(3) offset(1)}",
           "float32[4], (1:4, ::2, :, -1:, ..., None, list(0, 1))",
           "jagged_nested(float32[2,3], float32[4,3])",
           "(), dtype=float64, memory_format=channels_last, device=device('cuda:1')",
       }) {
    EXPECT_THAT(Calls(call), ElementsAre(call));
  }
}

TEST(Notation, TensorsTakeTheSweptDType) {
  EXPECT_THAT(Calls("[2], real[2], bool[], dtype=same", kComplex128),
              ElementsAre("complex128[2], float64[2], bool[], dtype=complex128"));
}

TEST(Notation, AlternativesMultiplyOut) {
  EXPECT_THAT(Calls("(0|1), keepdim=_|True"),
              ElementsAre("(0)", "(0), keepdim=True", "(1)", "(1), keepdim=True"));
  EXPECT_THAT(Calls("1|(2|3)"), ElementsAre("1", "(2)", "(3)"));
}

TEST(Notation, MalformedTextIsRefused) {
  EXPECT_FAILS(Calls("[4,x]"), kValue, "an integer at 'x'");
  EXPECT_FAILS(Calls("[-4]"), kValue, "not negative");
  EXPECT_FAILS(Calls("[4"), kValue, "a closing bracket");
  EXPECT_FAILS(Calls("[4]{shiny}"), kValue, "an attribute at 'shiny'");
  EXPECT_FAILS(Calls("[4]{2..1}"), kValue, "a rising range");
  EXPECT_FAILS(Calls("[4,5]{order(0,0)}"), kValue, "each dimension once");
  EXPECT_FAILS(Calls("[4], @1"), kValue, "an earlier tensor");
  EXPECT_FAILS(Calls("dim=0, 1"), kValue, "after a keyword");
  EXPECT_FAILS(Calls("floaty"), kValue, "a constant or a dtype");
  EXPECT_FAILS(Calls(std::string(99, '(') + std::string(99, ')')), kValue, "less nesting");
  EXPECT_FAILS(Calls("0|1|2|3, 0|1|2|3, 0|1|2|3, 0|1|2|3, 0|1|2|3, 0|1"), kValue, "fewer");
}

TEST(Proxies, HaveTheLayoutAndShareStorage) {
  const Sample sample =
      ParseSamples("[2,3]{order(1,0) step(2) offset(1)}, @0[4]{offset(20)}, [3]")[0];
  const TensorList proxies = MakeProxies(sample);
  EXPECT_EQ(Text(proxies[0].strides()), "[2, 4]");
  EXPECT_TRUE(proxies[0].offset().Is(1));
  EXPECT_TRUE(proxies[1].SharesStorage(proxies[0]));
  EXPECT_FALSE(proxies[2].SharesStorage(proxies[0]));
  EXPECT_EQ(StorageSize(sample, 0), 24);
}

TEST(Proxies, EqualSizesAreOneSymbol) {
  const TensorList proxies = MakeProxies(ParseSamples("[4,1,5], [5]")[0], SymbolFor);
  EXPECT_EQ(Text(proxies[0].shape(), proxies[1].shape()), "[n4, 1, n5][n5]");
}

}  // namespace
}  // namespace tensormeta::opinfo
