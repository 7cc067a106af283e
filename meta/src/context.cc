#include "tensormeta/meta/context.h"

namespace tensormeta {

constinit thread_local Context context;

}  // namespace tensormeta
