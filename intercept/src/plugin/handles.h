/*
 * What NCCL holds of ours is integers, never pointers. A span's handle is its id, which is not
 * reused, under a tag drawn for this process. So a late child, a stale stop or another process's
 * handle can at worst name a span that has ended, and a span that never stops holds no memory.
 */
#ifndef MT_PLUGIN_HANDLES_H
#define MT_PLUGIN_HANDLES_H

#include "core/settings.h"
#include "core/thread.h"

/* Above the id come two flags, then how many ids before the span's own its operation's is. */
#define MT_CAPTURED_HANDLE (1ULL << MT_ID_BITS)
#define MT_SETTLED_HANDLE (2ULL << MT_ID_BITS) /* its stop is recorded without NCCL's word */
enum { MT_DISTANCE_SHIFT = MT_ID_BITS + 2, MT_FARTHEST = 3, MT_TAG_SHIFT = MT_DISTANCE_SHIFT + 2 };

MT_INLINE uint64_t mt_tag(void) {
  return mt_settings.tag;
}

MT_INLINE void *mt_as_pointer(uint64_t bits) {
  return (void *)(uintptr_t)bits;  // NOLINT(performance-no-int-to-ptr)
}

MT_INLINE void *mt_handle(uint64_t id, uint64_t flags) {
  return mt_as_pointer(mt_tag() >> MT_TAG_SHIFT << MT_TAG_SHIFT | flags | id);
}

/* Whether a span of the same lane and seat as its operation can name it in its handle. */
MT_INLINE bool mt_handle_can_name(uint64_t id, uint64_t operation) {
  return id - operation <= (uint64_t)MT_FARTHEST << MT_COUNTER_SHIFT;
}

/* The flags that do so. */
MT_INLINE uint64_t mt_handle_naming(uint64_t id, uint64_t operation) {
  return (id - operation) << (MT_DISTANCE_SHIFT - MT_COUNTER_SHIFT);
}

/* The span's id, or 0 if the handle is not ours. */
MT_INLINE uint64_t mt_handle_id(const void *handle) {
  return ((uintptr_t)handle ^ mt_tag()) >> MT_TAG_SHIFT ? 0 : (uintptr_t)handle & MT_ID_MASK;
}

/* The operation that the handle names, or 0. */
MT_INLINE uint64_t mt_handle_operation(const void *handle) {
  uint64_t id = mt_handle_id(handle);
  uint64_t back = ((uintptr_t)handle >> MT_DISTANCE_SHIFT & MT_FARTHEST) << MT_COUNTER_SHIFT;
  return back && back < id ? id - back : 0;
}

MT_INLINE bool mt_handle_captured(const void *handle) {
  return mt_handle_id(handle) && (uintptr_t)handle & MT_CAPTURED_HANDLE;
}

#endif
