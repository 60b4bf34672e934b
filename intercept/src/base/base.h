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
#define MT_EXPORT __attribute__((visibility("default")))
#define MT_HIDDEN __attribute__((visibility("hidden")))
#define MT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define MT_LOAD(place) atomic_load_explicit(&(place), memory_order_acquire)
#define MT_STORE(place, value) atomic_store_explicit(&(place), value, memory_order_release)

enum { MT_UNKNOWN = -1 };

#endif
