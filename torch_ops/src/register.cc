#include "tensormeta/torch_ops/register.h"

#include <mutex>

#include "tensormeta/clang_ops/register.h"
#include "tensormeta/meta/registry.h"

namespace tensormeta::torch {

#define TM_LISTED_FAMILY(name) extern OpFamily name##_family;
#include "families.inc"
#undef TM_LISTED_FAMILY

void RegisterOps() {
  static std::once_flag once;
  std::call_once(once, [] {
    clang::RegisterOps();
    Registry::Global().Add({

#define TM_LISTED_FAMILY(name) &name##_family,
#include "families.inc"
#undef TM_LISTED_FAMILY
    });
  });
}

}  // namespace tensormeta::torch
