// Tables that give each op a rule of one type. Rules stand beside their ops:
//
//   TM_RULE_TABLE(FlopRules, CountFlops, IsLeafOp);              // In a header.
//   TM_RULE(FlopRules, OfProduct, matmul, grouped_matmul);       // After the ops.
//   TM_NO_RULE(FlopRules, "it only moves elements", this_family);
//
// A table is filled as the program starts and never changes afterwards, so any thread may read it.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "tensormeta/meta/op.h"

namespace tensormeta::internal {

// An op, or a family, whose rule is the default of its ops. It holds only an address, since an op
// of another file may not have been constructed yet.
struct RuleKey {
  RuleKey(const OpBase& op) : address(&op) {}
  RuleKey(const OpFamily& family) : address(&family) {}

  const void* address;
};

class RuleTableBase {
 public:
  // Whether an op needs a rule, or a reason for having none. Others may still be given one.
  using Domain = bool (*)(const OpBase& op);

  // The tables that are linked into the program.
  static absl::Span<const RuleTableBase* const> All();

  RuleTableBase(const RuleTableBase&) = delete;
  RuleTableBase& operator=(const RuleTableBase&) = delete;

  std::string_view name() const { return name_; }
  // What TM_NO_RULE gave as the reason, or "".
  std::string_view WhyNone(const OpBase& op) const;
  // A line for each of `ops` that is in the domain with neither a rule nor a reason, or has two.
  std::vector<std::string> Faults(absl::Span<const OpBase* const> ops) const;

  template <class... Keys>
  bool Exempt(std::string_view reason, const Keys&... keys) {
    return Insert(nullptr, reason, {RuleKey(keys)...});
  }

 protected:
  RuleTableBase(std::string_view name, Domain domain);
  ~RuleTableBase() = default;

  bool Insert(const void* rule, std::string_view reason, std::initializer_list<RuleKey> keys);
  const void* FindRule(const OpBase& op) const;

 private:
  struct Entry;
  struct Entries;

  const Entry* FindEntry(const OpBase& op) const;

  std::string_view name_;
  Domain domain_;
  // Never destroyed, like the table: threads may outlive static destructors.
  Entries* entries_;
};

template <class Rule>
class RuleTable final : public RuleTableBase {
 public:
  RuleTable(std::string_view name, Domain domain) : RuleTableBase(name, domain) {}

  // The op's own rule, or that of the op whose in-place or out= form it is, or its family's. Null
  // if the first of those that has an entry has only a reason.
  const Rule* Find(const OpBase& op) const { return static_cast<const Rule*>(FindRule(op)); }

  template <class... Keys>
  bool Add(Rule rule, const Keys&... keys) {
    return Insert(static_cast<const void*>(new Rule(std::move(rule))), {}, {RuleKey(keys)...});
  }
};

}  // namespace tensormeta::internal

// Declares the function `table()`, which gives a RuleTable<Rule>. A test asks for a rule or a
// reason wherever `domain` holds.
#define TM_RULE_TABLE(table, Rule, domain)                                                  \
  inline ::tensormeta::internal::RuleTable<Rule>& table() {                                 \
    static auto* const rules = new ::tensormeta::internal::RuleTable<Rule>(#table, domain); \
    return *rules;                                                                          \
  }                                                                                         \
  static_assert(true, "a semicolon follows")

// TM_RULE(table, rule, ops or families...)
#define TM_RULE(table, ...) \
  [[maybe_unused]] static const bool TM_UNIQUE_NAME(kRule, __LINE__) = table().Add(__VA_ARGS__)

// TM_NO_RULE(table, "reason", ops or families...)
#define TM_NO_RULE(table, ...) \
  [[maybe_unused]] static const bool TM_UNIQUE_NAME(kRule, __LINE__) = table().Exempt(__VA_ARGS__)
