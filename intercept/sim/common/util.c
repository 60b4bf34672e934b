#include "util.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void die(const char *format, ...) {
  char message[1024];
  va_list args;
  va_start(args, format);
  vsnprintf(message, sizeof message, format, args);
  va_end(args);
  for (char *c = message; *c; c++) {
    if ((unsigned char)*c < ' ') *c = '?';
  }
  fflush(stdout);
  fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
  _exit(2);
}

void *allocate(size_t size) {
  void *memory = calloc(1, size ? size : 1);
  if (!memory) die("out of memory");
  return memory;
}

void *reallocate(void *memory, size_t size) {
  void *moved = realloc(memory, size);
  if (!moved) die("out of memory");
  return moved;
}

pthread_t spawn(void *(*body)(void *), void *argument) {
  pthread_t thread;
  int error = pthread_create(&thread, NULL, body, argument);
  if (error) die("cannot start a thread: %s", strerror(error));
  return thread;
}

int64_t unix_nanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_nanos(int64_t nanos) {
  if (nanos < 0) {
    for (;;) pause();
  }
  struct timespec left = {nanos / SECOND, nanos % SECOND};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

int64_t parse_integer(const char *what, const char *text, int64_t min, int64_t max) {
  char *end;
  errno = 0;
  int64_t value = strtoll(text, &end, 10);
  if (errno || end == text || *end || value < min || value > max) {
    die("%s must be a number from %" PRId64 " to %" PRId64 ", not '%s'", what, min, max, text);
  }
  return value;
}

int64_t env_integer(const char *name, int64_t fallback, int64_t min, int64_t max) {
  const char *text = getenv(name);
  return text && *text ? parse_integer(name, text, min, max) : fallback;
}

int index_of(const char *const *words, const char *word) {
  for (int i = 0; words[i]; i++) {
    if (strcmp(words[i], word) == 0) return i;
  }
  return -1;
}
