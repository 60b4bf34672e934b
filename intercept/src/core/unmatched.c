#include "core/unmatched.h"

#include "base/guard.h"

enum { CAPACITY = 8192 };

MT_HOT_DATA _Atomic bool mt_unmatched_needed;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mt_operation waiting[CAPACITY]; /* oldest first */
static size_t count;

static void remove_at(size_t place) {
  count--;
  memmove(&waiting[place], &waiting[place + 1], (count - place) * sizeof *waiting);
}

void mt_unmatched_add(const struct mt_operation *operation) {
  bool alone = operation->comm && MT_LOAD(operation->comm->size) == 1;
  if (!mt_kind_has_peer(operation->kind) && (operation->count == 0 || alone))
    return; /* never reported */
  MT_GUARDED(&mutex);
  if (count == CAPACITY) remove_at(0);
  waiting[count++] = *operation;
}

void mt_unmatched_withdraw(uint64_t id) {
  MT_GUARDED(&mutex);
  size_t place = count;
  while (place > 0 && waiting[place - 1].id != id) place--;
  if (place > 0) remove_at(place - 1);
}

static bool matches(const struct mt_operation *called, const struct mt_operation *launched) {
  return called->kind == launched->kind && called->peer == launched->peer &&
         (!launched->comm || called->comm == launched->comm) &&
         called->send_buffer == launched->send_buffer &&
         called->recv_buffer == launched->recv_buffer;
}

bool mt_unmatched_take(struct mt_operation *launched) {
  MT_GUARDED(&mutex);
  size_t place = 0;
  while (place < count && !matches(&waiting[place], launched)) place++;
  if (place == count) return false;
  uint64_t group = waiting[place].group;
  launched->id = waiting[place].id;
  launched->comm = waiting[place].comm;
  remove_at(place);
  /* A communicator launches its groups in order, so what is left of earlier ones never will be. */
  while (place-- > 0) {
    if (waiting[place].comm == launched->comm && (!group || waiting[place].group != group))
      remove_at(place);
  }
  return true;
}
