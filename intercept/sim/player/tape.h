// A run's tapes, parsed. tapes/README.md describes the files.
#ifndef SIM_TAPE_H
#define SIM_TAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "nccl_sim.h"

enum line_verb { ENTER, EXIT, INIT, FINALIZE, START, STATE, STOP };
enum ending { COMPLETE, STAYS_ALIVE, IS_KILLED, EXITS };
enum { MAX_FIELDS = 16, MAX_THREADS = 64 };

struct line {
  int64_t time;      // Unix nanoseconds
  int64_t gpu_time;  // 0 if the line has none
  int thread;        // numbered from 0 in order of appearance
  enum line_verb verb;
  const char *name;          // of the function or the event type
  size_t id;                 // of the event, or of the context for INIT and FINALIZE
  const struct line *call;   // the outermost ENTER that caused this line; NULL for a replay's Group
  const struct line *match;  // an ENTER's EXIT, if the call returned
  const char *keys[MAX_FIELDS + 1];
  const char *values[MAX_FIELDS + 1];
};

struct tape {
  char *text;
  struct line *lines;
  size_t count;  // 0 for a rank without a file; ids are at most this
  int threads;
  enum ending ending;
};

struct run {
  struct tape tapes[NCCL_SIM_MAX_RANKS];
  int size;
};

// Dies on a missing or malformed tape.
void run_read(struct run *run, const char *directory);

// A missing field, like "(nil)", is 0 or NULL.
const char *text_of(const struct line *line, const char *key);
uint64_t number_of(const struct line *line, const char *key);

static inline int int_of(const struct line *line, const char *key) {
  return (int)number_of(line, key);
}

bool is_call_to(const struct line *line, const char *function);

#endif
