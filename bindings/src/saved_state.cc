#include "saved_state.h"

#include <utility>

#include "absl/types/span.h"
#include "capi.h"

namespace tensormeta::python {
namespace {

using Contents = absl::Span<const py::object>;

bool IsContainer(py::handle object) {
  return PyDict_Check(object.ptr()) || PyList_Check(object.ptr()) ||
         Py_IS_TYPE(object.ptr(), &PySet_Type);
}

template <class Visit>
void ForEachItem(py::handle container, const Visit& visit) {
  PyObject* raw = container.ptr();
  if (PyDict_Check(raw)) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(raw, &position, &key, &value) != 0;) {
      visit(key);
      visit(value);
    }
  } else if (PyList_Check(raw)) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(raw); ++i) visit(PyList_GET_ITEM(raw, i));
  } else if (PySet_GET_SIZE(raw) > 0) {
    for (const py::handle item : container) visit(item);
  }
}

bool Holds(py::handle container, Contents contents) {
  size_t position = 0;
  bool same = true;
  ForEachItem(container, [&](py::handle item) {
    same = same && position < contents.size() && item.is(contents[position]);
    ++position;
  });
  return same && position == contents.size();
}

// A subclass may forbid changes, so this uses the methods of the built-in type below it.
void Refill(py::handle container, Contents contents) {
  PyObject* raw = container.ptr();
  if (PyDict_Check(raw)) {
    const py::handle base = AsObject(PyODict_Check(raw) ? &PyODict_Type : &PyDict_Type);
    base.attr("clear")(container);
    for (size_t i = 0; i < contents.size(); i += 2) {
      base.attr("__setitem__")(container, contents[i], contents[i + 1]);
    }
    return;
  }
  const py::handle base = AsObject(PyList_Check(raw) ? &PyList_Type : &PySet_Type);
  base.attr("clear")(container);
  for (const py::object& item : contents)
    base.attr(PyList_Check(raw) ? "append" : "add")(container, item);
}

}  // namespace

void SavedState::Save(py::handle container, int depth) {
  if (!IsContainer(container)) return;
  const size_t first = contents_.size();
  ForEachItem(container, [&](py::handle item) { contents_.push_back(Borrowed(item)); });
  const size_t end = contents_.size();
  saved_.push_back({Borrowed(container), first, end - first});
  if (depth == 0) return;
  const bool is_dict = PyDict_Check(container.ptr());
  for (size_t i = first + (is_dict ? 1 : 0); i < end; i += is_dict ? 2 : 1) {
    Save(py::handle(contents_[i]), depth - 1);
  }
}

void SavedState::Restore() {
  const std::vector<Saved> saved = std::exchange(saved_, {});
  const std::vector<py::object> contents = std::exchange(contents_, {});
  // Backwards, so that the first note of a container that was saved twice is what stays.
  for (auto entry = saved.rbegin(); entry != saved.rend(); ++entry) {
    const Contents before = Contents(contents).subspan(entry->first, entry->count);
    if (!Holds(entry->container, before)) Refill(entry->container, before);
  }
}

}  // namespace tensormeta::python
