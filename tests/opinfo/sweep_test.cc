// Calls every op on its own samples and error inputs, without Python. tests/sweeps compares the
// answers with eager's.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "support/matchers.h"
#include "tensormeta/opinfo/generator.h"
#include "tensormeta/opinfo/variants.h"

namespace tensormeta::opinfo {
namespace {

std::vector<std::string> Families() {
  std::set<std::string> families;
  for (const OpInfo& info : AllOpInfos()) families.insert(info.family);
  return {families.begin(), families.end()};
}

class Sweep : public ::testing::TestWithParam<std::string> {
 protected:
  static void ForEachOp(absl::FunctionRef<void(const Form&)> check) {
    for (const OpInfo& info : AllOpInfos()) {
      if (info.family != GetParam()) continue;
      SCOPED_TRACE(info.name);
      EXPECT_NO_THROW(check(MainForm(info)));
    }
  }
};

void ExpectNoEscape(const Form& form, const Sample& sample, const Verdict& verdict) {
  const OpBase* origin = verdict.error ? verdict.error->origin() : nullptr;
  if (form.layer() != Layer::kTorch || origin == nullptr) return;
  EXPECT_NE(origin->layer(), Layer::kPrims) << Text(sample) << ": " << verdict.error->what();
}

TEST_P(Sweep, EachSampleIsValidInSomeDType) {
  ForEachOp([](const Form& form) {
    const std::vector<Sample> samples = WrittenSamples(*form.info, OrdinaryDType(*form.info));
    for (size_t i = 0; i < samples.size() && samples[i].variant == "written"; ++i) {
      const Verdict verdict = Judge(form, samples[i]);
      const auto accepts = [&](DType dtype) {
        return Judge(form, WrittenSamples(*form.info, dtype)[i]).accepted();
      };
      if (verdict.accepted() || IsWaived(form, samples[i])) continue;
      EXPECT_TRUE(std::ranges::any_of(kAllDTypes.ToVector(), accepts)) << verdict.error->what();
    }
  });
}

TEST_P(Sweep, EachErrorInputRaisesAsItSays) {
  ForEachOp([](const Form& form) {
    for (const ErrorInput& input : ErrorInputs(*form.info)) {
      const Verdict verdict = JudgeDirectly(form, input.sample);
      ASSERT_TRUE(verdict.error) << Text(input.sample);
      EXPECT_EQ(verdict.error->kind(), input.kind) << verdict.error->what();
      EXPECT_THAT(verdict.error->what(), ::testing::HasSubstr(input.fragment));
      ExpectNoEscape(form, input.sample, verdict);
    }
  });
}

TEST_P(Sweep, WhatIsValidStaysValidWithSymbolicSizes) {
  ForEachOp([](const Form& form) {
    for (const Sample& sample : WrittenSamples(*form.info, OrdinaryDType(*form.info))) {
      if (!Resized(sample, {}) || !IsValid(form, sample)) continue;
      if (IsWaived(form, sample, "symbolic")) continue;
      const Verdict verdict = Judge(form, sample, SymbolFor);
      EXPECT_TRUE(verdict.accepted()) << Text(sample) << ": " << verdict.error->what();
    }
  });
}

TEST_P(Sweep, NoErrorOfAPrimEscapesFromANearMiss) {
  ForEachOp([](const Form& form) {
    for (const Sample& sample : WrittenSamples(*form.info, OrdinaryDType(*form.info))) {
      if (!IsValid(form, sample)) continue;
      for (const Sample& miss : NearMisses(sample)) {
        if (!IsWaived(form, miss, "escape")) ExpectNoEscape(form, miss, Judge(form, miss));
      }
      break;
    }
  });
}

// The sample with each of its numbers in turn at each end of its range.
std::vector<Sample> WithExtremes(Sample sample) {
  using Real = std::numeric_limits<double>;
  const std::vector<Value> integers = {INT64_MIN, INT64_MAX};
  const std::vector<Value> reals = {Real::quiet_NaN(), Real::infinity(), Real::lowest()};
  std::vector<Sample> changed;
  ForEachArgument(sample, [&](Argument& argument) {
    const Value written = argument.constant;
    if (!written.is_number() || written.number().is_bool()) return;
    for (const Value& extreme : argument.is_int() ? integers : reals) {
      argument.constant = extreme;
      changed.push_back(sample);
    }
    argument.constant = written;
  });
  return changed;
}

// Unlike random arguments, these get past the first checks of an op. Sanitizers see the overflows.
TEST_P(Sweep, AnExtremeNumberIsAnsweredOrRefused) {
  ForEachOp([](const Form& form) {
    const std::vector<Sample> samples = WrittenSamples(*form.info, OrdinaryDType(*form.info));
    if (samples.empty()) return;
    const auto length = [](const Sample& sample) { return sample.arguments.size(); };
    for (const Sample& extreme : WithExtremes(std::ranges::max(samples, {}, length))) {
      ForEachTensor(Judge(form, extreme).result, [&](const Tensor& result) {
        for (const SymInt size : result.shape()) EXPECT_FALSE(Provable(size < 0)) << Text(extreme);
      });
    }
  });
}

INSTANTIATE_TEST_SUITE_P(OpInfos, Sweep, ::testing::ValuesIn(Families()),
                         [](const auto& family) { return family.param; });

}  // namespace
}  // namespace tensormeta::opinfo
