// A recorded function that is the argument of an op: a branch, or the body of a loop.
//
// An op that takes graphs has a last parameter for the tensors that they capture. All its graphs
// list those same tensors, after their own parameters.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tensormeta/meta/recorder.h"

namespace tensormeta {

// How many graphs may be open inside one another.
inline constexpr int kMaxGraphDepth = 32;

// Held in a Value. It never writes to an input, and its nodes belong to the trace that recorded it.
class Graph final : public Object {
 public:
  struct Contents {
    TensorList inputs;
    size_t param_count = 0;
    std::vector<const Node*> nodes;
    TensorList outputs;
    SymBool premise = true;
    // Sorted by address.
    std::vector<const Symbol*> own_symbols;
    std::vector<Value> outer_symbols;
    // Only for a graph that was recorded outside a trace.
    std::shared_ptr<NodeArena> arena;
  };
  explicit Graph(Contents contents) : contents_(std::move(contents)) {}

  // The parameters, then the captured tensors. Its nodes read no other tensor from outside.
  Tensors inputs() const { return contents_.inputs; }
  // Values of its own, which stand for what each call is given.
  Tensors params() const { return inputs().first(contents_.param_count); }
  // Values of the enclosing program.
  Tensors captured() const { return inputs().subspan(contents_.param_count); }
  Nodes nodes() const { return contents_.nodes; }
  Tensors outputs() const { return contents_.outputs; }
  // What holds whenever it runs, such as the predicate of a branch.
  SymBool premise() const { return contents_.premise; }

  // Whether `number` has a symbol that is made inside, and so means nothing outside.
  bool IsLocal(const Scalar& number) const;
  // The line that makes `tensor`, or null.
  const Site* SiteOf(const Tensor& tensor) const;
  // The same function, computed by other nodes.
  Value WithNodes(std::vector<const Node*> nodes) const;
  // The same function with a longer list of captured tensors.
  Value WithCaptured(Tensors captured) const;

  void Describe(std::string& out) const override;
  // The symbols of the enclosing program that it reads.
  Values parts() const override { return contents_.outer_symbols; }

 private:
  Contents contents_;
};

// Raises TypeError unless `value` holds a graph.
const Graph& AsGraph(const Value& value);

// Records a graph, from its construction until Finish. What is required meanwhile is asserted in
// the graph and forgotten afterwards. Guards belong to the whole trace.
class GraphRecorder {
 public:
  explicit GraphRecorder(SymBool premise = true);
  GraphRecorder(const GraphRecorder&) = delete;
  GraphRecorder& operator=(const GraphRecorder&) = delete;
  // Without Finish, it leaves no nodes.
  ~GraphRecorder();

  // A size of a parameter that may differ from call to call.
  static SymInt NewSize();
  // A parameter with the dtype, device and requires_grad of `like`, and that layout.
  Tensor AddParam(const Tensor& like, SymInts shape, SymInts strides);
  Tensors params() const { return params_; }
  // Raises if a node writes to an input.
  Value Finish(TensorList outputs);

 private:
  void Close(Graph::Contents& contents);

  // Outside a trace.
  std::optional<Recorder> own_recorder_;
  Recorder* recorder_;
  SymbolScope* symbols_;
  SymBool premise_;
  Recorder::Checkpoint start_;
  size_t facts_ = 0;
  TensorList params_;
  bool open_ = true;
};

using GraphBody = absl::FunctionRef<TensorList(Tensors params)>;

// Records `body` on contiguous parameters with the types of `like`.
Value RecordGraph(Tensors like, GraphBody body);

// For the arguments of an op that takes graphs: adds what those capture to the last argument, and
// gives that list to each of them.
void ShareCaptured(absl::Span<Value> args);
// ShareCaptured, then the call.
Value CallWithGraphs(const OpBase& op, std::vector<Value> args);

// The graphs among a node's arguments, in order.
void ForEachGraph(const Node& node, absl::FunctionRef<void(const Graph&)> visit);
bool HasGraphs(const Node& node);
// Visits `nodes`, each after the nodes of its graphs, at any depth. It leaves out decompositions.
void ForEachNode(Nodes nodes, absl::FunctionRef<void(const Node&)> visit);

}  // namespace tensormeta
