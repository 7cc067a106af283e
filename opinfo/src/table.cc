#include "table.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <utility>

#include "tensormeta/onnx_ops/register.h"

namespace tensormeta::opinfo {

#define TM_LISTED_FAMILY(name) TM_OPINFOS(name);
#include "families.inc"
#undef TM_LISTED_FAMILY

namespace {

// What the families write to, once, while AllOpInfos is first called.
struct Draft {
  std::map<std::string, OpInfo> infos;
  std::string family;
};

Draft& TheDraft() {
  static Draft draft;
  return draft;
}

std::vector<OpInfo> DefineAll() {
  onnx::RegisterOps();
  Draft& draft = TheDraft();
#define TM_LISTED_FAMILY(name) \
  draft.family = #name;        \
  Define_##name();
#include "families.inc"
#undef TM_LISTED_FAMILY

  std::vector<OpInfo> infos;
  infos.reserve(draft.infos.size());
  for (auto& [name, info] : draft.infos) infos.push_back(std::move(info));
  draft.infos.clear();
  return infos;
}

}  // namespace

const std::vector<OpInfo>& AllOpInfos() {
  static const std::vector<OpInfo> infos = DefineAll();
  return infos;
}

const OpInfo* FindOpInfo(std::string_view name) {
  const std::vector<OpInfo>& infos = AllOpInfos();
  const auto found = std::ranges::lower_bound(infos, name, {}, &OpInfo::name);
  return found != infos.end() && found->name == name ? &*found : nullptr;
}

Entry Info(Words name) {
  Draft& draft = TheDraft();
  return Entry(
      draft.infos.try_emplace(name.text(), OpInfo{name.text(), draft.family}).first->second);
}

void AllExact() {
  Draft& draft = TheDraft();
  for (auto& [name, info] : draft.infos) info.exact |= info.family == draft.family;
}

Entry Entry::Samples(std::initializer_list<Words> calls) const {
  std::ranges::transform(calls, std::back_inserter(info_->samples), &Words::text);
  return *this;
}

Entry Entry::Edges(std::initializer_list<Words> calls) const {
  std::ranges::transform(calls, std::back_inserter(info_->edges), &Words::text);
  return *this;
}

Entry Entry::Error(ErrorKind kind, Words call, Words fragment) const {
  // A later error for the same call replaces the one that a family gave.
  std::erase_if(info_->errors,
                [&](const WrittenError& error) { return error.call == call.text(); });
  info_->errors.push_back({kind, call.text(), fragment.text()});
  return *this;
}

Entry Entry::DTypes(DTypeSet dtypes) const {
  info_->dtypes = dtypes;
  return *this;
}

Entry Entry::Numbers(std::initializer_list<int> positions) const {
  info_->number_positions = positions;
  return *this;
}

Entry Entry::Like(Words name) const {
  info_->like = name.text();
  return *this;
}

Entry Entry::Elementwise() const {
  info_->elementwise = true;
  return *this;
}

Entry Entry::Exact() const {
  info_->exact = true;
  return *this;
}

Entry Entry::Tolerance(double factor) const {
  info_->tolerance = factor;
  return *this;
}

Entry Entry::IgnoreValues(std::initializer_list<int> results) const {
  return Compare(results, Comparison::kIgnored);
}

Entry Entry::UpToSign(std::initializer_list<int> results) const {
  return Compare(results, Comparison::kUpToSign);
}

Entry Entry::UnlessTied(std::initializer_list<int> results) const {
  return Compare(results, Comparison::kUnlessTied);
}

Entry Entry::Waive(Words check, Words condition, Words call, Words reason) const {
  info_->waivers.push_back({Text(check.text(), " ", condition.text()), reason.text(), call.text()});
  return *this;
}

Entry Entry::Skip(Words condition, Words reason) const {
  std::istringstream alternatives(Text(condition.text(), "|"));
  for (std::string tags; std::getline(alternatives, tags, '|');) {
    info_->waivers.push_back({tags, reason.text()});
  }
  return *this;
}

Entry Entry::Compare(std::initializer_list<int> results, Comparison comparison) const {
  if (results.size() == 0) info_->other_comparisons = comparison;
  for (const size_t result : results) {
    if (info_->comparisons.size() <= result) {
      info_->comparisons.resize(result + 1, info_->other_comparisons);
    }
    info_->comparisons[result] = comparison;
  }
  return *this;
}

}  // namespace tensormeta::opinfo
