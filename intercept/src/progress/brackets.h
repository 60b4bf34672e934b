/*
 * A bracket is a pair of CUDA events around a launch on one stream: one that the GPU passes as it
 * reaches the launch, and one as it has done it. They are pooled for each context and never
 * destroyed, since that can block behind a stuck kernel.
 */
#ifndef MT_PROGRESS_BRACKETS_H
#define MT_PROGRESS_BRACKETS_H

#include "base/base.h"

/* What is special about a launch. The queue holds these bits. */
enum {
  MT_AFTER_GAP = 1,  /* the launch before it has no mark at its end */
  MT_OPEN_ENDED = 2, /* it has none itself, as it is not known when NCCL launched it */
  MT_OF_GRAPH = 4,
  MT_OF_TAIL = 8, /* it has no marks, and its stream was asked */
};

/* One life of a CUDA context. A reset keeps the handle and changes the id. */
struct mt_life {
  struct mt_pool *pool;
  void *context;
  uint64_t id;
};

struct mt_bracket {
  struct mt_life life;
  void *reached;
  void *done;
  int device;

  struct mt_bracket *next;
  struct mt_bracket *sibling; /* the same launch and communicator, on another stream */
  struct mt_comm *comm;
  uint64_t comm_id;
  uint64_t first; /* the ids of its operations, or only their seat */
  uint64_t last;
  const void *stream;
  uint64_t began;  /* ticks */
  uint64_t gap_at; /* the communicator's tail_at before it */
  uint8_t flags;
};

/* Takes one for the context, which must be current. With none left, gives NULL and success. */
int mt_bracket_take(void *context, struct mt_bracket **taken);

/* Takes back the bracket, if any, and its siblings. */
void mt_bracket_give_back(struct mt_bracket *bracket);

/* Success if the context's events can still be used, or else why not. */
int mt_life_check(const struct mt_life *life);

/* Nothing more is marked or asked in this life of the context. */
void mt_life_fail(const struct mt_life *life, int result);

/* The job has destroyed the context, so even its handle may not be used. */
void mt_brackets_context_destroyed(const void *context);

#endif
