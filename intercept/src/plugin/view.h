/* A profiler event as the rest of the plugin sees it, whichever interface version brought it. */
#ifndef MT_PLUGIN_VIEW_H
#define MT_PLUGIN_VIEW_H

#include "core/spans.h"
#include "plugin/context.h"

/* The fields of all event types, in the few places that a record has. SpanDecoder names them. */
struct mt_view {
  enum mt_span_type type;
  bool has_api_events;
  bool captured;
  const void *context;
  const void *parent;
  uint64_t wide[4];
  int32_t narrow[4];
  struct mt_comm_facts facts; /* before interface 4, for Coll and P2p */

  /* API, Coll, P2p and CeColl events. */
  uint64_t count;
  const void *stream;
  const void *send_buffer;
  const void *recv_buffer;
  int peer; /* or the root */
  uint8_t kind;
  uint8_t data_type;
};

#endif
