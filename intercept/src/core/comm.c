#include "core/comm.h"

#include <stdlib.h>

#include "base/address_map.h"
#include "base/guard.h"
#include "base/log.h"

enum { PEERS_ON_PAGE = 512, PEER_PAGES = 2048, BEGIN_PLACE = 0, READY_PLACE = 1, END_PLACE = 2 };
#define PAGE_BYTES (2UL * PEERS_ON_PAGE * sizeof(struct mt_counter))

pthread_mutex_t mt_comms_mutex = PTHREAD_MUTEX_INITIALIZER;
struct mt_comm mt_comms[MT_MOST_COMMS]; /* static, where a job's leak checker sees its pointers */
_Atomic int mt_comm_count;
MT_HOT_DATA _Atomic uint16_t mt_handle_hints[MT_HANDLE_HINTS];
_Atomic bool mt_comms_full;

static struct mt_address_map slots; /* by handle */
_Static_assert((int)MT_MOST_COMMS <= (int)MT_MOST_ADDRESSES, "every handle has a place");

void mt_comms_forget(void) {
  pthread_mutex_init(&mt_comms_mutex, NULL);
  for (int i = 0; i < MT_LOAD(mt_comm_count); i++) MT_STORE(mt_comms[i].handle, NULL);
  MT_STORE(mt_comm_count, 0);
  MT_STORE(mt_comms_full, false);
  mt_addresses_clear(&slots);
}

/* If another thread ends a communicator meanwhile, a scan answers, so that no caller waits. */
static int slot_of(const void *handle) {
  unsigned changes = MT_LOAD(slots.changes);
  int slot = mt_address_get(&slots, handle);
  if (changes % 2 == 0 && changes == MT_LOAD(slots.changes)) return slot;
  for (slot = 0; slot < MT_LOAD(mt_comm_count); slot++) {
    if (MT_LOAD(mt_comms[slot].handle) == handle) return slot;
  }
  return MT_UNKNOWN;
}

struct mt_comm *mt_comm_search(const void *handle) {
  int slot = handle ? slot_of(handle) : MT_UNKNOWN;
  if (slot == MT_UNKNOWN || MT_LOAD(mt_comms[slot].handle) != handle) return NULL;
  MT_STORE(mt_handle_hints[mt_handle_hint(handle)], (uint16_t)slot);
  return &mt_comms[slot];
}

static MT_COLD struct mt_counter *add_page(struct mt_comm *comm, int page) {
  MT_GUARDED(&mt_comms_mutex);
  if (!MT_LOAD(comm->peers)) MT_STORE(comm->peers, calloc(PEER_PAGES, sizeof(void *)));
  struct mt_counter *_Atomic *pages = MT_LOAD(comm->peers);
  if (!pages) return NULL;
  if (!MT_LOAD(pages[page])) MT_STORE(pages[page], calloc(1, PAGE_BYTES));
  return MT_LOAD(pages[page]);
}

struct mt_counter *mt_comm_peer_counter(struct mt_comm *comm, int peer, bool receiving) {
  if (peer < 0 || peer >= PEERS_ON_PAGE * PEER_PAGES) return NULL;
  struct mt_counter *_Atomic *pages = MT_LOAD(comm->peers);
  struct mt_counter *page = pages ? MT_LOAD(pages[peer / PEERS_ON_PAGE]) : NULL;
  if (MT_UNLIKELY(!page)) page = add_page(comm, peer / PEERS_ON_PAGE);
  return page ? &page[peer % PEERS_ON_PAGE * 2 + receiving] : NULL;
}

static void reset(struct mt_counter *counter) {
  MT_STORE(counter->direct, 0);
  MT_STORE(counter->replays, 0);
}

static void clear(struct mt_comm *comm) {
  struct mt_counter *_Atomic *pages = MT_LOAD(comm->peers);
  for (int i = 0; pages && i < PEER_PAGES; i++) {
    struct mt_counter *page = MT_LOAD(pages[i]);
    for (int k = 0; page && k < 2 * PEERS_ON_PAGE; k++) reset(&page[k]);
  }

  MT_STORE(comm->id, 0);
  reset(&comm->collectives);
  MT_STORE(comm->seat, 0);
  MT_STORE(comm->examined, false);
  MT_STORE(comm->nonblocking, false);
  MT_STORE(comm->nodes, MT_UNKNOWN);
  MT_STORE(comm->size, MT_UNKNOWN);
  MT_STORE(comm->async_error, 0);
  memset(&comm->held_by_preload, 0,
         offsetof(struct mt_comm, collectives) - offsetof(struct mt_comm, held_by_preload));
  comm->rank = MT_UNKNOWN;
  MT_STORE(comm->progress.tail_at, 0);
  MT_STORE(comm->progress.blocking, false);
  MT_STORE(comm->progress.abandoned, false);
  MT_STORE(comm->progress.replays_counted, false);
  MT_STORE(comm->progress.context, NULL);
}

void mt_comms_tell_too_many(void) {
  MT_LOG_ONCE(MT_ERROR, "More than %d communicators at once; calls on further ones count as lost",
              MT_MOST_COMMS);
}

struct mt_comm *mt_comm_allocate(void) {
  int index = 0;
  int count = MT_LOAD(mt_comm_count);
  while (index < count && (mt_comms[index].held_by_preload || mt_comms[index].held_by_plugin))
    index++;
  if (index == MT_MOST_COMMS) {
    mt_comms_tell_too_many();
    MT_STORE(mt_comms_full, true);
    return NULL;
  }
  clear(&mt_comms[index]);
  if (index == count) {
    mt_comms[index].shelf = (int16_t)(1 + index % (MT_SHELVES - 1));
    MT_STORE(mt_comm_count, count + 1);
  }
  return &mt_comms[index];
}

void mt_comm_bind(struct mt_comm *comm, const void *handle) {
  struct mt_comm *previous = mt_comm_search(handle);
  if (previous && previous != comm) mt_comm_unbind(previous);
  comm->out = NULL;
  if (previous == comm) return;
  mt_address_remove(&slots, MT_LOAD(comm->handle));
  MT_STORE(comm->handle, handle);
  mt_address_put(&slots, handle, (int)(comm - mt_comms));
}

void mt_comm_unbind(struct mt_comm *comm) {
  mt_address_remove(&slots, MT_LOAD(comm->handle));
  MT_STORE(comm->handle, NULL);
  if (!comm->held_by_plugin) MT_STORE(mt_comms_full, false);
  comm->out = NULL;
  comm->creator = NULL;
  comm->held_by_preload = false;
}

static struct mt_keep fixed_place(const struct mt_comm *comm, int16_t place) {
  return comm ? (struct mt_keep){comm->shelf, place} : MT_KEEP_GENERAL;
}

void mt_comm_record_begin(struct mt_thread *thread, uint64_t call, const struct mt_comm *comm,
                          enum mt_creation how, const struct mt_comm *parent) {
  uint64_t now = mt_ticks();
  struct mt_comm_begin_record *record = mt_reserve(thread, sizeof *record, now);
  uint64_t id = call - mt_id_seat(call) + mt_comm_seat(comm ? comm : parent);
  mt_head_fill(&record->head, 'b', sizeof *record, id, now);
  record->comm = mt_comm_id(comm);
  record->parent = mt_comm_id(parent);
  record->how = (int32_t)how;
  record->ordinal = parent && how != MT_SHRINK ? parent->children : 0;
  record->size = comm ? MT_LOAD(comm->size) : MT_UNKNOWN;
  record->rank = comm ? comm->rank : MT_UNKNOWN;
  mt_commit(thread, record, sizeof *record, fixed_place(comm, BEGIN_PLACE));
}

void mt_comm_record_ready(struct mt_thread *thread, struct mt_comm *comm, bool shared) {
  comm->ready = true;
  size_t length = strlen(comm->name);
  uint64_t now = mt_ticks();
  struct mt_comm_ready_record *record =
      mt_reserve(thread, sizeof *record + MT_TEXT_OVERHEAD + length, now);
  mt_head_fill(&record->head, 'y', sizeof *record, mt_comm_seat(comm), now);
  record->comm = mt_comm_id(comm);
  record->nccl_hash = comm->held_by_plugin ? comm->nccl_hash : 0;
  record->handle = (uintptr_t)MT_LOAD(comm->handle);
  record->size = MT_LOAD(comm->size);
  record->rank = comm->rank;
  record->nodes = MT_LOAD(comm->nodes);
  record->shared = shared;
  mt_commit(thread, record, mt_append_text(record, sizeof *record, comm->name, length),
            fixed_place(comm, READY_PLACE));
}

void mt_comm_record_end(struct mt_thread *thread, const struct mt_comm *comm, enum mt_ending how) {
  uint64_t now = mt_ticks();
  struct mt_comm_end_record *record = mt_reserve(thread, sizeof *record, now);
  mt_head_fill(&record->head, 'd', sizeof *record, mt_comm_seat(comm), now);
  record->comm = mt_comm_id(comm);
  record->how = (int32_t)how;
  mt_commit(thread, record, sizeof *record, fixed_place(comm, END_PLACE));
}
