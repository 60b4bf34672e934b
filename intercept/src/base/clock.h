/*
 * Records carry ticks of the processor's counter, which cost less than half a clock read and never
 * step. An anchor ties ticks to Unix time for a tenth of a second; the daemon does the arithmetic.
 */
#ifndef MT_BASE_CLOCK_H
#define MT_BASE_CLOCK_H

#include <time.h>

#include "base/base.h"

enum { MT_MILLISECOND = 1000000, MT_SECOND = 1000000000 };

struct mt_anchor {
  uint64_t ticks;
  uint64_t lifetime; /* in ticks; 0 makes the anchor stale */
  int64_t unix_nanos;
  uint64_t scale; /* nanoseconds a tick, times 2^32 */
  uint64_t base_ticks;
  int64_t base_nanos; /* monotonic: the rate is measured from here */
};

extern MT_HIDDEN bool mt_clock_has_counter;

MT_INLINE int64_t mt_nanos(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (int64_t)now.tv_sec * MT_SECOND + now.tv_nsec;
}

MT_APART uint64_t mt_system_ticks(void);

/* Only if mt_clock_has_counter. */
MT_INLINE uint64_t mt_counter_ticks(void) {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t ticks;
  __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return 0;
#endif
}

MT_INLINE uint64_t mt_ticks(void) {
  return MT_LIKELY(mt_clock_has_counter) ? mt_counter_ticks() : mt_system_ticks();
}

/* Chooses the counter if it is allowed and steady, else the monotonic clock. Call it first. */
void mt_clock_start(bool allow_counter);

/* Ties the anchor, zeroed at first, to the present. */
void mt_anchor_renew(struct mt_anchor *anchor);

/* About how many ticks make so many nanoseconds, up to four seconds. */
uint64_t mt_ticks_in(uint64_t nanos);

int64_t mt_anchor_unix_nanos(const struct mt_anchor *anchor, uint64_t ticks);

#endif
