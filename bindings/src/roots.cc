#include "roots.h"

#include <utility>

namespace tensormeta::python {
namespace {

// Never destroyed, and null without the GIL.
Collector* collector = nullptr;
// For tests, which find a missing root much sooner that way.
bool collects_always = false;

}  // namespace

constinit thread_local bool inside_python_op = false;

void StartCollector() { collector = new Collector; }

void CollectIfDue() {
  if (collector == nullptr || inside_python_op) return;
  collects_always ? collector->Collect() : collector->CollectIfDue();
}

TM_BINDINGS(module) {
  module.def("count_expressions", CountExpressions);
  module.def("collect_always", [](bool on) { return std::exchange(collects_always, on); });
}

}  // namespace tensormeta::python
