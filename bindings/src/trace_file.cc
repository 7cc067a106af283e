// The native half of Trace.save and tensormeta.load.

#include "tensormeta/formats/trace_file.h"

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <memory>
#include <sstream>

#include "convert.h"
#include "roots.h"

namespace tensormeta::python {
namespace {

// `read` takes the position of a weight, and gives a buffer of its storage's bytes or None.
SaveOptions OptionsFor(const py::function& read, std::string metadata) {
  const auto last = std::make_shared<py::buffer_info>();
  const auto read_storage = [read, last](size_t weight) -> std::optional<std::string_view> {
    *last = {};
    const py::object data = read(weight);
    if (data.is_none()) return std::nullopt;
    *last = data.cast<py::buffer>().request();
    return std::string_view(static_cast<const char*>(last->ptr), last->size * last->itemsize);
  };
  return {read_storage, std::move(metadata)};
}

FindOp Finder(const py::function& find) {
  return [&find](std::string_view path, std::string_view overload) {
    const py::object op = find(py::bytes(path), py::bytes(overload));
    return op.is_none() ? nullptr : &ToOp(op);
  };
}

}  // namespace

TM_BINDINGS(module) {
  module.def("save_trace", [](const Trace& trace, const std::filesystem::path& path,
                              const py::function& read, std::string metadata) {
    SaveTrace(trace, path, OptionsFor(read, std::move(metadata)));
  });
  module.def("dump_trace", [](const Trace& trace, const py::function& read, std::string metadata) {
    std::ostringstream out;
    WriteTrace(trace, out, OptionsFor(read, std::move(metadata)));
    return py::bytes(std::move(out).str());
  });
  py::class_<TraceFile>(module, "TraceFile")
      .def(py::init([](const py::bytes& bytes, const py::function& find) {
        CollectIfDue();
        return TraceFile(std::make_unique<std::istringstream>(std::string(bytes)),
                         "a pickled trace", Finder(find));
      }))
      .def_static("open",
                  [](const std::filesystem::path& path, const py::function& find) {
                    CollectIfDue();
                    return TraceFile(path, Finder(find));
                  })
      .def_property_readonly("recording", [](const TraceFile& file) { return file.trace(); })
      .def_property_readonly("metadata",
                             [](const TraceFile& file) { return py::bytes(file.metadata()); })
      .def("storage_bytes", &TraceFile::StorageBytes)
      .def("read_storage", [](const TraceFile& file, size_t weight, const py::buffer& into) {
        const py::buffer_info buffer = into.request(true);
        file.ReadStorage(weight, {static_cast<char*>(buffer.ptr),
                                  static_cast<size_t>(buffer.size * buffer.itemsize)});
      });
}

}  // namespace tensormeta::python
