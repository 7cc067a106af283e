// Undoes what a traced function does to the objects that it reaches.
#pragma once

#include <cstddef>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "places.h"

namespace tensormeta::python {

// If another thread's trace has saved the same thing, its copy is taken: that one is the caller's.
class SavedState {
 public:
  struct Entry {
    py::object holder;
    // Null for all the items of a container.
    py::object name;
    size_t first = 0;
    size_t count = 0;
    // For a dict of attributes: the number of its object, and its name there if it is a module's.
    int owner = -1;
    py::handle table_name;
    // Where the last search ended. Programs tend to read attributes in order.
    size_t cursor = 0;
  };

  SavedState();
  SavedState(const SavedState&) = delete;
  SavedState& operator=(const SavedState&) = delete;
  ~SavedState();

  void Reserve(size_t objects);
  // Notes what a container holds, or with a name, what one place does. The first note stays.
  Entry& Save(py::handle holder, py::handle name = {});
  // Valid until the next Save. A place has one, which may be null.
  Items ItemsOf(const Entry& entry) const {
    return Items(items_).subspan(entry.first, entry.count);
  }
  // Whether what was just read is known to be the traced function's own work.
  bool IsNew(py::handle holder, py::handle name, const Stored& stored);

  // The answer stays until something new is saved, so ask when the traced function has ended.
  const std::vector<const Entry*>& Changed();
  // Whether another thread was tracing something of `Changed`, so that each may have seen the
  // other.
  bool is_contended() const { return is_contended_; }
  // Puts back whatever has changed. It may be called again if it is interrupted.
  void Restore();

 private:
  using Key = std::pair<PyObject*, PyObject*>;

  template <class Visit>
  void ForEachElsewhere(const Key& key, const Visit& visit);

  const std::thread::id thread_ = std::this_thread::get_id();
  std::vector<Entry> entries_;
  absl::flat_hash_map<Key, size_t> positions_;
  std::vector<py::object> items_;
  std::optional<std::vector<const Entry*>> changed_;
  bool is_contended_ = false;
};

}  // namespace tensormeta::python
