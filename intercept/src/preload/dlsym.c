/*
 * The CUDA runtime finds the driver's functions with dlsym, so a preloaded name never meets its
 * calls. This stands in front of dlsym, and changes only the answers that preload/cuda.h names.
 * It also hides a wrapper whose function the job's NCCL lacks, as programs test for features so.
 *
 * What dlsym finds can depend on who calls it, so every other lookup must leave by a jump, with the
 * caller's return address. A sanitizer also calls it before it is ready to check anything. The
 * Makefile therefore always compiles this file optimised, and without sanitizers.
 */
#include <dlfcn.h>

#include "preload/cuda.h"
#include "preload/real.h"

/* The first version on each architecture, which every later glibc keeps. */
#if defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_VERSION "GLIBC_2.17"
#endif

#ifdef FIRST_VERSION

typedef void *lookup(void *handle, const char *name);

static _Atomic(lookup *) next;

/* Another preload may stand in front of glibc's, too. */
static MT_COLD lookup *find_next(void) {
  lookup *glibc = (lookup *)dlvsym(RTLD_NEXT, "dlsym", FIRST_VERSION);
  lookup *found = (lookup *)glibc(RTLD_NEXT, "dlsym");
  MT_STORE(next, found);
  return found;
}

MT_EXPORT void *dlsym(void *restrict handle, const char *restrict name) {
  lookup *real = MT_LOAD(next);
  if (!real) real = find_next();
  bool of_nccl = name[0] == 'n' && name[1] == 'c' && name[2] == 'c' && name[3] == 'l';
  if (of_nccl && handle != RTLD_NEXT &&
      mt_real_is_missing(real(handle, name), name, (uintptr_t)__builtin_return_address(0))) {
    real(RTLD_NEXT, name); /* which fails, and leaves its reason for dlerror */
    return NULL;
  }
  bool by_caller = handle == RTLD_NEXT || handle == RTLD_DEFAULT;
  if (by_caller || name[0] != 'c' || name[1] != 'u') return real(handle, name);
  return mt_cuda_intercept(name, real(handle, name));
}

#endif
