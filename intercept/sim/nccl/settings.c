#include "settings.h"

#include "profiler.h"
#include "util.h"

static struct settings current;

static void read_settings(void) {
  static const int releases[] = {[2] = 22403, 22602, 22703, 22809, 23007, 23203};
  current.network = env_integer("NCCL_SIM_NETWORK", 1, 0, 1);
  current.gigabytes = (int)env_integer("NCCL_SIM_BANDWIDTH", 20, 0, 1000000);
  current.release = releases[profiler_newest_version()];
  current.hides_broadcasts =
      current.release >= 22902 && env_integer("NCCL_ALLGATHERV_ENABLE", 1, 0, 1);
}

const struct settings *settings(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_settings);
  return &current;
}
