#include "tensormeta/passes/differentiate.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "tensormeta/clang_ops/core.h"
#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/verify.h"
#include "tensormeta/prims/control_flow.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

using ::testing::HasSubstr;
using ::testing::Property;
using ::testing::Throws;

Tensor Leaf(SymInts shape) { return Tensor(shape).SetFlag(Tensor::kRequiresGrad, true); }

TEST(Differentiate, SavesWhatTheRulesRead) {
  const Trace trace =
      Record([](const Tensor& x, const Tensor& w,
                const Tensor& /*unused*/) { return clang::exp(clang::matmul(x, w)) + 1; },
             Tensor({Dim("n"), 4}), Leaf({4, 2}), Leaf({3}));
  const Differentiated pair = Differentiate(trace);
  EXPECT_EQ(Text(pair.saved), "[float32[n, 2], float32[n, 4]]");
  EXPECT_EQ(Text(pair.saved_bytes), "8*n");
  EXPECT_EQ(Text(pair.input_grads), "[None, float32[4, 2], None]");
  EXPECT_EQ(pair.forward.outputs().size(), 3);
  EXPECT_TRUE(std::ranges::all_of(pair.backward.nodes(), [](const Node* node) {
    return node->stage.phase == Phase::kBackward;
  }));
  Verify(pair.forward);
  Verify(pair.backward);
}

TEST(Differentiate, SavesASizeAsANumber) {
  const auto total = [](const Tensor& x) { return clang::sum(x, {0}, false); };
  const Differentiated pair = Differentiate(Record(total, Leaf({Dim("n")})));
  EXPECT_EQ(Text(pair.saved), "[n]");
  EXPECT_EQ(Text(pair.saved_bytes), "0");
}

TEST(Differentiate, TheBackwardTraceOutlivesItsSource) {
  const auto backward = [] {
    const auto cube = [](const Tensor& x) { return x * x * x; };
    return Differentiate(Record(cube, Leaf({2})), true).backward;
  }();
  const Differentiated second = Differentiate(backward);
  Verify(second.backward);
  EXPECT_TRUE(std::ranges::all_of(second.input_grads, &Tensor::defined));
}

TEST(Grad, GoesThroughWritesAndLoops) {
  const Trace trace = Record(
      [](const Tensor& xs, const Tensor& w) {
        const Tensor rows = clang::Full(xs.shape(), 0, xs);
        clang::copy_(clang::select(rows, 0, 1), w);
        EXPECT_TRUE(rows.requires_grad());
        const auto body = [&](Tensors sums, Tensors row) -> TensorList {
          return {clang::sin(sums[0] * row[0])};
        };
        return Grad({clang::sum(Scan(body, {w}, {rows + xs})[0], {0}, false)}, {xs, w});
      },
      Leaf({3, 2}), Leaf({2}));
  EXPECT_EQ(Text(trace.outputs()), "[float32[3, 2], float32[2]]");
  EXPECT_FALSE(trace.nodes().front()->result.tensor().requires_grad());
  Verify(trace);
}

TEST(Grad, NamesTheWriteThatSpoiltASavedTensor) {
  const auto spoils = [](const Tensor& x) {
    const Tensor y = clang::exp(x);
    clang::copy_(y, y + 1);
    return Grad({y}, {x});
  };
  EXPECT_THAT([&] { Record(spoils, Leaf({})); },
              Throws<Error>(Property(&Error::reason, HasSubstr("saved, but clang.copy_"))));
}

TEST(Peak, KeepsBothEndsOfALongSeries) {
  // As in a backward pass, which frees activations while it makes gradients.
  const SymInt n = Dim("n");
  Shape series;
  for (int64_t layer = 0; layer <= 40; ++layer) series.push_back((40 - layer) * n + layer * 100);
  EXPECT_EQ(Text(Peak(series)), Text(Max(40 * n, 4000)));
}

}  // namespace
}  // namespace tensormeta
