// An op's name and parameters, and how a call's arguments bind to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "tensormeta/meta/value.h"

namespace tensormeta {

struct ParamType {
  enum Base : uint8_t {
    kTensor,
    kTensors,
    kOperand,
    kOperands,
    kScalar,
    kScalars,
    kSymInt,
    kSymInts,
    kInt,
    kInts,
    kDouble,
    kDoubles,
    kBool,
    kSymBool,
    kString,
    kDType,
    kDevice,
    kMemoryFormat,
    kOptions,
    kIndices,
    kAny,
  };

  Base base = kAny;
  bool optional = false;
};

struct Param {
  std::string name;
  ParamType type;
  std::optional<Value> default_value;
  bool keyword_only = false;
};

inline constexpr size_t kMaxParams = 64;

struct Keyword {
  std::string_view name;
  Value value;
};

using Arguments = absl::InlinedVector<Value, 10>;

// Parsed from text that gives names and defaults; the types come from the op's C++ signature:
//
//   [scope::]name[.overload](a, b=1, *, c=None, **options) [-> (field, field)]
//
// A scope is the Python namespace below torch: nn (for nn.functional), linalg, fft, special or
// nested; Tensor for what is only a method; aten for what is only in torch.ops.aten. Defaults are
// None, True, False, numbers, inf, 'strings', [integers], dtypes and memory formats. `*sizes` is a
// list that may also be spread over several arguments. `**options` is an Options. Fields make the
// result a named tuple.
struct Schema {
  // Raises ValueError if the text is malformed or does not have a parameter for each type.
  static Schema Parse(std::string_view text, absl::Span<const ParamType> types);

  std::string scope;
  std::string name;
  std::string overload;
  std::vector<Param> params;
  std::vector<std::string> fields;
  size_t positional_count = 0;
  // Whether the last positional parameter was written with a star.
  bool variadic = false;
};

// Whether a call's arguments suit the schema by count, name and type. If not, and `why` is given,
// it says why. As in PyTorch, `input` stands for `self`, NumPy's `axis` and `keepdims` for `dim`
// and `keepdim`, an integer for a list of one, and a 0-d tensor for a number.
bool Fits(const Schema& schema, Values positional, absl::Span<const Keyword> keywords,
          std::string* why = nullptr);

// One value of the declared type for each parameter, from arguments that fit. This may record:
// it reads tensors that stand for numbers, and guards symbols that stand for plain integers.
Arguments Bind(const Schema& schema, Values positional, absl::Span<const Keyword> keywords);

// Both at once. If the arguments fit, fills `args`, which must be empty.
bool TryBind(const Schema& schema, Values positional, absl::Span<const Keyword> keywords,
             Arguments& args);

// Whether `value` has the declared type as it is, so that binding would not change it.
bool HasType(const Value& value, ParamType type);

// The parameters with their types, in ATen's notation.
void AppendTo(std::string& out, const Schema& schema);
void AppendTo(std::string& out, ParamType type);

}  // namespace tensormeta
