#include "clock.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

#define LONGEST_HOLD (2 * SECOND)

static _Thread_local struct {
  int64_t time;  // 0 on threads that play nothing
  int64_t since;
} hold;

static int64_t boot_time;  // Unix time at which the monotonic clock showed zero

static int64_t read_clock(clockid_t clock) {
  struct timespec now;
  syscall(SYS_clock_gettime, clock, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

static int64_t true_time(void) {
  return read_clock(CLOCK_REALTIME);
}

void clock_prepare(void) {
  boot_time = true_time() - read_clock(CLOCK_MONOTONIC);
}

void clock_sleep_until(int64_t unix_time) {
  int64_t left = unix_time - true_time();
  if (left > 0) sleep_nanos(left);
}

void clock_hold(int64_t unix_time) {
  hold.time = unix_time;
  hold.since = true_time();
}

// A sanitizer's runtime may call this before it is ready to check anything.
__attribute__((visibility("default"), no_sanitize("address", "thread"))) int clock_gettime(
    clockid_t clock, struct timespec *out) {
  if (!hold.time || (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)) {
    return (int)syscall(SYS_clock_gettime, clock, out);
  }
  int64_t overrun = true_time() - hold.since - LONGEST_HOLD;
  int64_t shown = hold.time++ + (overrun > 0 ? overrun : 0);
  if (clock == CLOCK_MONOTONIC) shown -= boot_time;
  *out = (struct timespec){shown / SECOND, shown % SECOND};
  return 0;
}
