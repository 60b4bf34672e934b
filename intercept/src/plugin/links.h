/*
 * What a span's children need to know of it, kept after it stops. The tables have a fixed size and
 * every entry names its span, so an overwritten entry is a miss and never a wrong answer.
 */
#ifndef MT_PLUGIN_LINKS_H
#define MT_PLUGIN_LINKS_H

#include "core/operation.h"
#include "plugin/handles.h"

enum { MT_LINKS_A_LANE = 1 << 16 };

struct mt_link {
  _Atomic uint64_t span;
  _Atomic uint64_t operation;
};

/* The call behind an API span, for an operation that is recorded later or again and again. */
struct mt_template {
  struct mt_operation operation;
  uint64_t entered;
  bool launched;
};

extern MT_HIDDEN struct mt_link *_Atomic mt_links;

/* Reserves the tables, once. Needs mt_comms_mutex. */
bool mt_links_start(void);

MT_INLINE struct mt_link *mt_link_of(uint64_t span) {
  size_t lane = span >> MT_SEAT_BITS & (MT_LANES - 1);
  return &MT_LOAD(mt_links)[lane * MT_LINKS_A_LANE + (span >> MT_COUNTER_SHIFT) % MT_LINKS_A_LANE];
}

MT_INLINE void mt_link_set(uint64_t span, uint64_t operation) {
  struct mt_link *link = mt_link_of(span);
  mt_prefetch((char *)link + 2L * MT_CACHE_LINE);
  MT_STORE(link->span, 0);
  MT_STORE(link->operation, operation);
  MT_STORE(link->span, span);
}

/* The operation that the span with this handle serves, or 0. */
MT_INLINE uint64_t mt_link_get(const void *handle) {
  if (mt_handle_operation(handle)) return mt_handle_operation(handle);
  uint64_t span = mt_handle_id(handle);
  struct mt_link *link = mt_link_of(span);
  if (!span || MT_LOAD(link->span) != span) return 0;
  uint64_t operation = MT_LOAD(link->operation);
  return MT_LOAD(link->span) == span ? operation : 0;
}

/* Captured calls have a table of their own, where a stream of direct ones cannot displace them. */
MT_APART void mt_template_put(uint64_t span, bool captured, const struct mt_template *template);

/* Copies the template out, and notes that it has been launched. */
MT_APART bool mt_template_launch(uint64_t span, bool captured, struct mt_template *template);

#endif
