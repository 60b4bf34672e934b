#include <dlfcn.h>

#include "binding.h"
#include "launch.h"
#include "util.h"

static struct binding found;

static void look_up(void) {
  void *nccl = dlopen("libnccl.so.2", RTLD_NOW | RTLD_NOLOAD);
  // By path, because a search by name could find a real NCCL.
  if (!nccl) nccl = dlopen(beside_program("libnccl.so.2"), RTLD_NOW | RTLD_LOCAL);
  if (!nccl) die("%s", dlerror());
#define LOOK_UP(name, ...) *(void **)&found.name = dlsym(nccl, #name);
  BINDING_FUNCTIONS(LOOK_UP)
}

const struct binding *bind_by_dlsym(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, look_up);
  return &found;
}
