// The ops that run graphs. Where the model's constants settle a choice, only that path is run.
#include "tensormeta/prims/control_flow.h"

#include <algorithm>

#include "onnx/interpreter.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::onnx {
namespace {

// A loop whose values change size from trip to trip is unrolled, if it has no more trips than this.
constexpr int64_t kMaxUnrolled = 1024;

TensorList AsTensors(Values values, std::string_view what) {
  TensorList tensors;
  for (const Value& value : values) {
    TM_CHECK_AS(
        kUnsupported, value.is_tensor(), what,
        " must be tensors: a sequence needs a length that is known when the model is loaded");
    tensors.push_back(value.tensor());
  }
  return tensors;
}

ValueList AsValues(Tensors tensors) { return {tensors.begin(), tensors.end()}; }

Tensor OneElement(const Value& value, DType dtype, std::string_view name) {
  TM_CHECK_TYPE(
      value.is_tensor() && value.tensor().dtype() == dtype && Require(value.tensor().numel() == 1),
      name, " must be one ", dtype, ", not ", value);
  return clang::reshape(value.tensor(), {});
}

Tensor Literal(const Scalar& value, DType dtype) { return clang::constant({value}, {}, dtype, {}); }

std::optional<SymBool> KnownTruth(const Tensor& condition) {
  const auto known = KnownValues(condition);
  return known ? std::optional(ToSymBool(known->front())) : std::nullopt;
}

GraphProto GraphOf(const NodeCall& call, std::string_view name) {
  return GraphProto(call.Get(name, AttributeProto::kGraph).content);
}

ValueList If(Interpreter& interpreter, const NodeCall& call) {
  TM_CHECK_VALUE(call.inputs.size() == 1, "If must have one input");
  const Tensor condition = OneElement(call.inputs[0], kBool, "cond");
  const auto run = [&](bool holds) {
    return interpreter.RunGraph(GraphOf(call, holds ? "then_branch" : "else_branch"), call.scope,
                                {});
  };
  const std::optional<SymBool> known = KnownTruth(condition);
  if (known && Provable(*known)) return run(true);
  if (known && Provable(!*known)) return run(false);

  std::optional<TensorList> first;
  bool ranks_differ = false;
  const auto branch = [&](bool holds) {
    TensorList outputs =
        AsTensors(run(holds), "the results of a branch that is chosen at run time");
    ranks_differ = first && first->size() == outputs.size() &&
                   !std::ranges::equal(*first, outputs, {}, &Tensor::rank, &Tensor::rank);
    TM_CHECK_AS(
        kUnsupported, !ranks_differ, "the branches give ", *first, " and ", outputs,
        ", which differ in rank, and ",
        known ? Text("the choice depends on whether ", *known,
                     ": declare the model's inputs with sizes, ranges or examples that settle it")
              : "the choice depends on a tensor's values");
    first = outputs;
    return outputs;
  };
  try {
    return AsValues(Cond(
        known ? Operand(*known) : condition, [&] { return branch(true); },
        [&] { return branch(false); }));
  } catch (const Error&) {
    if (!ranks_differ || !known || !Example(ToSymInt(*known))) throw;
  }
  return run(Guard(*known));
}

class LoopCall {
 public:
  LoopCall(Interpreter& interpreter, const NodeCall& call)
      : interpreter_(interpreter), call_(call), body_(GraphOf(call, "body")) {
    TM_CHECK_VALUE(call.inputs.size() >= 2,
                   "Loop must have the inputs M and cond, either of which may be empty");
    if (!call.inputs[0].is_none()) limit_ = OneElement(call.inputs[0], kInt64, "M");
    if (!call.inputs[1].is_none()) condition_ = OneElement(call.inputs[1], kBool, "cond");
    initial_ = Values(call.inputs).subspan(2);
    TM_CHECK_VALUE(body_.outputs.size() > initial_.size(),
                   "the body must give a condition, and then each carried value");
  }

  ValueList Run() {
    if (!limit_ || !Holds(condition_)) return While();
    const SymInt trips = Max(ToSymInt(ReadScalar(*limit_)), 0);
    const bool can_unroll = trips.is_constant() && trips.word() > 0 && trips.word() <= kMaxUnrolled;
    if (can_unroll && !std::ranges::all_of(initial_, &Value::is_tensor))
      return Unrolled(trips.word());
    const Survey survey = Surveyed(trips);
    if (survey.never_breaks && survey.keeps_sizes) return Counted(trips);
    return survey.never_breaks && can_unroll ? Unrolled(trips.word()) : While();
  }

 private:
  struct Trip {
    // Nothing if the loop has no condition.
    MaybeTensor goes_on;
    // The carried values, and then the ones to stack.
    ValueList values;
  };
  struct Survey {
    bool never_breaks = false;
    bool keeps_sizes = false;
  };

  static bool Holds(const MaybeTensor& condition) {
    return !condition || Provable(KnownTruth(*condition).value_or(false));
  }

  Trip RunBody(SymInt index, Values carried) {
    ValueList inputs = {Literal(index, kInt64), Literal(true, kBool)};
    inputs.insert(inputs.end(), carried.begin(), carried.end());
    const ValueList outputs = interpreter_.RunGraph(body_, call_.scope, inputs);
    return {condition_ ? MaybeTensor(OneElement(outputs[0], kBool, "the body's condition"))
                       : std::nullopt,
            {outputs.begin() + 1, outputs.end()}};
  }

  // The trip's number as a symbol, so that a slice from it to the next has one element.
  Trip RunBody(const Tensor& counter, std::optional<SymInt> trips, Tensors carried) {
    const SymInt index = ToSymInt(ReadScalar(counter));
    TM_CHECK(Require(index >= 0) && (!trips || trips->Is(0) || Require(index < *trips)),
             "the loop has no trips");
    return RunBody(index, AsValues(carried));
  }

  TensorList Initial() const { return AsTensors(initial_, "the values that a loop carries"); }

  // Tries the body on any trip, and keeps none of its nodes.
  Survey Surveyed(SymInt trips) {
    const TensorList initial = Initial();
    GraphRecorder scratch;
    TensorList carried;
    carried.reserve(initial.size());
    for (const Tensor& a : initial)
      carried.push_back(scratch.AddParam(a, a.shape(), ContiguousStrides(a.shape())));
    const Trip trip = RunBody(scratch.AddParam(*limit_, {}, {}), trips, carried);
    const TensorList next = AsTensors(trip.values, "the results of a loop");
    Survey survey = {Holds(trip.goes_on), true};
    for (size_t i = 0; i < next.size(); ++i) {
      const auto is_from_data = [](SymInt size) {
        return std::ranges::any_of(FreeSymbols(size), &Symbol::from_data);
      };
      const bool is_steady =
          i < carried.size()
              ? Provable(Equal(next[i].shape(), carried[i].shape()))
              : !trips.is_constant() || std::ranges::none_of(next[i].shape(), is_from_data);
      survey.keeps_sizes = survey.keeps_sizes && is_steady;
    }
    return survey;
  }

  ValueList Counted(SymInt trips) {
    const auto body = [&](Tensors carried, Tensors slices) {
      return AsTensors(RunBody(slices[0], trips, carried).values, "the results of a loop");
    };
    return AsValues(Scan(body, Initial(), {clang::Iota(trips, {})}));
  }

  ValueList Unrolled(int64_t trips) {
    ValueList carried(initial_.begin(), initial_.end());
    std::vector<TensorList> stacks(body_.outputs.size() - 1 - carried.size());
    for (int64_t index = 0; index < trips; ++index) {
      const Trip trip = RunBody(index, carried);
      std::copy_n(trip.values.begin(), carried.size(), carried.begin());
      const TensorList rest =
          AsTensors(Values(trip.values).subspan(carried.size()), "the scan outputs of a loop");
      for (size_t i = 0; i < rest.size(); ++i) stacks[i].push_back(rest[i]);
      if (Holds(trip.goes_on)) continue;
      TM_CHECK_AS(kUnsupported, Provable(!KnownTruth(*trip.goes_on).value_or(true)),
                  "a loop that carries a sequence needs a number of trips that is known when the "
                  "model is loaded");
      break;
    }
    for (const TensorList& stack : stacks) carried.emplace_back(clang::stack(stack, 0));
    return carried;
  }

  // The counter and the condition are two more carried values.
  ValueList While() {
    TM_CHECK_VALUE(limit_ || condition_, "a loop with neither M nor cond never ends");
    TensorList initial = {Literal(0, kInt64), condition_ ? *condition_ : Literal(true, kBool)};
    for (const Tensor& a : Initial()) initial.push_back(a);
    const auto known = limit_ ? KnownValues(*limit_) : std::nullopt;
    const std::optional<SymInt> trips =
        known ? std::optional(Max(ToSymInt(known->front()), 0)) : std::nullopt;
    const auto goes_on = [&](Tensors carried) {
      return limit_ ? carried[1] & clang::lt(carried[0], *limit_) : carried[1];
    };
    const auto body = [&](Tensors carried) {
      const Trip trip = RunBody(carried[0], trips, carried.subspan(2));
      TensorList next = {carried[0] + 1, trip.goes_on.value_or(carried[1])};
      for (const Tensor& a : AsTensors(trip.values, "the results of a loop")) next.push_back(a);
      return next;
    };
    return AsValues(Tensors(WhileLoop(goes_on, body, initial, CarrySizes::kMayChange)).subspan(2));
  }

  Interpreter& interpreter_;
  const NodeCall& call_;
  const GraphProto body_;
  MaybeTensor limit_;
  MaybeTensor condition_;
  Values initial_;
};

ValueList Loop(Interpreter& interpreter, const NodeCall& call) {
  return LoopCall(interpreter, call).Run();
}

// The entry of a list attribute for one input or output, which is 0 if the list is left out.
int64_t EntryOf(const NodeCall& call, std::string_view name, size_t position) {
  const AttributeProto* list = call.Find(name, AttributeProto::kInts);
  TM_CHECK_VALUE(list == nullptr || position < list->integers.size(), name, " has too few entries");
  return list != nullptr ? list->integers[position] : 0;
}

TensorList ScanAlongAxes(Interpreter& interpreter, const NodeCall& call, Tensors inputs) {
  const GraphProto graph = GraphOf(call, "body");
  const int64_t scanned = call.Get("num_scan_inputs", AttributeProto::kInt).integer;
  TM_CHECK_VALUE(scanned > 0 && scanned <= std::ssize(inputs), "num_scan_inputs must be from 1 to ",
                 inputs.size());
  const size_t states = inputs.size() - scanned;
  TensorList xs;
  for (const Tensor& a : inputs.subspan(states)) {
    const Tensor moved = clang::movedim(a, {EntryOf(call, "scan_input_axes", xs.size())}, {0});
    const bool backward =
        EntryOf(call, call.opset < 9 ? "directions" : "scan_input_directions", xs.size()) != 0;
    xs.push_back(backward ? clang::flip(moved, {0}) : moved);
  }
  const auto body = [&](Tensors carried, Tensors slices) {
    ValueList given = AsValues(carried);
    given.insert(given.end(), slices.begin(), slices.end());
    return AsTensors(interpreter.RunGraph(graph, call.scope, given), "the results of a scan");
  };
  TensorList results = Scan(body, inputs.first(states), xs);
  for (size_t i = 0; states + i < results.size(); ++i) {
    Tensor& stacked = results[states + i];
    if (EntryOf(call, "scan_output_directions", i) != 0) stacked = clang::flip(stacked, {0});
    stacked = clang::movedim(stacked, {0}, {EntryOf(call, "scan_output_axes", i)});
  }
  return results;
}

ValueList ScanOp(Interpreter& interpreter, const NodeCall& call) {
  if (call.opset >= 9)
    return AsValues(
        ScanAlongAxes(interpreter, call, AsTensors(call.inputs, "the inputs of a scan")));
  // At opset 8, everything has a batch axis first.
  TM_CHECK_AS(kUnsupported, !call.inputs.empty() && call.inputs[0].is_none(),
              "Scan with sequence_lens is not supported");
  const auto one = [&](Tensors inputs) { return ScanAlongAxes(interpreter, call, inputs); };
  return AsValues(Map(one, AsTensors(Values(call.inputs).subspan(1), "the inputs of a scan")));
}

ValueList SequenceMap(Interpreter& interpreter, const NodeCall& call) {
  TM_CHECK_TYPE(!call.inputs.empty() && call.inputs[0].is_list(),
                "the first input must be a sequence");
  const GraphProto body = GraphOf(call, "body");
  const size_t length = call.inputs[0].tensors().size();
  std::vector<TensorList> sequences(body.outputs.size());
  for (size_t at = 0; at < length; ++at) {
    ValueList items;
    for (const Value& input : call.inputs) {
      TM_CHECK_VALUE(!input.is_list() || input.tensors().size() == length,
                     "the sequences must have the same length");
      items.push_back(input.is_list() ? Value(input.tensors()[at]) : input);
    }
    const TensorList outputs =
        AsTensors(interpreter.RunGraph(body, call.scope, items), "the results of the body");
    for (size_t i = 0; i < outputs.size(); ++i) sequences[i].push_back(outputs[i]);
  }
  return {sequences.begin(), sequences.end()};
}

}  // namespace

ControlOp FindControlOp(const NodeProto& node) {
  if (!node.domain.empty()) return nullptr;
  if (node.op_type == "If") return If;
  if (node.op_type == "Loop") return Loop;
  if (node.op_type == "Scan") return ScanOp;
  return node.op_type == "SequenceMap" ? SequenceMap : nullptr;
}

}  // namespace tensormeta::onnx
