/* Each thread's lane, and what the preload and the plugin tell one another about the call in
 * progress. */
#ifndef MT_CORE_THREAD_H
#define MT_CORE_THREAD_H

#include <pthread.h>

#include "core/pending.h"
#include "queue/lane.h"

/* An id is counter << 10 | lane << 6 | seat, in 48 bits. The daemon drops the seat. */
enum { MT_ID_BITS = 48, MT_COUNTER_SHIFT = MT_LANE_BITS + MT_SEAT_BITS, MT_REPLAYS_REMEMBERED = 8 };
#define MT_ID_MASK ((1ULL << MT_ID_BITS) - 1)

struct mt_comm;
struct mt_operation;
struct mt_writer;

/* The thread's last CollApi span, if it had the short form. */
struct mt_quick_call {
  const void *api;
  uint64_t operation;
  uint64_t count;
};

struct mt_thread {
  struct mt_lane *quick_lane; /* NULL if its lane is shared, or ticks need a call */
  struct mt_writer *writer;
  bool shares;
  bool inside;        /* in a wrapper, so further calls are NCCL's own */
  bool capturing;     /* its open GroupApi span is being captured into a graph */
  bool group_creates; /* its open group holds the creation of a communicator */
  int group_depth;
  uint64_t group;                 /* the outermost ncclGroupStart */
  struct mt_operation *operation; /* the intercepted operation in progress */
  uint64_t group_api;
  uint64_t ends_with_call; /* the GroupApi span of that operation, if it is a lone call */
  uint64_t lone_since;     /* ticks, from a lone call's GroupApi span until its CollApi; else 0 */
  bool group_api_explicit; /* the application opened it, not a lone call */
  int tid;
  const void *stranger; /* the call in progress uses this handle, unknown to the preload */
  struct mt_quick_call quick;
  struct mt_comm *creating;
  uint64_t seats; /* those that it created communicators for */
  uint64_t plan;  /* the first replay of the kernel plan being reported */
  unsigned replay_count;
  struct {
    uint64_t captured;
    uint64_t replay;
  } replays[MT_REPLAYS_REMEMBERED]; /* of that plan's all-to-alls, gathers and scatters */
  struct mt_budget budget;
  struct mt_pending pending;
};

struct __attribute__((aligned(4096))) mt_writer {
  struct mt_thread owner; /* on its lane's page; unused in the lane that threads share */
  struct mt_lane lane;
  pthread_mutex_t mutex; /* only for that lane, which they share once the others are taken */
};

/* One pointer of static TLS, which even a library opened late can get. */
extern MT_HIDDEN _Thread_local struct mt_thread *mt_this_thread
    __attribute__((tls_model("initial-exec")));

/* Gives this thread a lane, after mt_threads_start. NULL if memory ran out. */
struct mt_thread *mt_thread_attach(void);

MT_INLINE unsigned mt_id_seat(uint64_t id) {
  return id & (MT_SEATS - 1);
}

/* For a thread that has the lane to itself. */
MT_INLINE uint64_t mt_lane_new_id(struct mt_lane *lane, unsigned seat) {
  uint64_t id = atomic_load_explicit(&lane->next_id, memory_order_relaxed);
  atomic_store_explicit(&lane->next_id, id + (1 << MT_COUNTER_SHIFT), memory_order_relaxed);
  return (id & MT_ID_MASK) | seat;
}

MT_INLINE uint64_t mt_new_id(struct mt_thread *thread, unsigned seat) {
  struct mt_lane *lane = &thread->writer->lane;
  if (MT_LIKELY(!thread->shares)) return mt_lane_new_id(lane, seat);
  return (atomic_fetch_add(&lane->next_id, 1 << MT_COUNTER_SHIFT) & MT_ID_MASK) | seat;
}

/*
 * Reads the counter, and says whether `size` bytes of records of this moment can go straight to the
 * cursor of the thread's quick lane. If not, they must go the general way, through mt_reserve.
 */
MT_INLINE bool mt_quick_now(const struct mt_thread *thread, size_t size, uint64_t *now) {
  if (MT_UNLIKELY(!thread) || MT_UNLIKELY(!thread->quick_lane)) return false;
  *now = mt_counter_ticks();
  return mt_lane_ready(thread->quick_lane, size, *now);
}

MT_APART void mt_thread_lock_lane(struct mt_thread *thread);

/* Space for a record, to be filled and then given to mt_commit. */
MT_INLINE void *mt_reserve(struct mt_thread *thread, size_t size, uint64_t now) {
  if (MT_UNLIKELY(thread->shares)) mt_thread_lock_lane(thread);
  return mt_lane_reserve(&thread->writer->lane, size, now);
}

MT_INLINE void mt_commit_as(struct mt_thread *thread, void *record, size_t size,
                            enum mt_class class, struct mt_keep keep) {
  mt_lane_commit(&thread->writer->lane, record, size, class, keep);
  if (MT_UNLIKELY(thread->shares)) pthread_mutex_unlock(&thread->writer->mutex);
}

MT_INLINE void mt_commit(struct mt_thread *thread, void *record, size_t size, struct mt_keep keep) {
  mt_commit_as(thread, record, size, MT_OTHERS, keep);
}

bool mt_threads_start(void);

/* In a forked child. */
void mt_threads_forget(void);

#endif
