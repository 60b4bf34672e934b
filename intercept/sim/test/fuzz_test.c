// Feeds mutated tapes and scripts to their readers, which may accept or refuse but never crash.
// Usage: fuzz-test TAPE_FILE SCRATCH_DIRECTORY
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../job/script.h"
#include "../player/schedule.h"
#include "expression.h"
#include "util.h"

enum { ROUNDS = 300, CAPACITY = 1 << 17, ROOM_TO_GROW = 1024 };

static const char *scratch;
static char text[CAPACITY];

static void mutate(const char *original, unsigned seed) {
  static const char *const pieces[] = {"99999999999999999999",
                                       "9223372036854775807",
                                       "-1",
                                       "\n",
                                       " ",
                                       "=",
                                       "{",
                                       "}",
                                       "((((",
                                       "'",
                                       "/0",
                                       "0",
                                       ""};
  snprintf(text, sizeof text, "%s", original);
  for (int edits = 1 + rand_r(&seed) % 3; edits > 0 && *text; edits--) {
    char *at = text + (size_t)rand_r(&seed) % strlen(text);
    const char *piece = pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)];
    if (rand_r(&seed) % 3 == 0) {
      *at = (char)(rand_r(&seed) % 4 ? rand_r(&seed) : 0);
    } else {
      memmove(at + strlen(piece), at + 1, strlen(at));
      memcpy(at, piece, strlen(piece));
    }
  }
}

static void read_tape(void) {
  static struct run run;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/rank_0.txt", scratch);
  FILE *file = fopen(path, "w");
  if (!file || fputs(text, file) < 0 || fclose(file) != 0) abort();
  run_read(&run, scratch);
  run_retime(&run, SECOND, MILLISECOND);
  schedule_of(&run, 0, 3);
}

static void read_script(void) {
  script_parse(text);
}

static void read_expression(void) {
  evaluate(text, NULL);
}

// Both outcomes must occur, or the mutations reach too little.
static void fuzz(const char *name, const char *original, void (*reader)(void)) {
  int refused = 0;
  for (unsigned seed = 0; seed < ROUNDS; seed++) {
    mutate(original, seed);
    if (fork() == 0) {
      close(STDERR_FILENO);
      alarm(60);
      reader();
      _exit(0);
    }
    int status;
    wait(&status);
    if (!WIFEXITED(status) || WEXITSTATUS(status) & ~2)
      die("%s, seed %u: status %#x", name, seed, status);
    refused += WEXITSTATUS(status) == 2;
  }
  if (refused == 0 || refused == ROUNDS) die("%s: %d of %d refused", name, refused, ROUNDS);
}

int main(int argc, char **argv) {
  static char tape[CAPACITY - ROOM_TO_GROW];
  FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
  if (!file || fread(tape, 1, sizeof tape - 1, file) == 0) die("cannot read the tape");
  fclose(file);
  scratch = argv[2];
  fuzz("tape", tape, read_tape);
  fuzz("script", "loop 3 { if i==1 { print 'a; b' } else { send 4K to=1 } } # note\nsync",
       read_script);
  fuzz("expression", "(4K*3+-2)%7>=1&&!0||100ms/3", read_expression);
  return 0;
}
