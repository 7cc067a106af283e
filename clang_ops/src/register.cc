#include "tensormeta/clang_ops/register.h"

#include <mutex>

#include "tensormeta/meta/registry.h"
#include "tensormeta/prims/register.h"

namespace tensormeta::clang {

#define TM_LISTED_FAMILY(name) extern OpFamily name##_family;
#include "families.inc"
#undef TM_LISTED_FAMILY

void RegisterOps() {
  static std::once_flag once;
  std::call_once(once, [] {
    prims::RegisterOps();
    Registry::Global().Add({

#define TM_LISTED_FAMILY(name) &name##_family,
#include "families.inc"
#undef TM_LISTED_FAMILY
    });
  });
}

}  // namespace tensormeta::clang
