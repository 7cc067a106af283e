#include "symbolic/expr.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "symbolic/ranges.h"
#include "symbolic/table.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {

void Expr::ForEachChild(absl::FunctionRef<void(const Expr*)> visit) const {
  for (const algebra::Term& term : polynomial.terms()) {
    for (const Expr* factor : term.factors) visit(factor);
  }
  for (const Scalar& operand : operands) {
    if (!operand.is_constant()) visit(operand.expr());
  }
}

namespace algebra {
namespace {

template <class T>
int Order(const T& a, const T& b) {
  if (a < b) return -1;
  return b < a ? 1 : 0;
}

auto Declaration(const Symbol& symbol) {
  return std::tie(symbol.name, symbol.from_data, symbol.range.min, symbol.range.max,
                  symbol.range.example);
}

auto Bits(const Scalar& constant) {
  return std::tuple(constant.kind(), constant.is_integral() ? constant.integer() : 0,
                    std::bit_cast<uint64_t>(constant.real()),
                    std::bit_cast<uint64_t>(constant.imag()));
}

// Not seeded by the process, since typical values derive from it.
size_t HashOf(const Expr& expr) {
  uint64_t hash = static_cast<uint64_t>(expr.kind);
  const auto mix = [&hash](uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  };
  if (expr.symbol) {
    for (const char letter : expr.symbol->name) mix(letter);
    const DimOptions& range = expr.symbol->range;
    for (const auto& number : {range.min, range.max, range.example}) mix(number.value_or(-1));
  }
  for (const Term& term : expr.polynomial.terms()) mix(static_cast<uint64_t>(term.coefficient));
  for (const Scalar& operand : expr.operands) {
    if (!operand.is_constant()) continue;
    mix(operand.is_integral() ? operand.integer() : std::bit_cast<int64_t>(operand.real()));
  }
  expr.ForEachChild([&mix](const Expr* child) { mix(Live(child).hash); });
  return hash;
}

void Summarize(Expr& expr) {
  expr.from_data = expr.symbol && expr.symbol->from_data;
  expr.ForEachChild([&expr](const Expr* child) {
    expr.size += child->size;
    expr.depth = std::max(expr.depth, child->depth + 1);
    expr.from_data |= child->from_data;
  });
  CheckExprSize(expr.size);
  TM_CHECK_AS(kUnsupported, expr.depth <= kMaxExprDepth,
              "a symbolic expression is nested more than ", kMaxExprDepth,
              " deep. Make the sizes that it is built from constant, or narrow their ranges");
  expr.range = DeclaredRange(expr);
  expr.typical = TypicalValue(expr);
}

const Expr* InternNode(Expr candidate) {
  candidate.hash = HashOf(candidate);
  if (const Expr* known = TheTable().Find(candidate)) return known;
  // Outside the table's lock, since reading an operand may intern it.
  Summarize(candidate);
  return TheTable().Insert(candidate);
}

}  // namespace

void FailFreed() {
  TM_FAIL(kUnsupported,
          "a symbolic expression was used after it had been freed, which is a bug in tensormeta. "
          "To avoid it, keep the traces and proxies that it came from");
}

void CheckExprSize(size_t size) {
  TM_CHECK_AS(kUnsupported, size <= kMaxExprSize, "a symbolic expression has grown beyond ",
              kMaxExprSize,
              " parts. Make the sizes that it is built from constant, or narrow their ranges");
}

const Expr* Intern(Kind kind, NumberKind type, std::vector<Scalar> operands) {
  return InternNode({.kind = kind, .type = type, .operands = std::move(operands)});
}

const Expr* Intern(Symbol symbol, NumberKind type) {
  return InternNode({.type = type, .symbol = &symbol});
}

const Expr* InternPolynomial(Polynomial polynomial) {
  if (!polynomial.FitsInt64()) FailOverflow();
  return InternNode({.kind = Kind::kPolynomial, .polynomial = std::move(polynomial)});
}

SymInt Intern(Polynomial polynomial) {
  if (polynomial.is_constant()) return Narrow(polynomial.constant());
  const Term& first = polynomial.terms()[0];
  if (polynomial.terms().size() == 1 && first.coefficient == 1 && first.lone_atom() != nullptr) {
    return SymInt(first.lone_atom());
  }
  return SymInt(InternPolynomial(std::move(polynomial)));
}

int Compare(const Expr* a, const Expr* b) {
  if (a == b) return 0;
  if (Live(a).kind != Live(b).kind) return Order(a->kind, b->kind);
  if (a->type != b->type) return Order(a->type, b->type);
  if (a->symbol) {
    if (const int order = a->symbol->name.compare(b->symbol->name)) return order;
    return Order(Declaration(*a->symbol), Declaration(*b->symbol));
  }
  if (a->operands.size() != b->operands.size())
    return Order(a->operands.size(), b->operands.size());
  for (size_t i = 0; i < a->operands.size(); ++i) {
    if (const int order = Compare(a->operands[i], b->operands[i])) return order;
  }
  return Compare(a->polynomial, b->polynomial);
}

int Compare(const Scalar& a, const Scalar& b) {
  if (a.is_constant() != b.is_constant()) return a.is_constant() ? 1 : -1;
  return a.is_constant() ? Order(Bits(a), Bits(b)) : Compare(a.expr(), b.expr());
}

bool Mentions(const Scalar& whole, const Expr* part) {
  if (whole.is_constant()) return false;
  bool found = whole.expr() == part;
  if (Live(whole.expr()).depth > part->depth) {
    whole.expr()->ForEachChild(
        [&](const Expr* child) { found = found || Mentions(child->value(), part); });
  }
  return found;
}

}  // namespace algebra
}  // namespace tensormeta
