// Writes a sample in the notation that parse.cc reads.
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "attributes.h"
#include "tensormeta/meta/text.h"
#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {
namespace {

std::string Brief(double number) {
  const bool whole = std::abs(number) < 1e15 && number == std::floor(number);
  return whole ? Text(static_cast<int64_t>(number)) : Text(number);
}

template <class Items, class Write>
std::string Joined(const Items& items, std::string_view separator, Write write) {
  std::string out;
  std::string_view gap;
  for (const auto& item : items) {
    out += gap;
    out += write(item);
    gap = separator;
  }
  return out;
}

std::string Commas(Ints integers) {
  return Joined(integers, ",", [](int64_t integer) { return Text(integer); });
}

std::vector<std::string> Attributes(const TensorSpec& spec) {
  std::vector<std::string> words;
  const Domain& domain = spec.domain;
  if (domain.low || domain.high) {
    words.push_back(
        Text(domain.low ? Brief(*domain.low) : "", "..", domain.high ? Brief(*domain.high) : ""));
  }
  if (domain.below) words.push_back(Text("<", *domain.below));
  if (domain.structure != Domain::kUnstructured) {
    words.emplace_back(kStructureNames[domain.structure]);
  }
  if (domain.spread != Domain::kOrdinary) words.emplace_back(kSpreadNames[domain.spread]);
  ForEachFlag(spec, [&](std::string_view word, bool flag) {
    if (flag) words.emplace_back(word);
  });
  const Layout& layout = spec.layout;
  if (!layout.order.empty()) words.push_back(Text("order(", Commas(layout.order), ")"));
  if (layout.strides) words.push_back(Text("strides(", Commas(*layout.strides), ")"));
  if (layout.step != 1) words.push_back(Text("step(", layout.step, ")"));
  if (layout.offset != 0) words.push_back(Text("offset(", layout.offset, ")"));
  if (layout.expanded) words.push_back(Text("expand(", *layout.expanded, ")"));
  if (!spec.device.is_cpu() && !spec.base) words.push_back(Text(spec.device));
  return words;
}

std::string TensorText(const TensorSpec& spec) {
  std::string out = spec.base ? Text("@", *spec.base) : std::string(Name(spec.dtype));
  out += Text("[", Commas(spec.shape), "]");
  if (const std::vector<std::string> words = Attributes(spec); !words.empty()) {
    out += Text("{", Joined(words, " ", [](const std::string& word) { return word; }), "}");
  }
  if (!spec.domain.values.empty()) out += Text("=(", Joined(spec.domain.values, ",", Brief), ")");
  return out;
}

std::string ConstantText(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kNone:
      return "None";
    case Value::Kind::kString:
      return Text("'", value.string(), "'");
    case Value::Kind::kDType:
      return std::string(Name(value.dtype()));
    case Value::Kind::kObject:
      return Text(value);
    case Value::Kind::kDevice:
      return Text("device('", value.device(), "')");
    case Value::Kind::kMemoryFormat: {
      const std::string name = Text(value.memory_format());
      return name.substr(name.rfind('.') + 1);
    }
    default:
      break;
  }
  const Scalar number = value.number();
  if (!number.is_complex()) return Text(number);
  return Text(Brief(number.real()), number.imag() < 0 ? "" : "+", Brief(number.imag()), "j");
}

class Printer {
 public:
  explicit Printer(const Sample& sample) : sample_(sample), seen_(sample.tensors.size()) {}

  std::string List(const std::vector<Argument>& arguments) {
    return Joined(arguments, ", ", [this](const Argument& argument) {
      return argument.keyword.empty() ? One(argument) : Text(argument.keyword, "=", One(argument));
    });
  }

 private:
  std::string One(const Argument& argument) {
    switch (argument.kind) {
      case Argument::kTensor:
        if (seen_[argument.tensor]) return Text("@", argument.tensor);
        seen_[argument.tensor] = true;
        return TensorText(sample_.tensors[argument.tensor]);
      case Argument::kTuple:
        return Text("(", List(argument.items), ")");
      case Argument::kList:
        return Text("list(", List(argument.items), ")");
      case Argument::kNested:
        return Text(argument.constant.string(), "_nested(", List(argument.items), ")");
      case Argument::kSlice: {
        std::string text = Joined(argument.items, ":", [](const Argument& bound) {
          return bound.constant.is_none() ? "" : ConstantText(bound.constant);
        });
        if (text.ends_with(':')) text.pop_back();
        return text;
      }
      case Argument::kEllipsis:
        return "...";
      case Argument::kConstant:
        break;
    }
    return ConstantText(argument.constant);
  }

  const Sample& sample_;
  std::vector<bool> seen_;
};

}  // namespace

void AppendTo(std::string& out, const Sample& sample) {
  out += Printer(sample).List(sample.arguments);
}

}  // namespace tensormeta::opinfo
