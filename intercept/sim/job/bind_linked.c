// The dynamic linker resolves the calls, as for nccl-tests.
#include "binding.h"

#define DECLARE_WEAK(name, ...) __attribute__((weak)) ncclResult_t name(__VA_ARGS__);
#define ADDRESS(name, ...) .name = name,

NCCL_OPTIONAL_FUNCTIONS(DECLARE_WEAK)

const struct binding *bind_nccl(void) {
  static const struct binding linked = {BINDING_FUNCTIONS(ADDRESS)};
  return &linked;
}
