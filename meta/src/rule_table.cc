#include "meta/internal/rule_table.h"

#include "absl/container/flat_hash_map.h"

namespace tensormeta::internal {
namespace {

std::vector<const RuleTableBase*>& Tables() {
  static auto* const tables = new std::vector<const RuleTableBase*>;
  return *tables;
}

}  // namespace

struct RuleTableBase::Entry {
  const void* rule = nullptr;
  std::string_view reason;
  // Nothing can be raised while the program starts, so Faults reports it.
  bool repeated = false;
};

struct RuleTableBase::Entries {
  absl::flat_hash_map<const void*, Entry> by_address;
};

absl::Span<const RuleTableBase* const> RuleTableBase::All() { return Tables(); }

RuleTableBase::RuleTableBase(std::string_view name, Domain domain)
    : name_(name), domain_(domain), entries_(new Entries) {
  Tables().push_back(this);
}

bool RuleTableBase::Insert(const void* rule, std::string_view reason,
                           std::initializer_list<RuleKey> keys) {
  for (const RuleKey key : keys) {
    const auto [entry, is_new] = entries_->by_address.try_emplace(key.address, Entry{rule, reason});
    entry->second.repeated = !is_new;
  }
  return true;
}

const RuleTableBase::Entry* RuleTableBase::FindEntry(const OpBase& op) const {
  for (const RuleKey key : {RuleKey(op), RuleKey(op.plain()), RuleKey(op.family())}) {
    const auto found = entries_->by_address.find(key.address);
    if (found != entries_->by_address.end()) return &found->second;
  }
  return nullptr;
}

const void* RuleTableBase::FindRule(const OpBase& op) const {
  const Entry* entry = FindEntry(op);
  return entry != nullptr ? entry->rule : nullptr;
}

std::string_view RuleTableBase::WhyNone(const OpBase& op) const {
  const Entry* entry = FindEntry(op);
  return entry != nullptr ? entry->reason : std::string_view();
}

std::vector<std::string> RuleTableBase::Faults(absl::Span<const OpBase* const> ops) const {
  std::vector<std::string> faults;
  for (const OpBase* op : ops) {
    const Entry* entry = FindEntry(*op);
    if (entry != nullptr ? !entry->repeated : !domain_(*op)) continue;
    const std::string& overload = op->schema().overload;
    faults.push_back(Text(name_, entry != nullptr ? " has two entries for " : " has no entry for ",
                          op->path(), overload.empty() ? "" : ".", overload, " (family ",
                          op->family().name, ")"));
  }
  return faults;
}

}  // namespace tensormeta::internal
