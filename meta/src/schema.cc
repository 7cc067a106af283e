// Reads and prints schemas.
#include "tensormeta/meta/schema.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "meta/internal/read_number.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  Schema Read(absl::Span<const ParamType> types) {
    Schema schema;
    schema.name = Identifier();
    if (Take("::")) schema.scope = std::exchange(schema.name, Identifier());
    if (Take(".")) schema.overload = Identifier();
    Check(types.size() <= kMaxParams, "fewer parameters");
    Expect("(");
    schema.params.reserve(types.size());
    ReadList(")", [&] { ReadParam(schema, types); });
    Check(schema.params.size() == types.size(), "a parameter for each argument of the body");
    if (Take("->")) {
      Expect("(");
      ReadList(")", [&] { schema.fields.push_back(Identifier()); });
    }
    Take("");
    Check(rest_.empty(), "the end");
    return schema;
  }

 private:
  void ReadParam(Schema& schema, absl::Span<const ParamType> types) {
    const bool options = Take("**");
    const bool star = !options && Take("*");
    if (star && (rest_.starts_with(',') || rest_.starts_with(' '))) {
      keyword_only_ = true;
      return;
    }
    Check(schema.params.size() < types.size(), "a parameter for each argument of the body");
    Param param{Identifier(), types[schema.params.size()], {}, keyword_only_ || options};
    Check(options == (param.type.base == ParamType::kOptions), "** on an Options alone");
    Check(std::none_of(schema.params.begin(), schema.params.end(),
                       [&](const Param& other) { return other.name == param.name; }),
          "a new name");
    Check(!star || (!keyword_only_ && IsList(param.type)), "* on a positional list alone");
    if (options) param.default_value = Options();
    if (Take("=")) param.default_value = Default(param.type);
    if (!param.keyword_only) ++schema.positional_count;
    schema.variadic |= star;
    keyword_only_ |= star || options;
    schema.params.push_back(std::move(param));
  }

  static bool IsList(ParamType type) {
    return type.base <= ParamType::kDoubles && type.base % 2 == 1;
  }

  Value Default(ParamType type) {
    Value value = Literal();
    if (value.is_number() && type.base == ParamType::kDouble) value = value.number().real();
    if (value.is_number() && IsList(type)) value = Value::List({value});
    Check(HasType(value, type), "a default of the parameter's type");
    return value;
  }

  Value Literal() {
    if (Take("[")) {
      std::vector<Value> items;
      ReadList("]", [&] { items.push_back(Word()); });
      return Value::List(items);
    }
    if (!Take("'")) return Word();
    const std::string_view text = TakeWhile([](unsigned char c) { return c != '\''; });
    Expect("'");
    return text;
  }

  Value Word() {
    Take("");
    const std::string_view word = TakeWhile([](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-' || c == '+';
    });
    if (word == "None") return {};
    if (word == "True" || word == "False") return word == "True";
    if (int64_t integer = 0; IsNumber(word, integer)) return integer;
    if (double real = 0; IsNumber(word, real)) return real;
    for (int i = 0; i <= static_cast<int>(MemoryFormat::kChannelsLast3d); ++i) {
      if (word == Text(static_cast<MemoryFormat>(i))) return static_cast<MemoryFormat>(i);
    }
    const std::optional<DType> dtype = ParseDType(word);
    Check(dtype.has_value(), "a default value");
    return dtype;
  }

  template <class T>
  static bool IsNumber(std::string_view word, T& number) {
    const std::optional<T> read = internal::ReadNumber<T>(word);
    number = read.value_or(0);
    return read.has_value();
  }

  std::string Identifier() {
    Take("");
    const std::string_view name =
        TakeWhile([](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    Check(!name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0, "a name");
    return std::string(name);
  }

  void ReadList(std::string_view close, absl::FunctionRef<void()> read_item) {
    if (Take(close)) return;
    do {
      read_item();
    } while (Take(","));
    Expect(close);
  }

  std::string_view TakeWhile(bool (*belongs)(unsigned char)) {
    const std::string_view taken(rest_.begin(),
                                 std::find_if_not(rest_.begin(), rest_.end(), belongs));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  // Skips spaces, and then `token` if it comes next.
  bool Take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Check(false, Quoted(token));
  }

  void Check(bool found, std::string_view expected) const {
    TM_CHECK_VALUE(found, "schema ", Quoted(text_), " is malformed: expected ", expected,
                   " at column ", text_.size() - rest_.size() + 1);
  }

  std::string_view text_;
  std::string_view rest_;
  bool keyword_only_ = false;
};

}  // namespace

Schema Schema::Parse(std::string_view text, absl::Span<const ParamType> types) {
  return Parser(text).Read(types);
}

void AppendTo(std::string& out, ParamType type) {
  constexpr std::array<std::string_view, ParamType::kAny + 1> kNames = {
      "Tensor", "Tensor[]",     "Tensor|Scalar", "(Tensor|Scalar)[]",
      "Scalar", "Scalar[]",     "SymInt",        "SymInt[]",
      "int",    "int[]",        "float",         "float[]",
      "bool",   "SymBool",      "str",           "ScalarType",
      "Device", "MemoryFormat", "Options",       "Index[]",
      "Any"};
  out += kNames[type.base];
  if (type.optional) out += '?';
}

void AppendTo(std::string& out, const Schema& schema) {
  out += '(';
  for (size_t i = 0; i < schema.params.size(); ++i) {
    const Param& param = schema.params[i];
    if (i > 0) out += ", ";
    if (i == schema.positional_count) out += "*, ";
    if (param.type.base == ParamType::kOptions) {
      out += "ScalarType? dtype=None, Device? device=None, bool requires_grad=False";
      continue;
    }
    out += Text(param.type, " ", param.name);
    if (param.default_value) out += Text("=", *param.default_value);
  }
  out += ')';
}

}  // namespace tensormeta
