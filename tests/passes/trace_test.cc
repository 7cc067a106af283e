#include "tensormeta/passes/trace.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/matchers.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/dataflow.h"
#include "tensormeta/passes/evaluate.h"
#include "tensormeta/passes/lower.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/rewrite.h"
#include "tensormeta/passes/simplify.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/elementwise.h"
#include "tensormeta/prims/matmul.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<std::string> OpNames(const Trace& trace) {
  std::vector<std::string> names;
  for (const Node* node : trace.nodes()) names.push_back(node->op->name());
  return names;
}

std::vector<LayoutGuard::Kind> GuardKinds(const Trace& trace) {
  std::vector<LayoutGuard::Kind> kinds;
  for (const LayoutGuard& guard : trace.layout_guards()) kinds.push_back(guard.kind);
  return kinds;
}

TEST(Trace, PrintsAsPython) {
  const auto function = [](const Tensor& x, const Tensor& index) {
    const Scalar factor = prims::item(index);
    return prims::mul(prims::slice(x, 1, 0, 2), factor);
  };
  const Trace trace = Record(function, Tensor({Dim("n"), 3}), Tensor(Shape{}, kInt64));
  EXPECT_EQ(Text(trace),
            "def traced(\n"
            "    arg0,  # float32[n, 3]\n"
            "    arg1,  # int64[]\n"
            "):\n"
            "    n = arg0.shape[0]\n"
            "    u0 = prims.item(arg1)  # int\n"
            "    t0 = prims.slice(arg0, 1, 0, 2)  # float32[n, 2]\n"
            "    t1 = prims.mul(t0, u0)  # float32[n, 2]\n"
            "    return t1\n");
}

TEST(Trace, GuardsALayoutOnlyIfAWriteShowsIt) {
  const Tensor x({2, 3});
  const auto read = [](const Tensor& a) { return prims::sin(clang::reshape(a, {6})); };
  const auto write = [](const Tensor& a) { return clang::copy_(clang::reshape(a, {6}), 1); };
  EXPECT_THAT(GuardKinds(Record(read, x)), IsEmpty());
  EXPECT_THAT(GuardKinds(Record(write, x)), ElementsAre(LayoutGuard::kStrides));
}

TEST(Lower, PutsALeafsAssertionsBeforeIt) {
  const Trace trace = Record(prims::add, Tensor({Dim("a")}), Tensor({Dim("b")}));
  EXPECT_THAT(OpNames(Lower(trace, Layer::kPrims)), ElementsAre("check", "add"));
}

TEST(Lower, ReportsWhatABackendLacks) {
  const Trace trace = Record(clang::add, Tensor({2, 3}), Tensor({3}));
  const auto backend = [](const Node& node) -> Verdict {
    if (node.op == &prims::broadcast_in_dim) return Verdict::Refuse("no broadcasting");
    return IsLeaf(node);
  };
  ASSERT_EQ(FindRefusals(trace, backend).size(), 1);
  EXPECT_FAILS(Lower(trace, backend), kUnsupported, "part of clang.add: no broadcasting");
}

TEST(Dataflow, LinksProducersAndUsers) {
  const Tensor x({2});
  const Trace trace = Record([](const Tensor& a) { return prims::add(prims::sin(a), a); }, x);
  const Dataflow dataflow(trace);
  EXPECT_EQ(dataflow.Producer(x), nullptr);
  EXPECT_EQ(dataflow.Producer(trace.outputs()[0]), trace.nodes()[1]);
  EXPECT_THAT(dataflow.Users(x), ElementsAre(trace.nodes()[0], trace.nodes()[1]));
}

TEST(Simplify, DropsAndMerges) {
  const auto function = [](const Tensor& a) {
    prims::cos(a);
    return prims::add(prims::sin(a), prims::sin(a));
  };
  const Trace trace = EliminateDeadCode(Record(function, Tensor({2})));
  EXPECT_THAT(OpNames(trace), ElementsAre("sin", "sin", "add"));
  EXPECT_THAT(OpNames(EliminateCommonSubexpressions(trace)), ElementsAre("sin", "add"));
}

TEST(Rewrite, RechecksWhatARuleGives) {
  const Trace trace = Record(prims::sin, Tensor({2}));
  const auto to_cos = [](const Node& node, Translate translate) -> std::optional<Value> {
    return prims::cos(translate(node.args[0]).tensor());
  };
  const auto to_bool = [](const Node& node, Translate translate) -> std::optional<Value> {
    return prims::gt(translate(node.args[0]).tensor(), 0);
  };
  EXPECT_THAT(OpNames(Rewrite(trace, to_cos)), ElementsAre("cos"));
  EXPECT_FAILS(Rewrite(trace, to_bool), kValue, "its replacement gives bool[2]");
}

TEST(Functionalize, TurnsAWriteToASliceIntoAJoin) {
  const auto function = [](const Tensor& a, const Tensor& head) {
    Tensor fresh = prims::sin(a);
    prims::copy_(prims::slice(fresh, 0, 0, 2), head);
    return fresh;
  };
  const Trace trace = Functionalize(Record(function, Tensor({5}), Tensor({2})));
  EXPECT_THAT(OpNames(EliminateDeadCode(trace)), ElementsAre("sin", "slice", "cat"));
}

TEST(Cost, GivesFormulas) {
  const Trace trace = Record(prims::matmul, Tensor({Dim("n"), 3}), Tensor({3, 5}));
  EXPECT_EQ(Text(Flops(*trace.nodes()[0])), "30*n");
  EXPECT_EQ(Text(Peak(LiveBytes(trace))), "32*n + 60");
}

TEST(SymbolTable, SolvesOnlyWhatIsDetermined) {
  const SymInt n = Dim("n", {.max = 100});
  SymbolTable table;
  table.Solve(FloorDiv(n, 2), 3);
  EXPECT_FALSE(table.Evaluate(n).is_constant());
  EXPECT_FAILS(table.Solve(n, 101), kGuard, "max=100");
  table.Solve(n * n + 1, 50);
  EXPECT_EQ(table.Evaluate(n).integer(), 7);
}

}  // namespace
}  // namespace tensormeta
