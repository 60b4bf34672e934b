// A module linked to NCCL is opened in a local scope, as Python opens PyTorch.
#include <dlfcn.h>

#include "binding.h"
#include "launch.h"
#include "util.h"

const struct binding *bind_nccl(void) {
  void *module = dlopen(beside_program("job-module.so"), RTLD_NOW | RTLD_LOCAL);
  if (!module) die("%s", dlerror());
  const struct binding *(*bind_in_module)(void);
  *(void **)&bind_in_module = dlsym(module, "bind_nccl");
  return bind_in_module();
}
