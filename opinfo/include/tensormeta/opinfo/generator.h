// The inputs of an OpInfo. The same seed gives the same inputs on every platform.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tensormeta/opinfo/form.h"

namespace tensormeta::opinfo {

struct ErrorInput {
  Sample sample;
  ErrorKind kind;
  // Part of the message.
  std::string fragment;
};

// The dtypes in which the op accepts a sample, the most ordinary first. Just one, if the samples
// do not depend on the dtype.
std::vector<DType> SupportedDTypes(const OpInfo& info);
// The first of those, or float32.
DType OrdinaryDType(const OpInfo& info);

// The samples and then the edges, as they are written, whether or not they are valid in `dtype`.
std::vector<Sample> WrittenSamples(const OpInfo& info, DType dtype, uint64_t seed = 0);
// Whether eager accepts the call, to the best of this library's knowledge.
bool IsValid(const Form& form, const Sample& sample);
// The written samples, their variants and random calls: those that are valid and not waived.
std::vector<Sample> ValidSamples(const Form& form, DType dtype, uint64_t seed = 0);
// Calls with `out=`, valid or not. None if the op has no such form or rejects `sample`.
std::vector<Sample> OutSamples(const Form& form, const Sample& sample);

// With its CPU tensors on `device`. A call that has no tensors is asked to make its result there.
Sample OnDevice(const Form& form, Sample sample, Device device);

std::vector<ErrorInput> ErrorInputs(const OpInfo& info);
// The near misses of the written samples that the op rejects as invalid.
std::vector<ErrorInput> RejectedNearMisses(const Form& form, DType dtype, uint64_t seed = 0);

}  // namespace tensormeta::opinfo
