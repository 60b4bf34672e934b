#include "runtime.h"

#include <dlfcn.h>

#include "gpu_sim.h"
#include "util.h"

enum { CUDA_VERSION = 13000 };

static struct runtime found;

static void look_up(void) {
  __typeof__(cuGetProcAddress_v2) *get = dlsym(gpu_driver(), "cuGetProcAddress_v2");
  if (!get) die("%s", dlerror());
  // The runtime asks the driver for this function once more, and uses that answer for the rest.
  get("cuGetProcAddress", (void **)&get, CUDA_VERSION, 0, NULL);
#define LOOK_UP(plain, suffix, ...) \
  if (get(#plain, (void **)&found.plain, CUDA_VERSION, 0, NULL)) die("the driver has no " #plain);
  CUDA_RUNTIME_FUNCTIONS(LOOK_UP)
}

const struct runtime *runtime(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, look_up);
  return &found;
}
