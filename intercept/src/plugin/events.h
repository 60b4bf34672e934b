/* Records the profiler's callbacks. */
#ifndef MT_PLUGIN_EVENTS_H
#define MT_PLUGIN_EVENTS_H

#include "plugin/view.h"

/* Returns the span's handle, or NULL to hear no more of it. */
void *mt_span_start(struct mt_thread *thread, const struct mt_view *view);

void mt_span_state(const void *handle, int state, uint64_t value);
void mt_span_stop(const void *handle);

#endif
