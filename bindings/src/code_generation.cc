// What a code generator asks of numbers, tensors and traces.

#include <pybind11/stl.h>

#include <vector>

#include "convert.h"
#include "passes/internal/call.h"
#include "proxy.h"
#include "session.h"
#include "tensormeta/meta/expression.h"
#include "tensormeta/passes/simplify.h"
#include "trace_node.h"

namespace tensormeta::python {

TM_BINDINGS(module) {
  module.def("operator_of", [](const Scalar& number) { return OperationOf(number).name; });
  module.def("operands_of",
             [](const Scalar& number) { return Value(OperationOf(number).operands); });
  module.def("bounds_of", [](SymInt size) {
    const Bounds bounds = BoundsOf(size);
    return ValuesToPython({bounds.min, bounds.max});
  });
  module.def("storage_bytes", [](py::handle tensor) { return PeekTensor(tensor).storage_bytes(); });
  module.def("as_non_leaf",
             [](const Tensor& a) { return a.Alias().SetFlag(Tensor::kHasGradFn, true); });
  module.def("simplify", [](const Trace& trace) { return Simplify(trace); });
  module.def("call_trace",
             [](const Trace& trace, const std::vector<Value>& values, bool with_grad) {
               SyncContext();
               const Scoped grad(context.grad_enabled, context.grad_enabled && with_grad);
               py::list outputs;
               for (const Value& output : CallTrace(trace, values))
                 outputs.append(ToPython(output, CurrentDialect()));
               return outputs;
             });
}

}  // namespace tensormeta::python
