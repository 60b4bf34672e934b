#include "core/unmatched.h"

#include "base/guard.h"

enum { BUCKET_BITS = 13, CAPACITY = 1 << BUCKET_BITS };

/* The newest calls lie in a ring. Those that wait are chained by what a report tells of them. */
struct entry {
  struct mt_operation operation;
  uint64_t ordinal; /* among all that were added, from 1; 0 once it waits no more */
  struct entry *next;
};

struct bucket {
  struct entry *oldest;
  struct entry *newest;
};

/* How far NCCL has come with one communicator. */
struct launches {
  uint64_t ordinal; /* of the newest call that it has reported */
  uint64_t group;   /* that call's */
  uint64_t surplus; /* calls of `large_group` that had to leave the ring before their report */
  uint64_t large_group;
};

MT_HOT_DATA _Atomic bool mt_unmatched_needed;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct entry ring[CAPACITY];
static struct bucket buckets[CAPACITY];
static struct launches launches[MT_MOST_COMMS + 1];
static uint64_t added;

static struct launches *launches_of(const struct mt_comm *comm) {
  return &launches[comm ? comm - mt_comms : MT_MOST_COMMS];
}

static struct bucket *bucket_of(const struct mt_operation *operation) {
  const uint64_t odd = 0x9e3779b97f4a7c15;
  uint64_t key = (uintptr_t)operation->send_buffer * odd + (uintptr_t)operation->recv_buffer;
  key = key * odd + ((uint64_t)operation->peer << 8 | operation->kind);
  return &buckets[(key ^ key >> 32) * odd >> (64 - BUCKET_BITS)];
}

/* `before` is NULL for the oldest of the bucket. */
static void unchain(struct bucket *bucket, struct entry *before, struct entry *entry) {
  *(before ? &before->next : &bucket->oldest) = entry->next;
  if (bucket->newest == entry) bucket->newest = before;
  entry->ordinal = 0;
}

/* A communicator launches its groups in order, so what is left of earlier ones never will be. */
static bool is_passed_over(const struct entry *entry) {
  const struct launches *seen = launches_of(entry->operation.comm);
  return entry->ordinal < seen->ordinal && (!seen->group || entry->operation.group != seen->group);
}

static void evict(struct entry *entry) {
  struct launches *seen = launches_of(entry->operation.comm);
  if (entry->operation.group && !is_passed_over(entry)) {
    seen->surplus = seen->large_group == entry->operation.group ? seen->surplus + 1 : 1;
    seen->large_group = entry->operation.group;
  }
  unchain(bucket_of(&entry->operation), NULL, entry);
}

void mt_unmatched_add(const struct mt_operation *operation) {
  bool alone = operation->comm && MT_LOAD(operation->comm->size) == 1;
  if (!mt_kind_has_peer(operation->kind) && (operation->count == 0 || alone))
    return; /* never reported */
  MT_GUARDED(&mutex);
  struct entry *entry = &ring[++added % CAPACITY];
  if (entry->ordinal) evict(entry);
  *entry = (struct entry){*operation, added, NULL};
  struct bucket *bucket = bucket_of(operation);
  *(bucket->oldest ? &bucket->newest->next : &bucket->oldest) = entry;
  bucket->newest = entry;
}

void mt_unmatched_withdraw(const struct mt_operation *operation) {
  MT_GUARDED(&mutex);
  struct bucket *bucket = bucket_of(operation);
  struct entry *before = NULL;
  struct entry *entry = bucket->oldest;
  for (; entry && entry->operation.id != operation->id; entry = entry->next) before = entry;
  if (entry) unchain(bucket, before, entry);
}

static bool matches(const struct mt_operation *called, const struct mt_operation *launched) {
  return called->kind == launched->kind && called->peer == launched->peer &&
         (!launched->comm || called->comm == launched->comm) &&
         called->send_buffer == launched->send_buffer &&
         called->recv_buffer == launched->recv_buffer;
}

static void note_launch(const struct entry *entry) {
  struct launches *seen = launches_of(entry->operation.comm);
  if (entry->ordinal > seen->ordinal) seen->ordinal = entry->ordinal;
  seen->group = entry->operation.group;
  if (seen->group != seen->large_group) seen->surplus = 0;
}

bool mt_unmatched_take(struct mt_operation *launched) {
  MT_GUARDED(&mutex);
  struct bucket *bucket = bucket_of(launched);
  struct entry *before = NULL;
  for (struct entry *entry = bucket->oldest; entry; entry = entry->next) {
    if (is_passed_over(entry)) {
      unchain(bucket, before, entry);
    } else if (matches(&entry->operation, launched)) {
      launched->id = entry->operation.id;
      launched->comm = entry->operation.comm;
      note_launch(entry);
      unchain(bucket, before, entry);
      return true;
    } else {
      before = entry;
    }
  }
  struct launches *seen = launches_of(launched->comm);
  if (!seen->surplus) return false;
  seen->surplus--;
  return true;
}
