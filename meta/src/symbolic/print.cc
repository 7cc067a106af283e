// Prints expressions as Python.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "symbolic/expr.h"
#include "tensormeta/meta/text.h"

namespace tensormeta {
namespace algebra {
namespace {

// Python's precedences, loosest first.
enum Level : uint8_t {
  kChoice,
  kEither,
  kBoth,
  kComparison,
  kSum,
  kProduct,
  kUnary,
  kPower,
  kAtom
};

struct Printed {
  std::string text;
  Level level = kAtom;

  // As an operand in a place that needs at least `needed`.
  std::string At(Level needed) const { return level < needed ? "(" + text + ")" : text; }
};

Printed Print(const Expr& expr);

std::string Digits(Wide magnitude) { return std::to_string(static_cast<uint64_t>(magnitude)); }

std::string FloatLiteral(double value) {
  return std::isfinite(value) ? Text(value) : Text("float(\"", value, "\")");
}

Printed Print(const Scalar& value) {
  if (!value.is_constant()) return Print(Live(value.expr()));
  if (value.is_complex()) {
    return {Text("complex(", FloatLiteral(value.real()), ", ", FloatLiteral(value.imag()), ")")};
  }
  const std::string text = value.is_float() ? FloatLiteral(value.real()) : Text(value);
  return {text, text[0] == '-' ? kUnary : kAtom};
}

// Without its sign.
Printed PrintMagnitude(const Term& term) {
  const Wide magnitude = Magnitude(term.coefficient);
  if (term.factors.empty()) return {Digits(magnitude)};
  if (magnitude == 1 && term.lone_atom() != nullptr) return Print(*term.lone_atom());
  std::string text = magnitude == 1 ? "" : Digits(magnitude);
  for (size_t i = 0, next = 0; i < term.factors.size(); i = next) {
    while (next < term.factors.size() && term.factors[next] == term.factors[i]) ++next;
    if (!text.empty()) text += '*';
    text += Print(*term.factors[i]).At(kAtom);
    if (next - i > 1) text += Text("**", next - i);
  }
  return {text, kProduct};
}

Printed Print(const Polynomial& sum) {
  if (sum.is_zero()) return {"0"};
  // (n + 1) // 2 - 1 is shorter as (n - 1) // 2.
  const Expr* atom = sum.lone_atom();
  if (atom != nullptr && atom->kind == Kind::kFloorDiv && sum.terms()[0].coefficient == 1 &&
      atom->operands[1].is_constant() && atom->expanded(0).constant() != 0) {
    const Polynomial numerator = atom->expanded(0) + atom->expanded(1) * sum.constant();
    if (numerator.FitsInt64()) {
      return {Text(Print(numerator).At(kProduct), " // ", atom->operands[1]), kProduct};
    }
  }
  // Starts with a positive term if there is one: 10 - i.
  std::vector<const Term*> terms;
  bool has_positive = false;
  for (const Term& term : sum.terms()) {
    const bool leads = term.coefficient > 0 && !std::exchange(has_positive, true);
    terms.insert(leads ? terms.begin() : terms.end(), &term);
  }
  Printed result = PrintMagnitude(*terms[0]);
  if (!has_positive) {
    const bool is_product = terms[0]->lone_atom() == nullptr || terms[0]->coefficient != -1;
    result = {"-" + result.At(is_product ? kProduct : kUnary), is_product ? kProduct : kUnary};
  }
  if (terms.size() == 1) return result;
  result = {result.At(kSum), kSum};
  for (size_t i = 1; i < terms.size(); ++i) {
    result.text += terms[i]->coefficient > 0 ? " + " : " - ";
    result.text += PrintMagnitude(*terms[i]).At(kProduct);
  }
  return result;
}

// With the negative terms on the right: n > m, not n - m >= 1.
Printed PrintRelation(const Expr& relation) {
  std::vector<Term> positive = relation.expanded(0).terms();
  std::erase_if(positive, [](const Term& term) { return term.coefficient < 0; });
  const Polynomial left = Polynomial::Of(std::move(positive));
  Polynomial right = left - relation.expanded(0) + relation.expanded(1);
  std::string_view sign = relation.kind == Kind::kEqual ? " == " : " != ";
  if (relation.kind == Kind::kAtLeast) {
    const bool strict = right.constant() == 1 && !right.is_constant();
    sign = strict ? " > " : " >= ";
    if (strict) right = right - 1;
  } else if (relation.kind == Kind::kAtMost) {
    const bool strict = right.constant() == -1;
    sign = strict ? " < " : " <= ";
    if (strict) right = right + 1;
  }
  return {Text(Print(left).At(kSum), sign, Print(right).At(kSum)), kComparison};
}

std::string Joined(const Expr& expr, std::string_view separator, Level needed) {
  std::string text;
  for (const Scalar& operand : expr.operands) {
    if (!text.empty()) text += separator;
    text += Print(operand).At(needed);
  }
  return text;
}

Printed Print(const Expr& expr) {
  const auto operand = [&expr](size_t i, Level needed) {
    return Print(expr.operands[i]).At(needed);
  };
  const auto call = [&expr](std::string_view name) {
    return Printed{Text(name, "(", Joined(expr, ", ", kChoice), ")")};
  };
  const auto infix = [&operand](std::string_view sign, Level level) {
    const auto tighter = static_cast<Level>(level + 1);
    return Printed{
        Text(operand(0, level == kComparison ? tighter : level), sign, operand(1, tighter)), level};
  };
  switch (expr.kind) {
    case Kind::kSymbol:
      return {expr.symbol->name};
    case Kind::kPolynomial:
      return Print(expr.polynomial);
    case Kind::kFloorDiv:
      return infix(" // ", kProduct);
    case Kind::kMod:
      return infix(" % ", kProduct);
    case Kind::kMin:
      return call("min");
    case Kind::kMax:
      return call("max");
    case Kind::kSelect:
      if (expr.operands[1].Is(1) && expr.operands[2].Is(0)) {
        return {Text("int(", operand(0, kChoice), ")")};
      }
      return {Text(operand(1, kEither), " if ", operand(0, kEither), " else ", operand(2, kChoice)),
              kChoice};
    case Kind::kFloor:
      return call("math.floor");
    case Kind::kCeil:
      return call("math.ceil");
    case Kind::kTruncate:
      return call("int");
    case Kind::kPower:
      return {Text(operand(0, kAtom), "**", operand(1, kUnary)), kPower};
    case Kind::kAtLeast:
    case Kind::kAtMost:
    case Kind::kEqual:
    case Kind::kNotEqual:
      return PrintRelation(expr);
    case Kind::kFloatLess:
      return infix(" < ", kComparison);
    case Kind::kFloatAtMost:
      return infix(" <= ", kComparison);
    case Kind::kFloatEqual:
      return infix(" == ", kComparison);
    case Kind::kNot:
      if (expr.operands[0].expr()->kind == Kind::kFloatEqual) {
        return {Joined(*expr.operands[0].expr(), " != ", kSum), kComparison};
      }
      return {"not " + operand(0, kComparison), kBoth};
    case Kind::kAnd:
      return {Joined(expr, " and ", kBoth), kBoth};
    case Kind::kOr:
      return {Joined(expr, " or ", kComparison), kEither};
    case Kind::kToFloat:
      return call("float");
    case Kind::kAdd:
      return infix(" + ", kSum);
    case Kind::kSubtract:
      return infix(" - ", kSum);
    case Kind::kMultiply:
      return infix(" * ", kProduct);
    case Kind::kDivide:
      return infix(" / ", kProduct);
    case Kind::kNegate:
      return {"-" + operand(0, kPower), kUnary};
    case Kind::kSquareRoot:
      return call("math.sqrt");
  }
  return {};
}

// As in Python's complex numbers, whose whole parts have no ".0".
std::string ComplexPart(double part) {
  std::string text = Text(part);
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return text;
}

}  // namespace
}  // namespace algebra

void AppendTo(std::string& out, const Scalar& value) {
  if (!value.is_constant()) {
    out += algebra::Print(algebra::Live(value.expr())).text;
  } else if (value.is_bool()) {
    AppendTo(out, value.integer() != 0);
  } else if (value.is_above_int64()) {
    out += std::to_string(static_cast<uint64_t>(value.integer()));
  } else if (value.is_int()) {
    AppendInteger(out, value.integer());
  } else if (value.is_float()) {
    AppendTo(out, value.real());
  } else if (const std::string imag = algebra::ComplexPart(value.imag());
             value.real() == 0 && !std::signbit(value.real())) {
    out += imag + "j";
  } else {
    out += Text("(", algebra::ComplexPart(value.real()), imag[0] == '-' ? "" : "+", imag, "j)");
  }
}

void AppendTo(std::string& out, SymInt value) { AppendTo(out, Scalar(value)); }

void AppendTo(std::string& out, SymBool value) { AppendTo(out, Scalar(value)); }

}  // namespace tensormeta
