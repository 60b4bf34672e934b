/*
 * Brief records, of queue format 2. One gives its id and its ticks as distances from those of the
 * lane's last operation, and leaves out all else that it shares with that.
 * io.megatrace.record.RawRecord mirrors the head, and its decoders the rest.
 *
 *   O  an operation of the same communicator, stream and group, with the next sequence number
 *   P  a lone call's GroupApi span starts
 *   A  a CollApi span starts and stops; it counts as two records
 *   L  a Coll span starts
 *   E  a span stops
 *   R  the operation returns well
 *   F  a span stops and the operation returns well; it counts as two records
 *
 * The parent of an A or an L has the id before its own.
 */
#ifndef MT_CORE_BRIEF_H
#define MT_CORE_BRIEF_H

#include "core/thread.h"

MT_RECORD mt_brief_head {
  uint32_t length;
  uint32_t field;
  uint32_t distances; /* from the lowest: 8a, three bits of ids, MT_BRIEF_TICK_BITS of ticks */
};

MT_RECORD mt_brief_operation_record {
  struct mt_brief_head head;
  uint64_t count;
  uint64_t send_buffer;
  uint64_t recv_buffer;
  int32_t peer;
  int32_t reduction;
  uint8_t kind;
  uint8_t flags;
  int16_t data_type;
};

MT_RECORD mt_brief_coll_record {
  struct mt_brief_head head;
  uint32_t seq;
  uint32_t plan;
  uint64_t count; /* in bytes; only if it is not the operation's */
};

_Static_assert(sizeof(struct mt_brief_operation_record) == 48, "record layout");

enum { MT_ID_STEP = 1 << MT_COUNTER_SHIFT, MT_BRIEF_IDS = 7 * MT_ID_STEP };

/* Whether a record of this id and moment can be brief. */
MT_INLINE bool mt_brief_fits(const struct mt_lane *lane, uint64_t id, uint64_t ticks) {
  return MT_LIKELY(lane->last.id) && MT_LIKELY(!((id - lane->last.id) & ~(uint64_t)MT_BRIEF_IDS)) &&
         MT_LIKELY(ticks - lane->last.ticks < 1 << MT_BRIEF_TICK_BITS);
}

/* Only for one that fits. */
MT_INLINE void mt_brief_fill(struct mt_brief_head *head, char letter, size_t size,
                             const struct mt_lane *lane, uint64_t id, uint64_t ticks) {
  uint32_t ids = (uint32_t)(id - lane->last.id) >> (MT_COUNTER_SHIFT - 8);
  uint32_t later = (uint32_t)(ticks - lane->last.ticks) << (32 - MT_BRIEF_TICK_BITS);
  head->field = mt_field(letter, size);
  head->distances = 0x8a | ids | later;
}

/* Writes one that is all head, on a lane with room. */
MT_INLINE void mt_brief_append(struct mt_lane *lane, char letter, uint64_t id, uint64_t ticks) {
  struct mt_brief_head *head = (void *)lane->cursor;
  mt_brief_fill(head, letter, sizeof *head, lane, id, ticks);
  mt_lane_append_counting(lane, head, sizeof *head, MT_OTHERS,
                          letter == 'A' || letter == 'F' ? 2 : 1);
}

#endif
