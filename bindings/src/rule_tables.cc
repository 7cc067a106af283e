// Lets the tests ask whether every op has its rules, here where every layer is linked.

#include <string>

#include "capi.h"
#include "meta/internal/rule_table.h"
#include "module.h"
#include "tensormeta/meta/registry.h"

namespace tensormeta::python {

TM_BINDINGS(module) {
  module.def("rule_faults", [] {
    std::vector<const OpBase*> ops = Registry::Global().AllOps();
    std::erase_if(ops, [](const OpBase* op) { return op->layer() == Layer::kCustom; });
    py::dict by_table;
    for (const auto* table : tensormeta::internal::RuleTableBase::All()) {
      py::list faults;
      for (const std::string& fault : table->Faults(ops)) faults.append(fault);
      by_table[py::cast(table->name())] = faults;
    }
    return by_table;
  });
}

}  // namespace tensormeta::python
