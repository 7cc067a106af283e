// Schemas, binding, the registry and recording, on ops of the test's own.
#include "tensormeta/meta/op.h"

#include <thread>
#include <vector>

#include "support/matchers.h"
#include "tensormeta/meta/recorder.h"
#include "tensormeta/meta/registry.h"

namespace tensormeta {
namespace {

extern const Op<Tensor(const Tensor& self, SymInts size, const Options& options)> resize;
extern const Op<Tensor(const Tensor& self, int64_t dim, SymInt count)> grow;

Tensor Resize(const Tensor& self, SymInts size, const Options& options) {
  return Tensor(size, options.dtype.value_or(self.dtype()));
}

Tensor Grow(const Tensor& self, int64_t dim, SymInt count) {
  Tensor longer = resize(self, {self.size(dim) + count});
  TM_CHECK_VALUE(count >= 0, "count must not be negative");
  return longer;
}

TM_FAMILY(test, Layer::kTorch);
TM_OP(resize, Resize, "resize(self, *size, **options)", kLeaf | kMethod);
TM_OP(grow, Grow, "linalg::grow(self, dim=0, *, count=1)", kPlain, kFloats);
TM_ALIAS("stretch", "resize");
TM_REFUSE("torch.shrink", "use resize");

class OpTest : public testing::Test {
 protected:
  OpTest() { registry.Add({&test_family}); }

  std::string Call(std::string_view path, Values args, absl::Span<const Keyword> keywords = {}) {
    return Text(registry.Get(path).Call(args, keywords));
  }

  Registry registry;
  Tensor a{{4}};
};

TEST_F(OpTest, BindsAsPyTorchDoes) {
  EXPECT_EQ(Call("Tensor.resize", {a, 2, 3}), "float32[2, 3]");
  EXPECT_EQ(Call("torch.stretch", {a, Dims{2, 3}}, {{"dtype", "int8"}}), "int8[2, 3]");
  EXPECT_EQ(Call("aten.linalg_grow", {}, {{"input", a}, {"axis", -1}, {"count", 2}}), "float32[6]");
  EXPECT_EQ(Text(grow(a)), "float32[5]");
}

TEST_F(OpTest, SaysWhyACallDoesNotFit) {
  EXPECT_FAILS(Call("torch.linalg.grow", {a, 0, 1}), kType, "up to 2 positional");
  EXPECT_FAILS(Call("torch.linalg.grow", {a, 0.5}), kType, "dim must be of type int");
  EXPECT_FAILS(Call("torch.linalg.grow", {a, 0}, {{"dim", 0}}), kType, "given twice");
  EXPECT_FAILS(Call("torch.shrink", {a}), kUnsupported, "use resize");
  EXPECT_FAILS(Call("torch.absent", {a}), kUnsupported, "torch.absent");
  EXPECT_FAILS(grow(Tensor({4}, kInt8)), kNotImplemented, "floating point");
}

TEST_F(OpTest, AnErrorNamesTheOutermostCall) {
  EXPECT_FAILS(grow(a, 0, -9), kRuntime, "torch.linalg.grow(float32[4], count=-9): sizes must not");
}

TEST_F(OpTest, RecordsNestedCallsAndForgetsFailedOnes) {
  const Recorder recorder;
  EXPECT_FAILS(grow(a, 0, -1), kValue, "count");
  EXPECT_TRUE(recorder.nodes().empty());
  const Tensor result = grow(a);
  ASSERT_EQ(recorder.nodes().size(), 1);
  const Node& node = *recorder.nodes()[0];
  ASSERT_EQ(node.children.size(), 1);
  EXPECT_EQ(node.children[0]->op, &resize);
  EXPECT_TRUE(node.result.tensor().Is(result));
}

TEST_F(OpTest, RequiresGradPassesThroughLeavesInGradMode) {
  a.SetFlag(Tensor::kRequiresGrad, true);
  EXPECT_TRUE(grow(a).requires_grad());
  const Scoped no_grad(context.grad_enabled, false);
  EXPECT_FALSE(grow(a).requires_grad());
}

// For ThreadSanitizer: the threads share an input, the ops and the interned expressions.
TEST_F(OpTest, ThreadsRecordApart) {
  const Tensor shared({Dim("n")});
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([&, id] {
      const Recorder recorder;
      Tensor grown = shared;
      for (int i = 0; i < 500; ++i) {
        grown = registry.Get("torch.linalg.grow").Call({grown}, {{"count", id}}).tensor();
      }
      EXPECT_EQ(recorder.nodes().size(), 500);
      EXPECT_TRUE(Provable(grown.size(0) == shared.size(0) + 500 * id));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(Schema, RefusesMalformedText) {
  const ParamType type{ParamType::kInt};
  for (const char* text : {"f(a", "f()", "f(a, b)", "f(a=0.5)", "f(*a)", "1f(a)", "f(a) x"}) {
    EXPECT_FAILS(Schema::Parse(text, {type}), kValue, "is malformed");
  }
}

}  // namespace
}  // namespace tensormeta
