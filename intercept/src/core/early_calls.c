#include "core/early_calls.h"

#include <unistd.h>

#include "core/recorder.h"

enum { CAPACITY = 64 };

static struct early_call {
  _Atomic pid_t owner; /* 0 until it is complete, and again once recorded */
  struct mt_call call;
  uint64_t entered;
  uint64_t returned;
  int result;
} calls[CAPACITY];
static _Atomic unsigned count;

static void record(struct mt_thread *thread, const struct early_call *early) {
  uint64_t id = mt_new_id(thread, 0);
  mt_record_call(thread, id, &early->call, 0, early->entered, MT_KEEP_NOWHERE);
  mt_record_return(thread, id, early->result, early->returned, MT_KEEP_NOWHERE);
}

void mt_early_calls_add(const struct mt_call *call, uint64_t entered, int result) {
  struct early_call early = {0, *call, entered, mt_ticks(), result};
  unsigned place = MT_LOAD(count) < CAPACITY ? atomic_fetch_add(&count, 1) : CAPACITY;
  if (place < CAPACITY) {
    calls[place] = early;
    atomic_store(&calls[place].owner, getpid());
    if (mt_recorder_state() == MT_IDLE) return;
  }
  /* Too many to hold, or another thread has started the recorder meanwhile. */
  struct mt_thread *thread = mt_thread();
  if (thread && place == CAPACITY) record(thread, &early);
}

void mt_early_calls_flush(struct mt_thread *thread) {
  for (unsigned i = 0; i < CAPACITY && i < MT_LOAD(count); i++) {
    if (MT_LOAD(calls[i].owner) && atomic_exchange(&calls[i].owner, 0) == getpid()) {
      record(thread, &calls[i]);
    }
  }
}
