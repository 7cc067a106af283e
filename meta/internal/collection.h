// Frees the expressions that nothing holds any more, in a process that can say what it holds.
//
// Handles are plain words, so whatever keeps one from one trace to the next must be a root. Within
// a trace, or between two calls of CollectIfDue on its thread, a handle needs nothing. The address
// of a freed expression is never used again, so a handle that was overlooked raises an Error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tensormeta/meta/value.h"

namespace tensormeta {

// What a root shows its expressions to.
class Marker {
 public:
  void Keep(const Value& value);
  // Its layout, that of its storage, and the values that it carries.
  void Keep(const Tensor& tensor);
  // All that existed and could be reached at any time in an era. See algebra::Table.
  void KeepEra(uint32_t era) { eras_.push_back(era); }

 private:
  friend class Collector;

  explicit Marker(uint32_t era) : era_(era) {}
  void KeepExpr(const Expr* expr);
  void KeepLayout(const Tensor& tensor);

  uint32_t era_;
  std::vector<uint32_t> eras_;
  size_t values_seen_ = 0;
  size_t kept_ = 0;
};

// `mark` may not make expressions. These do nothing while there is no Collector.
void AddRoot(const void* holder, void (*mark)(const void* holder, Marker& marker));
void RemoveRoot(const void* holder);

// Makes its holder, which has `void Mark(Marker&) const`, a root. It should be the last member.
class Root {
 public:
  template <class Holder>
  explicit Root(const Holder* holder) : holder_(holder) {
    AddRoot(holder, [](const void* self, Marker& marker) {
      static_cast<const Holder*>(self)->Mark(marker);
    });
  }
  Root(const Root&) = delete;
  Root& operator=(const Root&) = delete;
  ~Root() { RemoveRoot(holder_); }

 private:
  const void* holder_;
};

// The expressions that are made while it lives can be freed. There may be one at a time.
//
// Its functions need every other thread to be paused, as Python's lock ensures, and this thread to
// hold handles only in roots. They do nothing inside a trace.
class Collector {
 public:
  Collector();
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector();

  void Collect();
  // Collects rarely enough that the time is a small part of what making the expressions took.
  void CollectIfDue();

 private:
  size_t due_at_;
};

// Those that have not been freed.
size_t CountExpressions();

}  // namespace tensormeta
