#include "tensormeta/formats/trace_file.h"

#include <gmock/gmock.h>

#include <sstream>

#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/expression.h"

namespace tensormeta {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kData = "0123456789abcdef";

Trace Scaled() {
  const Tensor x({Dim("n", {.max = 9}), 4});
  const Tensor weight({4});
  Recorder recorder;
  DeclareInput(recorder, x);
  const Tensor result = x * weight;
  return {recorder, {"scaled", {{"x", x}}, {{"weight", weight}}, {result}}};
}

std::string Saved() {
  std::ostringstream out;
  WriteTrace(Scaled(), out, {[](size_t /*weight*/) { return kData; }, "notes"});
  return out.str();
}

TraceFile Read(const std::string& bytes) {
  return {std::make_unique<std::istringstream>(bytes), "model.trace"};
}

TEST(TraceFile, HoldsTheProgramAndTheWeights) {
  const TraceFile file = Read(Saved());
  EXPECT_EQ(Text(file.trace()), Text(Scaled()));
  EXPECT_EQ(file.metadata(), "notes");
  std::string data(file.StorageBytes(0).value_or(0), ' ');
  file.ReadStorage(0, absl::MakeSpan(data));
  EXPECT_EQ(data, kData);
}

TEST(TraceFile, NoticesDamageToAnyByteThatMatters) {
  const std::string whole = Saved();
  for (size_t i = 0; i < whole.size(); ++i) {
    if (i >= 16 && i < whole.find(kData)) continue;  // Padding.
    std::string damaged = whole;
    damaged[i] ^= 2;
    std::string data(kData);
    EXPECT_THAT([&] { Read(damaged).ReadStorage(0, absl::MakeSpan(data)); },
                ThrowsMessage<Error>(HasSubstr("model.trace")));
  }
}

TEST(Expression, ApplyUndoesOperationOf) {
  const SymInt a = Dim("a");
  const SymInt b = Dim("b", {.min = 0});
  const Scalar f = NumberSymbol("f", NumberKind::kFloat);
  for (const Scalar& value : std::initializer_list<Scalar>{
           3 * a * a * b, a * b - 2 * a + 7, FloorDiv(a, b + 1), Mod(a, 3), Min(a, Min(b, 5)),
           Select(a > b, a * b, 2), a == b, a > 3 | b > 4, -f, f / a, f < 1.5, FloorToInt(f)}) {
    const Operation operation = OperationOf(value);
    EXPECT_TRUE(Identical(Apply(operation.name, value.kind(), operation.operands), value))
        << Text(value);
  }
}

}  // namespace
}  // namespace tensormeta
