// The stand-in's NCCL_SIM_* variables, read once.
#ifndef SIM_SETTINGS_H
#define SIM_SETTINGS_H

#include <stdbool.h>

struct settings {
  bool network;           // every rank looks like a node of its own
  int gigabytes;          // moved in a second; 0 takes no time
  int release;            // NCCL's version code
  bool hides_broadcasts;  // the profiler hears only of their calls
};

const struct settings *settings(void);

#endif
