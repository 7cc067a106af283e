#include "tensormeta/passes/rewrite.h"

#include <vector>

#include "replayer.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta {
namespace {

class Rewriter final : public Replayer {
 public:
  Rewriter(const Trace& trace, RewriteRule rule) : Replayer(trace), rule_(rule) {}

  void Offer(Nodes nodes) {
    const auto translate = [&](const Value& old) { return Translate(old); };
    for (const Node* node : nodes) {
      if (Replace(*node, [&] { return rule_(*node, translate); })) continue;
      const Scoped offers(offers_graphs_, HasGraphs(*node));
      Replay(*node);
    }
  }

 private:
  void ReplayBody(const Graph& graph) override {
    offers_graphs_ ? Offer(graph.nodes()) : Replayer::ReplayBody(graph);
  }

  RewriteRule rule_;
  // Not the graphs inside a decomposition, since the rule sees nothing else there either.
  bool offers_graphs_ = false;
};

}  // namespace

Trace Rewrite(const Trace& trace, RewriteRule rule) {
  return Rewrite(trace, rule, [] { return std::vector<Input>(); });
}

Trace Rewrite(const Trace& trace, RewriteRule rule, absl::FunctionRef<std::vector<Input>()> added) {
  Rewriter rewriter(trace, rule);
  rewriter.Offer(trace.nodes());
  return rewriter.Finish(added());
}

}  // namespace tensormeta
