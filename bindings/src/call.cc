#include "call.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "call_memo.h"
#include "capi.h"
#include "constants.h"
#include "hooks.h"
#include "indices.h"
#include "proxy.h"
#include "session.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/meta/tensor_like.h"
#include "torch_ops/internal/diagnosis.h"

namespace tensormeta::python {
namespace {

struct Converted {
  Arguments positional;
  absl::InlinedVector<Keyword, 6> keywords;
};

// Keywords that torch's functions take, and that say nothing about the result.
bool IsIdle(std::string_view name, py::handle value) {
  if (name == "pin_memory" || name == "_stacklevel") return true;
  if (value.is_none()) {
    return name == "out" || name == "generator" || name == "layout" || name == "names";
  }
  if (name == "names") TM_FAIL(kUnsupported, "named tensors are not supported");
  if (name != "layout") return false;
  if (IsStridedLayout(value)) return true;
  if (std::string_view(TypeName(value)) != "torch.layout") return false;
  TM_FAIL(kUnsupported,
          "sparse tensors and other layouts than strided are not supported, and "
          "this call asks for ",
          TextOf(py::str(value)));
}

void Convert(const Callee& callee, const PythonCall& call, Converted& out) {
  for (size_t i = 0; i < call.positional_count; ++i) {
    const bool is_key = i == 1 && callee.takes_indices;
    out.positional.push_back(is_key ? ToIndices(call.args[i]) : ToValue(call.args[i]));
  }
  if (call.keyword_names == nullptr) return;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(call.keyword_names); ++i) {
    const std::string_view name = TextOf(PyTuple_GET_ITEM(call.keyword_names, i));
    const py::handle value = call.args[call.positional_count + i];
    if (callee.takes_indices && name == callee.overloads->overloads[0]->schema().params[1].name) {
      out.keywords.push_back({name, ToIndices(value)});
    } else if (name == "layout" && TextOf(py::str(value)).ends_with(".jagged")) {
      out.keywords.push_back({name, "jagged"});
    } else if (!IsIdle(name, value)) {
      out.keywords.push_back({name, ToValue(value)});
    }
  }
}

py::handle KeywordArgument(const PythonCall& call, std::string_view name) {
  const Py_ssize_t count = call.keyword_names != nullptr ? PyTuple_GET_SIZE(call.keyword_names) : 0;
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (TextOf(PyTuple_GET_ITEM(call.keyword_names, i)) == name) {
      return call.args[call.positional_count + i];
    }
  }
  return {};
}

// The object that an in-place or out= call changes.
py::handle TargetOf(const OpBase& op, const PythonCall& call) {
  const std::vector<Param>& params = op.schema().params;
  if (op.Has(kWritesOut)) return KeywordArgument(call, params.back().name);
  if (call.positional_count > 0) return call.args[0];
  const py::handle named = KeywordArgument(call, params.front().name);
  return named ? named : KeywordArgument(call, "input");
}

// The class of an op's results if they have names, and otherwise null.
py::handle RecordClass(const OpBase& op, Dialect dialect) {
  const Schema& schema = op.schema();
  if (schema.fields.empty()) return {};
  static auto& classes = *new absl::flat_hash_map<std::pair<const OpBase*, Dialect>, py::handle>;
  if (const auto found = classes.find({&op, dialect}); found != classes.end()) return found->second;
  py::list fields;
  for (const std::string& field : schema.fields) fields.append(field);
  const py::handle made =
      Immortal(Hook("record_maker")(op.name(), py::tuple(fields), dialect == Dialect::kTorch));
  classes.emplace(std::pair(&op, dialect), made);
  return made;
}

py::object AsRecord(const OpBase& op, py::object items, Dialect dialect) {
  const py::handle record = RecordClass(op, dialect);
  const bool fits =
      record && PyTuple_Check(items.ptr()) && py::len(items) == op.schema().fields.size();
  return fits ? record(items) : std::move(items);
}

// Rebinds the handles that were written to, and returns them. Null if `result` is not their value.
py::object Rebound(const OpBase& op, py::handle target, const Value& result, Dialect dialect) {
  if (!target) return {};
  const bool several = PyTuple_Check(target.ptr()) || PyList_Check(target.ptr());
  if (result.is_tensor() && !several) {
    Rebind(target, result.tensor());
    return Borrowed(target);
  }
  if (!several || result.kind() != Value::Kind::kTensors) return {};
  const py::tuple targets(Borrowed(target));
  if (targets.size() != result.tensors().size()) return {};
  for (size_t i = 0; i < targets.size(); ++i) Rebind(targets[i], result.tensors()[i]);
  return AsRecord(op, targets, dialect);
}

py::object ResultToPython(const OpBase& op, const Value& result, const PythonCall& call,
                          const Converted& given, Dialect dialect) {
  if (op.Has(kMutates | kWritesOut)) {
    if (py::object target = Rebound(op, TargetOf(op, call), result, dialect)) return target;
  }
  if (!result.is_tensor()) return AsRecord(op, ToPython(result, dialect), dialect);
  const auto is_result = [&](const Value& a) {
    return a.is_tensor() && a.tensor().Is(result.tensor());
  };
  // Outside a trace a real tensor is only described, and the answer is a proxy.
  const auto stands_for_itself = [](py::handle object) {
    return Session::Current() != nullptr || !IsRealTensor(object);
  };
  for (size_t i = 0; i < call.positional_count; ++i) {
    if (is_result(given.positional[i]) && stands_for_itself(call.args[i]))
      return Borrowed(call.args[i]);
  }
  for (const Keyword& keyword : given.keywords) {
    if (!is_result(keyword.value)) continue;
    const py::handle object = KeywordArgument(call, keyword.name);
    if (stands_for_itself(object)) return Borrowed(object);
  }
  return TensorToPython(result.tensor(), dialect);
}

// Forgets what converting and binding recorded, unless the call goes through.
class Attempt {
 public:
  Attempt() : start_(recorder_ != nullptr ? recorder_->Mark() : Recorder::Checkpoint()) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    if (recorder_ != nullptr) recorder_->Rollback(start_);
  }

  bool is_recording() const { return recorder_ != nullptr; }
  void Keep() { recorder_ = nullptr; }
  void Abandon() {
    if (recorder_ != nullptr) std::exchange(recorder_, nullptr)->Rollback(start_);
  }

 private:
  Recorder* recorder_ = context.recorder;
  Recorder::Checkpoint start_;
};

// The program may catch the error and go another way, which other strides would not have sent it.
void NoteLayoutsBehind(const Error& error, const OpBase& op, const Converted& given) {
  if (error.kind() != ErrorKind::kRuntime || !op.Has(kView | kMutates)) return;
  if (Session::Running() == nullptr || given.positional.empty()) return;
  ForEachTensor(given.positional[0], [](const Tensor& a) { NoteLayoutRead(a); });
}

// No op has a parameter for a generator: it is named by the nodes around the call. Null if the call
// has none, or does not fit without it.
py::object CallWithGenerator(const Callee& callee, const PythonCall& call, OnMisfit on_misfit) {
  if (LoadedTorch() == nullptr) return {};
  py::handle generator;
  std::vector<PyObject*> args;
  py::list names;
  const size_t keyword_count = call.keyword_names != nullptr ? py::len(call.keyword_names) : 0;
  for (size_t i = 0; i < call.positional_count + keyword_count; ++i) {
    const py::handle name = i < call.positional_count
                                ? nullptr
                                : PyTuple_GET_ITEM(call.keyword_names, i - call.positional_count);
    const bool can_be = name ? TextOf(name) == "generator" : i + 1 == call.positional_count;
    if (can_be && !generator && PyObject_TypeCheck(call.args[i], Torch().generator_type)) {
      generator = call.args[i];
      continue;
    }
    args.push_back(call.args[i]);
    if (name) names.append(name);
  }
  if (!generator) return {};
  const py::tuple keyword_names(names);
  const PythonCall rest = {args.data(), args.size() - names.size(), keyword_names.ptr()};
  if (context.recorder == nullptr) return CallOp(callee, rest, on_misfit);
  Attempt attempt;
  Hook("begin_draws")(generator);
  py::object result = CallOp(callee, rest, on_misfit);
  if (!result) return result;
  Hook("end_draws")(generator, result);
  attempt.Keep();
  return result;
}

}  // namespace

Callee::Callee(const OverloadSet& set) : overloads(&set) {
  takes_indices = !set.overloads.empty();
  for (const OpBase* op : set.overloads) {
    const std::vector<Param>& params = op->schema().params;
    takes_indices =
        takes_indices && params.size() > 1 && params[1].type.base == ParamType::kIndices;
    has_memo |= CallMemo::Suits(*op);
    for (const Param& param : params) takes_options |= param.type.base == ParamType::kOptions;
  }
}

py::object CallOp(const Callee& callee, const PythonCall& call, OnMisfit on_misfit) {
  const Dialect dialect = CurrentDialect();
  if (dialect == Dialect::kTorch) ReadTorchState();
  Attempt attempt;
  Converted given;
  Convert(callee, call, given);
  if (dialect == Dialect::kTorch && callee.takes_options) ReadTorchDevice();

  const OverloadSet& set = *callee.overloads;
  CallMemo memo;
  // While shapes keep changing, the memo is asked only in short bursts.
  constexpr unsigned kBurst = 16;
  constexpr unsigned kPeriod = 1024;
  if (callee.has_memo && !attempt.is_recording() &&
      callee.calls_since_recall++ % kPeriod < kBurst && context.symbols == nullptr) {
    if (Tensor known = memo.Recall(set, given.positional, given.keywords); known.defined()) {
      callee.calls_since_recall = 0;
      return TensorToPython(std::move(known), dialect);
    }
  }
  Arguments args;
  for (const OpBase* op : set.overloads) {
    Value result;
    try {
      if (!TryBind(op->schema(), given.positional, given.keywords, args)) continue;
      result = op->Call(absl::MakeSpan(args));
    } catch (Error& error) {
      attempt.Abandon();
      NoteLayoutsBehind(error, *op, given);
      const torch::WrittenCall written{set.path, *op, given.positional, given.keywords};
      error.Blame(*op, Describe(written));
      throw DiagnosedError(error, Diagnose(written, error));
    }
    attempt.Keep();
    memo.Note(*op, result);
    return ResultToPython(*op, result, call, given, dialect);
  }

  if (py::object drawn = CallWithGenerator(callee, call, on_misfit)) {
    attempt.Keep();
    return drawn;
  }
  const bool is_dense = FindTensorLike(given.positional, given.keywords) == nullptr;
  if (is_dense && on_misfit == OnMisfit::kReturnNull && !set.overloads.empty()) return {};
  // This says why nothing fits, unless a nested tensor takes the call.
  const Value result = set.Call(given.positional, given.keywords);
  attempt.Keep();
  if (call.positional_count > 0 && Identical(result, given.positional[0])) {
    return Borrowed(call.args[0]);
  }
  const auto named = std::ranges::find_if(
      set.overloads, [](const OpBase* overload) { return !overload->schema().fields.empty(); });
  py::object items = ToPython(result, dialect);
  return named != set.overloads.end() ? AsRecord(**named, std::move(items), dialect) : items;
}

}  // namespace tensormeta::python
