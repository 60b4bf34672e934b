// Every call goes through NCCL's own handle, as with ctypes.
#include "binding.h"

const struct binding *bind_nccl(void) {
  return bind_by_dlsym();
}
