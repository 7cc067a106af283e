// An unrecorded call from C++ may skip the layer's rules. That must never show in its result.
#include <array>
#include <string>

#include "absl/functional/function_ref.h"
#include "support/matchers.h"
#include "support/tensors.h"
#include "tensormeta/meta/registry.h"
#include "tensormeta/torch_ops/register.h"

namespace tensormeta::torch {
namespace {

std::string Outcome(const Tensor& operand, absl::FunctionRef<Tensor()> call) {
  try {
    const Tensor result = call();
    return Text(LayoutOf(result), result.SharesStorage(operand) ? ", shared" : "",
                result.requires_grad() ? ", requires grad" : "");
  } catch (const Error& error) {
    return error.what();
  }
}

// Returns whether the op has the type of a call with these arguments.
template <class... A>
bool ExpectSameAsBoxed(const OpBase& op, const Tensor& operand, const A&... args) {
  const auto* typed = dynamic_cast<const Op<Tensor(const A&...)>*>(&op);
  if (typed == nullptr) return false;
  std::array<Value, sizeof...(A)> boxed = {Value(args)...};
  EXPECT_EQ(Outcome(operand, [&] { return (*typed)(args...); }),
            Outcome(operand, [&] { return op.Call(absl::MakeSpan(boxed)).tensor(); }))
      << op.path();
  return true;
}

void ExpectAllSameAsBoxed() {
  RegisterOps();
  const TensorList operands = {
      Tensor({3, 3}),
      Tensor({3}, kInt64),
      Tensor({3, 3}, kBool),
      Tensor({3}, kComplex64),
      Strided({3, 3}, {1, 6}, 2, kBFloat16),
      Tensor({3, 3}).SetFlag(Tensor::kRequiresGrad, true),
  };
  int compared = 0;
  for (const OpBase* op : Registry::Global().AllOps()) {
    if (op->layer() != Layer::kTorch || op->Has(kMutates)) continue;
    for (const Tensor& a : operands) {
      compared += ExpectSameAsBoxed(*op, a, a) + ExpectSameAsBoxed(*op, a, a, a) +
                  ExpectSameAsBoxed(*op, a, a, Scalar(1)) +
                  ExpectSameAsBoxed(*op, a, Operand(a), Operand(1)) +
                  ExpectSameAsBoxed(*op, a, Operand(a), Operand(a), Scalar(1));
    }
  }
  EXPECT_GT(compared, 1000);
}

TEST(DirectCalls, AgreeWithBoxedCalls) { ExpectAllSameAsBoxed(); }

TEST(DirectCalls, AgreeUnderAutocast) {
  const Scoped autocast(context.autocast[static_cast<size_t>(DeviceType::kCpu)], kBFloat16);
  ExpectAllSameAsBoxed();
}

}  // namespace
}  // namespace tensormeta::torch
