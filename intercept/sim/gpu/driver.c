// Loading the driver, counting its calls and planting faults in them.
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "parts.h"
#include "util.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *driver;
static struct gpu_driver_fault planted;
static _Atomic bool armed;
static _Atomic uint64_t calls, failures;
static _Atomic CUresult ended;  // what every call returns from now on

static void end_in_child(void) {
  ended = CUDA_ERROR_NOT_INITIALIZED;
}

static void end_at_exit(void) {
  if (!ended) ended = CUDA_ERROR_DEINITIALIZED;
}

// By path, because a search by name could find a real driver.
static void open_driver(void) {
  const char *name = env_integer("NCCL_SIM_DRIVER", 1, 0, 1) ? "libcuda.so.1" : "libother.so";
  Dl_info self;
  if (!dladdr(&planted, &self)) die("cannot find the simulated GPU's library");
  char path[PATH_MAX];
  int directory = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
  snprintf(path, sizeof path, "%.*s/driver/%s", directory, self.dli_fname, name);
  driver = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!driver) die("%s", dlerror());
  pthread_atfork(NULL, NULL, end_in_child);
  atexit(end_at_exit);
}

void *gpu_driver(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_driver);
  return driver;
}

void gpu_driver_plant(struct gpu_driver_fault fault) {
  pthread_mutex_lock(&lock);
  planted = fault;
  armed = true;
  pthread_mutex_unlock(&lock);
}

uint64_t gpu_driver_calls(void) {
  return calls;
}

uint64_t gpu_driver_failures(void) {
  return failures;
}

// A name without its version, such as cuCtxPopCurrent, stands for cuCtxPopCurrent_v2 too.
static bool is_planted(const char *function) {
  if (!planted.function) return true;
  size_t length = strlen(planted.function);
  return strncmp(function, planted.function, length) == 0 &&
         (function[length] == '\0' || function[length] == '_');
}

CUresult gpu_driver_enter(const char *function) {
  calls++;
  if (ended || !armed) return ended;
  pthread_mutex_lock(&lock);
  bool strikes = is_planted(function) && planted.after-- <= 0 && planted.times != 0;
  if (strikes && planted.times > 0) planted.times--;
  struct gpu_driver_fault fault = planted;
  pthread_mutex_unlock(&lock);
  if (!strikes) return CUDA_SUCCESS;
  failures++;
  if (fault.hangs) sleep_nanos(-1);
  return fault.result;
}
