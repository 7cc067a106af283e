#include "saved_state.h"

namespace tensormeta::python {
namespace {

// Of all threads, oldest first.
std::vector<SavedState*>& AllSaved() {
  static auto& all = *new std::vector<SavedState*>;
  return all;
}

}  // namespace

SavedState::SavedState() { AllSaved().push_back(this); }
SavedState::~SavedState() { std::erase(AllSaved(), this); }

template <class Visit>
void SavedState::ForEachElsewhere(const Key& key, const Visit& visit) {
  for (SavedState* other : AllSaved()) {
    if (other->thread_ == thread_) continue;
    const auto found = other->positions_.find(key);
    if (found != other->positions_.end()) visit(*other, other->entries_[found->second]);
  }
}

void SavedState::Reserve(size_t objects) {
  changed_.reset();
  entries_.reserve(2 * objects);
  positions_.reserve(2 * objects);
  items_.reserve(8 * objects);
}

SavedState::Entry& SavedState::Save(py::handle holder, py::handle name) {
  const Key key = {holder.ptr(), name.ptr()};
  if (const auto found = positions_.find(key); found != positions_.end()) {
    return entries_[found->second];
  }
  const size_t first = items_.size();
  bool is_copied = false;
  ForEachElsewhere(key, [&](const SavedState& other, const Entry& entry) {
    if (std::exchange(is_copied, true)) return;
    const Items items = other.ItemsOf(entry);
    items_.insert(items_.end(), items.begin(), items.end());
  });
  if (!is_copied && name) items_.push_back(ReadPlace(holder, name).value);
  if (!is_copied && !name) AppendItems(holder, items_);
  changed_.reset();
  positions_.emplace(key, entries_.size());
  return entries_.emplace_back(
      Entry{Borrowed(holder), Borrowed(name), first, items_.size() - first});
}

bool SavedState::IsNew(py::handle holder, py::handle name, const Stored& stored) {
  const auto found = positions_.find(stored.table ? Key(stored.table.ptr(), nullptr)
                                                  : Key(holder.ptr(), name.ptr()));
  if (found == positions_.end()) return false;
  Entry& entry = entries_[found->second];
  const Items items = ItemsOf(entry);
  if (!stored.table) return !items[0].is(stored.value);
  for (size_t step = 0; step < items.size(); step += 2) {
    const size_t at = entry.cursor;
    entry.cursor = at + 2 < items.size() ? at + 2 : 0;
    if (items[at + 1].is(stored.value) && (items[at].is(name) || items[at].equal(name))) {
      return false;
    }
  }
  return true;
}

const std::vector<const SavedState::Entry*>& SavedState::Changed() {
  if (changed_) return *changed_;
  std::vector<const Entry*> changed;
  for (const Entry& entry : entries_) {
    const Items items = ItemsOf(entry);
    if (entry.name ? ReadPlace(entry.holder, entry.name).value.is(items[0])
                   : Holds(entry.holder, items)) {
      continue;
    }
    changed.push_back(&entry);
    ForEachElsewhere({entry.holder.ptr(), entry.name.ptr()},
                     [&](SavedState& other, const Entry& /*same*/) {
                       is_contended_ = other.is_contended_ = true;
                     });
  }
  return changed_.emplace(std::move(changed));
}

void SavedState::Restore() {
  const std::vector<const Entry*>& changed = Changed();
  // Backwards, so that the first note stays where a place is also an item of a container.
  for (auto entry = changed.rbegin(); entry != changed.rend(); ++entry) {
    const Items items = ItemsOf(**entry);
    const py::handle holder = (*entry)->holder;
    const py::handle name = (*entry)->name;
    if (!name) {
      Refill(holder, items);
      continue;
    }
    if (PyType_Check(holder.ptr())) WritePlace(holder, name, {});  // It may have inherited it.
    if (!ReadPlace(holder, name).value.is(items[0])) WritePlace(holder, name, items[0]);
  }
}

}  // namespace tensormeta::python
