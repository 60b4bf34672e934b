/* Compiler hints shared by every layer. */
#ifndef MT_BASE_BASE_H
#define MT_BASE_BASE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define MT_INLINE static inline __attribute__((always_inline))
/* NCCL's own work evicts ours from the caches between calls, so a call's path must be short and
 * contiguous: all that it needs is inlined, and all that is rare is kept apart, behind a tail call
 * so that no register has to be saved for it. */
#define MT_HOT __attribute__((hot, flatten, noinline))
/* For the variables on that path. Among the large tables each would have a page to itself. */
#define MT_HOT_DATA __attribute__((section(".data.hot")))
#ifdef __clang__
#define MT_APART __attribute__((noinline))
#else /* gcc gives up a tail call to a function whose result it knows */
#define MT_APART __attribute__((noipa))
#endif
#define MT_COLD __attribute__((cold, noinline))
#define MT_EXPORT __attribute__((visibility("default")))
#define MT_HIDDEN __attribute__((visibility("hidden")))
#define MT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define MT_LOAD(place) atomic_load_explicit(&(place), memory_order_acquire)
#define MT_STORE(place, value) atomic_store_explicit(&(place), value, memory_order_release)

enum { MT_UNKNOWN = -1, MT_CACHE_LINE = 64 };

/* Asks for a cache line that is about to be written. Any address will do. */
MT_INLINE void mt_prefetch(const void *address) {
#if defined(__x86_64__)
  __asm__("prefetchw %a0" : : "p"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

#endif
