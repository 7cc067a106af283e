#include "onnx_ops/internal/op.h"

#include <string>
#include <unordered_map>

#include "tensormeta/clang_ops/core.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/onnx_ops/register.h"

namespace tensormeta::onnx {
namespace {

std::unordered_map<std::string_view, const OnnxOp*>& OpsByName() {
  static auto* const ops = new std::unordered_map<std::string_view, const OnnxOp*>;
  return *ops;
}

const OnnxOp* Named(std::string_view name) {
  // A static archive keeps only the families that something refers to.
  [[maybe_unused]] static void (*volatile keep_families)() = RegisterOps;
  const auto found = OpsByName().find(name);
  return found == OpsByName().end() ? nullptr : found->second;
}

struct ElementType {
  std::string_view name;
  std::optional<DType> dtype;
};

// By TensorProto.DataType.
constexpr ElementType kElementTypes[] = {
    {"undefined"},
    {"float", kFloat32},
    {"uint8", kUInt8},
    {"int8", kInt8},
    {"uint16", kUInt16},
    {"int16", kInt16},
    {"int32", kInt32},
    {"int64", kInt64},
    {"string"},
    {"bool", kBool},
    {"float16", kFloat16},
    {"double", kFloat64},
    {"uint32", kUInt32},
    {"uint64", kUInt64},
    {"complex64", kComplex64},
    {"complex128", kComplex128},
    {"bfloat16", kBFloat16},
    {"float8e4m3fn", kFloat8E4M3FN},
    {"float8e4m3fnuz", kFloat8E4M3FNUZ},
    {"float8e5m2", kFloat8E5M2},
    {"float8e5m2fnuz", kFloat8E5M2FNUZ},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0", kFloat8E8M0FNU},
    {"uint2"},
    {"int2"},
    {"float6e2m3"},
    {"float6e3m2"},
};

bool IsListed(int64_t code) { return code >= 0 && code < std::ssize(kElementTypes); }

}  // namespace

void OnnxOp::Enlist(std::string_view schema) const {
  OpsByName().emplace(schema.substr(0, schema.find('(')), this);
}

const OnnxOp* FindOp(std::string_view domain, std::string_view type, int64_t opset) {
  if (domain == "com.microsoft") return Named(Text("ms_", type));
  // ONNX Runtime has an unrelated DynamicSlice in the default domain.
  if (type == "DynamicSlice") return domain == kOwnDomain ? Named(type) : nullptr;
  if (!domain.empty() || type.starts_with("ms_")) return nullptr;
  return Named(type == "Resize" && opset < 11 ? "Upsample" : type);
}

std::optional<DType> FindDType(int64_t code) {
  return IsListed(code) ? kElementTypes[code].dtype : std::nullopt;
}

DType DTypeOfCode(int64_t code) {
  TM_CHECK_VALUE(code > 0, "the element type ", code, " is not one of ONNX's");
  if (const std::optional<DType> dtype = FindDType(code)) return *dtype;
  TM_FAIL(kUnsupported, "the element type ",
          IsListed(code) ? Text(kElementTypes[code].name) : Text(code),
          " is not supported, since PyTorch has no such dtype");
}

Sizes ReadSizes(const Value& given) {
  Sizes sizes;
  if (given.is_tensor()) {
    const Tensor& a = given.tensor();
    TM_CHECK_TYPE(IsInteger(a.dtype()) && a.rank() <= 1,
                  "sizes, positions and axes must be a vector of integers, not ", a);
    if (const auto known = KnownValues(a)) {
      for (const Scalar& value : *known) sizes.push_back(ToSymInt(value));
      return sizes;
    }
    // Each becomes a symbol, so far more than any model has would only waste time.
    constexpr int64_t kMostUnknown = 4096;
    TM_CHECK_AS(kUnsupported, GuardInt(a.numel()) <= kMostUnknown, "up to ", kMostUnknown,
                " sizes may be given at run time, not ", a.numel());
    return {clang::ReadIntegers(clang::reshape(a, {a.numel()}))};
  }
  if (given.is_number() && given.number_kind() == NumberKind::kInt)
    return {{ToSymInt(given.number())}};
  TM_CHECK_TYPE(given.kind() == Value::Kind::kInts || (given.is_list() && given.Items().empty()),
                "sizes, positions and axes must be integers, not ", given);
  return {ToShape(given.sym_ints())};
}

Axes ReadAxes(const Value& given) {
  constexpr const char* kReason = "axes must be constants, and these are known only at run time";
  TM_CHECK_AS(kUnsupported, !given.is_tensor() || KnownValues(given.tensor()), kReason);
  Axes axes;
  for (const SymInt axis : ReadSizes(given)) {
    TM_CHECK_AS(kUnsupported, axis.is_constant(), kReason);
    axes.push_back(axis.word());
  }
  return axes;
}

}  // namespace tensormeta::onnx
