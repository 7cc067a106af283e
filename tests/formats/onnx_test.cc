// The loader from C++, with no registration and no Python.
#include "tensormeta/formats/onnx.h"

#include <array>
#include <string>

#include "support/matchers.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/passes/lower.h"

namespace tensormeta::onnx {
namespace {

// Protobuf fields, for numbers and lengths below 128.
std::string Integer(int field, int value) {
  return {static_cast<char>(field << 3), static_cast<char>(value)};
}
std::string Content(int field, const std::string& bytes) {
  return std::string{static_cast<char>(field << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

// y = op(x, w), for an int16 x of shape [n, 1] and w = [5, 7].
std::string ModelOf(const std::string& op) {
  const std::string shape = Content(1, Content(2, "n")) + Content(1, Integer(1, 1));
  const std::string input =
      Content(1, "x") + Content(2, Content(1, Integer(1, 5) + Content(2, shape)));
  const std::string weight =
      Integer(1, 2) + Integer(2, 5) + Integer(5, 5) + Integer(5, 7) + Content(8, "w");
  const std::string node = Content(1, "x") + Content(1, "w") + Content(2, "y") + Content(4, op);
  const std::string graph =
      Content(1, node) + Content(5, weight) + Content(11, input) + Content(12, Content(1, "y"));
  return Integer(1, 9) + Content(7, graph) + Content(8, Integer(2, 20));
}

TEST(Onnx, InfersEachTensor) {
  const std::string bytes = ModelOf("Add");
  const Model model = Model::FromBytes(bytes);
  EXPECT_EQ(Text(model.Infer().tensors.back().second), "int16[n, 2]");
  EXPECT_EQ(Text(model.Infer({.inputs = {{"x", Tensor({3, 4, 1}, kInt16)}}}).tensors.back().second),
            "int16[3, 4, 2]");
}

TEST(Onnx, LoadsATraceAndReadsItsWeights) {
  const std::string bytes = ModelOf("Mul");
  const LoadedModel loaded = Model::FromBytes(bytes).Load();
  EXPECT_EQ(loaded.trace.nodes().back()->op->path(), "onnx.Mul");
  EXPECT_EQ(Lower(loaded.trace, Layer::kPrims).nodes().back()->op->path(), "prims.mul");
  std::array<int16_t, 2> weight{};
  const absl::Span<std::byte> elements(reinterpret_cast<std::byte*>(weight.data()), sizeof(weight));
  loaded.read_weight(0, elements);
  EXPECT_THAT(weight, ::testing::ElementsAre(5, 7));
  EXPECT_THROW(loaded.read_weight(0, elements.first(2)), Error);
}

TEST(Onnx, TakesOpsOfTheCallers) {
  const std::string bytes = ModelOf("Mine");
  EXPECT_THROW(Model::FromBytes(bytes).Infer(), Error);
  LoadOptions options;
  options.custom_ops[{"", "Mine"}] = [](Values inputs, absl::Span<const Keyword> /*attributes*/) {
    return Value(clang::lt(inputs[0].tensor(), inputs[1].tensor()));
  };
  EXPECT_EQ(Text(Model::FromBytes(bytes).Infer(options).tensors.back().second), "bool[n, 2]");
}

}  // namespace
}  // namespace tensormeta::onnx
