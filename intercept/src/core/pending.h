/* What progress/ keeps in each thread and in each communicator. */
#ifndef MT_CORE_PENDING_H
#define MT_CORE_PENDING_H

#include "base/base.h"

enum { MT_MOST_PARTS = 24 };

/* The operations of a launch that are on one communicator and one stream. */
struct mt_part {
  struct mt_comm *comm;
  const void *stream;
  uint64_t first;
  uint64_t last; /* on the communicator, whatever the stream */
  struct mt_bracket *bracket;
};

/* A launch in the making: a lone call, an outermost group, or one replay of a graph. */
struct mt_pending {
  uint64_t began; /* ticks, once it is about to be launched; else 0 */
  uint8_t count;
  uint8_t flags;
  bool overflowed;
  bool marked;
  bool awaited; /* the call has returned, and the job is to poll until NCCL has launched it */
  bool ends_with_span; /* no wrapper sees its end, so that is the stop of its GroupApi span */
  bool launched;       /* NCCL has reported a kernel plan on this thread */
  struct mt_part parts[MT_MOST_PARTS];
};

struct mt_budget {
  uint64_t next_mark; /* ticks; earlier launches go unmarked */
  uint64_t skipped;   /* since the last mark */
};

struct mt_comm_progress {
  /* The newest launch, if no mark follows it. */
  _Atomic uint64_t tail_at; /* ticks; 0 if there is none */
  _Atomic uint64_t tail_operation;
  _Atomic(const void *) tail_stream;

  _Atomic bool blocking; /* seen to launch within the call */
  _Atomic bool abandoned;
  _Atomic bool replays_counted; /* as its graphs are launched, and not from NCCL's reports */
  _Atomic(void *) context;      /* CUDA's, in which NCCL made it; NULL if not known */
};

#endif
