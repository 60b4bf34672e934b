/*
 * A lane is a Chronicle queue with one writer at a time, so a record costs no lock, no atomic
 * read-modify-write and no shared cache line, and a kill can never leave a hole in it.
 */
#ifndef MT_QUEUE_LANE_H
#define MT_QUEUE_LANE_H

#include <string.h>

#include "base/clock.h"
#include "queue/control.h"

enum { MT_LARGEST_RECORD = 2304, MT_PREFETCH_AHEAD = 512, MT_BRIEF_TICK_BITS = 21 };

/* Records are aligned to four bytes only. */
#define MT_RECORD struct __attribute__((packed, aligned(4), may_alias))

/*
 * Every record but a brief one starts so. To Chronicle it is a document with one field, named by
 * the letter, that holds bytes: the id, the ticks and the body.
 */
MT_RECORD mt_head {
  uint32_t length; /* of the rest; stored last */
  uint32_t field;  /* c1, the letter, 80, the count of the bytes from 8a on */
  uint64_t id;     /* 8a, then seven bytes */
  uint64_t ticks;
};

/*
 * Where a record goes if the ring is full: a communicator's shelf, and on it the newest of the
 * rotating places or a fixed one.
 */
struct mt_keep {
  int16_t shelf; /* -1: nowhere */
  int16_t place; /* -1: rotating */
};
enum { MT_FIXED_PLACES = 4 };
#define MT_KEEP_NOWHERE ((struct mt_keep){-1, -1})

/* The lane's last operation in this segment. Later records may refer to its fields. */
struct mt_last_operation {
  uint64_t id; /* 0 if there is none */
  uint64_t ticks;
  uint64_t sequence;
  uint64_t others;
  uint64_t comm;
  uint64_t stream;
  uint64_t group;
};

/* What a call needs of it fills two cache lines, up to the anchor's lifetime. */
struct __attribute__((aligned(128))) mt_lane {
  char *cursor;
  size_t room;
  struct mt_lane_status *status;
  uint64_t written[2];
  _Atomic uint64_t next_id; /* its writer's, but on the cache line that every record touches */
  struct mt_last_operation last;
  struct mt_anchor anchor;
  uint64_t dropped[2];
  uint32_t cycle;
  int index;
  int thread;
  _Alignas(8) char scratch[MT_LARGEST_RECORD];
};

void mt_lane_init(struct mt_lane *lane, int index);

/* Says that this thread writes the next records. */
void mt_lane_hand_to(struct mt_lane *lane, int thread);

MT_COLD void *mt_lane_make_room(struct mt_lane *lane, size_t size, uint64_t now);
MT_APART void mt_lane_drop(struct mt_lane *lane, size_t size, enum mt_class class,
                           struct mt_keep keep);

/* Whether `size` bytes of records made at `now` can go straight to the cursor. */
MT_INLINE bool mt_lane_ready(const struct mt_lane *lane, size_t size, uint64_t now) {
  return MT_LIKELY(size <= lane->room) &&
         MT_LIKELY(now - lane->anchor.ticks < lane->anchor.lifetime);
}

/* Returns space for a record of at most `size` bytes. If the ring is full it is scratch space. */
MT_INLINE void *mt_lane_reserve(struct mt_lane *lane, size_t size, uint64_t now) {
  return MT_LIKELY(mt_lane_ready(lane, size, now)) ? lane->cursor
                                                   : mt_lane_make_room(lane, size, now);
}

MT_INLINE uint32_t mt_field(char letter, size_t fixed_size) {
  return 0x8000c1U | (uint32_t)letter << 8 | (uint32_t)(fixed_size - 8) << 24;
}

MT_INLINE void mt_head_fill(struct mt_head *head, char letter, size_t fixed_size, uint64_t id,
                            uint64_t ticks) {
  head->field = mt_field(letter, fixed_size);
  head->id = id << 8 | 0x8a;
  head->ticks = ticks;
}

MT_INLINE void mt_lane_publish(struct mt_lane *lane, void *record, size_t size) {
  atomic_store_explicit((_Atomic uint32_t *)record, (uint32_t)size - 4, memory_order_release);
  lane->cursor = (char *)record + size;
  lane->room -= size;
}

/* Publishes the document at the cursor, and counts it as so many records. */
MT_INLINE void mt_lane_append_counting(struct mt_lane *lane, void *record, size_t size,
                                       enum mt_class class, unsigned records) {
  mt_prefetch((char *)record + MT_PREFETCH_AHEAD);
  if (size > MT_CACHE_LINE) mt_prefetch((char *)record + MT_PREFETCH_AHEAD + MT_CACHE_LINE);
  mt_lane_publish(lane, record, size);
  MT_STORE(lane->status->written[class], lane->written[class] += records);
}

/* Publishes and counts the record at the cursor. */
MT_INLINE void mt_lane_append(struct mt_lane *lane, void *record, size_t size,
                              enum mt_class class) {
  mt_lane_append_counting(lane, record, size, class, 1);
}

/* The same for two records in a row, of which neither is an operation. */
MT_INLINE void mt_lane_append_two(struct mt_lane *lane, void *first, size_t first_size,
                                  size_t second_size) {
  struct mt_head *second = (void *)((char *)first + first_size);
  second->length = (uint32_t)second_size - 4;
  mt_prefetch((char *)first + MT_PREFETCH_AHEAD);
  mt_lane_publish(lane, first, first_size);
  lane->cursor += second_size;
  lane->room -= second_size;
  MT_STORE(lane->status->written[MT_OTHERS], lane->written[MT_OTHERS] += 2);
}

/* Publishes the reserved record, or counts it as dropped. */
MT_INLINE void mt_lane_commit(struct mt_lane *lane, void *record, size_t size, enum mt_class class,
                              struct mt_keep keep) {
  if (MT_UNLIKELY(record == lane->scratch)) {
    mt_lane_drop(lane, size, class, keep);
  } else {
    mt_lane_append(lane, record, size, class);
  }
}

enum { MT_TEXT_OVERHEAD = 6 + 3 /* of padding */ };

/* Appends a text field, `t`, to a record of `size` bytes, and returns the new size. */
static inline size_t mt_append_text(void *record, size_t size, const char *text, size_t length) {
  unsigned char *at = (unsigned char *)record + size;
  size_t counted = length + 1;
  const unsigned char start[] = {0xc1, 't', 0x81, (uint8_t)counted, (uint8_t)(counted >> 8), 0x8a};
  memcpy(at, start, sizeof start);
  if (length) memcpy(at + sizeof start, text, length);
  for (size += sizeof start + length; size % 4; size++) ((unsigned char *)record)[size] = 0x8f;
  return size;
}

#endif
