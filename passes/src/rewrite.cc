#include "tensormeta/passes/rewrite.h"

#include <vector>

#include "replayer.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta {
Trace Rewrite(const Trace& trace, RewriteRule rule) {
  Replayer replayer(trace);
  const auto translate = [&](const Value& old) { return replayer.Translate(old); };
  for (const Node* node : trace.nodes()) {
    if (!replayer.Replace(*node, [&] { return rule(*node, translate); })) replayer.Replay(*node);
  }
  return replayer.Finish();
}

bool IsReproducible(const Node& node) {
  // Settings do not reach these, and calling them again would count as another write.
  if (node.op->Has(kMutates | kWritesOut | kView)) return true;
  const Scoped defaults(context, Context());
  const Scoped grad(context.grad_enabled, node.grad_enabled);
  const Recorder scratch;
  std::vector<Value> args(node.args.begin(), node.args.end());
  try {
    const Value result = node.op->Call(absl::MakeSpan(args));
    return HaveSameTypes(result, node.result);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tensormeta
