#include "tensormeta/prims/control_flow.h"

#include "support/matchers.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/creation.h"
#include "tensormeta/prims/elementwise.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::prims {
namespace {

class ControlFlowTest : public testing::Test {
 protected:
  const Graph& LastGraph(size_t position) {
    return AsGraph(recorder_.nodes().back()->args[position]);
  }
  TensorList Loop(GraphBody body, Tensors init, CarrySizes sizes = CarrySizes::kFixed) {
    return WhileLoop([&](Tensors /*carries*/) { return flag_; }, body, init, sizes);
  }

  Recorder recorder_;
  const SymInt n_ = Dim("n", {.example = 3});
  const Tensor x_{{n_}};
  const Tensor y_{{n_}};
  const Tensor flag_{{}, kBool};
};

TEST_F(ControlFlowTest, BranchesShareWhatEitherCaptures) {
  const TensorList results =
      Cond(flag_, [&] { return TensorList{sin(x_)}; }, [&] { return TensorList{y_}; });
  EXPECT_EQ(Text(results[0]), "float32[n]");
  EXPECT_FALSE(results[0].SharesStorage(y_));
  ASSERT_EQ(recorder_.nodes().size(), 1);
  EXPECT_TRUE(Identical(recorder_.nodes()[0]->args[3], TensorList{x_, y_}));
  EXPECT_TRUE(Identical(LastGraph(2).inputs(), TensorList{x_, y_}));
  EXPECT_EQ(LastGraph(1).nodes()[0]->op, &sin);
}

TEST_F(ControlFlowTest, WhatABranchRequiresStaysInIt) {
  const auto even = [&] {
    EXPECT_TRUE(Require(Mod(n_, 2) == 0));  // Though not of the example.
    return TensorList{x_};
  };
  Cond(flag_, even, [&] { return TensorList{x_}; });
  EXPECT_FALSE(Provable(Mod(n_, 2) == 0));
  EXPECT_EQ(LastGraph(1).nodes()[0]->op, &check);
  EXPECT_TRUE(recorder_.symbols().guards().empty());
}

TEST_F(ControlFlowTest, ABranchKnowsItsPredicate) {
  const auto knowing = [&](SymBool fact) {
    return [this, fact] {
      EXPECT_TRUE(Provable(fact));
      return TensorList{x_};
    };
  };
  Cond(n_ > 5, knowing(n_ > 5), knowing(n_ <= 5));
  EXPECT_FALSE(Provable(n_ > 5) || Provable(n_ <= 5));
}

TEST_F(ControlFlowTest, SizesThatDifferGetABoundedSymbol) {
  const Tensor a({2});
  const Tensor b({5});
  const SymInt size =
      Cond(flag_, [&] { return TensorList{a}; }, [&] { return TensorList{b}; })[0].size(0);
  EXPECT_TRUE(Provable(size >= 2 & size <= 5));
  EXPECT_FALSE(Provable(size == 2) || Provable(size == 5));
}

TEST_F(ControlFlowTest, CondConstraints) {
  const auto same = [&] { return TensorList{x_}; };
  const auto wider = [&] { return TensorList{convert_element_type(x_, kFloat64)}; };
  EXPECT_FAILS(Cond(x_, same, same), kRuntime, "must be a bool");  // 1
  const Value with_param = RecordGraph({x_}, [](Tensors a) { return TensorList{a[0]}; });
  EXPECT_FAILS(cond(flag_, with_param, with_param, {}), kRuntime, "1 parameters");  // 2
  EXPECT_FAILS(Cond(flag_, same, wider), kRuntime, "float32[n] in the true branch and float64");
  EXPECT_FAILS(Cond(flag_, same, [&] { return TensorList{copy_(x_, y_)}; }), kRuntime, "writes to");
  EXPECT_TRUE(recorder_.nodes().empty());
}

TEST_F(ControlFlowTest, NestingHasALimit) {
  const std::function<TensorList()> forever = [&] { return Cond(flag_, forever, forever); };
  EXPECT_FAILS(forever(), kUnsupported, "up to 32 deep");
  EXPECT_EQ(recorder_.graph_depth(), 0);
}

TEST_F(ControlFlowTest, ALoopStacksItsFurtherOutputs) {
  const TensorList results = Loop([&](Tensors c) { return TensorList{sin(c[0]), y_}; }, {x_});
  EXPECT_EQ(Text(results), "[float32[n], float32[u0, n]]");
}

TEST_F(ControlFlowTest, CarriesChangeSizeOnlyWhereAllowed) {
  const auto grow = [&](Tensors c) { return TensorList{cat({c[0], c[1]}, 0), c[1]}; };
  EXPECT_FAILS(Loop(grow, {x_, y_}), kRuntime, "enters the body as float32[n]");  // 3
  EXPECT_EQ(Text(Loop(grow, {x_, y_}, CarrySizes::kMayChange)), "[float32[u2], float32[n]]");
  const auto stack = [&](Tensors c) { return TensorList{cat({c[0], y_}, 0), c[0]}; };
  EXPECT_FAILS(Loop(stack, {x_}, CarrySizes::kMayChange), kUnsupported, "cannot be stacked");  // 4
}

TEST_F(ControlFlowTest, ScanAndMap) {
  const Tensor rows({Dim("length"), n_});
  const auto step = [](Tensors c, Tensors row) { return TensorList{add(c[0], row[0]), c[0]}; };
  EXPECT_EQ(Text(Scan(step, {x_}, {rows})), "[float32[n], float32[length, n]]");
  EXPECT_EQ(Text(Map([](Tensors a) { return TensorList{sin(a[0])}; }, {x_})), "[float32[n]]");
  EXPECT_FAILS(Scan(step, {x_}, {}), kRuntime, "must be a tensor");                         // 1
  EXPECT_FAILS(Scan(step, {x_}, {Tensor({2, n_}), Tensor({3})}), kRuntime, "same length");  // 1
}

TEST_F(ControlFlowTest, AGraphCanBeCalledAgainWithNewSymbols) {
  const Tensor index({}, kInt64);
  const Value graph = RecordGraph({index}, [&](Tensors i) {
    const auto head = [&] { return TensorList{slice(x_, 0, 0, ToSymInt(item(i[0])), 1)}; };
    return Cond(flag_, head, [&] { return TensorList{x_}; });
  });
  const TensorList operands = {index, flag_, y_};
  const Tensor first = CallGraph(AsGraph(graph), operands)[0];
  const Tensor second = CallGraph(AsGraph(graph), operands)[0];
  EXPECT_FALSE(Provable(first.size(0) == second.size(0)));
  EXPECT_TRUE(Identical(LastGraph(1).captured(), TensorList{index, y_}));
  EXPECT_FAILS(CallGraph(AsGraph(graph), {index, x_, x_}), kRuntime, "it is given float32[n]");
}

TEST(ControlFlowOutsideATraceTest, InfersTypes) {
  const Tensor rows({Dim("length"), 2});
  EXPECT_EQ(Text(Map([](Tensors a) { return TensorList{sin(a[0])}; }, {rows})),
            "[float32[length, 2]]");
  EXPECT_EQ(context.recorder, nullptr);
}

}  // namespace
}  // namespace tensormeta::prims
