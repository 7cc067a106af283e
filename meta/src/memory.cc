#include "tensormeta/meta/memory.h"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace tensormeta {

#if __has_include(<sys/single_threaded.h>)
constinit const char* internal::exclusive = &__libc_single_threaded;
#else
constinit const char* internal::exclusive = "";
#endif

constinit std::array<internal::FreeList, 20> internal::free_lists;

void AssumeExternalLock() {
  static constexpr char kSet = 1;
  internal::exclusive = &kSet;
}

}  // namespace tensormeta
