#include "tensormeta/prims/register.h"

#include <mutex>

#include "tensormeta/meta/registry.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta::prims {

#define TM_LISTED_FAMILY(name) extern OpFamily name##_family;
#include "families.inc"
#undef TM_LISTED_FAMILY

void RegisterOps() {
  static std::once_flag once;
  std::call_once(once, [] {
    Registry::Global().Add({
        &runtime_family,
#define TM_LISTED_FAMILY(name) &name##_family,
#include "families.inc"
#undef TM_LISTED_FAMILY
    });
  });
}

}  // namespace tensormeta::prims
