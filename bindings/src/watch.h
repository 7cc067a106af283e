// Follows what traced code reads from Python objects and assigns to them.
//
// An object is found when the code reads the place that holds it, so the cost follows what the
// code uses and not what it could reach. Its class then reports each use of an attribute. Lists
// and dicts cannot, so all their items count as read. Functions, classes and whatever else needs
// thought go to the Python half, tensormeta._calls.watching.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "assumptions.h"
#include "saved_state.h"

namespace tensormeta::python {

class Watch {
 public:
  // How to treat the instances of a class. The Python half has the same values.
  enum Kind : uint8_t {
    // With no flag it is a constant, and is passed to `reach`.
    kContainer = 1,
    // It has attributes to save.
    kObject = 2,
    // Its class takes hooks.
    kHooked = 4,
    // Its attributes can be read unseen, so all count as read.
    kReadWhole = 8,
    kTensor = 16,
    // It is passed to `reach` as well.
    kReached = 32,
  };

  // Opens on this thread, inside any that is open. `watcher` has `kind_of(type)` and
  // `reach(value)`.
  void Open(py::object watcher);
  // Stops following. It does nothing if it is not open, and neither does Restore a second time.
  void Close();
  void Restore();
  ~Watch();

  static Watch* Innermost() { return innermost_; }
  static bool IsAnyOpen() { return innermost_ != nullptr && !is_busy_; }
  template <class Visit>
  static void ForEachOpen(const Visit& visit) {
    if (is_busy_) return;
    for (Watch* watch = innermost_; watch != nullptr; watch = watch->outer_) visit(*watch);
  }

  // For the hooks. They ignore an object that has not been found, such as one that the code made.
  void NoteRead(py::handle holder, py::handle name, const Stored& stored);
  // Guards that a module has no hooks. False if the caller is to read its attributes instead.
  bool NotePlainCall(py::handle module);
  static void Assign(py::handle holder, py::handle name, absl::FunctionRef<void()> assign);

  // Watches an object that a run need not look for. `label` is its name in messages.
  void AddRoot(py::handle object, std::string_view label);
  // For a module that has begun to run without having been found.
  void AddLate(py::handle module, std::string_view label);
  // Guards a place of any holder, and watches what it holds. Returns the holder's number.
  int Read(py::handle holder, py::handle name, std::string_view label);
  // Saves a place, to see if the code assigns to it.
  int Keep(py::handle holder, py::handle name, std::string_view label);
  // A holder for which each run gives an object of its own.
  int AddStandIn(py::handle example, std::string_view label);
  void ReadOf(int holder, py::handle name);
  // Guards the attributes with these names that tensors have been given.
  void ReadTensorAttributes(const py::set& names);
  // Drops the guard on the items of a container that one place holds. False if several do.
  bool IgnoreItems(int container);

  std::optional<int> NumberOf(py::handle object) const;
  int HolderNumber(py::handle holder, std::string_view label);
  const Assumptions& assumed() const { return assumed_; }
  const py::object& watcher() const { return watcher_; }
  // (owner, table_name, name, holder, items) for each SavedState::Entry that has changed.
  py::list Changes();
  // (holder, name, is_foreign) for each attribute that was assigned, whether it changed or not.
  py::list Assignments() const;
  bool is_contended() const { return saved_ && saved_->is_contended(); }
  Assumptions TakeAssumptions();

 private:
  using Link = Assumptions::Link;
  using Place = std::pair<int, PyObject*>;
  struct Assignment {
    int holder = 0;
    py::object name;
    // Whether it was a thread that is not tracing. Then it is to stay, with this value.
    bool is_foreign = false;
    Stored stored;
  };

  int KindOf(py::handle value);
  int Add(py::handle value, int parent, py::handle key, bool is_item);
  Link Find(py::handle value, int parent, py::handle key, bool is_item);
  void SaveAttributes(int number);
  void FindItems(int container);
  void Record(int holder, py::handle name, const Stored& stored);
  void SpellOutCall(int module, py::handle name);
  void FinishFinding();

  static constinit inline thread_local Watch* innermost_ = nullptr;
  // Whether it is the watch that is running, and not traced code.
  static constinit inline thread_local bool is_busy_ = false;
  // The place that is being assigned to.
  static constinit inline thread_local std::pair<PyObject*, PyObject*> assigning_ = {};

  Watch* outer_ = nullptr;
  bool is_finding_ = false;
  py::object watcher_;
  std::optional<SavedState> saved_;
  Assumptions assumed_;
  absl::flat_hash_map<PyObject*, int> numbers_;
  // Of holders that are constants otherwise: cells, functions, classes and their like.
  absl::flat_hash_map<PyObject*, int> bare_numbers_;
  absl::flat_hash_map<PyTypeObject*, int> kinds_;
  absl::flat_hash_set<PyObject*> reached_;
  // Those that have been read or assigned.
  absl::flat_hash_set<Place> used_;
  absl::flat_hash_set<Place> assigned_;
  std::vector<Assignment> assignments_;
  // Objects whose items or attributes are yet to be found, and constants yet to be reached.
  std::vector<int> unfinished_;
  std::vector<py::object> unreached_;
  // What the addresses in the tables above belong to.
  std::vector<py::object> kept_alive_;
  std::vector<py::object> hooked_;
};

}  // namespace tensormeta::python
