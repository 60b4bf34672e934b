// Plays a schedule on as many threads as the tape had, one line at a time.
#ifndef SIM_PLAY_H
#define SIM_PLAY_H

#include "schedule.h"

struct playback {
  const struct tape *tape;
  struct schedule schedule;
  int rank;
  bool real_clock;
  int64_t linger;  // how long to stay alive after a cut tape; negative for ever
};

// Ends the process as the recorded one ended.
_Noreturn void play(const struct playback *playback);

#endif
