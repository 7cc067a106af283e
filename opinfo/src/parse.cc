// Reads the notation for calls.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "attributes.h"
#include "meta/internal/read_number.h"
#include "opinfo/internal/functions.h"
#include "tensormeta/meta/error.h"
#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {
namespace {

using Parts = std::vector<std::string_view>;

constexpr size_t kMaxCalls = 1024;
constexpr int kMaxDepth = 16;

std::string_view Trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// Cuts at each of `separators` that is outside brackets and quotes.
Parts Split(std::string_view text, std::string_view separators) {
  Parts parts;
  size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '\'') quoted = !quoted;
    if (quoted) continue;
    if (letter == '(' || letter == '[' || letter == '{') ++depth;
    if (letter == ')' || letter == ']' || letter == '}') --depth;
    if (depth == 0 && separators.find(letter) != std::string_view::npos) {
      parts.push_back(Trim(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  parts.push_back(Trim(text.substr(start)));
  return parts;
}

Parts Items(std::string_view text, std::string_view separators = ",") {
  Parts parts = Split(text, separators);
  std::erase(parts, "");
  return parts;
}

// What `text` has between `opening` and a closing parenthesis.
std::optional<std::string_view> Inside(std::string_view text, std::string_view opening) {
  if (!text.starts_with(opening) || !text.ends_with(')')) return std::nullopt;
  return text.substr(opening.size(), text.size() - opening.size() - 1);
}

template <class T>
std::optional<T> Read(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return internal::ReadNumber<T>(text);
}

std::optional<Scalar> ReadNumber(std::string_view text) {
  if (text == "True" || text == "False") return text == "True";
  if (const auto integer = Read<int64_t>(text)) return *integer;
  if (const auto large = Read<uint64_t>(text)) return Scalar::Unsigned(*large);
  if (const auto real = Read<double>(text)) return *real;
  if (!text.ends_with('j')) return std::nullopt;
  text.remove_suffix(1);
  for (size_t cut = 0; cut < text.size(); ++cut) {
    if (cut > 0 && text[cut] != '+' && text[cut] != '-') continue;
    const auto real = cut == 0 ? 0.0 : Read<double>(text.substr(0, cut));
    const auto imag = Read<double>(text.substr(cut));
    if (real && imag) return Scalar::Complex(*real, *imag);
  }
  return std::nullopt;
}

std::optional<MemoryFormat> ReadFormat(std::string_view text) {
  if (text == "contiguous_format") return MemoryFormat::kContiguous;
  if (text == "preserve_format") return MemoryFormat::kPreserve;
  if (text == "channels_last") return MemoryFormat::kChannelsLast;
  if (text == "channels_last_3d") return MemoryFormat::kChannelsLast3d;
  return std::nullopt;
}

// Removes a leading `name=` from `text`, and returns the name.
std::string_view TakeKeyword(std::string_view& text) {
  const auto* end = std::ranges::find_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; });
  if (end == text.begin() || end == text.end() || *end != '=') return "";
  const std::string_view keyword(text.begin(), end);
  text.remove_prefix(keyword.size() + 1);
  return keyword;
}

// Reads the text once for each way of choosing among its alternatives.
class Parser {
 public:
  Parser(std::string_view text, DType dtype) : text_(text), dtype_(dtype) {}

  std::vector<Sample> All() {
    std::vector<Sample> samples;
    do {
      Expect(samples.size() < kMaxCalls, "fewer alternatives", text_);
      sample_ = {.dtype = dtype_};
      next_choice_ = 0;
      sample_.arguments = Arguments(text_, 0);
      samples.push_back(std::move(sample_));
    } while (Advance());
    return samples;
  }

 private:
  struct Choice {
    size_t taken = 0;
    size_t count = 0;
  };

  void Expect(bool condition, std::string_view expected, std::string_view found) const {
    TM_CHECK_VALUE(condition, "expected ", expected, " at ", Quoted(found), " in the call ",
                   Quoted(text_));
  }

  bool Advance() {
    while (!choices_.empty() && ++choices_.back().taken == choices_.back().count)
      choices_.pop_back();
    return !choices_.empty();
  }

  std::string_view Choose(std::string_view text) {
    const Parts alternatives = Split(text, "|");
    if (alternatives.size() == 1) return text;
    if (next_choice_ == choices_.size()) choices_.push_back({0, alternatives.size()});
    return alternatives[choices_[next_choice_++].taken];
  }

  std::vector<Argument> Arguments(std::string_view list, int depth) {
    Expect(depth < kMaxDepth, "less nesting", list);
    std::vector<Argument> arguments;
    for (std::string_view text : Items(list)) {
      std::string_view keyword = TakeKeyword(text);
      text = Choose(text);
      if (const std::string_view own = TakeKeyword(text); !own.empty()) keyword = own;
      if (text == "_") continue;
      Expect(keyword.empty() || depth == 0, "no keyword inside a tuple", keyword);
      Expect(!keyword.empty() || arguments.empty() || arguments.back().keyword.empty(),
             "no positional argument after a keyword", text);
      arguments.push_back(ReadArgument(text, depth));
      arguments.back().keyword = keyword;
    }
    return arguments;
  }

  Argument ReadArgument(std::string_view text, int depth) {
    if (text == "...") return {.kind = Argument::kEllipsis};
    if (const Parts bounds = Split(text, ":"); bounds.size() > 1) {
      Expect(bounds.size() <= 3, "a slice", text);
      Argument slice{.kind = Argument::kSlice, .items = std::vector<Argument>(3)};
      for (size_t i = 0; i < bounds.size(); ++i) {
        if (!bounds[i].empty()) slice.items[i].constant = Integer(bounds[i]);
      }
      return slice;
    }
    if (const auto items = Inside(text, "(")) {
      return {.kind = Argument::kTuple, .items = Arguments(*items, depth + 1)};
    }
    if (const auto items = Inside(text, "list(")) {
      return {.kind = Argument::kList, .items = Arguments(*items, depth + 1)};
    }
    for (const std::string_view layout : {"strided", "jagged"}) {
      if (const auto items = Inside(text, Text(layout, "_nested("))) {
        return {
            .kind = Argument::kNested, .constant = layout, .items = Arguments(*items, depth + 1)};
      }
    }
    if (!text.starts_with('\'') && text.find_first_of("[@") != std::string_view::npos) {
      return {.kind = Argument::kTensor, .tensor = ReadTensor(text)};
    }
    return {.constant = Constant(text)};
  }

  Value Constant(std::string_view text) const {
    if (text == "None") return {};
    if (text.size() > 1 && text.starts_with('\'') && text.ends_with('\'')) {
      return text.substr(1, text.size() - 2);
    }
    if (const auto name = Inside(text, "device('"); name && name->ends_with('\'')) {
      return Device::Parse(name->substr(0, name->size() - 1));
    }
    if (const auto name = Inside(text, "fn(")) return Value::Make<SampleFunction>(*name);
    if (const auto number = ReadNumber(text)) return *number;
    if (const auto format = ReadFormat(text)) return *format;
    return ReadDType(text);
  }

  DType ReadDType(std::string_view text) const {
    if (text == "same") return dtype_;
    if (text == "real") return RealType(dtype_);
    if (text == "complex") {
      return dtype_ == kFloat64 || IsComplex(dtype_) ? ComplexType(dtype_) : kComplex64;
    }
    const std::optional<DType> dtype = ParseDType(text);
    Expect(dtype.has_value(), "a constant or a dtype", text);
    return *dtype;
  }

  int64_t Integer(std::string_view text) const {
    const auto integer = Read<int64_t>(text);
    Expect(integer.has_value(), "an integer", text);
    return *integer;
  }

  double Real(std::string_view text) const {
    const auto number = ReadNumber(text);
    Expect(number && !number->is_complex(), "a real number", text);
    return number->real();
  }

  int64_t Natural(std::string_view text) const {
    const int64_t integer = Integer(text);
    Expect(integer >= 0, "an integer that is not negative", text);
    return integer;
  }

  Dims Naturals(std::string_view list) const {
    Dims integers;
    for (const std::string_view item : Items(list)) integers.push_back(Natural(item));
    return integers;
  }

  size_t EarlierTensor(std::string_view reference) const {
    const auto position = static_cast<size_t>(Natural(reference.substr(1)));
    Expect(position < sample_.tensors.size(), "an earlier tensor", reference);
    return position;
  }

  size_t ReadTensor(std::string_view text) {
    const size_t open = text.find('[');
    if (open == std::string_view::npos) return EarlierTensor(text);
    const size_t close = text.find(']', open);
    Expect(close != std::string_view::npos, "a closing bracket", text);

    TensorSpec spec{.shape = Naturals(text.substr(open + 1, close - open - 1)), .dtype = dtype_};
    if (const std::string_view head = text.substr(0, open); head.starts_with('@')) {
      const size_t position = EarlierTensor(head);
      const TensorSpec& other = sample_.tensors[position];
      spec.base = other.base.value_or(position);
      spec.dtype = other.dtype;
      spec.device = other.device;
      spec.swept = false;
    } else if (!head.empty()) {
      spec.dtype = ReadDType(head);
      spec.swept = false;
    }
    ReadSuffixes(text.substr(close + 1), spec);
    sample_.tensors.push_back(std::move(spec));
    return sample_.tensors.size() - 1;
  }

  // Attributes in braces and values after an equals sign, in either order.
  void ReadSuffixes(std::string_view text, TensorSpec& spec) const {
    while (!text.empty()) {
      const bool braces = text.starts_with('{');
      const size_t end = braces ? text.find('}') : std::min(text.find('{'), text.size());
      Expect(braces ? end != std::string_view::npos : text.starts_with('='),
             "attributes in braces, or values", text);
      const std::string_view body = text.substr(1, end - 1);
      if (braces) {
        for (const std::string_view word : Items(body, ", ")) ReadAttribute(word, spec);
      } else {
        for (const std::string_view item : Items(Inside(body, "(").value_or(body))) {
          spec.domain.values.push_back(Real(item));
        }
      }
      text.remove_prefix(braces ? end + 1 : end);
    }
  }

  void ReadAttribute(std::string_view word, TensorSpec& spec) const {
    bool is_flag = false;
    ForEachFlag(spec, [&](std::string_view name, bool& flag) {
      if (name == word) is_flag = flag = true;
    });
    if (is_flag || ReadDomain(word, spec) || ReadLayout(word, spec)) return;
    Expect(word == "cpu" || word == "meta" || word.starts_with("cuda"), "an attribute", word);
    spec.device = Device::Parse(word);
  }

  bool ReadDomain(std::string_view word, TensorSpec& spec) const {
    Domain& domain = spec.domain;
    if (const auto* name = std::ranges::find(kStructureNames, word);
        name != kStructureNames.end()) {
      domain.structure = static_cast<Domain::Structure>(name - kStructureNames.begin());
    } else if (const auto* spread = std::ranges::find(kSpreadNames, word);
               spread != kSpreadNames.end()) {
      domain.spread = static_cast<Domain::Spread>(spread - kSpreadNames.begin());
    } else if (word == "positive") {
      domain.low = 0.25;
    } else if (word == "prob") {
      domain.low = 0.0625;
      domain.high = 0.9375;
    } else if (word.starts_with('<')) {
      domain.below = Natural(word.substr(1));
    } else if (const size_t dots = word.find(".."); dots != std::string_view::npos) {
      if (dots > 0) domain.low = Real(word.substr(0, dots));
      if (dots + 2 < word.size()) domain.high = Real(word.substr(dots + 2));
      Expect(!domain.low || !domain.high || *domain.low <= *domain.high, "a rising range", word);
    } else {
      return false;
    }
    return true;
  }

  bool ReadLayout(std::string_view word, TensorSpec& spec) const {
    Layout& layout = spec.layout;
    if (word == "channels_last") {
      Expect(spec.rank() >= 2, "a tensor with channels", word);
      layout.order = ChannelsLastOrder(spec.rank());
    } else if (const auto order = Inside(word, "order(")) {
      layout.order = Naturals(*order);
      Dims dims(spec.rank());
      std::iota(dims.begin(), dims.end(), 0);
      Expect(std::ranges::is_permutation(layout.order, dims), "each dimension once", word);
    } else if (const auto strides = Inside(word, "strides(")) {
      layout.strides = Naturals(*strides);
      Expect(layout.strides->size() == spec.shape.size(), "a stride for each dimension", word);
    } else if (const auto step = Inside(word, "step(")) {
      layout.step = Natural(*step);
    } else if (const auto offset = Inside(word, "offset(")) {
      layout.offset = Natural(*offset);
    } else if (const auto dim = Inside(word, "expand(")) {
      layout.expanded = Natural(*dim);
      Expect(*layout.expanded < spec.rank(), "one of the tensor's dimensions", word);
    } else {
      return false;
    }
    return true;
  }

  std::string_view text_;
  DType dtype_;
  Sample sample_;
  std::vector<Choice> choices_;
  size_t next_choice_ = 0;
};

}  // namespace

std::vector<Sample> ParseSamples(std::string_view text, DType dtype) {
  return Parser(text, dtype).All();
}

}  // namespace tensormeta::opinfo
