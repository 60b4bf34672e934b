/* Records the profiler's callbacks. */
#ifndef MT_PLUGIN_EVENTS_H
#define MT_PLUGIN_EVENTS_H

#include "plugin/view.h"
#include "progress/progress.h"

/* Up to detail `gpu`, what NCCL sends unasked is recorded only if it is an ancestor. */
MT_INLINE bool mt_frugal(void) {
  return !(mt_settings.mask & ~MT_MASK_GPU);
}

/* NCCL begins to report a kernel plan. */
MT_INLINE void mt_plan_begin(struct mt_thread *thread) {
  thread->plan = 0;
  thread->replay_count = 0;
  mt_progress_plan(thread);
}

MT_INLINE void mt_group_api_begin(struct mt_thread *thread, uint64_t id, int depth, bool captured) {
  thread->group_api = id;
  thread->group_api_explicit = depth > 1;
  thread->capturing = captured;
  thread->lone_since = 0;
  mt_progress_group_api(thread);
}

/* Returns the span's handle, or NULL to hear no more of it. */
MT_APART void *mt_span_start(struct mt_thread *thread, const struct mt_view *view);

MT_APART void mt_span_state(const void *handle, int state, uint64_t value);
MT_APART void mt_span_stop(const void *handle);

#endif
