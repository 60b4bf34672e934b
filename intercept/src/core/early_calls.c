#include "core/early_calls.h"

#include <unistd.h>

enum { CAPACITY = 64 };

static struct {
  _Atomic pid_t owner; /* 0 until it is complete, and again once recorded */
  struct mt_early_call call;
} held[CAPACITY];
static _Atomic unsigned count;

void mt_early_call_record(struct mt_thread *thread, const struct mt_early_call *early) {
  uint64_t id = mt_new_id(thread, 0);
  mt_record_call(thread, id, &early->call, 0, early->entered, MT_KEEP_NOWHERE);
  mt_record_return(thread, id, early->result, early->returned, MT_KEEP_NOWHERE);
}

bool mt_early_calls_hold(const struct mt_early_call *early) {
  unsigned place = MT_LOAD(count) < CAPACITY ? atomic_fetch_add(&count, 1) : CAPACITY;
  if (place >= CAPACITY) return false;
  held[place].call = *early;
  atomic_store(&held[place].owner, getpid());
  return true;
}

void mt_early_calls_flush(struct mt_thread *thread) {
  for (unsigned i = 0; i < CAPACITY && i < MT_LOAD(count); i++) {
    if (MT_LOAD(held[i].owner) && atomic_exchange(&held[i].owner, 0) == getpid()) {
      mt_early_call_record(thread, &held[i].call);
    }
  }
}
