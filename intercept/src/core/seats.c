#include "core/seats.h"

#include "core/comm_id.h"
#include "core/settings.h"
#include "queue/store.h"

/* The count is odd during a change, so that the daemon can read a consistent copy. */
static void count_change(void) {
  static uint32_t changes;
  MT_STORE(mt_control->identity, ++changes);
}

/* The ranks of one communicator are created together, before any of them is used. */
static uint64_t seats_of_siblings(const struct mt_comm *comm, bool constant_hash) {
  uint64_t seats = 0;
  for (int i = 0; i < MT_LOAD(mt_comm_count); i++) {
    const struct mt_comm *other = &mt_comms[i];
    bool live = other->held_by_preload || other->held_by_plugin;
    bool unused = constant_hash ? !other->ready : MT_LOAD(other->collectives.direct) == 0;
    if (other != comm && live && unused && other->origin == comm->origin &&
        MT_LOAD(other->size) == MT_LOAD(comm->size) && other->rank != comm->rank) {
      seats |= 1ULL << mt_comm_seat(other);
    }
  }
  return seats;
}

/* Without asking CUDA, the best hints at the GPU are a thread that serves just one, and an equal
 * place in an equal communicator. */
static unsigned choose_seat(const struct mt_thread *thread, const struct mt_comm *comm,
                            uint64_t taken) {
  if (__builtin_popcountll(thread->seats) == 1 && !(thread->seats & taken)) {
    return (unsigned)__builtin_ctzll(thread->seats);
  }
  for (int seat = 0; seat < MT_LOAD(mt_control->seat_count); seat++) {
    const struct mt_seat *known = &mt_control->seats[seat];
    if (!(taken >> seat & 1) && MT_LOAD(known->size) == MT_LOAD(comm->size) &&
        MT_LOAD(known->rank) == comm->rank) {
      return (unsigned)seat;
    }
  }
  if (~taken) return (unsigned)__builtin_ctzll(~taken);
  MT_LOG_ONCE(MT_ERROR, "More than %d ranks in one process; further ones share the first's log",
              MT_SEATS);
  return 0;
}

void mt_seat_assign(struct mt_thread *thread, struct mt_comm *comm, uint64_t hash) {
  bool constant_hash = mt_env("NCCL_COMM_ID");
  int size = MT_LOAD(comm->size);
  comm->origin = constant_hash ? mt_hash_pair(hash, (uint64_t)size) : hash;
  unsigned seat = choose_seat(thread, comm, seats_of_siblings(comm, constant_hash));
  thread->seats |= 1ULL << seat;
  MT_STORE(comm->seat, seat);
  MT_STORE(comm->id, mt_distinct_id(comm->origin, size, seat));
  mt_seat_offer(comm);
}

void mt_seat_offer(const struct mt_comm *comm) {
  int index = (int)mt_comm_seat(comm);
  int size = MT_LOAD(comm->size);
  struct mt_seat *seat = &mt_control->seats[index];
  /* Before interface 4 the plugin learns no size, so the first communicator counts. */
  bool largest = size > MT_LOAD(seat->size) || MT_LOAD(seat->size) == 0;
  if (!largest || comm->rank < 0 || (size != MT_UNKNOWN && comm->rank >= size)) return;
  count_change();
  MT_STORE(seat->world, mt_comm_id(comm));
  MT_STORE(seat->size, size);
  MT_STORE(seat->rank, comm->rank);
  if (MT_LOAD(mt_control->seat_count) <= index) MT_STORE(mt_control->seat_count, index + 1);
  count_change();
}

void mt_seat_set_device(unsigned seat, int device) {
  if (MT_LOAD(mt_control->seats[seat].device)) return;
  count_change();
  MT_STORE(mt_control->seats[seat].device, device + 1);
  count_change();
}

void mt_seat_set_gpu(unsigned seat, const struct mt_gpu *gpu) {
  count_change();
  atomic_signal_fence(memory_order_seq_cst);
  mt_control->gpus[seat] = *gpu;
  count_change();
}

void mt_seats_set_fact(_Atomic int32_t *fact, int value) {
  if (MT_LOAD(*fact) == value) return;
  count_change();
  MT_STORE(*fact, value);
  count_change();
}
