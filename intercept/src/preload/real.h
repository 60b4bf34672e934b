/* Finds the NCCL function that a call would have reached untraced. It never loads an NCCL. */
#ifndef MT_PRELOAD_REAL_H
#define MT_PRELOAD_REAL_H

#include "base/base.h"

typedef void (*mt_function)(void);

/* Modules in local scopes may each bring an NCCL of their own, so it depends on who calls. */
struct mt_binding {
  uintptr_t start; /* the callers' addresses */
  uintptr_t length;
  mt_function function;
  const struct mt_binding *next;
};

typedef struct {
  _Atomic(const struct mt_binding *) newest;
  struct mt_binding first; /* most functions have no other, so they need nothing on the heap */
  atomic_flag first_taken;
} mt_bindings;

#define MT_ALL_CALLERS UINTPTR_MAX

/* NULL if there is no such function. That is not remembered: NCCL may be loaded later. */
MT_APART const struct mt_binding *mt_real_find(mt_bindings *known, const char *name,
                                               uintptr_t caller);

/* The newest binding if it is this caller's, else NULL. */
MT_INLINE const struct mt_binding *mt_real_newest(mt_bindings *known, uintptr_t caller) {
  const struct mt_binding *binding = MT_LOAD(known->newest);
  return MT_LIKELY(binding && caller - binding->start < binding->length) ? binding : NULL;
}

/* Any binding that this caller has, else NULL. */
MT_INLINE const struct mt_binding *mt_real_known(mt_bindings *known, uintptr_t caller) {
  const struct mt_binding *binding = MT_LOAD(known->newest);
  while (binding && caller - binding->start >= binding->length) binding = binding->next;
  return binding;
}

MT_INLINE const struct mt_binding *mt_real(mt_bindings *known, const char *name, uintptr_t caller) {
  const struct mt_binding *binding = mt_real_newest(known, caller);
  return MT_LIKELY(binding) ? binding : mt_real_find(known, name, caller);
}

/* Whether the program has looked up a wrapper of ours that has no function to forward to. */
bool mt_real_is_missing(const void *found, const char *name, uintptr_t caller);

/* Whether this return address is in NCCL's shared library, which calls its own API. */
bool mt_real_is_caller(uintptr_t address);

#endif
