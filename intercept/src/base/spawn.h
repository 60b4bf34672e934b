/* The library's own threads, and what a fork leaves of them. */
#ifndef MT_BASE_SPAWN_H
#define MT_BASE_SPAWN_H

#include <pthread.h>

/* Starts a detached thread that takes none of the job's signals. Returns 0 or an errno. */
int mt_spawn(void *(*run)(void *));

/* Opens the definition of a function that runs in every forked child. */
#define MT_IN_FORKED_CHILD(name)                                   \
  static void name(void);                                          \
  __attribute__((constructor)) static void register_##name(void) { \
    pthread_atfork(NULL, NULL, name);                              \
  }                                                                \
  static void name(void)

#endif
