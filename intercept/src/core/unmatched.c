#include "core/unmatched.h"

#include "base/guard.h"

enum { CAPACITY = 8192 };

_Atomic bool mt_unmatched_needed;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mt_operation waiting[CAPACITY]; /* a ring; id 0 is a hole */
static uint64_t oldest;
static uint64_t next;

void mt_unmatched_add(const struct mt_operation *operation) {
  bool alone = operation->comm && MT_LOAD(operation->comm->size) == 1;
  if (!mt_kind_has_peer(operation->kind) && (operation->count == 0 || alone))
    return; /* never reported */
  MT_GUARDED(&mutex);
  if (next - oldest == CAPACITY) oldest++;
  waiting[next++ % CAPACITY] = *operation;
}

static void remove_at(uint64_t place) {
  waiting[place % CAPACITY].id = 0;
  while (oldest < next && !waiting[oldest % CAPACITY].id) oldest++;
}

void mt_unmatched_withdraw(uint64_t id) {
  MT_GUARDED(&mutex);
  for (uint64_t place = oldest; place < next; place++) {
    if (waiting[place % CAPACITY].id == id) remove_at(place);
  }
}

static bool matches(const struct mt_operation *called, const struct mt_operation *launched) {
  return called->id && called->kind == launched->kind && called->peer == launched->peer &&
         (!launched->comm || called->comm == launched->comm) &&
         called->send_buffer == launched->send_buffer &&
         called->recv_buffer == launched->recv_buffer;
}

bool mt_unmatched_take(struct mt_operation *launched) {
  MT_GUARDED(&mutex);
  for (uint64_t place = oldest; place < next; place++) {
    const struct mt_operation *called = &waiting[place % CAPACITY];
    if (!matches(called, launched)) continue;
    launched->id = called->id;
    launched->comm = called->comm;
    remove_at(place);
    return true;
  }
  return false;
}
