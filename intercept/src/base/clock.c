#include "base/clock.h"

#include <string.h>

#include "base/files.h"

/* A step of the wall clock shows after this long at most. */
enum { ANCHOR_NANOS = 100 * MT_MILLISECOND };

__extension__ typedef __int128 wide;

struct reading {
  uint64_t ticks;
  int64_t monotonic;
  int64_t unix_nanos;
};

bool mt_clock_has_counter;
static struct reading origin;

/* The kernel withdraws the TSC as a clock source once it sees it drift or differ between cores. */
static bool counter_is_steady(void) {
#if defined(__x86_64__)
  char sources[256];
  return mt_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources,
                      sizeof sources) &&
         strstr(sources, "tsc ");
#elif defined(__aarch64__)
  return true;
#else
  return false;
#endif
}

uint64_t mt_system_ticks(void) {
  return (uint64_t)mt_nanos(CLOCK_MONOTONIC);
}

/* Reads the clocks together, again if the thread was interrupted between them. */
static struct reading read_clocks(void) {
  struct reading best = {0};
  int64_t best_spread = INT64_MAX;
  for (int attempt = 0; attempt < 4 && best_spread > 500; attempt++) {
    int64_t before = mt_nanos(CLOCK_MONOTONIC);
    uint64_t ticks = mt_ticks();
    int64_t unix_nanos = mt_nanos(CLOCK_REALTIME);
    int64_t spread = mt_nanos(CLOCK_MONOTONIC) - before;
    if (spread < best_spread) {
      best_spread = spread;
      best = (struct reading){ticks, before + spread / 2, unix_nanos};
    }
  }
  return best;
}

void mt_clock_start(bool allow_counter) {
  mt_clock_has_counter = allow_counter && counter_is_steady();
  origin = read_clocks();
}

void mt_anchor_renew(struct mt_anchor *anchor) {
  if (anchor->scale == 0) {
    anchor->base_ticks = origin.ticks;
    anchor->base_nanos = origin.monotonic;
    anchor->scale = 1ULL << 32;
  }
  struct reading now = read_clocks();
  int64_t ticks = (int64_t)(now.ticks - anchor->base_ticks);
  int64_t nanos = now.monotonic - anchor->base_nanos;
  bool measurable = mt_clock_has_counter && ticks > 0 && nanos > 0;
  /* Just after the base has moved, the rate of the second before it is the better one. */
  if (measurable && (anchor->base_ticks == origin.ticks || nanos >= MT_SECOND)) {
    anchor->scale = (uint64_t)(((wide)nanos << 32) / ticks) | 1;
  }
  if (!measurable || nanos >= MT_SECOND) {
    anchor->base_ticks = now.ticks;
    anchor->base_nanos = now.monotonic;
  }
  /* Never extrapolate further than the rate was measured over. */
  int64_t age = now.monotonic - origin.monotonic;
  bool young = mt_clock_has_counter && age >= 0 && age < ANCHOR_NANOS;
  anchor->lifetime = ((uint64_t)(young ? age : ANCHOR_NANOS) << 32) / anchor->scale;
  anchor->ticks = now.ticks;
  anchor->unix_nanos = now.unix_nanos;
}

uint64_t mt_ticks_in(uint64_t nanos) {
  static _Atomic uint64_t scale;
  if (!MT_LOAD(scale)) {
    struct mt_anchor anchor = {0};
    mt_anchor_renew(&anchor);
    MT_STORE(scale, anchor.scale);
  }
  return (nanos << 32) / MT_LOAD(scale);
}

int64_t mt_anchor_unix_nanos(const struct mt_anchor *anchor, uint64_t ticks) {
  return anchor->unix_nanos +
         (int64_t)((wide)(int64_t)(ticks - anchor->ticks) * anchor->scale >> 32);
}
