#include "queue/lane.h"

#include "queue/chronicle.h"
#include "queue/store.h"

/*
 * What the records after it share. One opens each segment, so a segment can be read alone; others
 * follow a gap, a change of thread and a stale anchor.
 */
MT_RECORD context {
  struct mt_head head;
  int64_t unix_nanos;
  uint64_t scale;
  uint64_t written[2];
  uint64_t dropped[2];
  int32_t thread;
};

static _Atomic uint32_t next_place[MT_SHELVES];

void mt_lane_init(struct mt_lane *lane, int index) {
  *lane = (struct mt_lane){.index = index, .status = &mt_control->lanes[index]};
}

void mt_lane_hand_to(struct mt_lane *lane, int thread) {
  if (lane->thread == thread) return;
  lane->thread = thread;
  lane->anchor.lifetime = 0;
}

static bool roll(struct mt_lane *lane) {
  char *segment = mt_store_next(lane->index, &lane->cycle);
  if (!segment) return false;
  if (lane->cursor) {
    atomic_store_explicit((_Atomic uint32_t *)(void *)lane->cursor, MT_END_OF_SEGMENT,
                          memory_order_release);
  }
  lane->cursor = segment + MT_SEGMENT_HEADER;
  lane->room = mt_control->segment_size - MT_SEGMENT_HEADER - sizeof(uint32_t);
  lane->last.id = 0;
  mt_store_retire(lane->index, lane->cycle);
  return true;
}

static void write_context(struct mt_lane *lane) {
  struct context *context = (struct context *)(void *)lane->cursor;
  mt_head_fill(&context->head, 'x', sizeof *context, lane->cycle, lane->anchor.ticks);
  context->unix_nanos = lane->anchor.unix_nanos;
  context->scale = lane->anchor.scale;
  for (int class = 0; class < 2; class ++) {
    context->written[class] = lane->written[class];
    context->dropped[class] = lane->dropped[class];
  }
  context->thread = lane->thread;
  mt_lane_publish(lane, context, sizeof *context);
}

void *mt_lane_make_room(struct mt_lane *lane, size_t size, uint64_t now) {
  bool deleted = lane->cycle < MT_LOAD(lane->status->first);
  bool dropping = (deleted || size + sizeof(struct context) > lane->room) && !roll(lane);
  if (!dropping || now - lane->anchor.ticks >= lane->anchor.lifetime) {
    mt_anchor_renew(&lane->anchor);
  }
  if (dropping) {
    lane->room = 0; /* no smaller record may slip in before the gap is announced */
    return lane->scratch;
  }
  write_context(lane);
  return lane->cursor;
}

static void shelve(struct mt_lane *lane, size_t size, uint64_t ordinal, struct mt_keep keep) {
  uint32_t place = (uint32_t)keep.place;
  if (keep.place < 0) {
    place = MT_FIXED_PLACES +
            atomic_fetch_add(&next_place[keep.shelf], 1) % (MT_SHELF_PLACES - MT_FIXED_PLACES);
  }
  struct mt_kept *kept = &mt_control->shelves[keep.shelf][place];
  struct mt_head *head = (struct mt_head *)(void *)lane->scratch;
  /* Two lanes can meet at one place; the later one gives way. */
  const uint64_t busy = MT_LANES - 1;
  if (atomic_exchange(&kept->stamp, busy) == busy) return;
  if (size > MT_KEPT_RECORD) size = (head->field >> 24) + 8; /* without its text */
  if (size > MT_KEPT_RECORD) size = ordinal = 0;
  head->length = (uint32_t)size - 4;
  memcpy(kept->record, head, size);
  kept->unix_nanos = mt_anchor_unix_nanos(&lane->anchor, head->ticks);
  kept->thread = lane->thread;
  MT_STORE(kept->stamp, ordinal ? ordinal << MT_LANE_BITS | (uint64_t)lane->index : 0);
}

void mt_lane_drop(struct mt_lane *lane, size_t size, enum mt_class class, struct mt_keep keep) {
  uint64_t ordinal = ++lane->dropped[class];
  lane->last.id = 0;
  if (keep.shelf >= 0) shelve(lane, size, ordinal, keep);
  MT_STORE(lane->status->dropped_at, ((struct mt_head *)(void *)lane->scratch)->ticks);
  MT_STORE(lane->status->dropped[class], ordinal);
}
