#include "annotate/intervals.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "core/marks.h"

enum { FIRST_CAPACITY = 8, MOST_WARNINGS = 20 };

struct open_interval {
  uint64_t key;
  uint64_t id;
};

/* Oldest first. */
struct megatrace_intervals {
  size_t count;
  size_t capacity;
  struct open_interval entries[];
};

static uint64_t mix(uint64_t digest, uint64_t word) {
  digest = (digest ^ word) * 0x9e3779b97f4a7c15U;
  return digest ^ digest >> 32;
}

/* A digest stands for the name, so that an entry has one size and no text is kept. */
static uint64_t key_of(const char *name, int seq_num) {
  size_t length = name ? strnlen(name, MT_MARK_TEXT_LIMIT) : 0;
  uint64_t digest = mix(length << 32, (uint32_t)seq_num);
  uint64_t word = 0;
  size_t at = 0;
  for (; at + sizeof word <= length; at += sizeof word) {
    memcpy(&word, name + at, sizeof word);
    digest = mix(digest, word);
  }
  for (word = 0; at < length; at++) word = word << 8 | (unsigned char)name[at];
  return mix(digest, word);
}

static bool make_room(megatrace_record *record) {
  struct megatrace_intervals *open = record->open;
  if (MT_LIKELY(open && open->count < open->capacity)) return true;
  size_t count = open ? open->count : 0;
  size_t capacity = open ? 2 * count : FIRST_CAPACITY;
  if (capacity > MEGATRACE_OPEN_LIMIT) return false;
  open = realloc(open, sizeof *open + capacity * sizeof *open->entries);
  if (!open) return false;
  open->count = count;
  open->capacity = capacity;
  record->open = open;
  return true;
}

uint64_t mt_interval_begin(megatrace_record *record, const char *name, int seq_num, int peer) {
  if (!make_room(record)) {
    mt_interval_warn_too_many(name);
    return 0;
  }
  uint64_t id =
      mt_mark_begin(MT_MARK_INTERVAL, record->mark.id, name, seq_num, peer < 0 ? MT_UNKNOWN : peer);
  record->open->entries[record->open->count++] = (struct open_interval){key_of(name, seq_num), id};
  return id;
}

void mt_interval_end(megatrace_record *record, const char *name, int seq_num) {
  struct megatrace_intervals *open = record->open;
  uint64_t key = key_of(name, seq_num);
  for (size_t i = open ? open->count : 0; i-- > 0;) {
    if (open->entries[i].key != key) continue;
    mt_mark_end(open->entries[i].id);
    size_t newer = --open->count - i;
    if (newer) memmove(&open->entries[i], &open->entries[i + 1], newer * sizeof *open->entries);
    return;
  }
  mt_interval_warn_unknown(name, seq_num);
}

void mt_interval_end_record(megatrace_record *record) {
  mt_mark_end(record->mark.id);
  free(record->open);
  *record = (megatrace_record){0};
}

/* A mistake in a loop would otherwise flood the job's output. */
void mt_interval_warn_unknown(const char *name, int seq_num) {
  static atomic_uint_fast64_t warnings;
  uint64_t nth = ++warnings;
  if (nth > MOST_WARNINGS) return;
  MT_LOG(MT_WARN, "Cannot end interval \"%.200s\" with seqNum %d: it is not open%s",
         name ? name : "", seq_num,
         nth == MOST_WARNINGS ? " (further such warnings are left out)" : "");
}

void mt_interval_warn_too_many(const char *name) {
  MT_LOG_ONCE(
      MT_WARN,
      "Interval \"%.200s\" is not recorded: its record has reached the limit of %d open intervals",
      name ? name : "", MEGATRACE_OPEN_LIMIT);
}
