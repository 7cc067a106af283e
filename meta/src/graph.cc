#include "tensormeta/meta/graph.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "symbolic/scope.h"
#include "tensormeta/meta/layout.h"

namespace tensormeta {
namespace {

bool IsAmong(const std::vector<const Symbol*>& sorted, const Symbol* symbol) {
  return std::ranges::binary_search(sorted, symbol);
}

// Finds what a graph's nodes take from the enclosing program.
class Closure {
 public:
  explicit Closure(Graph::Contents& graph) : graph_(graph) {
    for (const Tensor& param : graph.inputs) {
      seen_.insert(param.id());
      ReadInput(param);
    }
    ReadNumber(graph.premise);
    for (const Node* node : graph.nodes) Visit(*node, *node);
    for (const Tensor& output : graph.outputs) Read(output);
  }

 private:
  void Visit(const Node& node, const Node& call) {
    for (const Value& arg : node.args) Read(arg);
    for (const Node* child : node.children) Visit(*child, call);
    if (node.op->Has(kMutates | kWritesOut)) {
      const Value& targets = node.op->Has(kMutates) ? node.args.front() : node.args.back();
      ForEachTensor(targets, [&](const Tensor& target) {
        // An op such as t_ writes no element, and yet changes the caller's handle.
        if (node.op->Has(kLeaf) || outside_.contains(target.id())) CheckWrite(target, call);
      });
    }
    ForEachTensor(node.result, [&](const Tensor& result) { seen_.insert(result.id()); });
  }

  void CheckWrite(const Tensor& target, const Node& call) const {
    const Site* site = call.site;
    TM_CHECK(!outside_.contains(&target.storage()), call.op->Describe(call.args),
             site != nullptr ? Text(", at ", site->file, ":", site->line, ",") : "",
             " writes to a tensor from outside its branch or loop body, which may only read such "
             "tensors: write to a clone() of it, and return that");
  }

  void Read(const Value& value) {
    ForEachSymbolic(value, [&](const Scalar& number) { ReadNumber(number); });
    ForEachTensor(value, [&](const Tensor& tensor) {
      if (!seen_.insert(tensor.id()).second) return;
      graph_.inputs.push_back(tensor);
      ReadInput(tensor);
    });
  }

  void ReadInput(const Tensor& tensor) {
    outside_.insert({tensor.id(), &tensor.storage()});
    for (const SymInt size : tensor.shape()) ReadNumber(size);
    for (const SymInt stride : tensor.strides()) ReadNumber(stride);
    ReadNumber(tensor.offset());
  }

  void ReadNumber(const Scalar& number) {
    for (const Symbol* symbol : FreeSymbols(number)) {
      if (!IsAmong(graph_.own_symbols, symbol) && seen_.insert(symbol).second) {
        graph_.outer_symbols.emplace_back(symbol->value);
      }
    }
  }

  Graph::Contents& graph_;
  // Tensor ids and symbols.
  absl::flat_hash_set<const void*> seen_;
  // The ids and storages of the inputs.
  absl::flat_hash_set<const void*> outside_;
};

}  // namespace

bool Graph::IsLocal(const Scalar& number) const {
  return std::ranges::any_of(FreeSymbols(number), [&](const Symbol* symbol) {
    return IsAmong(contents_.own_symbols, symbol);
  });
}

const Site* Graph::SiteOf(const Tensor& tensor) const {
  for (const Node* node : nodes()) {
    bool makes = false;
    ForEachTensor(node->result, [&](const Tensor& result) { makes |= result.Is(tensor); });
    if (makes) return node->site;
  }
  return nullptr;
}

Value Graph::WithNodes(std::vector<const Node*> nodes) const {
  Contents contents = contents_;
  contents.nodes = std::move(nodes);
  return Value::Make<Graph>(std::move(contents));
}

Value Graph::WithCaptured(Tensors captured) const {
  Contents contents = contents_;
  contents.inputs.resize(contents.param_count);
  contents.inputs.insert(contents.inputs.end(), captured.begin(), captured.end());
  return Value::Make<Graph>(std::move(contents));
}

void Graph::Describe(std::string& out) const { out += "<graph>"; }

const Graph& AsGraph(const Value& value) {
  const auto* graph = value.object<Graph>();
  TM_CHECK_TYPE(graph != nullptr, "expected a graph, but got ", value);
  return *graph;
}

GraphRecorder::GraphRecorder(SymBool premise)
    : recorder_(context.recorder), symbols_(context.symbols), premise_(premise) {
  if (recorder_ == nullptr) {
    recorder_ = &own_recorder_.emplace();
    // Where nothing could be assumed before, nothing can be now.
    context.symbols = symbols_;
  }
  TM_CHECK_AS(kUnsupported, recorder_->graph_depth() < kMaxGraphDepth,
              "branches and loops may be nested up to ", kMaxGraphDepth,
              " deep: does a branch call the function that it is in?");
  start_ = recorder_->BeginGraph();
  if (symbols_ != nullptr) facts_ = symbols_->state().EnterGraph(premise);
}

GraphRecorder::~GraphRecorder() {
  if (!open_) return;
  Graph::Contents discarded;
  Close(discarded);
  recorder_->Rollback(start_);
}

void GraphRecorder::Close(Graph::Contents& contents) {
  open_ = false;
  contents.nodes = recorder_->EndGraph(start_);
  if (symbols_ != nullptr) contents.own_symbols = symbols_->state().LeaveGraph(facts_);
}

SymInt GraphRecorder::NewSize() {
  TM_CHECK_AS(kDataDependent, context.symbols != nullptr,
              "a size depends on which branch or how many trips are taken, which only a trace can "
              "stand for: call it inside tensormeta.trace()");
  return context.symbols->NewInt(0, std::nullopt);
}

Tensor GraphRecorder::AddParam(const Tensor& like, SymInts shape, SymInts strides) {
  const bool requires_grad = like.requires_grad();
  return params_.emplace_back(Tensor::Strided(shape, strides, like.dtype(), like.device()))
      .SetFlag(Tensor::kRequiresGrad, requires_grad)
      .SetFlag(Tensor::kHasGradFn, requires_grad);
}

Value GraphRecorder::Finish(TensorList outputs) {
  TM_CHECK_TYPE(std::ranges::all_of(outputs, &Tensor::defined),
                "a graph's outputs must be tensors");
  for (Tensor& output : outputs) output = output.Current();
  Graph::Contents contents{.inputs = params_,
                           .param_count = params_.size(),
                           .outputs = std::move(outputs),
                           .premise = premise_};
  Close(contents);
  std::ranges::sort(contents.own_symbols);
  if (own_recorder_) contents.arena = own_recorder_->arena();
  own_recorder_.reset();
  const Closure closure(contents);
  return Value::Make<Graph>(std::move(contents));
}

Value RecordGraph(Tensors like, GraphBody body) {
  GraphRecorder graph;
  for (const Tensor& a : like) graph.AddParam(a, a.shape(), ContiguousStrides(a.shape()));
  return graph.Finish(body(graph.params()));
}

void ShareCaptured(absl::Span<Value> args) {
  TensorList captured;
  absl::flat_hash_set<const void*> listed;
  const auto list = [&](Tensors tensors) {
    for (const Tensor& tensor : tensors) {
      if (listed.insert(tensor.id()).second) captured.push_back(tensor);
    }
  };
  list(args.back().tensors());
  for (const Value& arg : args) {
    if (const auto* graph = arg.object<Graph>()) list(graph->captured());
  }
  for (Value& arg : args) {
    if (const auto* graph = arg.object<Graph>()) arg = graph->WithCaptured(captured);
  }
  args.back() = captured;
}

Value CallWithGraphs(const OpBase& op, std::vector<Value> args) {
  ShareCaptured(absl::MakeSpan(args));
  return op.Call(absl::MakeSpan(args));
}

void ForEachGraph(const Node& node, absl::FunctionRef<void(const Graph&)> visit) {
  for (const Value& arg : node.args) {
    if (const auto* graph = arg.object<Graph>()) visit(*graph);
  }
}

bool HasGraphs(const Node& node) {
  return std::ranges::any_of(node.args,
                             [](const Value& arg) { return arg.object<Graph>() != nullptr; });
}

void ForEachNode(Nodes nodes, absl::FunctionRef<void(const Node&)> visit) {
  for (const Node* node : nodes) {
    ForEachGraph(*node, [&](const Graph& graph) { ForEachNode(graph.nodes(), visit); });
    visit(*node);
  }
}

}  // namespace tensormeta
