#include "tensormeta/opinfo/form.h"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "attributes.h"
#include "opinfo/internal/functions.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/recorder.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta::opinfo {
namespace {

// The names under which each op is found, and the in-place ops by name.
struct NameIndex {
  NameIndex() {
    for (const OverloadSet* overloads : Registry::Global().AllNames()) {
      for (const OpBase* op : overloads->overloads) {
        names[op].push_back(overloads);
        if (op->Has(kMutates) && IsDerived(*op)) in_place[op->name()].push_back(overloads);
      }
    }
  }

  std::map<const OpBase*, std::vector<const OverloadSet*>> names;
  std::map<std::string, std::vector<const OverloadSet*>> in_place;
};

template <class Map, class Key>
std::vector<const OverloadSet*> Lookup(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::vector<const OverloadSet*>() : found->second;
}

Verdict Call(const Form& form, const Sample& sample, SizeMap sizes, Recorder* recorder) {
  Verdict verdict;
  try {
    const TensorList proxies = MakeProxies(sample, sizes);
    const CallValues call = MakeValues(sample, proxies, form.takes_subscript(), sizes);
    if (recorder != nullptr) {
      for (const Value& value : call.positional) DeclareInput(*recorder, value);
      for (const Keyword& keyword : call.keywords) DeclareInput(*recorder, keyword.value);
    }
    if (!form.overloads->overloads.empty()) {
      verdict.overload = &form.overloads->Resolve(call.positional, call.keywords);
    }
    std::optional<Value> result;
    const auto is_function = [](const Value& a) { return a.object<SampleFunction>() != nullptr; };
    if (verdict.overload != nullptr && std::ranges::any_of(call.positional, is_function)) {
      const OpBase& op = *verdict.overload;
      result = CallWithFunctions(op, Bind(op.schema(), call.positional, call.keywords));
    }
    verdict.result = result ? *result : form.overloads->Call(call.positional, call.keywords);
  } catch (const Error& error) {
    verdict.error = error;
  }
  return verdict;
}

const Param* ParamOf(const Schema& schema, const Argument& argument, size_t position) {
  if (!argument.keyword.empty()) {
    const auto found = std::ranges::find(schema.params, argument.keyword, &Param::name);
    return found == schema.params.end() ? nullptr : &*found;
  }
  if (position < schema.positional_count) return &schema.params[position];
  return schema.variadic ? &schema.params[schema.positional_count - 1] : nullptr;
}

}  // namespace

Layer Form::layer() const {
  return overloads->overloads.empty() ? Layer::kTorch : overloads->overloads.front()->layer();
}

bool Form::takes_subscript() const {
  return std::ranges::any_of(overloads->overloads, [](const OpBase* op) {
    const std::vector<Param>& params = op->schema().params;
    return params.size() > 1 && params[1].type.base == ParamType::kIndices;
  });
}

bool IsDerived(const OpBase& op) { return &op.plain() != &op; }

Form MainForm(const OpInfo& info) {
  if (info.overloads != nullptr) return {&info, info.overloads};
  const std::string& name = info.name;
  const OverloadSet* refused = nullptr;
  for (const std::string& path :
       {name, "torch." + name, "Tensor." + name, "Tensor.__" + name + "__", "aten." + name}) {
    const OverloadSet* overloads = Registry::Global().Find(path);
    if (overloads != nullptr && !overloads->overloads.empty()) return {&info, overloads};
    if (refused == nullptr) refused = overloads;
  }
  TM_CHECK_AS(kUnsupported, refused != nullptr, "the OpInfo ", Quoted(name), " names no op");
  return {&info, refused};
}

std::vector<Form> OtherForms(const OpInfo& info) {
  static const NameIndex index;
  const Form main = MainForm(info);
  std::vector<Form> forms;
  std::set<const OverloadSet*> seen = {main.overloads};
  const auto add = [&](const std::vector<const OverloadSet*>& names, Form::Kind kind) {
    for (const OverloadSet* overloads : names) {
      if (seen.insert(overloads).second) forms.push_back({&info, overloads, kind});
    }
  };
  for (const OpBase* op : main.overloads->overloads) {
    if (op->layer() != Layer::kTorch) continue;
    add(Lookup(index.names, op), Form::kAlias);
    if (op->Has(kInPlace)) add(Lookup(index.in_place, op->name() + "_"), Form::kInPlace);
  }
  return forms;
}

Verdict Judge(const Form& form, const Sample& sample, SizeMap sizes) {
  const Scoped allowed(context.data_dependent_shapes, true);
  Recorder recorder;
  return Call(form, sample, sizes, &recorder);
}

Verdict JudgeDirectly(const Form& form, const Sample& sample) {
  return Call(form, sample, ConstantFor, nullptr);
}

void MarkSizes(const Form& form, Sample& sample) {
  const OpBase* op = nullptr;
  try {
    const CallValues call = MakeValues(sample, MakeProxies(sample), form.takes_subscript());
    op = &form.overloads->Resolve(call.positional, call.keywords);
  } catch (const Error&) {
    return;  // A call that fits no overload has no parameters to go by.
  }
  // Beside tensors, only an integer that equals one of their sizes is taken for one.
  const auto mark = [&](Argument& argument) {
    const auto has_size = [&](const TensorSpec& spec) {
      return std::ranges::count(spec.shape, argument.constant.integer()) > 0;
    };
    argument.is_size = argument.is_int() && argument.constant.integer() > 1 &&
                       (sample.tensors.empty() || std::ranges::any_of(sample.tensors, has_size));
  };
  for (size_t position = 0; position < sample.arguments.size(); ++position) {
    Argument& argument = sample.arguments[position];
    const Param* param = ParamOf(op->schema(), argument, position);
    if (param == nullptr) continue;
    if (param->type.base != ParamType::kSymInt && param->type.base != ParamType::kSymInts) continue;
    mark(argument);
    std::ranges::for_each(argument.items, mark);
  }
}

std::vector<std::string> TagsOf(const Form& form, const Sample& sample) {
  std::vector<std::string> tags = {std::string(Name(sample.dtype)), sample.variant};
  const auto add = [&](bool applies, std::string_view tag) {
    if (applies && std::ranges::count(tags, tag) == 0) tags.emplace_back(tag);
  };
  add(form.kind == Form::kAlias, "alias");
  add(form.kind == Form::kInPlace, "in-place");
  add(form.kind != Form::kMain, form.overloads->path);
  add(sample.variant.starts_with("out-"), "out");
  for (const TensorSpec& spec : sample.tensors) {
    add(spec.numel() == 0 && sample.variant != "out-resized", "empty");
    add(spec.domain.special, "special");
    add(spec.domain.spread != Domain::kOrdinary, kSpreadNames[spec.domain.spread]);
    add(spec.layout.expanded.has_value(), "expanded");
    add(!spec.layout.is_plain(), "strided");
    add(spec.requires_grad && IsInexact(spec.dtype), "grad");
    add(spec.rank() == 0, "scalar");
    add(IsComplex(spec.dtype), "complex");
    add(kHalves.Has(spec.dtype), "half");
    add(!kCommonDTypes.Has(spec.dtype), "rare");
  }
  add(!kCommonDTypes.Has(sample.dtype), "rare");
  return tags;
}

bool IsWaived(const Form& form, const Sample& sample, std::string_view check) {
  if (form.info->waivers.empty()) return false;
  std::vector<std::string> tags = TagsOf(form, sample);
  std::istringstream more{std::string(check)};
  for (std::string word; more >> word;) tags.push_back(word);
  const std::string call = Text(sample);
  return std::ranges::any_of(form.info->waivers, [&](const Waiver& waiver) {
    std::istringstream words(waiver.tags);
    for (std::string word; words >> word;) {
      const bool quotes_call = word.find_first_of("=[('") != std::string::npos;
      const bool holds =
          quotes_call ? call.find(word) != std::string::npos : std::ranges::count(tags, word) > 0;
      if (!holds) return false;
    }
    return true;
  });
}

}  // namespace tensormeta::opinfo
