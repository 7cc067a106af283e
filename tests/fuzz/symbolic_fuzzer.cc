// An expression in normal form has the value of the arithmetic that built it, and what is provable
// after a requirement is true wherever the requirement is.
#include <array>
#include <vector>

#include "bytes.h"
#include "tensormeta/meta/recorder.h"

namespace tensormeta {
namespace {

// The same computation, on symbols and on one choice of their values.
struct Twin {
  SymInt symbolic;
  SymInt concrete;
};

SymInt Combine(size_t how, SymInt a, SymInt b, SymInt c) {
  switch (how) {
    case 0:
      return a + b;
    case 1:
      return a - b;
    case 2:
      return a * b;
    case 3:
      return FloorDiv(a, b);
    case 4:
      return Mod(a, b);
    case 5:
      return Min(a, b);
    case 6:
      return Max(a, b);
    default:
      return Select(a < b, c, a);
  }
}

SymBool Compare(size_t how, SymInt a, SymInt b) {
  const SymBool condition = how < 2 ? a == b : a < b;
  return how % 2 == 0 ? condition : !condition;
}

void Try(Bytes& bytes) {
  const Recorder recorder;
  std::vector<Twin> pool = {{Dim("a"), 1 + bytes.Below(9)},
                            {Dim("b", {.min = 0, .max = 8}), bytes.Below(9)},
                            {Dim("c", {.min = std::nullopt}), SymInt(bytes.Below(19)) - 9}};
  const auto value_of = [&](const Symbol& symbol) {
    return Scalar(pool[symbol.name[0] - 'a'].concrete);
  };
  const auto pick = [&]() -> Twin {
    const auto constant =
        bytes.OneOf<int64_t>({0, 1, 2, 3, 4, 6, -1, -2, -5, 64, int64_t{1} << 40});
    return bytes.OneIn(3) ? Twin{constant, constant} : pool[bytes.Below(pool.size())];
  };
  for (int step = 0; step < 12; ++step) {
    const auto [a, b, c] = std::array{pick(), pick(), pick()};
    const size_t how = bytes.Below(8);
    const SymInt want = Combine(how, a.concrete, b.concrete, c.concrete);
    const SymInt made = Combine(how, a.symbolic, b.symbolic, c.symbolic);
    if (!Identical(Substitute(made, value_of), want)) Found(Text(made, " should be ", want));
    pool.push_back({made, want});

    const size_t relation = bytes.Below(4);
    const bool holds = Provable(Compare(relation, want, c.concrete));
    const SymBool condition = Compare(relation, made, c.symbolic);
    if (Provable(holds ? !condition : condition)) Found(Text("proved wrongly: ", condition));
    if (holds && bytes.OneIn(3) && !Require(condition)) Found(Text("refuted wrongly: ", condition));
  }
}

}  // namespace
}  // namespace tensormeta

const uint64_t kSeededInputs = 500;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return tensormeta::Fuzz(tensormeta::Try, {data, size});
}
