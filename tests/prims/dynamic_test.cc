#include "tensormeta/prims/dynamic.h"

#include "support/matchers.h"
#include "tensormeta/meta/recorder.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/creation.h"

namespace tensormeta::prims {
namespace {

TEST(DynamicSliceTest, IsAViewWithAStaticShape) {
  const Recorder recorder;
  const Tensor a({10, 3});
  const Tensor window = dynamic_slice(a, {Dim("i", {.min = 0}), 1}, {4, 2});
  EXPECT_EQ(Text(window, window.strides(), window.offset()), "float32[4, 2][3, 1]3*i + 1");
  EXPECT_TRUE(window.SharesStorage(a));
  EXPECT_EQ(Text(recorder.nodes()[0]->children[0]->args[0]), "i <= 6");
}

TEST(DynamicSliceTest, Constraints) {
  const Tensor a({10});
  EXPECT_FAILS(dynamic_slice(a, {0, 0}, {4}), kRuntime, "each dimension");  // 1
  EXPECT_FAILS(dynamic_slice(a, {-1}, {4}), kRuntime, "lie within");        // 2
  EXPECT_FAILS(dynamic_slice(a, {7}, {4}), kRuntime, "lie within");         // 2
}

TEST(DynamicUpdateSliceTest, Constraints) {
  const Tensor a({10});
  EXPECT_FALSE(dynamic_update_slice(a, Tensor({4}), {6}).SharesStorage(a));
  EXPECT_FAILS(dynamic_update_slice(a, Tensor({4, 1}), {0}), kRuntime, "each dimension");  // 1
  EXPECT_FAILS(dynamic_update_slice(a, Tensor({4}), {7}), kRuntime, "lie within");         // 2
  EXPECT_FAILS(dynamic_update_slice(a, Tensor({4}, kInt8), {0}), kRuntime, "dtype");       // 3
}

TEST(DataDependentTest, SizesAreBounded) {
  const Scoped allowed(context.data_dependent_shapes, true);
  const Recorder recorder;
  const SymInt n = Dim("n");
  const SymInt found = nonzero(Tensor({n, 3}, kBool)).size(0);
  EXPECT_TRUE(Provable((found >= 0) & (found <= n * 3)));
  EXPECT_FALSE(Provable(found > 0));
  const auto [values, inverse, counts] = unique(Tensor({n, 3}));
  EXPECT_EQ(Text(values, inverse, counts), "float32[u1, 3]int64[n]int64[u1]");
  EXPECT_TRUE(Provable((values.size(0) >= 1) & (values.size(0) <= n)));
}

TEST(DataDependentTest, Constraints) {
  EXPECT_FAILS(nonzero(Tensor({3})), kNotImplemented, "bool");                         // 1
  EXPECT_FAILS(nonzero(Tensor({3}, kBool)), kDataDependent, "data_dependent_shapes");  // 2
  EXPECT_FAILS(unique(Tensor(SymInts())), kRuntime, "a dimension");                    // 1
  EXPECT_FAILS(unique(Tensor({3})), kDataDependent, "data_dependent_shapes");          // 2
}

TEST(DataDependentTest, AKnownMaskGivesKnownPositions) {
  const Tensor mask = constant({false, true, true, false}, {2, 2}, kBool, Device());
  EXPECT_EQ(Text(KnownValues(nonzero(mask))), "[0, 1, 1, 0]");
}

}  // namespace
}  // namespace tensormeta::prims
