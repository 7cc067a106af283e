#include "sites.h"

#include <utility>

#include "capi.h"
#include "hooks.h"
#include "torch_api.h"
#include "watch.h"

namespace tensormeta::python {
namespace {

// A program that has more than a few is a model, whose table had better grow in one step.
constexpr size_t kFewSites = 100;
constexpr size_t kManySites = 3000;

PyFrameObject* AsFrame(py::handle frame) { return reinterpret_cast<PyFrameObject*>(frame.ptr()); }

py::object RunningFrame() { return Borrowed(reinterpret_cast<PyObject*>(PyEval_GetFrame())); }

py::object Caller(py::handle frame) {
  return py::reinterpret_steal<py::object>(
      reinterpret_cast<PyObject*>(PyFrame_GetBack(AsFrame(frame))));
}

int InstructionOf(py::handle frame) {
#if PY_VERSION_HEX >= 0x030B0000
  return PyFrame_GetLasti(AsFrame(frame));
#else
  return AsFrame(frame)->f_lasti;
#endif
}

// File names need not be valid Unicode.
std::string Utf8(const py::object& text) {
  return py::bytes(Checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "replace")));
}

bool IsLibraryFile(const py::object& file) {
  static const py::handle own_folder = Immortal(Hook("PACKAGE_FOLDER"));
  const auto is_in = [&](py::handle folder) {
    return PyUnicode_Tailmatch(file.ptr(), folder.ptr(), 0, PY_SSIZE_T_MAX, -1) == 1;
  };
  return is_in(own_folder) || (LoadedTorch() != nullptr && is_in(Torch().library_folder));
}

}  // namespace

const SiteFinder::Code& SiteFinder::CodeOf(py::handle frame) {
  auto object = Checked(reinterpret_cast<PyObject*>(PyFrame_GetCode(AsFrame(frame))));
  if (const auto found = codes_.find(object.ptr()); found != codes_.end()) return found->second;
  const py::object file = GetAttr(object, TM_NAME("co_filename"));
  Code code = {object, !IsLibraryFile(file)};
  if (code.is_users) {
    code.file = Utf8(file);
    code.function = Utf8(GetAttr(object, TM_NAME("co_name")));
    if (Watch::IsAnyOpen()) Watch::Innermost()->watcher().attr("note_running")(frame);
  }
  return codes_.emplace(object.ptr(), std::move(code)).first->second;
}

const Site* SiteFinder::Find(NodeArena& arena) {
  const std::string* path = modules_.RunningPath();
  if (sites_.size() == kFewSites) sites_.reserve(kManySites);
  for (py::object frame = RunningFrame(); frame; frame = Caller(frame)) {
    const Code& code = CodeOf(frame);
    if (!code.is_users) continue;
    const int instruction = InstructionOf(frame);
    const Site*& site = sites_[{code.object.ptr(), instruction, path}];
    if (site == nullptr) {
      int& line = lines_[{code.object.ptr(), instruction}];
      if (line == 0) line = PyFrame_GetLineNumber(AsFrame(frame));
      site = arena.NewSite({code.file, line, code.function, path != nullptr ? *path : ""});
    }
    return site;
  }
  return nullptr;
}

}  // namespace tensormeta::python
