#include "symbolic/table.h"

#include <memory>
#include <new>
#include <utility>

namespace tensormeta::algebra {
namespace {

struct EndLoans {
  void operator()(const Loans* loans) const {
    const std::lock_guard lock(TheTable().mutex);
    TheTable().borrowers.erase(loans);
    delete loans;
  }
};

// On the heap, since after a fork the table still lists those of threads that are gone.
thread_local std::unique_ptr<Loans, EndLoans> own_loans;

template <class T>
T* MoveTo(FreshMemory* memory, T& value) {
  return memory != nullptr ? new (memory->Allocate(sizeof(T))) T(std::move(value))
                           : new T(std::move(value));
}

template <class T>
void Destroy(FreshMemory& memory, const T* value) {
  std::destroy_at(value);
  memory.Free(const_cast<T*>(value), sizeof(T));
}

}  // namespace

const Expr* Table::Find(const Expr& candidate) {
  const std::lock_guard lock(mutex);
  const auto position = nodes.find(&candidate);
  return position == nodes.end() ? nullptr : Lend(*position);
}

const Expr* Table::Insert(Expr& candidate) {
  const std::lock_guard lock(mutex);
  if (const auto position = nodes.find(&candidate); position != nodes.end()) return Lend(*position);
  FreshMemory* const place = has_collector ? &memory : nullptr;
  Expr* const fresh = MoveTo(place, candidate);
  fresh->born = place != nullptr ? era.load() : Expr::kForEver;
  if (fresh->symbol != nullptr) {
    fresh->symbol = MoveTo(place, *fresh->symbol);
    fresh->symbol->value = fresh->value();
  }
  nodes.insert(fresh);
  return Lend(fresh);
}

void Table::Free(const Expr* expr) {
  if (expr->symbol != nullptr) Destroy(memory, expr->symbol);
  Destroy(memory, expr);
}

const Expr* Table::Lend(const Expr* expr) {
  if (expr->born == Expr::kForEver) return expr;
  if (own_loans == nullptr) {
    own_loans.reset(new Loans);
    borrowers.insert(own_loans.get());
  }
  if (own_loans->exprs.empty()) own_loans->since = era;
  own_loans->exprs.insert(expr);
  expr->reached = era;
  return expr;
}

Table& TheTable() {
  // Never destroyed: other threads may still be tracing at exit.
  static auto* const table = new Table;
  return *table;
}

Loans* LoansOfThisThread() { return own_loans.get(); }

}  // namespace tensormeta::algebra
