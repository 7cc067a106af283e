// Which expressions Python holds, and when the others are freed.
#pragma once

#include "meta/internal/collection.h"
#include "module.h"

namespace tensormeta::python {

// For the start of a call from Python that may make symbols, before it has converted anything.
void CollectIfDue();

// Set while an op's body runs in Python, since the op's caller holds handles outside any root.
extern constinit thread_local bool inside_python_op;

// A member of the objects of one type, which links them all. They are too many to be a root each.
class Link {
 public:
  // The head of a list.
  constexpr Link() : previous_(this), next_(this) {}
  explicit Link(Link* head) : previous_(head), next_(head->next_) {
    next_->previous_ = this;
    head->next_ = this;
  }
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  void Leave() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
  }

  // Of a head: visits each `Holder` that has a link at `offset`.
  template <class Holder, class Visit>
  void ForEach(size_t offset, const Visit& visit) const {
    for (const Link* link = next_; link != this; link = link->next_) {
      visit(*reinterpret_cast<const Holder*>(reinterpret_cast<const char*>(link) - offset));
    }
  }

 private:
  Link* previous_;
  Link* next_;
};

// Before any root is added.
void StartCollector();

}  // namespace tensormeta::python
