// Linked into the tests of each layer that has traces.
#include "tensormeta/passes/verify.h"

namespace {

[[maybe_unused]] const bool kVerifies = (tensormeta::VerifyEveryTrace(true), true);

}  // namespace
