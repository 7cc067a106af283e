// What the wrappers of data-parallel models need of a backward pass.
#include <cstdint>

#include "capi.h"
#include "passes/internal/backward.h"
#include "session.h"

namespace tensormeta::python {
namespace {

// A function that calls another as part of a backward pass, at the line and module of this call.
py::cpp_function AtThisSite() {
  TM_CHECK(context.recorder != nullptr, "no trace is being recorded");
  const Site* site = context.recorder->CurrentSite();
  const uint64_t serial = Session::CurrentSerial();
  return {[site, serial](const py::function& body) {
    TM_CHECK(Session::CurrentSerial() == serial && context.recorder != nullptr,
             "the trace that this belongs to has ended");
    const Scoped stage(context.recorder->stage(), {Phase::kBackward});
    const Scoped at_site(context.recorder->fixed_site(), site);
    return body();
  }};
}

}  // namespace

TM_BINDINGS(module) {
  module.def("backward_at_this_site", AtThisSite);
  module.def("move_saved", [](const Tensor& from, const Tensor& to) { MoveSaved(from, to); });
}

}  // namespace tensormeta::python
