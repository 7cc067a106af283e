#include "tensormeta/opinfo/generator.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "random.h"
#include "tensormeta/opinfo/variants.h"

namespace tensormeta::opinfo {
namespace {

constexpr int kRandomCalls = 8;
// Edges are many and already odd, so each has only a few of its variants.
constexpr size_t kVariantsOfEdge = 2;

std::vector<DType> DeclaredDTypes(const Form& form) {
  DTypeSet declared;
  for (const OpBase* op : form.overloads->overloads) {
    if (!IsDerived(*op)) declared = declared | op->dtypes();
  }
  declared = form.info->dtypes.value_or(declared);
  std::vector<DType> dtypes;
  for (const DType ordinary : {kFloat32, kInt64, kComplex64, kBool}) {
    if (declared.Has(ordinary)) dtypes.push_back(ordinary);
    declared = declared - ordinary;
  }
  for (const DType dtype : declared.ToVector()) dtypes.push_back(dtype);
  return dtypes;
}

bool AcceptsASample(const Form& form, DType dtype) {
  for (const std::string& text : form.info->samples) {
    for (const Sample& sample : ParseSamples(text, dtype)) {
      if (IsValid(form, sample)) return true;
    }
  }
  return false;
}

bool DependsOnDType(const OpInfo& info) {
  return std::ranges::any_of(info.samples, [](const std::string& text) {
    return Text(ParseSamples(text, kFloat32)) != Text(ParseSamples(text, kFloat64));
  });
}

// Python's parser in eager, not the op, decides where a number may stand for a tensor.
bool TakesItsNumbers(const Form& form, const Sample& sample) {
  if (form.layer() != Layer::kTorch || !sample.variant.starts_with("number-")) return true;
  return std::ranges::any_of(form.info->number_positions, [&](int position) {
    return sample.variant == Text("number-", position);
  });
}

bool StartsWithTensor(const Sample& sample) {
  return !sample.arguments.empty() && (sample.arguments[0].kind == Argument::kTensor ||
                                       sample.arguments[0].kind == Argument::kNested);
}

bool IsInvalidCall(ErrorKind kind) { return kind < ErrorKind::kUnsupported; }

}  // namespace

std::vector<DType> SupportedDTypes(const OpInfo& info) {
  const Form form = MainForm(info);
  std::vector<DType> dtypes = DeclaredDTypes(form);
  std::erase_if(dtypes, [&](DType dtype) { return !AcceptsASample(form, dtype); });
  if (!dtypes.empty() && !DependsOnDType(info)) dtypes.resize(1);
  return dtypes;
}

DType OrdinaryDType(const OpInfo& info) {
  const Form form = MainForm(info);
  for (const DType dtype : DeclaredDTypes(form)) {
    if (AcceptsASample(form, dtype)) return dtype;
  }
  return kFloat32;
}

std::vector<Sample> WrittenSamples(const OpInfo& info, DType dtype, uint64_t seed) {
  const Form form = MainForm(info);
  std::vector<Sample> samples;
  const auto add = [&](const std::vector<std::string>& texts, const char* variant) {
    for (const std::string& text : texts) {
      for (Sample& sample : ParseSamples(text, dtype)) {
        sample.variant = variant;
        sample.seed = Random(seed, samples.size()).Next();
        MarkSizes(form, sample);
        samples.push_back(std::move(sample));
      }
    }
  };
  add(info.samples, "written");
  add(info.edges, "edge");
  return samples;
}

bool IsValid(const Form& form, const Sample& sample) {
  if (form.overloads->path.starts_with("Tensor.") && !StartsWithTensor(sample)) return false;
  const bool has_keyword = !sample.arguments.empty() && !sample.arguments.back().keyword.empty();
  if (has_keyword && form.kind != Form::kMain && form.overloads->path.ends_with("__")) return false;
  return TakesItsNumbers(form, sample) && !IsWaived(form, sample) && Judge(form, sample).accepted();
}

std::vector<Sample> ValidSamples(const Form& form, DType dtype, uint64_t seed) {
  std::vector<Sample> samples;
  std::set<std::string> calls;
  const auto add = [&](const Sample& sample) {
    if (calls.insert(Text(sample)).second && IsValid(form, sample)) samples.push_back(sample);
  };
  std::ranges::for_each(WrittenSamples(*form.info, dtype, seed), add);
  const std::vector<Sample> written = samples;

  Random random(seed);
  for (const Sample& sample : written) {
    std::vector<Sample> variants = Variants(sample);
    if (sample.variant == "edge") {
      random.Shuffle(variants);
      variants.resize(std::min(variants.size(), kVariantsOfEdge));
    }
    std::ranges::for_each(variants, add);
  }
  for (int i = 0; i < kRandomCalls && !written.empty(); ++i) {
    const Sample& sample = random.Pick(written);
    add(RandomCall(sample, random.Next()));
  }
  return samples;
}

std::vector<Sample> OutSamples(const Form& form, const Sample& sample) {
  const Verdict verdict = Judge(form, sample);
  if (verdict.error || !verdict.overload->Has(kOut)) return {};
  if (std::ranges::count(sample.arguments, "out", &Argument::keyword) > 0) return {};
  return OutVariants(sample, verdict.result);
}

Sample OnDevice(const Form& form, Sample sample, Device device) {
  if (device.is_cpu()) return sample;
  for (TensorSpec& spec : sample.tensors) {
    if (spec.device.is_cpu()) spec.device = device;
  }
  if (!sample.tensors.empty()) return sample;
  Sample placed = sample;
  placed.arguments.push_back({.constant = device, .keyword = "device"});
  return Judge(form, placed).overload != nullptr ? placed : sample;
}

std::vector<ErrorInput> ErrorInputs(const OpInfo& info) {
  std::vector<ErrorInput> inputs;
  const DType dtype = OrdinaryDType(info);
  for (const WrittenError& error : info.errors) {
    for (Sample& sample : ParseSamples(error.call, dtype)) {
      sample.variant = "error";
      inputs.push_back({std::move(sample), error.kind, error.fragment});
    }
  }
  return inputs;
}

std::vector<ErrorInput> RejectedNearMisses(const Form& form, DType dtype, uint64_t seed) {
  std::vector<ErrorInput> inputs;
  std::set<std::string> calls;
  for (const Sample& sample : WrittenSamples(*form.info, dtype, seed)) {
    if (sample.variant != "written" || !IsValid(form, sample)) continue;
    for (Sample& miss : NearMisses(sample)) {
      if (!calls.insert(Text(miss)).second || IsWaived(form, miss)) continue;
      const Verdict verdict = JudgeDirectly(form, miss);
      if (verdict.error && IsInvalidCall(verdict.error->kind())) {
        inputs.push_back({std::move(miss), verdict.error->kind(), verdict.error->reason()});
      }
    }
  }
  return inputs;
}

}  // namespace tensormeta::opinfo
