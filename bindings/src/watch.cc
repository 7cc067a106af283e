#include "watch.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <numeric>

#include "attribute_hooks.h"
#include "plain_call.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

// A program that has more than a few objects is a model, whose tables had better grow in one step.
constexpr size_t kFewObjects = 100;
constexpr size_t kManyObjects = 1500;

// Of all threads.
std::vector<Watch*>& AllOpen() {
  static auto& all = *new std::vector<Watch*>;
  return all;
}

bool IsAtom(py::handle value) {
  const PyTypeObject* type = Py_TYPE(value.ptr());
  return value.is_none() || type == &PyBool_Type || type == &PyLong_Type || type == &PyFloat_Type ||
         type == &PyUnicode_Type;
}

bool IsTupleOfAtoms(py::handle value) {
  if (!PyTuple_Check(value.ptr())) return false;
  const absl::Span<PyObject*> items(PySequence_Fast_ITEMS(value.ptr()), Py_SIZE(value.ptr()));
  return std::ranges::all_of(items, [](PyObject* item) { return IsAtom(item); });
}

bool IsModule(py::handle object) {
  return LoadedTorch() != nullptr && PyObject_TypeCheck(object.ptr(), Torch().module_type);
}

bool IsModuleTable(py::handle name) {
  return std::ranges::any_of(ModuleTables(), [&](py::handle table) { return table.is(name); });
}

// Module.__getattr__ looks into __dict__ for the one name that has been noted already.
bool IsInModuleGetAttr() {
  PyFrameObject* frame = PyEval_GetFrame();
  if (frame == nullptr || LoadedTorch() == nullptr) return false;
  PyObject* method = _PyType_Lookup(Torch().module_type, TM_NAME("__getattr__").ptr());
  const py::object code = Checked(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  return method != nullptr && PyFunction_Check(method) && PyFunction_GET_CODE(method) == code.ptr();
}

// Equal names then have one address.
py::object InternedCopy(py::handle name) {
  PyObject* raw = name.inc_ref().ptr();
  if (!PyUnicode_CHECK_INTERNED(raw)) PyUnicode_InternInPlace(&raw);
  return py::reinterpret_steal<py::object>(raw);
}

}  // namespace

void Watch::Open(py::object watcher) {
  TM_CHECK(!saved_, "a watch opens once");
  watcher_ = std::move(watcher);
  saved_.emplace();
  outer_ = std::exchange(innermost_, this);
  AllOpen().push_back(this);
}

void Watch::Close() {
  if (std::erase(AllOpen(), this) > 0 && innermost_ == this) innermost_ = outer_;
}

void Watch::Restore() {
  Close();
  for (; !hooked_.empty(); hooked_.pop_back()) RemoveHooks(AsType(hooked_.back()));
  if (saved_) saved_->Restore();
  for (const Assignment& made : assignments_) {
    if (!made.is_foreign) continue;
    const py::handle holder = assumed_.objects[made.holder].object;
    WritePlace(made.stored.table ? made.stored.table : holder, made.name, made.stored.value);
  }
  saved_.reset();
  assignments_.clear();
  kept_alive_.clear();
  watcher_ = py::object();
}

Watch::~Watch() { Close(); }

int Watch::KindOf(py::handle value) {
  PyTypeObject* type = Py_TYPE(value.ptr());
  if (type == &PyDict_Type || type == &PyODict_Type || type == &PyList_Type) return kContainer;
  if (const auto found = kinds_.find(type); found != kinds_.end()) return found->second;
  const int kind = watcher_.attr("kind_of")(AsObject(type)).cast<int>();
  kinds_.emplace(type, kind);
  kept_alive_.push_back(Borrowed(AsObject(type)));
  if ((kind & kHooked) != 0) {
    AddHooks(type);
    hooked_.push_back(kept_alive_.back());
    unreached_.push_back(hooked_.back());
  }
  return kind;
}

int Watch::Add(py::handle value, int parent, py::handle key, bool is_item) {
  if (assumed_.objects.size() == kFewObjects) {
    assumed_.objects.reserve(kManyObjects);
    assumed_.reads.reserve(2 * kManyObjects);
    numbers_.reserve(kManyObjects);
    used_.reserve(2 * kManyObjects);
    saved_->Reserve(kManyObjects);
  }
  assumed_.objects.push_back({.object = Borrowed(value),
                              .type = Borrowed(AsObject(Py_TYPE(value.ptr()))),
                              .parent = parent,
                              .key = Borrowed(key),
                              .is_item = is_item,
                              .is_root = parent < 0,
                              .may_coincide = true});
  return static_cast<int>(assumed_.objects.size()) - 1;
}

Watch::Link Watch::Find(py::handle value, int parent, py::handle key, bool is_item) {
  if (!value || IsAtom(value) || IsTupleOfAtoms(value)) return {Borrowed(value)};
  if (const auto found = numbers_.find(value.ptr()); found != numbers_.end()) {
    Assumptions::Object& known = assumed_.objects[found->second];
    known.is_root = known.is_root || parent < 0;
    ++known.link_count;
    return {Borrowed(value), found->second};
  }
  const int kind = KindOf(value);
  if ((kind == 0 || (kind & kReached) != 0) && reached_.insert(value.ptr()).second) {
    kept_alive_.push_back(Borrowed(value));
    unreached_.push_back(Borrowed(value));
  }
  if (kind == 0) return {Borrowed(value)};

  const int number = Add(value, parent, key, is_item);
  numbers_.emplace(value.ptr(), number);
  Assumptions::Object& object = assumed_.objects[number];
  object.link_count = 1;
  object.is_container = (kind & kContainer) != 0;
  object.may_coincide = (kind & kTensor) != 0 || PyTuple_Check(value.ptr());
  if ((kind & kObject) != 0) SaveAttributes(number);
  if ((kind & (kContainer | kReadWhole)) != 0) unfinished_.push_back(number);
  return {Borrowed(value), number};
}

void Watch::SaveAttributes(int number) {
  const py::handle object = assumed_.objects[number].object;
  const py::object attributes = AttributesOf(object);
  if (!attributes) return;
  saved_->Save(attributes).owner = number;
  if (!IsModule(object)) return;
  for (const py::handle name : ModuleTables()) {
    PyObject* table = PyDict_GetItem(attributes.ptr(), name.ptr());
    if (table == nullptr || !PyDict_Check(table)) continue;
    SavedState::Entry& entry = saved_->Save(table);
    entry.owner = number;
    entry.table_name = name;
  }
}

void Watch::FindItems(int container) {
  const py::handle object = assumed_.objects[container].object;
  const Items saved = saved_->ItemsOf(saved_->Save(object));
  const size_t first = assumed_.items.size();
  const size_t count = saved.size();
  assumed_.objects[container].first_item = first;
  assumed_.objects[container].item_count = count;
  for (const py::object& item : saved) assumed_.items.push_back({item});
  if (count == 0) return;
  const bool is_dict = PyDict_Check(object.ptr());
  // The members of a set have no order to find them by.
  const int parent = PySet_Check(object.ptr()) ? -1 : container;
  for (size_t i = 0; i < count; ++i) {
    const py::handle item = assumed_.items[first + i].value;
    if (IsAtom(item)) continue;
    const py::object key = !is_dict     ? py::object(py::int_(i))
                           : i % 2 == 1 ? assumed_.items[first + i - 1].value
                                        : py::none();
    assumed_.items[first + i].object = Find(item, parent, key, true).object;
  }
}

void Watch::Record(int holder, py::handle name, const Stored& stored) {
  py::object interned = InternedCopy(name);
  SpellOutCall(holder, interned);
  const auto [place, is_first] = used_.emplace(holder, interned.ptr());
  if (!is_first) return;
  if (saved_->IsNew(assumed_.objects[holder].object, interned, stored)) return used_.erase(place);
  Link link = Find(stored.value, holder, interned, false);
  assumed_.reads.push_back({holder, std::move(interned), std::move(link)});
}

bool Watch::NotePlainCall(py::handle module) {
  const std::optional<int> number = NumberOf(module);
  if (!number || assumed_.objects[*number].has_call_spelled_out) return false;
  return assumed_.objects[*number].is_called_plainly = true;
}

// Code that reaches a module's hooks may change them, so each table then needs its own guard.
void Watch::SpellOutCall(int module, py::handle name) {
  if (LoadedTorch() == nullptr || !(name.is(TM_NAME("__dict__")) || IsCallAttribute(name))) return;
  Assumptions::Object& object = assumed_.objects[module];
  object.has_call_spelled_out = true;
  if (!std::exchange(object.is_called_plainly, false)) return;
  for (const py::handle attribute : CallAttributes()) ReadOf(module, attribute);
}

// A loop and not a recursion, since objects may be linked to any depth.
void Watch::FinishFinding() {
  if (is_finding_) return;
  const Scoped finding(is_finding_, true);
  while (!unfinished_.empty() || !unreached_.empty()) {
    if (unfinished_.empty()) {
      const py::object value = std::move(unreached_.back());
      unreached_.pop_back();
      watcher_.attr("reach")(value);
      continue;
    }
    const int number = unfinished_.back();
    unfinished_.pop_back();
    const py::handle object = assumed_.objects[number].object;
    if (assumed_.objects[number].is_container) FindItems(number);
    if ((KindOf(object) & kReadWhole) != 0) {
      Record(number, TM_NAME("__dict__"), ReadPlace(object, TM_NAME("__dict__")));
    }
  }
}

void Watch::NoteRead(py::handle holder, py::handle name, const Stored& stored) {
  const auto found = numbers_.find(holder.ptr());
  if (found == numbers_.end()) return;
  const bool is_all = name.is(TM_NAME("__dict__"));
  if (is_all && IsInModuleGetAttr()) return;
  // Module.__setattr__ looks for the name's old value, only to drop it.
  if (assigning_.first == holder.ptr() &&
      (is_all || IsModuleTable(name) || name.is(py::handle(assigning_.second)))) {
    return;
  }
  const int number = found->second;
  const Scoped busy(is_busy_, true);
  Record(number, name, stored);
  // How copy and pickle begin, before they take all attributes unseen.
  if (name.is(TM_NAME("__reduce_ex__"))) {
    Record(number, TM_NAME("__dict__"), ReadPlace(holder, TM_NAME("__dict__")));
  }
  FinishFinding();
}

void Watch::Assign(py::handle holder, py::handle name, absl::FunctionRef<void()> assign) {
  const py::object interned = InternedCopy(name);
  const bool is_class = interned.is(TM_NAME("__class__"));
  if (is_class && IsAnyOpen() && innermost_->NumberOf(holder)) innermost_->Keep(holder, name, "");
  ForEachOpen([&](Watch& watch) {
    if (const std::optional<int> number = watch.NumberOf(holder)) {
      watch.SpellOutCall(*number, interned);
    }
  });
  {
    const Scoped assigning(assigning_, {holder.ptr(), interned.ptr()});
    assign();
  }
  if (innermost_ == nullptr) {
    const Stored stored = ReadPlace(holder, interned);
    for (Watch* watch : AllOpen()) {
      const std::optional<int> number = watch->NumberOf(holder);
      if (number && stored.table) watch->assignments_.push_back({*number, interned, true, stored});
    }
  } else if (const std::optional<int> number = innermost_->NumberOf(holder)) {
    if (is_class) innermost_->KindOf(holder);
    if (innermost_->assigned_.emplace(*number, interned.ptr()).second) {
      innermost_->assignments_.push_back({*number, interned});
    }
    // What a property's setter assigns is noted by its own name.
    if (ReadPlace(holder, interned).table) innermost_->used_.emplace(*number, interned.ptr());
  }
}

void Watch::AddRoot(py::handle object, std::string_view label) {
  const Scoped busy(is_busy_, true);
  Find(object, -1, py::str(label), false);
  FinishFinding();
}

void Watch::AddLate(py::handle module, std::string_view label) {
  if (NumberOf(module)) return;
  AddRoot(module, label);
  Read(module, TM_NAME("__dict__"), label);
  Read(module, TM_NAME("forward"), label);
}

int Watch::HolderNumber(py::handle holder, std::string_view label) {
  if (const std::optional<int> number = NumberOf(holder)) return *number;
  const Scoped busy(is_busy_, true);
  if ((KindOf(holder) & kObject) != 0) {
    AddRoot(holder, label);
    return numbers_.at(holder.ptr());
  }
  const auto found = bare_numbers_.find(holder.ptr());
  if (found != bare_numbers_.end()) return found->second;
  return bare_numbers_[holder.ptr()] = AddStandIn(holder, label);
}

int Watch::AddStandIn(py::handle example, std::string_view label) {
  return Add(example, -1, py::str(label), false);
}

void Watch::ReadOf(int holder, py::handle name) {
  const Scoped busy(is_busy_, true);
  Record(holder, name, ReadPlace(assumed_.objects.at(holder).object, name));
  FinishFinding();
}

int Watch::Read(py::handle holder, py::handle name, std::string_view label) {
  const int number = HolderNumber(holder, label);
  ReadOf(number, name);
  return number;
}

int Watch::Keep(py::handle holder, py::handle name, std::string_view label) {
  const int number = HolderNumber(holder, label);
  saved_->Save(holder, InternedCopy(name)).owner = number;
  return number;
}

void Watch::ReadTensorAttributes(const py::set& names) {
  for (int number = 0; std::cmp_less(number, assumed_.objects.size()); ++number) {
    const py::handle object = assumed_.objects[number].object;
    if (NumberOf(object) != number || (KindOf(object) & kTensor) == 0) continue;
    const Items saved = saved_->ItemsOf(saved_->Save(AttributesOf(object)));
    const std::vector<py::object> items(saved.begin(), saved.end());
    for (size_t i = 0; i < items.size(); i += 2) {
      if (names.contains(items[i])) Record(number, items[i], {items[i + 1]});
    }
  }
  FinishFinding();
}

bool Watch::IgnoreItems(int container) {
  Assumptions::Object& object = assumed_.objects.at(container);
  if (object.link_count > 1) return false;
  object.is_container = false;
  for (const Link& item :
       absl::MakeSpan(assumed_.items).subspan(object.first_item, object.item_count)) {
    if (item.object >= 0) assumed_.objects[item.object].is_root = true;
  }
  return true;
}

std::optional<int> Watch::NumberOf(py::handle object) const {
  const auto found = numbers_.find(object.ptr());
  return found != numbers_.end() ? std::optional(found->second) : std::nullopt;
}

py::list Watch::Changes() {
  const auto or_none = [](py::handle object) { return object ? object : Py_None; };
  py::list changes;
  for (const SavedState::Entry* entry : saved_->Changed()) {
    py::list before;
    for (const py::object& item : saved_->ItemsOf(*entry)) before.append(OrAbsent(item));
    changes.append(py::make_tuple(entry->owner, or_none(entry->table_name), or_none(entry->name),
                                  entry->holder, before));
  }
  return changes;
}

py::list Watch::Assignments() const {
  py::list all;
  for (const Assignment& made : assignments_) {
    all.append(py::make_tuple(made.holder, made.name, made.is_foreign));
  }
  return all;
}

Assumptions Watch::TakeAssumptions() {
  // A counting sort by holder, which keeps the order of each one's reads.
  std::vector<size_t> next(assumed_.objects.size() + 1);
  for (const Assumptions::Read& read : assumed_.reads) ++next[read.holder + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Assumptions::Read> sorted(assumed_.reads.size());
  for (Assumptions::Read& read : assumed_.reads) {
    const size_t position = next[read.holder]++;
    sorted[position] = std::move(read);
  }
  assumed_.reads = std::move(sorted);
  return std::move(assumed_);
}

TM_BINDINGS(module) {
  py::class_<Watch>(module, "Watch")
      .def(py::init<>())
      .def("open", &Watch::Open)
      .def("close", &Watch::Close)
      .def("restore", &Watch::Restore)
      .def("add_root", &Watch::AddRoot)
      .def("add_stand_in", &Watch::AddStandIn)
      .def("holder_number", &Watch::HolderNumber)
      .def("read", &Watch::Read)
      .def("read_of", &Watch::ReadOf)
      .def("keep", &Watch::Keep)
      .def("read_tensor_attributes", &Watch::ReadTensorAttributes)
      .def("ignore_items", &Watch::IgnoreItems)
      .def("number_of", &Watch::NumberOf)
      .def("origin",
           [](const Watch& self, size_t number) { return Origin(self.assumed(), number); })
      .def("changes", &Watch::Changes)
      .def("assignments", &Watch::Assignments)
      .def("is_contended", &Watch::is_contended)
      .def("take_assumptions", &Watch::TakeAssumptions);
  module.def("current_watcher", []() -> py::object {
    return Watch::Innermost() != nullptr ? Watch::Innermost()->watcher() : py::none();
  });
}

}  // namespace tensormeta::python
