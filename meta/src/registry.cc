#include "tensormeta/meta/registry.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "paths.h"
#include "tensormeta/meta/recorder.h"
#include "tensormeta/meta/tensor_like.h"

namespace tensormeta {
namespace {

using Keywords = absl::Span<const Keyword>;

std::string DescribeCall(std::string_view path, Values positional, Keywords keywords) {
  std::string operands;
  for (const Value& value : positional) operands += Text(operands.empty() ? "" : ", ", value);
  for (const auto& [name, value] : keywords) {
    operands += Text(operands.empty() ? "" : ", ", name, "=", value);
  }
  return Text(path, "(", operands, ")");
}

bool HasKeyword(Keywords keywords, std::string_view name) {
  return std::any_of(keywords.begin(), keywords.end(), [&](const Keyword& keyword) {
    return keyword.name == name && !keyword.value.is_none();
  });
}

[[noreturn]] void FailToResolve(const OverloadSet& set, Values positional, Keywords keywords) {
  const std::string call = DescribeCall(set.path, positional, keywords);
  TM_CHECK_AS(kUnsupported, !set.overloads.empty(), call, " is not supported: ", set.refusal);
  std::vector<std::pair<const OpBase*, std::string>> misfits;
  for (const OpBase* op : set.overloads) {
    if (op->Has(kWritesOut) && !HasKeyword(keywords, "out")) continue;
    Fits(op->schema(), positional, keywords, &misfits.emplace_back(op, "").second);
  }
  std::string reasons;
  for (const auto& [op, why] : misfits) reasons += Text("\n  ", set.path, op->schema(), ": ", why);
  // Valid in PyTorch, so not the caller's mistake.
  for (const std::string_view name : {"generator", "out"}) {
    const bool unknown = std::all_of(misfits.begin(), misfits.end(), [&](const auto& misfit) {
      return misfit.second == Text("it has no parameter named ", name);
    });
    TM_CHECK_AS(kUnsupported, !(unknown && HasKeyword(keywords, name)), call, ": ", name,
                "= is not supported here: leave it out");
  }
  TM_FAIL(kType, call, " fits no signature:", reasons);
}

// Splits "linalg::det" into its scope and name.
std::pair<std::string_view, std::string_view> SplitScope(std::string_view name) {
  const size_t colons = name.find("::");
  if (colons == std::string_view::npos) return {"", name};
  return {name.substr(0, colons), name.substr(colons + 2)};
}

}  // namespace

const OpBase& OverloadSet::Resolve(Values positional, Keywords keywords) const {
  for (const OpBase* op : overloads) {
    if (Fits(op->schema(), positional, keywords)) return *op;
  }
  FailToResolve(*this, positional, keywords);
}

const TensorLike* FindTensorLike(Values positional, Keywords keywords) {
  for (const Value& value : positional) {
    if (const auto* found = value.object<TensorLike>()) return found;
    if (value.list().empty()) continue;
    if (const TensorLike* found = FindTensorLike(value.list(), {})) return found;
  }
  for (const Keyword& keyword : keywords) {
    if (const TensorLike* found = FindTensorLike({&keyword.value, 1}, {})) return found;
  }
  return nullptr;
}

Value OverloadSet::Call(Values positional, Keywords keywords) const {
  const auto fit = std::ranges::find_if(
      overloads, [&](const OpBase* op) { return Fits(op->schema(), positional, keywords); });
  const OpBase* op = fit != overloads.end() ? *fit : nullptr;
  const TensorLike* delegate = op == nullptr ? FindTensorLike(positional, keywords) : nullptr;
  if (op == nullptr && (delegate == nullptr || overloads.empty())) {
    FailToResolve(*this, positional, keywords);
  }
  Recorder* const recorder = context.recorder;
  const Recorder::Checkpoint start =
      recorder != nullptr ? recorder->Mark() : Recorder::Checkpoint();
  try {
    if (delegate != nullptr) return delegate->Call(*this, positional, keywords);
    Arguments args = Bind(op->schema(), positional, keywords);
    return op->Call(absl::MakeSpan(args));
  } catch (Error& error) {
    if (recorder != nullptr) recorder->Rollback(start);
    error.Blame(op != nullptr ? *op : *overloads[0], DescribeCall(path, positional, keywords));
    throw;
  }
}

struct Registry::State {
  OverloadSet* Find(std::string_view path) {
    const auto found = by_path.find(path);
    return found == by_path.end() ? nullptr : found->second;
  }

  OverloadSet& Named(std::string path) {
    if (OverloadSet* known = Find(path)) return *known;
    OverloadSet& set = sets.emplace_back(OverloadSet{std::move(path)});
    by_path.emplace(set.path, &set);
    return set;
  }

  void AddOp(const OpBase& op) {
    if (!known_ops.insert(&op).second) return;
    ops.push_back(&op);
    const Schema& schema = op.schema();
    Named(op.path()).overloads.push_back(&op);
    if (op.layer() != Layer::kTorch) return;
    if (op.Has(kMethod | kProperty) && schema.scope != "Tensor") {
      Named("Tensor." + schema.name).overloads.push_back(&op);
    }
    if (op.Has(kFunctional) && schema.scope != "nn") {
      Named(TorchPath("nn", schema.name)).overloads.push_back(&op);
    }
    if (schema.scope != "aten" && !HasOwnSignature(op)) {
      Named("aten." + op.name()).overloads.push_back(&op);
    }
  }

  // F.embedding and Tensor.where order their operands otherwise than the ATen ops of those names.
  static bool HasOwnSignature(const OpBase& op) {
    const std::string& scope = op.schema().scope;
    return op.layer() == Layer::kTorch && (scope == "nn" || scope == "Tensor");
  }

  // Such ops stand for the ATen op only where nothing else does.
  void AddAtenFallbacks(absl::Span<const OpBase* const> added) {
    for (const OpBase* op : added) {
      if (!HasOwnSignature(*op)) continue;
      std::vector<const OpBase*>& overloads = Named("aten." + op->name()).overloads;
      if (overloads.empty() || overloads[0]->schema().scope == op->schema().scope) {
        overloads.push_back(op);
      }
    }
  }

  bool Link(std::string path, std::string_view target) {
    const OverloadSet* source = Find(target);
    if (source == nullptr) return false;
    std::vector<const OpBase*>& overloads = Named(std::move(path)).overloads;
    for (const OpBase* op : source->overloads) {
      if (std::ranges::count(overloads, op) == 0) overloads.push_back(op);
    }
    return true;
  }

  void AddAlias(std::string_view alias, std::string_view target) {
    bool linked = false;
    if (alias.find('.') != std::string_view::npos) {
      linked = Link(std::string(alias), target);
    } else {
      const auto [scope, name] = SplitScope(alias);
      const auto [target_scope, target_name] = SplitScope(target);
      for (const std::string_view form : {"", "_"}) {
        if (!scope.empty() && scope != "Tensor" && !form.empty()) continue;
        const std::string from = Text(target_name, form);
        const std::string to = Text(name, form);
        linked |= Link(TorchPath(scope, to), TorchPath(target_scope, from));
        Link("aten." + AtenName(scope, to), "aten." + AtenName(target_scope, from));
        if (scope.empty() && target_scope.empty()) Link("Tensor." + to, "Tensor." + from);
      }
    }
    TM_CHECK_VALUE(linked, alias, " is an alias of ", target, ", which is not an op");
  }

  std::mutex mutex;
  std::deque<OverloadSet> sets;
  absl::flat_hash_map<std::string_view, OverloadSet*, std::hash<std::string_view>> by_path;
  std::vector<const OpBase*> ops;
  absl::flat_hash_set<const OpBase*> known_ops;
  std::vector<std::unique_ptr<OpBase>> owned;
};

Registry& Registry::Global() {
  // Never destroyed: threads and Python objects may outlive static destructors.
  static auto* const registry = new Registry;
  return *registry;
}

Registry::Registry() : state_(std::make_unique<State>()) {}
Registry::~Registry() = default;

void Registry::Add(absl::Span<const OpFamily* const> families) {
  const std::scoped_lock lock(state_->mutex);
  const size_t before = state_->ops.size();
  for (const OpFamily* family : families) {
    for (const OpBase* op : family->ops) state_->AddOp(*op);
  }
  state_->AddAtenFallbacks(absl::MakeConstSpan(state_->ops).subspan(before));
  for (const OpFamily* family : families) {
    for (const auto& [alias, target] : family->aliases) state_->AddAlias(alias, target);
    for (const auto& [path, reason] : family->refusals)
      state_->Named(std::string(path)).refusal = reason;
  }
}

const OpBase& Registry::Add(std::unique_ptr<OpBase> op) {
  const std::scoped_lock lock(state_->mutex);
  state_->AddOp(*op);
  return *state_->owned.emplace_back(std::move(op));
}

const OverloadSet* Registry::Find(std::string_view path) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->Find(path);
}

const OverloadSet& Registry::Get(std::string_view path) const {
  const OverloadSet* set = Find(path);
  TM_CHECK_AS(kUnsupported, set != nullptr, path, " is not supported: tensormeta has no such op");
  return *set;
}

std::vector<const OverloadSet*> Registry::AllNames() const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<const OverloadSet*> names;
  names.reserve(state_->sets.size());
  for (const OverloadSet& set : state_->sets) names.push_back(&set);
  std::ranges::sort(names, {}, &OverloadSet::path);
  return names;
}

std::vector<const OpBase*> Registry::AllOps() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->ops;
}

}  // namespace tensormeta
