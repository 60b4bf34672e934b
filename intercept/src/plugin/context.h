/* The plugin's contexts, one a communicator, and how each finds the preload's record of it. */
#ifndef MT_PLUGIN_CONTEXT_H
#define MT_PLUGIN_CONTEXT_H

#include "core/comm.h"
#include "plugin/handles.h"

/* What NCCL says of a communicator. Before interface 4 that is only its hash and our rank. */
struct mt_comm_facts {
  const char *name;
  uint64_t hash;
  int nodes;
  int size;
  int rank;
};

struct mt_context {
  _Atomic uint64_t value; /* as NCCL holds it: 32 bits of tag, a generation, the index; 0 if free */
  _Atomic(struct mt_comm *) comm;
};

extern MT_HIDDEN struct mt_context mt_contexts[MT_MOST_COMMS];

/* Always returns a value for NCCL to hold. `facts` is NULL before interface 4. */
void *mt_context_open(struct mt_thread *thread, const struct mt_comm_facts *facts);

void mt_context_close(struct mt_thread *thread, const void *value);

/* Whether this process gave the value out, be it closed by now. */
MT_INLINE bool mt_context_is_ours(const void *value) {
  return ((uintptr_t)value ^ mt_tag()) >> 32 == 0;
}

/* The value that all communicators past the limit get. No open context has it. */
MT_INLINE void *mt_context_refused(void) {
  return mt_as_pointer(mt_tag() >> 32 << 32);
}

/* The open context with this value, or NULL. */
MT_INLINE struct mt_context *mt_context(const void *value) {
  struct mt_context *context = &mt_contexts[(uintptr_t)value % MT_MOST_COMMS];
  return MT_LOAD(context->value) == (uintptr_t)value && mt_context_is_ours(value) ? context : NULL;
}

/* Gives a context that has none its communicator: `known`, or else the one that the facts name. */
struct mt_comm *mt_context_resolve(struct mt_thread *thread, struct mt_context *context,
                                   struct mt_comm *known, const struct mt_comm_facts *facts);

/* The intercepted call in progress, on a handle that the preload did not know, is on `comm`. */
MT_COLD void mt_context_claim_stranger(struct mt_thread *thread, struct mt_comm *comm);

#endif
