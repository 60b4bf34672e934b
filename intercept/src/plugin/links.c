#include "plugin/links.h"

#include "base/files.h"

enum { DIRECT_TEMPLATES = 1 << 14, CAPTURED_TEMPLATES = 1 << 19, PROBES = 8 };

struct entry {
  atomic_flag busy;
  uint64_t span;
  struct mt_template template;
};

struct mt_link *_Atomic mt_links;
static struct entry *entries; /* the direct ones, then the captured */

bool mt_links_start(void) {
  if (!entries) entries = mt_map_zeroes((DIRECT_TEMPLATES + CAPTURED_TEMPLATES) * sizeof *entries);
  if (entries && !MT_LOAD(mt_links)) {
    MT_STORE(mt_links, mt_map_zeroes(sizeof(struct mt_link) * MT_LANES * MT_LINKS_A_LANE));
  }
  return MT_LOAD(mt_links) != NULL;
}

/* A thread's spans get neighbouring places, so few pages are touched and few entries collide. */
static struct entry *entry_of(uint64_t span, bool captured, unsigned probe) {
  uint64_t place =
      (span >> MT_COUNTER_SHIFT) + (span >> MT_SEAT_BITS & (MT_LANES - 1)) * 33791 + probe;
  return captured ? &entries[DIRECT_TEMPLATES + place % CAPTURED_TEMPLATES]
                  : &entries[place % DIRECT_TEMPLATES];
}

void mt_template_put(uint64_t span, bool captured, const struct mt_template *template) {
  unsigned probes = captured ? PROBES : 1;
  for (unsigned probe = 0; probe < probes; probe++) {
    struct entry *entry = entry_of(span, captured, probe);
    if (atomic_flag_test_and_set(&entry->busy)) continue;
    bool usable = !entry->span || probe == probes - 1;
    if (usable) {
      entry->span = span;
      entry->template = *template;
    }
    atomic_flag_clear(&entry->busy);
    if (usable) return;
  }
}

bool mt_template_launch(uint64_t span, bool captured, struct mt_template *template) {
  for (unsigned probe = 0; span && probe < (captured ? PROBES : 1); probe++) {
    struct entry *entry = entry_of(span, captured, probe);
    if (atomic_flag_test_and_set(&entry->busy)) continue;
    bool found = entry->span == span;
    if (found) {
      *template = entry->template;
      entry->template.launched = true;
    }
    atomic_flag_clear(&entry->busy);
    if (found) return true;
  }
  return false;
}
