// Matches a call's arguments to a schema, and converts them to the declared types.
#include <algorithm>
#include <array>
#include <utility>

#include "tensormeta/meta/error.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/meta/schema.h"

namespace tensormeta {
namespace {

using Keywords = absl::Span<const Keyword>;
using Base = ParamType::Base;

constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kSynonyms = {{
    {"input", "self"},
    {"self", "input"},
    {"axis", "dim"},
    {"keepdims", "keepdim"},
    {"x", "self"},
    {"a", "self"},
    {"x1", "self"},
    {"x2", "other"},
    {"tensor", "self"},
    {"split_size_or_sections", "split_size"},
}};

// Keywords that many torch functions take, and that mean nothing when they are None.
constexpr std::array<std::string_view, 5> kIgnoredIfNone = {"out", "generator", "layout",
                                                            "pin_memory", "names"};

// In ParamType::Base, each list follows the type of its items.
bool IsListType(Base base) { return base <= ParamType::kDoubles && base % 2 == 1; }
Base ItemType(Base list) { return static_cast<Base>(list - 1); }

bool IsInt(const Value& value) {
  return value.is_constant_int() ||
         (value.is_number() && value.number().is_int() && !value.number().is_above_int64());
}
bool IsBool(const Value& value) {
  return value.is_number() && value.number_kind() == NumberKind::kBool;
}
bool IsString(const Value& value) { return value.kind() == Value::Kind::kString; }

bool AllItems(const Value& list, Base base, bool (*test)(const Value&, Base)) {
  const std::vector<Value> items = list.Items();
  return std::all_of(items.begin(), items.end(),
                     [&](const Value& item) { return test(item, base); });
}

bool IsExactly(const Value& value, Base base) {
  using enum Value::Kind;
  switch (base) {
    case ParamType::kTensor:
      return value.is_tensor();
    case ParamType::kOperand:
      return value.is_tensor() || value.is_number();
    case ParamType::kScalar:
      return value.is_number();
    case ParamType::kSymInt:
      return IsInt(value);
    case ParamType::kInt:
      return value.is_constant_int();
    case ParamType::kDouble:
      return value.is_number() && value.number().is_constant() && !value.number().is_complex();
    case ParamType::kBool:
      return IsBool(value) && value.number().is_constant();
    case ParamType::kSymBool:
      return IsBool(value);
    case ParamType::kString:
      return IsString(value);
    case ParamType::kDType:
      return value.kind() == kDType;
    case ParamType::kDevice:
      return value.kind() == kDevice;
    case ParamType::kMemoryFormat:
      return value.kind() == kMemoryFormat;
    case ParamType::kOptions:
      return value.kind() == kOptions;
    case ParamType::kIndices:
      return value.kind() == kIndices;
    case ParamType::kAny:
      return true;
    default:
      break;
  }
  if (value.kind() == kTensors && base == ParamType::kTensors) return true;
  if (value.kind() == kInts && base == ParamType::kSymInts) return true;
  if (value.kind() == kInts && base == ParamType::kInts) {
    const SymInts items = value.sym_ints();
    return std::all_of(items.begin(), items.end(), [](SymInt item) { return item.is_constant(); });
  }
  return value.is_list() && AllItems(value, ItemType(base), IsExactly);
}

bool Converts(const Value& value, Base base) {
  if (IsExactly(value, base)) return true;
  const Tensor* tensor = value.is_tensor() ? &value.tensor() : nullptr;
  switch (base) {
    case ParamType::kScalar:
      return tensor != nullptr && tensor->rank() == 0;
    case ParamType::kSymInt:
    case ParamType::kInt:
      return IsInt(value) ||
             (tensor != nullptr && IsInteger(tensor->dtype()) && tensor->numel().Is(1));
    case ParamType::kDouble:
      if (tensor != nullptr) return tensor->rank() == 0 && !IsComplex(tensor->dtype());
      return value.is_number() && !value.number().is_complex();
    case ParamType::kBool:
      return IsBool(value);
    case ParamType::kDType:
      return IsString(value) && ParseDType(value.string());
    case ParamType::kDevice:
      return IsString(value) ? !ParseDType(value.string()) : value.is_constant_int();
    case ParamType::kTensors:
      return false;
    default:
      if (!IsListType(base)) return false;
      return value.is_list() ? AllItems(value, ItemType(base), Converts)
                             : Converts(value, ItemType(base));
  }
}

Scalar NumberOf(const Value& value) {
  return value.is_tensor() ? ReadScalar(value.tensor()) : value.number();
}

Value Convert(const Value& value, Base base);

Value ConvertItems(Values items, Base list) {
  const auto is_plain = [](const Value& item) { return item.is_constant_int(); };
  if (std::all_of(items.begin(), items.end(), is_plain)) return Value::List(items);
  Arguments converted;
  for (const Value& item : items) converted.push_back(Convert(item, ItemType(list)));
  return Value::List(converted);
}

Value Convert(const Value& value, Base base) {
  if (value.is_none() || IsExactly(value, base)) return value;
  switch (base) {
    case ParamType::kScalar:
    case ParamType::kSymInt:
      return NumberOf(value);
    case ParamType::kInt:
    case ParamType::kDouble:
    case ParamType::kBool:
      return GuardScalar(NumberOf(value));
    case ParamType::kDType:
      return ParseDType(value.string());
    case ParamType::kDevice:
      return Device::Parse(IsString(value) ? Text(value.string()) : Text("cuda:", value));
    default:
      return value.is_list() ? ConvertItems(value.Items(), base) : ConvertItems({&value, 1}, base);
  }
}

// The commonest cases of IsExactly, as one lookup by the value's kind.
bool IsPlainly(const Value& value, ParamType type) {
  using enum Value::Kind;
  constexpr auto kBit = [](auto kind) { return uint32_t{1} << static_cast<int>(kind); };
  // Plain numbers count as three further kinds.
  constexpr int kNumbers = static_cast<int>(kObject) + 1;
  static constexpr auto kAccepted = [&] {
    std::array<uint32_t, ParamType::kAny + 1> accepted{};
    const uint32_t boolean = kBit(kNumbers);
    const uint32_t integer = kBit(kNumbers + 1);
    const uint32_t number = boolean | integer | kBit(kNumbers + 2);
    accepted[ParamType::kTensor] = kBit(kTensor);
    accepted[ParamType::kTensors] = kBit(kTensors);
    accepted[ParamType::kOperand] = kBit(kTensor) | number;
    accepted[ParamType::kScalar] = accepted[ParamType::kDouble] = number;
    accepted[ParamType::kSymInt] = accepted[ParamType::kInt] = integer;
    accepted[ParamType::kSymInts] = kBit(kInts);
    accepted[ParamType::kBool] = boolean;
    accepted[ParamType::kIndices] = kBit(kIndices);
    return accepted;
  }();
  if (value.is_none()) return type.optional;
  const int kind = value.is_plain_number() ? kNumbers + static_cast<int>(value.number_kind())
                                           : static_cast<int>(value.kind());
  return (kAccepted[type.base] & kBit(kind)) != 0;
}

// The short way for the usual call: keywords in the schema's order, and nothing to convert but an
// integer that stands for a list. Leaves `args` empty if this is not one.
[[gnu::flatten]] bool BindPlainly(const Schema& schema, Values positional, Keywords keywords,
                                  Arguments& args) {
  if (positional.size() > schema.positional_count) return false;
  for (const Param& param : schema.params) {
    const Value* given = nullptr;
    if (!positional.empty()) {
      given = positional.data();
      positional.remove_prefix(1);
    } else if (!keywords.empty() && keywords[0].name == param.name) {
      given = &keywords[0].value;
      keywords.remove_prefix(1);
    }
    const Base base = param.type.base;
    if (given == nullptr ? param.default_value.has_value() : IsPlainly(*given, param.type)) {
      args.push_back(given != nullptr ? *given : *param.default_value);
    } else if (given != nullptr && given->is_constant_int() &&
               (base == ParamType::kInts || base == ParamType::kSymInts)) {
      args.emplace_back(SymInts({given->integer()}));
    } else {
      break;
    }
  }
  if (args.size() == schema.params.size() && keywords.empty()) return true;
  args.clear();
  return false;
}

// Which argument each parameter gets.
class Matching {
 public:
  Matching(const Schema& schema, std::string* why)
      : schema_(schema), why_(why), given_(slots_.data(), schema.params.size()) {}

  bool Match(Values positional, Keywords keywords) {
    const size_t count = schema_.positional_count;
    if (schema_.variadic && positional.size() >= count) {
      const Value& first = positional[count - 1];
      if (positional.size() > count || !(first.is_list() || first.is_none())) {
        spread_ = positional.subspan(count - 1);
        positional = positional.first(count - 1);
      }
    }
    if (positional.size() > count) {
      return Reject({"it takes up to ", count, " positional arguments, not ", positional.size()});
    }
    for (size_t i = 0; i < given_.size(); ++i)
      given_[i] = i < positional.size() ? &positional[i] : nullptr;
    return std::all_of(keywords.begin(), keywords.end(),
                       [&](const Keyword& keyword) { return Place(keyword); });
  }

  bool TypesFit() const {
    for (size_t i = 0; i < given_.size(); ++i) {
      const Param& param = schema_.params[i];
      if (IsSpread(i)) {
        for (const Value& item : spread_) {
          if (!Converts(item, ItemType(param.type.base)))
            return RejectType(param.name, param.type, item);
        }
      } else if (given_[i] == nullptr) {
        if (!param.default_value) return Reject({param.name, " is missing"});
      } else if (!IsPlainly(*given_[i], param.type) && !Converts(*given_[i], param.type.base)) {
        return RejectType(param.name, param.type, *given_[i]);
      }
    }
    return true;
  }

  void ConvertInto(Arguments& args) const {
    for (size_t i = 0; i < given_.size(); ++i) {
      const Param& param = schema_.params[i];
      if (IsSpread(i)) {
        args.push_back(ConvertItems(spread_, param.type.base));
      } else if (given_[i] != nullptr && IsPlainly(*given_[i], param.type)) {
        args.push_back(*given_[i]);
      } else if (given_[i] != nullptr) {
        args.push_back(Convert(*given_[i], param.type.base));
      } else if (param.type.base == ParamType::kOptions) {
        args.emplace_back(GatheredOptions());
      } else {
        args.push_back(*param.default_value);
      }
    }
  }

 private:
  struct Option {
    std::string_view name;
    Base base;
  };
  static constexpr std::array<Option, 3> kOptionKeywords = {{{"dtype", ParamType::kDType},
                                                             {"device", ParamType::kDevice},
                                                             {"requires_grad", ParamType::kBool}}};

  bool IsSpread(size_t i) const { return !spread_.empty() && i + 1 == schema_.positional_count; }

  size_t Find(std::string_view name) const {
    size_t i = 0;
    while (i < given_.size() && schema_.params[i].name != name) ++i;
    return i;
  }

  bool Place(const Keyword& keyword) {
    size_t i = Find(keyword.name);
    for (size_t k = 0; i == given_.size() && k < kSynonyms.size(); ++k) {
      if (keyword.name == kSynonyms[k].first) i = Find(kSynonyms[k].second);
    }
    if (i < given_.size()) {
      if (given_[i] != nullptr || IsSpread(i)) return Reject({keyword.name, " is given twice"});
      given_[i] = &keyword.value;
      return true;
    }
    const bool takes_options =
        std::any_of(schema_.params.begin(), schema_.params.end(),
                    [](const Param& param) { return param.type.base == ParamType::kOptions; });
    for (size_t k = 0; takes_options && k < kOptionKeywords.size(); ++k) {
      const auto& [name, base] = kOptionKeywords[k];
      if (keyword.name != name) continue;
      if (keyword.value.is_none()) return true;
      options_[k] = &keyword.value;
      return Converts(keyword.value, base) || RejectType(name, {base}, keyword.value);
    }
    return (keyword.value.is_none() && std::ranges::count(kIgnoredIfNone, keyword.name) > 0) ||
           Reject({"it has no parameter named ", keyword.name});
  }

  Options GatheredOptions() const {
    Options options;
    const auto read = [&](size_t k) { return Convert(*options_[k], kOptionKeywords[k].base); };
    if (options_[0] != nullptr) options.dtype = read(0).dtype();
    if (options_[1] != nullptr) options.device = read(1).device();
    if (options_[2] != nullptr) options.requires_grad = read(2).integer() != 0;
    return options;
  }

  bool Reject(std::initializer_list<Piece> reason) const {
    if (why_ != nullptr) *why_ = Join(reason);
    return false;
  }
  bool RejectType(std::string_view name, ParamType type, const Value& value) const {
    return Reject({name, " must be of type ", type, ", and is ", value});
  }

  const Schema& schema_;
  std::string* why_;
  std::array<const Value*, kMaxParams> slots_;
  absl::Span<const Value*> given_;
  // The arguments that a starred parameter gathers.
  Values spread_;
  std::array<const Value*, kOptionKeywords.size()> options_{};
};

}  // namespace

bool HasType(const Value& value, ParamType type) {
  return (type.optional && value.is_none()) || IsExactly(value, type.base);
}

bool Fits(const Schema& schema, Values positional, Keywords keywords, std::string* why) {
  Matching matching(schema, why);
  return matching.Match(positional, keywords) && matching.TypesFit();
}

bool TryBind(const Schema& schema, Values positional, Keywords keywords, Arguments& args) {
  if (BindPlainly(schema, positional, keywords, args)) return true;
  Matching matching(schema, nullptr);
  if (!matching.Match(positional, keywords) || !matching.TypesFit()) return false;
  matching.ConvertInto(args);
  return true;
}

Arguments Bind(const Schema& schema, Values positional, Keywords keywords) {
  Matching matching(schema, nullptr);
  matching.Match(positional, keywords);
  Arguments args;
  matching.ConvertInto(args);
  return args;
}

}  // namespace tensormeta
