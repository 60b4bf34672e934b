/*
 * A preload that moves the time of day of one process. STEPPED_CLOCK names a file that holds the
 * offset in seconds as a 64-bit integer; writing it steps the clock of all who have it.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static int (*real)(clockid_t, struct timespec *);
static const volatile int64_t *offset;

/* Another library's constructor may ask for the time before this one has run. */
__attribute__((constructor)) static void start(void) {
  if (real) return;
  const char *path = getenv("STEPPED_CLOCK");
  int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  offset = mmap(NULL, sizeof *offset, PROT_READ, MAP_SHARED, fd, 0);
  if (offset == MAP_FAILED) abort();
  close(fd);
  real = (int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime");
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now) {
  start();
  int result = real(clock, now);
  if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
    now->tv_sec += *offset;
  }
  return result;
}
