/* Finds NCCL's own functions, in the copy that the job loaded. It never loads one. */
#ifndef MT_PRELOAD_REAL_H
#define MT_PRELOAD_REAL_H

#include "base/base.h"

typedef void (*mt_function)(void);

/* The real function, or NULL. Failure is not remembered: NCCL may be loaded later. */
MT_COLD mt_function mt_real_find(const char *name);

/* As mt_real_find, remembered in `cache`. */
MT_INLINE mt_function mt_real(_Atomic(mt_function) *cache, const char *name) {
  mt_function real = MT_LOAD(*cache);
  if (MT_LIKELY(real)) return real;
  real = mt_real_find(name);
  if (real) MT_STORE(*cache, real);
  return real;
}

/* Whether this return address is in NCCL's shared library, which calls its own API. */
bool mt_real_is_caller(const void *address);

#endif
