#include "plugin/context.h"

#include <stdio.h>

#include "base/guard.h"
#include "core/comm_id.h"
#include "core/seats.h"
#include "queue/store.h"

struct mt_context mt_contexts[MT_MOST_COMMS];

static bool unknown_or_equal(int known, int told) {
  return known < 0 || told < 0 || known == told;
}

static bool could_be(const struct mt_comm *comm, const struct mt_comm_facts *facts) {
  return comm->held_by_preload && !comm->held_by_plugin &&
         unknown_or_equal(comm->rank, facts->rank) &&
         unknown_or_equal(MT_LOAD(comm->size), facts->size);
}

static struct mt_comm *by_hash(const struct mt_comm_facts *facts) {
  struct mt_comm *found = NULL;
  for (int i = 0; facts->hash && i < MT_LOAD(mt_comm_count); i++) {
    struct mt_comm *comm = &mt_comms[i];
    if (!could_be(comm, facts) || (comm->nccl_hash != facts->hash && comm->old_hash != facts->hash))
      continue;
    /* Seats that split together expect one hash; ranks mostly keep their order. */
    if (!found || MT_LOAD(mt_control->seats[mt_comm_seat(comm)].rank) == facts->rank) found = comm;
  }
  return found;
}

/*
 * NCCL's hash is its own business, so where ours has not been seen to agree with it, or there is
 * none, a creation in progress with the same shape is taken to be the one.
 */
static struct mt_comm *preloaded_comm(const struct mt_thread *thread,
                                      const struct mt_comm_facts *facts) {
  static bool hashes_agree;
  if (thread->creating && !thread->group_depth && could_be(thread->creating, facts)) {
    hashes_agree |= thread->creating->nccl_hash == facts->hash;
    return thread->creating;
  }
  struct mt_comm *found = by_hash(facts);
  hashes_agree |= found && found->nccl_hash == facts->hash;
  for (int i = 0; !found && i < MT_LOAD(mt_comm_count); i++) {
    struct mt_comm *comm = &mt_comms[i];
    if (could_be(comm, facts) && !comm->ready && !(hashes_agree && comm->nccl_hash)) found = comm;
  }
  return found;
}

/* Needs the lock. */
static struct mt_comm *resolve(struct mt_thread *thread, struct mt_context *context,
                               struct mt_comm *comm, const struct mt_comm_facts *facts,
                               bool at_init) {
  if (!comm) comm = preloaded_comm(thread, facts);
  bool fresh = !comm;
  if (fresh) comm = mt_comm_allocate();
  if (!comm) return NULL;
  comm->held_by_plugin = true;
  if (facts->hash) comm->nccl_hash = facts->hash;
  if (facts->size > 0) MT_STORE(comm->size, facts->size);
  if (facts->rank >= 0) comm->rank = facts->rank;
  if (facts->name) snprintf(comm->name, sizeof comm->name, "%s", facts->name);
  MT_STORE(comm->nodes, facts->nodes);
  if (fresh) {
    uint64_t hash = facts->hash ? facts->hash : mt_hash_pair(mt_tag(), MT_LOAD(context->value));
    mt_seat_assign(thread, comm, hash);
  }
  mt_seat_offer(comm);
  MT_STORE(context->comm, comm);
  mt_comm_record_ready(thread, comm, at_init);
  return comm;
}

struct mt_comm *mt_context_resolve(struct mt_thread *thread, struct mt_context *context,
                                   struct mt_comm *known, const struct mt_comm_facts *facts) {
  MT_GUARDED(&mt_comms_mutex);
  struct mt_comm *comm = MT_LOAD(context->comm);
  return comm ? comm : resolve(thread, context, known, facts, false);
}

void *mt_context_open(struct mt_thread *thread, const struct mt_comm_facts *facts) {
  static uint32_t generation; /* never 0 */
  MT_GUARDED(&mt_comms_mutex);
  uint32_t index = 0;
  while (index < MT_MOST_COMMS && MT_LOAD(mt_contexts[index].value)) index++;
  if (index == MT_MOST_COMMS) {
    mt_comms_tell_too_many();
    return mt_context_refused();
  }
  generation = generation % (UINT32_MAX / MT_MOST_COMMS) + 1;
  uint64_t value = mt_tag() >> 32 << 32 | (generation * MT_MOST_COMMS + index);
  struct mt_context *context = &mt_contexts[index];
  MT_STORE(context->comm, NULL);
  MT_STORE(context->value, value);
  if (facts && !resolve(thread, context, NULL, facts, true)) {
    MT_STORE(context->value, 0);
    return mt_context_refused();
  }
  if (!facts && thread->creating && !thread->group_depth) {
    struct mt_comm_facts none = {NULL, 0, MT_UNKNOWN, MT_UNKNOWN, MT_UNKNOWN};
    resolve(thread, context, thread->creating, &none, true);
  }
  return mt_as_pointer(value);
}

void mt_context_close(struct mt_thread *thread, const void *value) {
  MT_GUARDED(&mt_comms_mutex);
  struct mt_context *context = mt_context(value);
  if (!context) return;
  MT_STORE(context->value, 0);
  struct mt_comm *comm = MT_LOAD(context->comm);
  if (!comm || !comm->held_by_plugin) return;
  mt_comm_record_end(thread, comm, MT_FREED);
  comm->held_by_plugin = false;
  mt_comm_unbind(comm);
}

void mt_context_claim_stranger(struct mt_thread *thread, struct mt_comm *comm) {
  MT_GUARDED(&mt_comms_mutex);
  if (!MT_LOAD(comm->handle)) mt_comm_bind(comm, thread->stranger);
}
