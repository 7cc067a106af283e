#include "meta/internal/collection.h"

#include <algorithm>
#include <mutex>

#include "symbolic/memo.h"
#include "symbolic/table.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/graph.h"

namespace tensormeta {
namespace {

using algebra::Table;
using algebra::TheTable;
using ExprSet = absl::flat_hash_set<const Expr*>;

// How many expressions may be made between two collections, at least: about 2 MB of them.
constexpr size_t kLeastAllowance = 8192;
// Marking this many values takes about as long as making an expression.
constexpr size_t kValuesForOne = 32;

bool InsideTrace() { return context.recorder != nullptr || context.symbols != nullptr; }

// This thread's memos hold what it was lent, so the two go together.
void ReturnLoans() {
  algebra::Loans* loans = algebra::LoansOfThisThread();
  if (loans == nullptr || loans->exprs.empty()) return;
  loans->exprs.clear();
  algebra::Memo<SymInt>::Forget();
  algebra::Memo<SymBool>::Forget();
  algebra::Memo<Scalar>::Forget();
}

void AddWithParts(const Expr* expr, ExprSet& exprs) {
  if (!exprs.insert(expr).second) return;
  expr->ForEachChild([&](const Expr* child) { AddWithParts(child, exprs); });
}

// Frees what was not reached in the present era, nor in one of `open_eras`.
void Sweep(Table& table, const std::vector<uint32_t>& open_eras) {
  std::vector<const Expr*> unreached;
  ExprSet spared;
  for (const Expr* expr : table.nodes) {
    if (expr->reached == table.era) continue;
    const auto was_in_sight = [&](uint32_t era) {
      return expr->born <= era && era <= expr->reached;
    };
    if (expr->born == Expr::kForEver || std::ranges::any_of(open_eras, was_in_sight)) {
      AddWithParts(expr, spared);
    } else {
      unreached.push_back(expr);
    }
  }
  std::erase_if(unreached, [&](const Expr* expr) { return spared.contains(expr); });
  for (const Expr* expr : unreached) table.nodes.erase(expr);
  for (const Expr* expr : unreached) table.Free(expr);
  table.nodes.rehash(0);
}

}  // namespace

void Marker::Keep(const Value& value) {
  if (value.is_tensor()) return Keep(value.tensor());
  ++values_seen_;
  if (value.is_number()) {
    if (!value.is_plain_number() && !value.number().is_constant()) KeepExpr(value.number().expr());
    return;
  }
  for (const SymInt number : value.sym_ints()) {
    if (!number.is_constant()) KeepExpr(number.expr());
  }
  for (const Tensor& tensor : value.tensors()) Keep(tensor);
  for (const Value& item : value.list()) Keep(item);
  if (value.kind() == Value::Kind::kIndices) {
    for (const Index& index : value.indices()) {
      Keep(index.tensor);
      for (const Value& number : {Value(index.integer), Value(index.slice.start),
                                  Value(index.slice.stop), Value(index.slice.step)}) {
        Keep(number);
      }
    }
  } else if (const auto* object = value.object<Object>()) {
    for (const Value& part : object->parts()) Keep(part);
    // Its nodes are in an arena, which is a root.
    if (const auto* graph = value.object<Graph>()) {
      for (const Tensor& tensor : graph->inputs()) Keep(tensor);
      for (const Tensor& tensor : graph->outputs()) Keep(tensor);
      Keep(graph->premise());
    }
  }
}

void Marker::Keep(const Tensor& tensor) {
  if (!tensor.defined()) return;
  ++values_seen_;
  KeepLayout(tensor);
  KeepLayout(tensor.Owner());
  if (const std::vector<Scalar>* elements = tensor.storage().known_values) {
    for (const Scalar& element : *elements) {
      if (!element.is_constant()) KeepExpr(element.expr());
    }
  }
}

void Marker::KeepLayout(const Tensor& tensor) {
  const SymInt offset = tensor.offset();
  for (const SymInts numbers : {tensor.shape(), tensor.strides(), SymInts(&offset, 1)}) {
    for (const SymInt number : numbers) {
      if (!number.is_constant()) KeepExpr(number.expr());
    }
  }
}

void Marker::KeepExpr(const Expr* expr) {
  // The memory of a freed one may be read-only.
  if (expr->reached == era_ || expr->is_freed()) return;
  expr->reached = era_;
  ++kept_;
  expr->ForEachChild([this](const Expr* child) { KeepExpr(child); });
}

void AddRoot(const void* holder, void (*mark)(const void* holder, Marker& marker)) {
  Table& table = TheTable();
  if (!table.has_collector) return;
  const std::lock_guard lock(table.mutex);
  table.roots.emplace(holder, mark);
}

void RemoveRoot(const void* holder) {
  Table& table = TheTable();
  if (!table.has_collector) return;
  const std::lock_guard lock(table.mutex);
  table.roots.erase(holder);
}

Collector::Collector() : due_at_(CountExpressions() + kLeastAllowance) {
  TheTable().has_collector = true;
}

Collector::~Collector() {
  Table& table = TheTable();
  const std::lock_guard lock(table.mutex);
  table.has_collector = false;
  table.roots.clear();
}

void Collector::Collect() {
  if (InsideTrace()) return;
  Table& table = TheTable();
  const std::lock_guard lock(table.mutex);
  ReturnLoans();
  Marker marker(++table.era);
  for (const auto& [holder, mark] : table.roots) mark(holder, marker);
  // Loans are mostly garbage, so they earn no allowance.
  const size_t allowance =
      std::max({kLeastAllowance, marker.kept_, marker.values_seen_ / kValuesForOne});
  for (const algebra::Loans* loans : table.borrowers) {
    for (const Expr* expr : loans->exprs) marker.KeepExpr(expr);
  }
  Sweep(table, marker.eras_);
  due_at_ = table.nodes.size() + allowance;
}

void Collector::CollectIfDue() {
  if (InsideTrace()) return;
  const Table& table = TheTable();
  if (table.nodes.size() >= due_at_) return Collect();
  const algebra::Loans* loans = algebra::LoansOfThisThread();
  if (loans != nullptr && loans->since != table.era) ReturnLoans();
}

size_t CountExpressions() {
  const std::lock_guard lock(TheTable().mutex);
  return TheTable().nodes.size();
}

}  // namespace tensormeta
