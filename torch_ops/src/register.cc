#include "tensormeta/torch_ops/register.h"

#include <mutex>
#include <vector>

#include "forms.h"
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
    std::vector<const OpFamily*> families = {
#define TM_LISTED_FAMILY(name) &name##_family,
#include "families.inc"
#undef TM_LISTED_FAMILY
    };
    static const OpFamily& forms = DeriveForms(families);
    families.push_back(&forms);
    Registry::Global().Add(families);
  });
}

}  // namespace tensormeta::torch
