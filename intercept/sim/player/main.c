// megatrace-tape-player: replays what real NCCL did, through a preload, a plugin or both.
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "expression.h"
#include "launch.h"
#include "play.h"
#include "util.h"

static const char usage[] =
    "Usage: megatrace-tape-player [options] TAPE_DIRECTORY\n"
    "Replays one rank of a recorded run. LD_PRELOAD and NCCL_PROFILER_PLUGIN choose who "
    "listens.\n\n"
    "  --all            start every rank and wait for them\n"
    "  --rank R         default: from RANK or another launcher's variable\n"
    "  --start MILLIS   Unix time of the run's first line, the same for all ranks; default: now.\n"
    "                   Lines that are already due are played at once\n"
    "  --squeeze GAP    shorten to GAP (such as 100ms) each stretch in which no rank does "
    "anything\n"
    "  --loop N         play the steady part N times\n"
    "  --linger TIME    after a cut tape, die of SIGKILL this much later; default: never\n"
    "  --real-clock     let the tracer see the machine's clock instead of the tape's\n"
    "  --interface V    profiler interface 2 to 7; default: NCCL_SIM_PROFILER_VERSION, else 5\n"
    "  --no-plugin      load no profiler plugin\n\n"
    "Example: megatrace-tape-player --all --linger 30s intercept/sim/tapes/host-stall\n";

#define LATEST_START INT64_C(4000000000000)

static struct run run;
static struct playback playback = {.rank = -1, .linger = -1};
static struct {
  bool all;
  bool launched;
  int64_t start_millis;
  int64_t longest_gap;
  int passes;
} options = {.longest_gap = -1, .passes = 1};

static void read_option(int option) {
  switch (option) {
    case 'a':
      options.all = true;
      break;
    case 'r':
      playback.rank = (int)parse_integer("--rank", optarg, 0, NCCL_SIM_MAX_RANKS - 1);
      break;
    case 'L':
      options.launched = true;
      __attribute__((fallthrough));
    case 's':
      options.start_millis = parse_integer("--start", optarg, 1, LATEST_START);
      break;
    case 'q':
      options.longest_gap = evaluate(optarg, NULL);
      break;
    case 'l':
      options.passes = (int)parse_integer("--loop", optarg, 1, 1000000);
      break;
    case 'g':
      playback.linger = evaluate(optarg, NULL);
      break;
    case 'c':
      playback.real_clock = true;
      break;
    case 'i':
      parse_integer("--interface", optarg, 2, 7);
      setenv("NCCL_SIM_PROFILER_VERSION", optarg, 1);
      break;
    case 'n':
      setenv("NCCL_SIM_PLUGIN", "0", 1);
      break;
    case 'h':
      fputs(usage, stdout);
      exit(0);
    default:
      exit(2);
  }
}

static void read_options(int argc, char **argv) {
  static const struct option known[] = {{"all", no_argument, NULL, 'a'},
                                        {"rank", required_argument, NULL, 'r'},
                                        {"start", required_argument, NULL, 's'},
                                        {"launched", required_argument, NULL, 'L'},
                                        {"squeeze", required_argument, NULL, 'q'},
                                        {"loop", required_argument, NULL, 'l'},
                                        {"linger", required_argument, NULL, 'g'},
                                        {"real-clock", no_argument, NULL, 'c'},
                                        {"interface", required_argument, NULL, 'i'},
                                        {"no-plugin", no_argument, NULL, 'n'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};
  options.start_millis = unix_nanos() / MILLISECOND;
  for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) read_option(option);
  if (optind != argc - 1) die("expected one tape directory; see --help");
}

// The processor's counter cannot be held at the tape's time, so Megatrace is told not to read it.
// A preload has made its choice before main, hence the new start.
static void restart_on_system_clock(char **argv) {
  if (playback.real_clock || getenv("MEGATRACE_CLOCK")) return;
  setenv("MEGATRACE_CLOCK", "system", 1);
  if (getenv("LD_PRELOAD")) execv(program_path(), argv);
}

int main(int argc, char **argv) {
  read_options(argc, argv);
  restart_on_system_clock(argv);
  run_read(&run, argv[optind]);
  if (options.all && !options.launched) {
    char launched[48];
    snprintf(launched, sizeof launched, "--launched=%" PRId64, options.start_millis);
    return launch_ranks(run.size, argc, argv, launched);
  }
  if (playback.rank < 0) playback.rank = launcher_rank();
  if (playback.rank < 0 || playback.rank >= run.size) {
    die("give --all, or a rank from 0 to %d in --rank or RANK", run.size - 1);
  }
  run_retime(&run, options.start_millis * MILLISECOND, options.longest_gap);
  playback.tape = &run.tapes[playback.rank];
  playback.schedule = schedule_of(&run, playback.rank, options.passes);
  play(&playback);
}
