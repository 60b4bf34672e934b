#include "progress/watcher.h"

#include <stdlib.h>

#include "base/spawn.h"
#include "core/recorder.h"
#include "progress/driver.h"
#include "progress/track.h"
#include "progress/turnstile.h"

enum {
  RELAXED_CAPTURE = 2,
  SHORTEST_PAUSE = 2 * MT_MILLISECOND,
  LONGEST_PAUSE = 20 * MT_MILLISECOND,
  PACE_NANOS = MT_SECOND, /* how often the pause is set anew */
  CORE_SHARE = 300,       /* the watcher aims at one part in so many of a core */
};

static _Atomic bool started;
static _Atomic(struct mt_bracket *) arrivals; /* newest first */
static _Atomic int outstanding;
static struct mt_turnstile looking;
static struct mt_track tracks[MT_MOST_COMMS];
static int track_count;

MT_IN_FORKED_CHILD(forget_watcher) {
  MT_STORE(started, false);
  MT_STORE(arrivals, NULL);
  MT_STORE(outstanding, 0);
  looking = (struct mt_turnstile){0};
}

void mt_watcher_add(struct mt_bracket *launch) {
  atomic_fetch_add(&outstanding, 1);
  launch->next = MT_LOAD(arrivals);
  while (!atomic_compare_exchange_weak(&arrivals, &launch->next, launch)) {
  }
}

static void take_arrivals(void) {
  struct mt_bracket *oldest = NULL;
  struct mt_bracket *next;
  for (struct mt_bracket *each = atomic_exchange(&arrivals, NULL); each; each = next) {
    next = each->next;
    each->next = oldest;
    oldest = each;
  }
  for (struct mt_bracket *each = oldest; each; each = next) {
    next = each->next;
    int index = (int)(each->comm - mt_comms);
    if (index >= track_count) track_count = index + 1;
    mt_track_add(&tracks[index], each);
  }
}

/* Returns whether any launch has ended. */
static bool look(struct mt_thread *thread) {
  if (!mt_turnstile_enter(&looking)) return false;
  take_arrivals();
  int finished = 0;
  for (int i = 0; i < track_count; i++) finished += mt_track_look(thread, &tracks[i], &mt_comms[i]);
  atomic_fetch_sub(&outstanding, finished);
  mt_turnstile_leave(&looking);
  return finished > 0;
}

/* Waking up is most of the work, and what that costs differs tenfold between machines. */
static int64_t paced(int64_t pause, int64_t worked, int64_t elapsed) {
  int64_t wanted = (int64_t)((double)pause * (double)worked * CORE_SHARE / (double)elapsed);
  pause = (pause + wanted) / 2;
  if (pause < SHORTEST_PAUSE) return SHORTEST_PAUSE;
  return pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE;
}

/* Callers never wake it, since that would cost them more than the marks do. */
static void *watch(void *unused) {
  pthread_setname_np(pthread_self(), "megatrace-gpu");
  /* Otherwise a query would break a capture that another thread makes in the global mode. */
  int mode = RELAXED_CAPTURE;
  struct mt_thread *thread = mt_thread();
  if (!thread || mt_driver.exchange_capture_mode(&mode)) return unused;
  memset(tracks, 0, (size_t)track_count * sizeof *tracks); /* a parent's, after a fork */
  int64_t pause = 2 * SHORTEST_PAUSE;
  int64_t paced_at = mt_nanos(CLOCK_MONOTONIC);
  int64_t worked_before = mt_nanos(CLOCK_THREAD_CPUTIME_ID);
  int64_t active_at = paced_at;
  for (;;) {
    int64_t now = mt_nanos(CLOCK_MONOTONIC);
    if (look(thread) || MT_LOAD(outstanding)) active_at = now;
    bool idle = now - active_at > PACE_NANOS;
    if (now - paced_at > PACE_NANOS) {
      int64_t worked = mt_nanos(CLOCK_THREAD_CPUTIME_ID);
      if (!idle) pause = paced(pause, worked - worked_before, now - paced_at);
      paced_at = now;
      worked_before = worked;
    }
    nanosleep(&(struct timespec){0, idle ? LONGEST_PAUSE : pause}, NULL);
  }
}

void mt_watcher_catch_up(void) {
  if (MT_LOAD(outstanding)) mt_turnstile_await_round(&looking);
}

void mt_watcher_pause(void) {
  mt_turnstile_close(&looking);
}

void mt_watcher_resume(void) {
  mt_turnstile_open(&looking);
}

/* Registered after the CUDA runtime's own, so it runs before that takes the contexts down. */
static void at_exit(void) {
  mt_watcher_catch_up();
  mt_watcher_pause();
}

int mt_watcher_start(void) {
  if (atomic_exchange(&started, true)) return 0;
  atexit(at_exit);
  int error = mt_spawn(watch);
  if (error) MT_STORE(started, false);
  return error;
}
