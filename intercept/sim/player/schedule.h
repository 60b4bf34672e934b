// When each line is played. Every rank reads the whole run, so all of them move time alike.
#ifndef SIM_SCHEDULE_H
#define SIM_SCHEDULE_H

#include "tape.h"

struct step {
  const struct line *line;
  int64_t time;   // when to play it
  int64_t shift;  // added to the line's times
  int pass;       // how many times the steady part has been played in full before
};

struct schedule {
  struct step *steps;
  size_t count;
  const struct line *steady_first;  // the steady part is the calls from this one
  const struct line *steady_end;    // up to this one
};

// Moves the run's first line to `start`, and shortens to `longest_gap` every stretch in which no
// rank does anything. A negative gap shortens nothing.
void run_retime(struct run *run, int64_t start, int64_t longest_gap);

// Plays the steady part `passes` times. Dies if that is more than one and the run has no such part.
struct schedule schedule_of(const struct run *run, int rank, int passes);

// How far a Coll line's sequence number moves in one pass.
uint64_t seq_stride(const struct schedule *schedule, const struct tape *tape,
                    const struct line *coll);

#endif
