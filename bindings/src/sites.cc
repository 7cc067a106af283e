#include "sites.h"

#include <deque>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "capi.h"
#include "hooks.h"
#include "torch_api.h"
#include "watch.h"

namespace tensormeta::python {
namespace {

// Past this, later traces begin a new table, so that ever new code costs no memory.
constexpr size_t kMostSites = 20'000;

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

struct SiteFinder::Code {
  // Kept so that its address stays its own.
  py::object object;
  bool is_users = false;
  std::string file;
  std::string function;
  // The number of the last trace in which it called an op.
  uint64_t last_trace = 0;
};

// Traces share their sites, whose strings would otherwise cost a tenth of a model's trace.
struct SiteFinder::Table {
  std::unordered_map<PyObject*, Code> codes;
  // Module paths are numbered from 1.
  absl::flat_hash_map<std::string, int> paths;
  // By code and instruction. Python finds a line by a search from the top of the function.
  absl::flat_hash_map<std::pair<const Code*, int>, int> lines;
  // By code, line and module path.
  absl::flat_hash_map<std::tuple<const Code*, int, int>, const Site*> by_place;
  // Finished traces keep these alone.
  std::shared_ptr<std::deque<Site>> sites = std::make_shared<std::deque<Site>>();
};

SiteFinder::SiteFinder(Modules& modules) : modules_(modules) {
  static auto& shared = *new std::shared_ptr<Table>;
  static uint64_t count = 0;
  number_ = ++count;
  if (!shared || shared->sites->size() + shared->lines.size() > kMostSites) {
    shared = std::make_shared<Table>();
  }
  table_ = shared;
}

const SiteFinder::Code& SiteFinder::CodeOf(py::handle frame) {
  const auto object = Checked(reinterpret_cast<PyObject*>(PyFrame_GetCode(AsFrame(frame))));
  auto found = table_->codes.find(object.ptr());
  if (found == table_->codes.end()) {
    const py::object file = GetAttr(object, TM_NAME("co_filename"));
    Code made = {object, !IsLibraryFile(file), Utf8(file),
                 Utf8(GetAttr(object, TM_NAME("co_name")))};
    found = table_->codes.emplace(object.ptr(), std::move(made)).first;
  }
  Code& code = found->second;
  if (code.is_users && std::exchange(code.last_trace, number_) != number_ && Watch::IsAnyOpen()) {
    Watch::Innermost()->watcher().attr("note_running")(frame);
  }
  return code;
}

int SiteFinder::NumberOf(const std::string* path) {
  if (std::exchange(last_path_, path) != path) {
    const int next = static_cast<int>(table_->paths.size()) + 1;
    last_path_number_ = path != nullptr ? table_->paths.try_emplace(*path, next).first->second : 0;
  }
  return last_path_number_;
}

const Site* SiteFinder::Find(NodeArena& arena) {
  if (std::exchange(arena_, &arena) != &arena) arena.KeepAlive(table_->sites);
  const std::string* path = modules_.RunningPath();
  for (py::object frame = RunningFrame(); frame; frame = Caller(frame)) {
    const Code& code = CodeOf(frame);
    if (!code.is_users) continue;
    int& line = table_->lines[{&code, InstructionOf(frame)}];
    if (line == 0) line = PyFrame_GetLineNumber(AsFrame(frame));
    const Site*& site = table_->by_place[{&code, line, NumberOf(path)}];
    if (site == nullptr) {
      site = &table_->sites->emplace_back(
          Site{code.file, line, code.function, path != nullptr ? *path : ""});
    }
    return site;
  }
  return nullptr;
}

}  // namespace tensormeta::python
