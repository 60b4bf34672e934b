/*
 * A preload that kills a process while Megatrace builds its queue. KILLED_AT_STEP says after how
 * many of the library's changes to the file system, which a signal from outside would rarely hit.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int count_step(int result, const void *caller) {
  static _Atomic long steps;
  Dl_info from;
  if (result != 0 || !dladdr(caller, &from) || !strstr(from.dli_fname, "libmegatrace")) {
    return result;
  }
  const char *last = getenv("KILLED_AT_STEP");
  if (last && ++steps == strtol(last, NULL, 10)) raise(SIGKILL);
  return 0;
}

#define STEP(name, parameters, arguments)                                 \
  __attribute__((visibility("default"))) int name parameters {            \
    __typeof__(name) *real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
    return count_step(real arguments, __builtin_return_address(0));       \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
STEP(mkdir, (const char *path, mode_t mode), (path, mode))
STEP(ftruncate, (int fd, off_t length), (fd, length))
STEP(posix_fallocate, (int fd, off_t offset, off_t length), (fd, offset, length))
STEP(rename, (const char *from, const char *to), (from, to))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
