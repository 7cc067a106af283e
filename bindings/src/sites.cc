#include "sites.h"

#include <utility>

#include "capi.h"
#include "hooks.h"
#include "torch_api.h"

namespace tensormeta::python {
namespace {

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

py::object SelfOf(py::handle frame) {
#if PY_VERSION_HEX >= 0x030C0000
  return Checked(PyFrame_GetVar(AsFrame(frame), TM_NAME("self").ptr()));
#else
  return Checked(
      PyObject_GetItem(GetAttr(frame, TM_NAME("f_locals")).ptr(), TM_NAME("self").ptr()));
#endif
}

// File names need not be valid Unicode.
std::string Utf8(const py::object& text) {
  return py::bytes(Checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "replace")));
}

bool IsLibraryFile(const py::object& file) {
  static const py::handle own_folder = Immortal(Hook("PACKAGE_FOLDER"));
  const py::object starts_with = file.attr("startswith");
  return IsTrue(starts_with(own_folder)) ||
         (LoadedTorch() != nullptr && IsTrue(starts_with(Torch().library_folders)));
}

}  // namespace

void SiteFinder::MarkEntry() { entry_frame_ = RunningFrame(); }

const SiteFinder::Code& SiteFinder::CodeOf(py::handle frame) {
  auto object = Checked(reinterpret_cast<PyObject*>(PyFrame_GetCode(AsFrame(frame))));
  if (const auto found = codes_.find(object.ptr()); found != codes_.end()) return found->second;
  const py::object file = object.attr("co_filename");
  Code code = {object, Role::kUser, Utf8(file), Utf8(object.attr("co_name"))};
  if (LoadedTorch() != nullptr && object.is(Torch().module_call_code)) {
    code.role = Role::kModuleCall;
  } else if (IsLibraryFile(file)) {
    code.role = Role::kLibrary;
  }
  return codes_.emplace(object.ptr(), std::move(code)).first->second;
}

const std::string* SiteFinder::ModulePathOf(const py::object& frame) {
  if (!frame.is(last_module_frame_)) {
    last_module_path_ = &modules_.PathOf(SelfOf(frame));
    last_module_frame_ = frame;
  }
  return last_module_path_;
}

const Site* SiteFinder::Find(NodeArena& arena) {
  py::object user_frame;
  PyObject* user_code = nullptr;
  const std::string* path = nullptr;
  bool wants_module = LoadedTorch() != nullptr;
  for (py::object frame = RunningFrame(); frame; frame = Caller(frame)) {
    if (frame.is(entry_frame_)) wants_module = false;
    const Code& code = CodeOf(frame);
    if (code.role == Role::kUser && !user_frame) {
      user_frame = frame;
      user_code = code.object.ptr();
    } else if (code.role == Role::kModuleCall && wants_module) {
      path = ModulePathOf(frame);
      wants_module = false;
    }
    if (user_frame && !wants_module) break;
  }
  if (!user_frame) return nullptr;

  const int instruction = InstructionOf(user_frame);
  const Site*& site = sites_[{user_code, instruction, path}];
  if (site == nullptr) {
    const Code& code = codes_.at(user_code);
    int& line = lines_[{user_code, instruction}];
    if (line == 0) line = PyFrame_GetLineNumber(AsFrame(user_frame));
    site = arena.NewSite({code.file, line, code.function, path != nullptr ? *path : ""});
  }
  return site;
}

}  // namespace tensormeta::python
