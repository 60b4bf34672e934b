/*
 * The communicators of this process, shared by both doors. Slots are never unmapped, so a call that
 * races with an abort on another thread reads stale values at worst.
 */
#ifndef MT_CORE_COMM_H
#define MT_CORE_COMM_H

#include "core/records.h"

enum { MT_MOST_COMMS = 8192, MT_HANDLE_HINTS = 1024 };

/* In the order of CommBegin.How and CommEnd.How. */
enum mt_creation { MT_INIT, MT_SPLIT, MT_SHRINK, MT_GROW };
enum mt_ending { MT_FINALIZE, MT_REVOKE, MT_DESTROY, MT_ABORT, MT_FREED };

struct mt_counter {
  _Atomic uint64_t direct;
  _Atomic uint64_t replays;
};

struct __attribute__((aligned(128))) mt_comm {
  _Atomic(const void *) handle;
  _Atomic uint64_t id;
  _Atomic(struct mt_counter *_Atomic *)
      peers; /* pages of counters; kept for the slot's next user */

  _Atomic unsigned seat;
  int16_t shelf;
  _Atomic bool examined; /* NCCL has been asked for what the arguments did not tell */
  _Atomic bool nonblocking;
  _Atomic int nodes;
  _Atomic int size;
  _Atomic int async_error; /* the last one recorded */

  /* The rest needs mt_comms_mutex. */
  bool held_by_preload;
  bool held_by_plugin;
  bool ready;
  int rank;
  int children;
  uint64_t origin;    /* the hash that its id came from: equal for two ranks in this process */
  uint64_t nccl_hash; /* expected, until the plugin tells */
  uint64_t old_hash;
  uint64_t magic;
  void *const *out; /* where NCCL will store the handle, until it has */
  const struct mt_thread *creator;
  char name[128];

  /* Every call writes it, so it is far from the id, which the proxy thread reads. */
  struct mt_counter collectives;
  struct mt_comm_progress progress;
};

extern MT_HIDDEN pthread_mutex_t mt_comms_mutex;
extern MT_HIDDEN struct mt_comm mt_comms[MT_MOST_COMMS];
extern MT_HIDDEN _Atomic int mt_comm_count; /* slots ever used */
extern MT_HIDDEN _Atomic uint16_t mt_handle_hints[MT_HANDLE_HINTS];
extern MT_HIDDEN _Atomic bool mt_comms_full; /* one was refused, and no slot has come free since */

/* In a forked child. */
void mt_comms_forget(void);

MT_APART struct mt_comm *mt_comm_search(const void *handle);

MT_INLINE size_t mt_handle_hint(const void *handle) {
  return (uintptr_t)handle * 0x9e3779b97f4a7c15 >> 54;
}

/* The communicator with this handle, or NULL if it would take a search to tell. */
MT_INLINE struct mt_comm *mt_comm_hinted(const void *handle) {
  struct mt_comm *comm = &mt_comms[MT_LOAD(mt_handle_hints[mt_handle_hint(handle)])];
  return MT_LIKELY(MT_LOAD(comm->handle) == handle && handle) ? comm : NULL;
}

/* The communicator with this handle, or NULL. Takes no lock. */
MT_INLINE struct mt_comm *mt_comm_find(const void *handle) {
  struct mt_comm *comm = mt_comm_hinted(handle);
  return MT_LIKELY(comm) ? comm : mt_comm_search(handle);
}

/* The counter of sends to, or receives from, a peer. NULL if it cannot be a rank. */
struct mt_counter *mt_comm_peer_counter(struct mt_comm *comm, int peer, bool receiving);

MT_INLINE struct mt_keep mt_comm_keep(const struct mt_comm *comm) {
  return comm ? (struct mt_keep){comm->shelf, -1} : MT_KEEP_GENERAL;
}

MT_INLINE uint64_t mt_comm_id(const struct mt_comm *comm) {
  return comm ? MT_LOAD(comm->id) : 0;
}

MT_INLINE unsigned mt_comm_seat(const struct mt_comm *comm) {
  return comm ? MT_LOAD(comm->seat) : 0;
}

/* Says so, once. */
void mt_comms_tell_too_many(void);

/* These need mt_comms_mutex. */

/* A blank slot, which the caller must mark as held. NULL if there are too many. */
struct mt_comm *mt_comm_allocate(void);

/* Gives the handle to this communicator, taking it from any that had the address before. */
void mt_comm_bind(struct mt_comm *comm, const void *handle);

/* The preload knows the handle no more. */
void mt_comm_unbind(struct mt_comm *comm);

void mt_comm_record_begin(struct mt_thread *thread, uint64_t call, const struct mt_comm *comm,
                          enum mt_creation how, const struct mt_comm *parent);
void mt_comm_record_ready(struct mt_thread *thread, struct mt_comm *comm, bool shared);
void mt_comm_record_end(struct mt_thread *thread, const struct mt_comm *comm, enum mt_ending how);

#endif
