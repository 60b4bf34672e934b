/*
 * What NCCL holds of ours is integers, never pointers. A span's handle is its id, which is not
 * reused, under a tag drawn for this process. So a late child, a stale stop or another process's
 * handle can at worst name a span that has ended, and a span that never stops holds no memory.
 */
#ifndef MT_PLUGIN_HANDLES_H
#define MT_PLUGIN_HANDLES_H

#include "core/settings.h"
#include "core/thread.h"

enum { MT_TAG_SHIFT = MT_ID_BITS + 1 };
#define MT_CAPTURED_HANDLE (1ULL << MT_ID_BITS)

MT_INLINE uint64_t mt_tag(void) {
  return mt_settings.tag;
}

MT_INLINE void *mt_as_pointer(uint64_t bits) {
  return (void *)(uintptr_t)bits;  // NOLINT(performance-no-int-to-ptr)
}

MT_INLINE void *mt_handle(uint64_t id, bool captured) {
  return mt_as_pointer(mt_tag() >> MT_TAG_SHIFT << MT_TAG_SHIFT |
                       (captured ? MT_CAPTURED_HANDLE : 0) | id);
}

/* The span's id, or 0 if the handle is not ours. */
MT_INLINE uint64_t mt_handle_id(const void *handle) {
  return ((uintptr_t)handle ^ mt_tag()) >> MT_TAG_SHIFT ? 0 : (uintptr_t)handle & MT_ID_MASK;
}

MT_INLINE bool mt_handle_captured(const void *handle) {
  return mt_handle_id(handle) && (uintptr_t)handle & MT_CAPTURED_HANDLE;
}

#endif
