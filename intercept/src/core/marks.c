#include "core/marks.h"

#include "core/recorder.h"
#include "core/records.h"

MT_RECORD begin_record {
  struct mt_head head;
  uint64_t parent;
  int32_t kind;
  int32_t seq_num;
  int32_t peer;
  /* the name follows as text */
};

_Static_assert(sizeof(struct mt_head) + 2UL * (MT_MARK_TEXT_LIMIT + MT_TEXT_OVERHEAD) <=
                   MT_LARGEST_RECORD,
               "a key and a value fit one record");

static struct mt_thread *marking_thread(void) {
  if (MT_LIKELY(mt_this_thread)) return mt_this_thread;
  return mt_recorder_in_worker() ? NULL : mt_thread();
}

static size_t cut_length(const char *text) {
  size_t length = text ? strnlen(text, MT_MARK_TEXT_LIMIT) : 0;
  if (length < MT_MARK_TEXT_LIMIT) return length;
  while (length > MT_MARK_TEXT_LIMIT - 3 && (text[length] & 0xc0) == 0x80) length--;
  return length;
}

uint64_t mt_mark_begin(enum mt_mark_kind kind, uint64_t parent, const char *name, int seq_num,
                       int peer) {
  struct mt_thread *thread = marking_thread();
  if (!thread) return 0;
  size_t length = cut_length(name);
  uint64_t id = mt_new_id(thread, 0);
  uint64_t now = mt_ticks();
  struct begin_record *record = mt_reserve(thread, sizeof *record + MT_TEXT_OVERHEAD + length, now);
  mt_head_fill(&record->head, 'm', sizeof *record, id, now);
  record->parent = parent & MT_ID_MASK;
  record->kind = (int32_t)kind;
  record->seq_num = seq_num;
  record->peer = peer;
  mt_commit(thread, record, mt_append_text(record, sizeof *record, name, length), MT_KEEP_NOWHERE);
  return id;
}

void mt_mark_meta(uint64_t id, const char *key, const char *value) {
  struct mt_thread *thread = id ? marking_thread() : NULL;
  if (!thread) return;
  size_t key_length = cut_length(key);
  size_t value_length = cut_length(value);
  uint64_t now = mt_ticks();
  struct mt_head *head =
      mt_reserve(thread, sizeof *head + 2UL * MT_TEXT_OVERHEAD + key_length + value_length, now);
  mt_head_fill(head, 'k', sizeof *head, id & MT_ID_MASK, now);
  size_t size = mt_append_text(head, sizeof *head, key, key_length);
  mt_commit(thread, head, mt_append_text(head, size, value, value_length), MT_KEEP_NOWHERE);
}

void mt_mark_end(uint64_t id) {
  struct mt_thread *thread = id ? marking_thread() : NULL;
  if (thread) mt_record_bare(thread, 'n', id & MT_ID_MASK, MT_KEEP_NOWHERE);
}
