#include "tensormeta/passes/verify.h"

#include <vector>

#include "support/matchers.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/passes/simplify.h"
#include "tensormeta/prims/control_flow.h"
#include "tensormeta/prims/elementwise.h"
#include "tensormeta/torch_ops/matmul.h"

namespace tensormeta {
namespace {

Trace TwoSteps() {
  return Record([](const Tensor& x) { return prims::cos(prims::sin(x)); }, Tensor({3}));
}

TEST(Verify, RejectsNodesOutOfOrderOrTwice) {
  const Trace trace = TwoSteps();
  const Nodes nodes = trace.nodes();
  EXPECT_FAILS(trace.WithNodes({nodes[1], nodes[0]}), kAssertion, "read before it is made");
  EXPECT_FAILS(trace.WithNodes({nodes[0], nodes[0], nodes[1]}), kAssertion, "made before");
  EXPECT_FAILS(trace.WithNodes({nodes[1]}), kAssertion, "has dropped the node");
}

TEST(Verify, RejectsASymbolThatNothingMakes) {
  const auto scaled = [](const Tensor& x) { return prims::mul(x, prims::item(x)); };
  const Trace trace = Record(scaled, Tensor({1}));
  EXPECT_FAILS(trace.WithNodes({trace.nodes()[1]}), kAssertion, "u0 is read before");
}

TEST(Verify, RejectsAValueThatLeavesItsGraph) {
  const auto leak = [](const Tensor& x, const Tensor& flag) {
    Tensor inner;
    const auto branch = [&] { return TensorList{inner = prims::sin(x)}; };
    Cond(flag, branch, branch);
    return prims::cos(inner);
  };
  EXPECT_FAILS(Record(leak, Tensor({3}), Tensor({}, kBool)), kAssertion, "cannot be seen");
}

TEST(Verify, RejectsAResultThatItsOpDoesNotGive) {
  const auto forged = [](const Tensor& x) {
    const Recorder::Checkpoint start = context.recorder->BeginCall();
    const Tensor sine = prims::sin(x);
    std::vector<Value> args = {x, x};
    context.recorder->EndCall(start, torch::matmul, absl::MakeSpan(args), sine);
    return sine;
  };
  EXPECT_FAILS(Record(forged, Tensor({3})), kAssertion, "called again it gives float32[]");
}

Tensor Notify(const Tensor& a) { return Tensor::Contiguous(a, a.dtype()); }
Tensor Receive(const Tensor& a) { return a; }

extern const UnaryOp notify, receive;
TM_FAMILY(effects, Layer::kTorch);
TM_OP(notify, Notify, "notify(a)", kLeaf | kEffect);
TM_OP(receive, Receive, "receive(a)", kLeaf | kEffect | kMutates);

TEST(Effects, OfBuiltInOpsAreNeitherMergedNorDropped) {
  const auto function = [](const Tensor& x) {
    receive(prims::sin(x));
    const Tensor first = notify(x);
    return prims::add(first, notify(x));
  };
  const Trace trace = Record(function, Tensor({3}));
  EXPECT_EQ(EliminateDeadCode(EliminateCommonSubexpressions(trace)).nodes().size(), 5);
}

}  // namespace
}  // namespace tensormeta
