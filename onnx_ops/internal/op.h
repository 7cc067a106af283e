// An op of the ONNX layer. Its schema has ONNX's names: inputs first, and attributes after the
// star. An attribute that later opsets made an input binds to that input. A loader also fills in
// two keywords where a schema has them: `outputs`, how many the node names, and `opset`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "tensormeta/meta/op.h"

namespace tensormeta::onnx {

inline constexpr int64_t kOldestOpset = 7;
inline constexpr int64_t kNewestOpset = 29;
inline constexpr std::string_view kOwnDomain = "ai.tensormeta";

// Parameters that take a list or a tensor of integers. Sizes may be known only at run time, and
// axes may not, since they decide a result's rank.
struct Sizes : Shape {};
struct Axes : Dims {};
Sizes ReadSizes(const Value& given);
Axes ReadAxes(const Value& given);

}  // namespace tensormeta::onnx

template <>
struct tensormeta::Boxing<tensormeta::onnx::Sizes> {
  static constexpr ParamType kType{ParamType::kAny};
  static onnx::Sizes Read(const Value& value) { return onnx::ReadSizes(value); }
};

template <>
struct tensormeta::Boxing<tensormeta::onnx::Axes> {
  static constexpr ParamType kType{ParamType::kAny};
  static onnx::Axes Read(const Value& value) { return onnx::ReadAxes(value); }
};

namespace tensormeta::onnx {

// Called only with boxed arguments, as a loader has them, which makes it far cheaper to compile
// than an Op.
class OnnxOp final : public OpBase {
 public:
  template <class R, class... A>
  OnnxOp(OpFamily& family, R (*body)(A...), std::string_view schema, DTypeSet dtypes = kAllDTypes,
         Trait traits = kPlain)
      // ONNX has no writes, so any result may be a view.
      : OpBase(family, schema, kTypes<A...>, traits | kView, dtypes),
        body_(reinterpret_cast<void (*)()>(body)),
        unbox_(&Unbox<R, A...>) {
    Enlist(schema);
  }

  Value RunBody(Values args) const override { return unbox_(body_, args); }

 private:
  template <class... A>
  static constexpr std::array<ParamType, sizeof...(A)> kTypes{BoxingOf<A>::kType...};

  template <class R, class... A>
  struct InOrder {
    InOrder(R (*body)(A...), A... args) : result(body(args...)) {}
    Value result;
  };

  template <class R, class... A>
  static Value Unbox(void (*body)(), Values args) {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      // Reading an argument may record, and only braces fix the order.
      return InOrder<R, A...>{reinterpret_cast<R (*)(A...)>(body), BoxingOf<A>::Read(args[I])...}
          .result;
    }(std::index_sequence_for<A...>());
  }

  void Enlist(std::string_view schema) const;

  void (*body_)();
  Value (*unbox_)(void (*)(), Values);
};

// The op that a node means, or null.
const OnnxOp* FindOp(std::string_view domain, std::string_view type, int64_t opset);

// The dtype for a TensorProto.DataType, if torch has one.
std::optional<DType> FindDType(int64_t code);
// The same, but it raises UnsupportedError, which names the type.
DType DTypeOfCode(int64_t code);

}  // namespace tensormeta::onnx
