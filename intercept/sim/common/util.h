// Small helpers shared by the stand-in, the job and the tape player.
#ifndef SIM_UTIL_H
#define SIM_UTIL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Prints the message after the program's name and exits with status 2.
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

// These never fail: they die instead. New memory from `allocate` is zeroed.
void *allocate(size_t size);
void *reallocate(void *memory, size_t size);
pthread_t spawn(void *(*body)(void *), void *argument);

int64_t unix_nanos(void);

// A negative duration never ends.
void sleep_nanos(int64_t nanos);

// Both die, naming `what`, unless the text is a whole number in range.
int64_t parse_integer(const char *what, const char *text, int64_t min, int64_t max);
int64_t env_integer(const char *name, int64_t fallback, int64_t min, int64_t max);

// The position of `word` in a NULL-terminated list, or -1.
int index_of(const char *const *words, const char *word);

#endif
