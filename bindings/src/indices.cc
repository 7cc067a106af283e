#include "indices.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "capi.h"
#include "hooks.h"
#include "number.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::python {
namespace {

// All bounds beyond any size mean the same.
constexpr int64_t kFarthest = std::numeric_limits<int64_t>::max();

std::optional<SymInt> ToBound(PyObject* object) {
  if (object == Py_None) return std::nullopt;
  if (PyLong_Check(object)) {
    int overflow = 0;
    const int64_t bound = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 ? std::max(bound, -kFarthest) : overflow * kFarthest;
  }
  const Value value = ToValue(object);
  if (value.is_number() && value.number().is_integral()) return ToSymInt(value.number());
  TM_CHECK_TYPE(value.is_tensor() && !IsInexact(value.tensor().dtype()) &&
                    Require(value.tensor().numel() == 1),
                "a slice is bounded by integers, None or tensors of one integer, not by ", value);
  return ToSymInt(ReadScalar(value.tensor()));
}

Slice ToSlice(py::handle object) {
  const auto* slice = reinterpret_cast<PySliceObject*>(object.ptr());
  return {ToBound(slice->start), ToBound(slice->stop), ToBound(slice->step).value_or(1)};
}

bool IsData(py::handle object) {
  return PySequence_Check(object.ptr()) && !PyUnicode_Check(object.ptr());
}

Index DataToIndex(py::handle data) { return ToTensor(Hook("index_tensor")(data)); }

Index ToIndex(py::handle object) {
  PyObject* raw = object.ptr();
  if (PySlice_Check(raw)) return ToSlice(object);
  if (raw == Py_None) return Index::kNewAxis;
  if (raw == Py_Ellipsis) return Index::kEllipsis;
  if (PyList_Check(raw) || PyTuple_Check(raw)) return DataToIndex(object);
  const Value value = ToValue(object);
  if (value.is_constant_int()) return value.integer();
  if (value.is_tensor()) return value.tensor();
  if (value.is_number() && value.number().is_bool()) return Guard(ToSymBool(value.number()));
  if (value.is_number() && value.number().is_int() && !value.number().is_above_int64()) {
    return ToSymInt(value.number());
  }
  TM_CHECK_INDEX(IsData(object), value,
                 " is not an index. Indices are integers, slices, None, "
                 "..., bools, and tensors or lists of integers or bools");
  return DataToIndex(object);
}

// Eager reads a short list that holds more than numbers as if it were a tuple.
bool StandsForTuple(py::handle key) {
  if (!PyList_Check(key.ptr()) || PyList_GET_SIZE(key.ptr()) >= 32) return false;
  const auto items = py::reinterpret_borrow<py::list>(key);
  return std::any_of(items.begin(), items.end(), [](py::handle item) {
    return item.is_none() || item.ptr() == Py_Ellipsis || PySlice_Check(item.ptr()) ||
           PySequence_Check(item.ptr());
  });
}

}  // namespace

Value ToIndices(py::handle key) {
  absl::InlinedVector<Index, 6> indices;
  if (PyTuple_Check(key.ptr()) || StandsForTuple(key)) {
    for (const py::handle item : py::tuple(Borrowed(key))) indices.push_back(ToIndex(item));
  } else {
    indices.push_back(ToIndex(key));
  }
  return Indices(indices);
}

py::object IndexToPython(const Index& index, Dialect dialect) {
  switch (index.kind) {
    case Index::kNewAxis:
      return py::none();
    case Index::kEllipsis:
      return py::ellipsis();
    case Index::kInteger:
      return SizeToPython(index.integer, dialect);
    case Index::kBoolean:
      return py::bool_(index.integer.Is(1));
    case Index::kTensor:
      return ToPython(index.tensor, dialect);
    case Index::kSlice:
      break;
  }
  const Slice& slice = index.slice;
  const py::object step = slice.step.Is(1) ? py::none() : SizeToPython(slice.step, dialect);
  return Checked(PySlice_New(ToPython(slice.start, dialect).ptr(),
                             ToPython(slice.stop, dialect).ptr(), step.ptr()));
}

}  // namespace tensormeta::python
