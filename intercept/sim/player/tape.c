#include "tape.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "util.h"

enum { MAX_BYTES = 64 << 20, MAX_LINES = 1 << 19, MAX_NESTING = 8 };

#define MAX_SECONDS INT64_C(4000000000)

struct thread_calls {
  uint64_t tid;
  struct line *open[MAX_NESTING];
  int depth;
};

struct reader {
  const char *path;
  struct tape *tape;
  struct thread_calls threads[MAX_THREADS];
  const struct line **starts;  // by id
  size_t max_id;
};

const char *text_of(const struct line *line, const char *key) {
  int at = index_of(line->keys, key);
  return at < 0 ? NULL : line->values[at];
}

uint64_t number_of(const struct line *line, const char *key) {
  const char *text = text_of(line, key);
  return text ? strtoull(text, NULL, 0) : 0;
}

bool is_call_to(const struct line *line, const char *function) {
  return line->verb == ENTER && strcmp(line->name, function) == 0;
}

static void require(const struct reader *reader, bool holds, const char *otherwise) {
  if (!holds) die("%s:%zu: %s", reader->path, reader->tape->count + 1, otherwise);
}

// NULL if there is no such file.
static char *read_file(const char *path) {
  FILE *file = fopen(path, "re");
  if (!file && errno == ENOENT) return NULL;
  struct stat status;
  if (!file || fstat(fileno(file), &status) != 0) die("cannot read %s: %s", path, strerror(errno));
  if (status.st_size > MAX_BYTES) die("%s is larger than 64 MiB", path);
  size_t size = (size_t)status.st_size;
  char *text = allocate(size + 1);
  if (fread(text, 1, size, file) != size) die("cannot read %s", path);
  fclose(file);
  return text;
}

static int64_t parse_time(const struct reader *reader, const char *word) {
  char *dot, *end;
  int64_t seconds = strtoll(word, &dot, 10);
  require(reader, *dot == '.' && seconds > 0 && seconds < MAX_SECONDS, "expected a time");
  int64_t nanos = strtoll(dot + 1, &end, 10);
  require(reader, end == dot + 10 && !*end && nanos >= 0, "expected nine decimals");
  return seconds * SECOND + nanos;
}

static int thread_number(struct reader *reader, const char *word) {
  require(reader, strncmp(word, "tid=", 4) == 0, "expected tid=");
  uint64_t tid = strtoull(word + 4, NULL, 10);
  int number = 0;
  while (number < reader->tape->threads && reader->threads[number].tid != tid) number++;
  require(reader, number < MAX_THREADS, "too many threads");
  reader->threads[number].tid = tid;
  if (number == reader->tape->threads) reader->tape->threads++;
  return number;
}

static char *next_word(const struct reader *reader, char **rest) {
  require(reader, *rest != NULL, "the line is cut short");
  return strsep(rest, " ");
}

static void parse_line(struct reader *reader, char *rest, struct line *line) {
  static const char *const verbs[] = {"enter", "exit",  "init", "finalize",
                                      "start", "state", "stop", NULL};
  line->time = parse_time(reader, next_word(reader, &rest));
  line->thread = thread_number(reader, next_word(reader, &rest));
  int verb = index_of(verbs, next_word(reader, &rest));
  require(reader, verb >= 0, "unknown verb");
  line->verb = (enum line_verb)verb;
  line->name = verb == ENTER || verb == EXIT || verb == START ? next_word(reader, &rest) : "";
  for (int field = 0; rest; field++) {
    char *value = next_word(reader, &rest);
    require(reader, field < MAX_FIELDS && strchr(value, '='), "expected up to 16 key=value fields");
    line->keys[field] = strsep(&value, "=");
    line->values[field] = value;
  }
  line->id = number_of(line, verb == INIT || verb == FINALIZE ? "ctx" : "id");
  line->gpu_time = (int64_t)number_of(line, "pTimer");
  require(reader, line->gpu_time >= 0 && line->gpu_time / SECOND < MAX_SECONDS, "bad pTimer");
}

static void link_call(struct reader *reader, struct line *line) {
  struct thread_calls *calls = &reader->threads[line->thread];
  if (line->verb == ENTER) {
    require(reader, calls->depth < MAX_NESTING, "calls nest too deeply");
    calls->open[calls->depth++] = line;
  }
  line->call = calls->depth > 0 ? calls->open[0] : NULL;
  if (line->verb == EXIT) {
    require(reader, calls->depth > 0, "exit without enter");
    calls->open[--calls->depth]->match = line;
  }
}

// An event belongs to the call in which it or its API event began, on whichever thread it goes on.
static void link_event(struct reader *reader, struct line *line) {
  const char *const references[] = {"id", "ctx", "parent", "group"};
  for (size_t i = 0; i < COUNT_OF(references); i++) {
    require(reader, number_of(line, references[i]) <= reader->max_id, "an id is out of range");
  }
  if (line->verb == START) {
    require(reader, line->id > 0, "an event needs an id");
    const struct line *parent = reader->starts[number_of(line, "parent")];
    if (parent && strcmp(parent->name, "GroupApi") != 0) line->call = parent->call;
    reader->starts[line->id] = line;
  } else if (line->verb == STATE || line->verb == STOP) {
    require(reader, reader->starts[line->id] != NULL, "the event never started");
    line->call = reader->starts[line->id]->call;
  }
}

static void parse_tape(struct tape *tape, const char *path) {
  size_t capacity = 0;
  for (const char *at = tape->text; *at; at++) capacity += *at == '\n' || !at[1];
  if (capacity > MAX_LINES) die("%s has more than %d lines", path, MAX_LINES);
  struct reader reader = {.path = path, .tape = tape, .max_id = capacity};
  reader.starts = allocate((capacity + 1) * sizeof(void *));
  tape->lines = allocate(capacity * sizeof *tape->lines);
  for (char *rest = tape->text; rest && *rest; tape->count++) {
    struct line *line = &tape->lines[tape->count];
    parse_line(&reader, strsep(&rest, "\n"), line);
    link_call(&reader, line);
    link_event(&reader, line);
  }
  free(reader.starts);
}

static enum ending ending_of(const struct tape *tape, const char *path) {
  char *text = read_file(path);
  if (!text) {
    const struct line *last = tape->count ? &tape->lines[tape->count - 1] : NULL;
    bool complete = last && last->verb == EXIT && strcmp(last->name, "ncclCommDestroy") == 0;
    return complete ? COMPLETE : STAYS_ALIVE;
  }
  int found = index_of((const char *const[]){"kill\n", "exit\n", NULL}, text);
  if (found < 0) die("%s must say kill or exit", path);
  free(text);
  return found == 0 ? IS_KILLED : EXITS;
}

void run_read(struct run *run, const char *directory) {
  for (int rank = 0; rank < NCCL_SIM_MAX_RANKS; rank++) {
    struct tape *tape = &run->tapes[rank];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/rank_%d.txt", directory, rank);
    tape->text = read_file(path);
    if (tape->text) parse_tape(tape, path);
    if (tape->count > 0) run->size = rank + 1;
    snprintf(path, sizeof path, "%s/rank_%d.end", directory, rank);
    tape->ending = ending_of(tape, path);
  }
  if (run->size == 0) die("%s holds no rank_<r>.txt", directory);
}
