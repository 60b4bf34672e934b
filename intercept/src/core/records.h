/* The records of calls and communicators. io.megatrace.record.RecordDecoder mirrors them. */
#ifndef MT_CORE_RECORDS_H
#define MT_CORE_RECORDS_H

#include "core/thread.h"

/* In the order of io.megatrace.event.OpKind. */
enum mt_kind {
  MT_ALL_REDUCE,
  MT_REDUCE_SCATTER,
  MT_ALL_GATHER,
  MT_REDUCE,
  MT_BROADCAST,
  MT_SEND,
  MT_RECV,
  MT_SEND_RECV,
  MT_ALL_TO_ALL,
  MT_GATHER,
  MT_SCATTER,
  MT_NO_KIND
};

enum { MT_FLAG_PRELOAD = 1, MT_FLAG_CAPTURED = 2, MT_FLAG_REPLAY = 4, MT_FLAG_BCAST = 8 };
enum { MT_MOST_ARGUMENTS = 11 };

/* Calls that concern no communicator share the first shelf. */
#define MT_KEEP_GENERAL ((struct mt_keep){0, -1})

MT_RECORD mt_operation_record {
  struct mt_head head;
  uint64_t comm;
  uint64_t sequence;
  uint64_t others; /* opCount less the sequence: replays if this is a direct call, and vice versa */
  uint64_t count;
  uint64_t stream;
  uint64_t send_buffer;
  uint64_t recv_buffer;
  uint64_t group;
  int32_t peer;
  int32_t reduction;
  uint8_t kind;
  uint8_t flags;
  int16_t data_type;
};

MT_RECORD mt_call_record {
  struct mt_head head;
  uint64_t comm;
  uint32_t function; /* its line in the control file's list */
  uint64_t arguments[];
};

MT_RECORD mt_return_record {
  struct mt_head head;
  int32_t result;
};

MT_RECORD mt_comm_begin_record {
  struct mt_head head; /* the id is the call's */
  uint64_t comm;
  uint64_t parent;
  int32_t how;
  int32_t ordinal;
  int32_t size;
  int32_t rank;
};

MT_RECORD mt_comm_ready_record {
  struct mt_head head;
  uint64_t comm;
  uint64_t nccl_hash;
  uint64_t handle;
  int32_t size;
  int32_t rank;
  int32_t nodes;
  int32_t shared;
  /* the name follows as text */
};

MT_RECORD mt_comm_end_record {
  struct mt_head head;
  uint64_t comm;
  int32_t how;
};

_Static_assert(sizeof(struct mt_operation_record) == 100, "record layout");
_Static_assert(sizeof(struct mt_operation_record) <= MT_KEPT_RECORD, "an operation fits a shelf");
_Static_assert(sizeof(struct mt_call_record) == 36, "record layout");
_Static_assert(sizeof(struct mt_comm_ready_record) == 64, "record layout");

/* Writes a record that is all head. */
MT_INLINE void mt_record_bare(struct mt_thread *thread, char letter, uint64_t id,
                              struct mt_keep keep) {
  uint64_t now = mt_ticks();
  struct mt_head *head = mt_reserve(thread, sizeof *head, now);
  mt_head_fill(head, letter, sizeof *head, id, now);
  mt_commit(thread, head, sizeof *head, keep);
}

/* Stands for an operation on a communicator past the limit. If it is dropped too, it counts as one.
 */
static inline void mt_record_refusal(struct mt_thread *thread, uint64_t now) {
  struct mt_head *head = mt_reserve(thread, sizeof *head, now);
  mt_head_fill(head, 'z', sizeof *head, 0, now);
  bool dropped = (char *)head == thread->writer->lane.scratch;
  mt_commit_as(thread, head, sizeof *head, dropped ? MT_OPERATIONS : MT_OTHERS, MT_KEEP_NOWHERE);
}

MT_INLINE void mt_return_fill(struct mt_return_record *record, uint64_t id, int result,
                              uint64_t ticks) {
  mt_head_fill(&record->head, 'r', sizeof *record, id, ticks);
  record->result = result;
}

MT_INLINE void mt_record_return(struct mt_thread *thread, uint64_t id, int result, uint64_t ticks,
                                struct mt_keep keep) {
  struct mt_return_record *record = mt_reserve(thread, sizeof *record, ticks);
  mt_return_fill(record, id, result, ticks);
  mt_commit(thread, record, sizeof *record, keep);
}

/* A call that is no operation. */
struct mt_call {
  uint32_t function;
  uint32_t argument_count;
  uint64_t arguments[MT_MOST_ARGUMENTS];
};

MT_INLINE void mt_record_call(struct mt_thread *thread, uint64_t id, const struct mt_call *call,
                              uint64_t comm, uint64_t ticks, struct mt_keep keep) {
  size_t bytes = call->argument_count * sizeof call->arguments[0];
  size_t size = sizeof(struct mt_call_record) + bytes;
  struct mt_call_record *record = mt_reserve(thread, size, ticks);
  mt_head_fill(&record->head, 'c', size, id, ticks);
  record->comm = comm;
  record->function = call->function;
  memcpy(record + 1, call->arguments, bytes);
  mt_commit(thread, record, size, keep);
}

#endif
