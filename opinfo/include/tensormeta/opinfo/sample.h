// The specification of one call: shapes, layouts and value domains, without data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tensormeta/meta/schema.h"
#include "tensormeta/meta/tensor.h"
#include "tensormeta/meta/value.h"

namespace tensormeta::opinfo {

// The values that a tensor may hold.
struct Domain {
  // Of the last dimension, or of the matrices in the last two.
  enum Structure : uint8_t {
    kUnstructured,
    kSorted,
    kSimplex,
    kLogSimplex,
    kSymmetric,
    kPositiveDefinite,
    kInvertible,
    kLower,
    kUpper,
  };

  // Which of the range's values are drawn. docs/writing-opinfos.md describes each.
  enum Spread : uint8_t {
    kOrdinary,
    kPrecise,
    kTied,
    kHalfway,
    kShifted,
    kSmall,
    kTiny,
    kHuge,
    kWide,
  };

  // Whether the values would stop being valid if one element stood for several.
  bool relates_elements() const {
    return structure != kUnstructured || unique || values.size() > 1;
  }

  // Inclusive.
  std::optional<double> low;
  std::optional<double> high;
  // Indices into a dimension of this size, which they follow when the sample is resized.
  std::optional<int64_t> below;
  Structure structure = kUnstructured;
  bool unique = false;
  bool nonzero = false;
  bool whole = false;
  // With zeros, infinities and NaN.
  bool special = false;
  // The elements in row-major order, repeated as needed.
  std::vector<double> values;
  Spread spread = kOrdinary;
  // Whether one period of values is drawn, to be repeated over a storage of any size.
  bool periodic = false;
};

// A recipe for strides, which holds at any size.
struct Layout {
  bool is_plain() const {
    return order.empty() && !strides && step == 1 && offset == 0 && !expanded;
  }

  // Dimensions from outermost to innermost. Empty for row-major.
  Dims order;
  // The innermost stride.
  int64_t step = 1;
  int64_t offset = 0;
  // The dimension whose stride is 0.
  std::optional<int64_t> expanded;
  // Given outright, in place of the recipe.
  std::optional<Dims> strides;
};

struct TensorSpec {
  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  int64_t numel() const;
  Dims strides() const;
  // The elements of storage up to its last one.
  int64_t extent() const;

  Dims shape;
  DType dtype = kFloat32;
  // Whether it takes the dtype that is being swept.
  bool swept = true;
  Device device;
  Layout layout;
  Domain domain;
  // The earlier tensor whose storage it shares.
  std::optional<size_t> base;
  bool requires_grad = false;
  bool conj = false;
  // Whether variants leave its layout alone.
  bool fixed = false;
};

struct Argument {
  enum Kind : uint8_t { kConstant, kTensor, kTuple, kList, kSlice, kEllipsis, kNested };

  bool is_int() const { return kind == kConstant && constant.is_constant_int(); }

  Kind kind = kConstant;
  // None, a number, a string, a dtype, a device or a memory format. Of a nested tensor, the name
  // of its layout.
  Value constant;
  // A position in Sample::tensors.
  size_t tensor = 0;
  // Of a slice: start, stop and step.
  std::vector<Argument> items;
  // Empty if it is passed by position.
  std::string keyword;
  // Whether it is an integer that follows the size equal to it when the sample is resized.
  bool is_size = false;
};

struct Sample {
  std::vector<TensorSpec> tensors;
  std::vector<Argument> arguments;
  // The dtype that is being swept.
  DType dtype = kFloat32;
  // How it was made: "written", "edge", or the name of a variant.
  std::string variant = "written";
  // Decides the values.
  uint64_t seed = 0;
};

// The calls that `text` stands for, in the notation of docs/writing-opinfos.md. Raises ValueError
// if it is malformed.
std::vector<Sample> ParseSamples(std::string_view text, DType dtype = kFloat32);
// In that notation, with every dtype spelled out.
void AppendTo(std::string& out, const Sample& sample);

// Visits the arguments at every depth.
void ForEachArgument(Sample& sample, absl::FunctionRef<void(Argument&)> visit);

// Gives the integer or symbol that stands for a size.
using SizeMap = absl::FunctionRef<SymInt(int64_t)>;
// The symbol for every size equal to `size`, which is its example. 0 and 1 stay constants.
SymInt SymbolFor(int64_t size);
inline SymInt ConstantFor(int64_t size) { return size; }

// One proxy for each of the sample's tensors, with their layouts and shared storage.
TensorList MakeProxies(const Sample& sample, SizeMap sizes = ConstantFor);

// Arguments as the registry takes them. The keywords point into the sample.
struct CallValues {
  std::vector<Value> positional;
  std::vector<Keyword> keywords;
};
// If `subscript`, the second argument is read as what stands between brackets.
CallValues MakeValues(const Sample& sample, Tensors proxies, bool subscript,
                      SizeMap sizes = ConstantFor);

// The elements in the storage of tensor number `position`.
int64_t StorageSize(const Sample& sample, size_t position);
// The contents of the storage that tensor number `position` owns, gaps included. A complex element
// is two numbers. Of a periodic tensor, the first period.
std::vector<double> StorageValues(const Sample& sample, size_t position);

}  // namespace tensormeta::opinfo
