/* Messages on the job's standard error. */
#ifndef MT_BASE_LOG_H
#define MT_BASE_LOG_H

#include "base/base.h"

enum mt_level { MT_ERROR, MT_WARN, MT_INFO, MT_DEBUG };

extern const char *const mt_level_names[4];

void mt_log_set_level(enum mt_level level);
void mt_log_set_rank(int rank);

/* Writes one line. Control characters in the message become '?'. Keeps errno. */
__attribute__((cold, noinline, format(printf, 5, 6))) void mt_log_at(enum mt_level level,
                                                                     const char *file, int line,
                                                                     const char *function,
                                                                     const char *format, ...);

#define MT_LOG(level, ...) mt_log_at(level, __FILE__, __LINE__, __func__, __VA_ARGS__)

#define MT_LOG_ONCE(level, ...)                                       \
  do {                                                                \
    static atomic_flag said = ATOMIC_FLAG_INIT;                       \
    if (!atomic_flag_test_and_set(&said)) MT_LOG(level, __VA_ARGS__); \
  } while (0)

#endif
