// megatrace-sim-job: one rank of a scripted job.
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "communicators.h"
#include "launch.h"
#include "ledger.h"
#include "runtime.h"
#include "scenarios.h"
#include "transfer.h"
#include "util.h"

static const char usage[] =
    "Usage: megatrace-sim-job [options] SCRIPT|SCENARIO\n"
    "Runs a scripted job on the NCCL stand-in.\n\n"
    "  -n, --launch N   start N ranks and wait for them\n"
    "  --rank R         default: from RANK, Open MPI, PMI, PMIx or Slurm, else 0\n"
    "  --size N         default: from the launcher, else 1\n"
    "  --meet PATH      prefix of the files through which ranks find each other;\n"
    "                   default: in TMPDIR, named after the parent process\n"
    "  --print-calls    print each call before it is made\n"
    "  --ledger FILE    list each operation in a file that all ranks share\n"
    "  --no-init        do not create the communicator 'world'\n"
    "  --list           print the scenarios and their scripts\n\n"
    "Example: megatrace-sim-job -n 4 'loop 3 { allreduce 1000+i; sync }'\n";

static struct job job = {.rank = -1, .size = -1};
static int ranks_to_launch;
static bool no_init;

// Static, so that leak checkers see them as reachable.
static struct statement *volatile script, *volatile prologue;

static void read_options(int argc, char **argv) {
  static const struct option options[] = {{"launch", required_argument, NULL, 'n'},
                                          {"rank", required_argument, NULL, 'r'},
                                          {"size", required_argument, NULL, 's'},
                                          {"meet", required_argument, NULL, 'm'},
                                          {"print-calls", no_argument, NULL, 'p'},
                                          {"no-init", no_argument, NULL, 'i'},
                                          {"launched", no_argument, NULL, 'L'},
                                          {"list", no_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"ledger", required_argument, NULL, 'g'},
                                          {0}};
  bool launched = false;
  for (int option; (option = getopt_long(argc, argv, "n:h", options, NULL)) != -1;) {
    switch (option) {
      case 'n':
        ranks_to_launch = (int)parse_integer("-n", optarg, 1, NCCL_SIM_MAX_RANKS);
        break;
      case 'r':
        job.rank = (int)parse_integer("--rank", optarg, 0, INT_MAX);
        break;
      case 's':
        job.size = (int)parse_integer("--size", optarg, 1, INT_MAX);
        break;
      case 'm':
        job.meeting = optarg;
        break;
      case 'p':
        job.print_calls = true;
        break;
      case 'g':
        ledger_open(optarg);
        break;
      case 'i':
        no_init = true;
        break;
      case 'L':
        launched = true;
        break;
      case 'l':
        scenarios_print();
        exit(0);
      case 'h':
        fputs(usage, stdout);
        exit(0);
      default:
        exit(2);
    }
  }
  if (launched) ranks_to_launch = 0;
  if (optind != argc - 1) die("expected one script or scenario; see --help");
}

static void fill_defaults(void) {
  static char meeting[PATH_MAX];
  const char *directory = getenv("TMPDIR");
  snprintf(meeting, sizeof meeting, "%s/megatrace-sim-%u-%d",
           directory && *directory ? directory : "/tmp", getuid(), getppid());
  if (!job.meeting) job.meeting = meeting;
  if (job.rank < 0) job.rank = launcher_rank() < 0 ? 0 : launcher_rank();
  if (job.size < 0) job.size = launcher_size() < 0 ? 1 : launcher_size();
}

static bool creates_world(const struct statement *s) {
  for (; s; s = s->next) {
    const char *name = s->arguments[0] ? s->arguments[0] : "world";
    if (strcmp(s->name, "initall") == 0) return true;
    if (strcmp(s->name, "init") == 0 && strcmp(name, "world") == 0) return true;
    if (creates_world(s->block) || creates_world(s->otherwise)) return true;
  }
  return false;
}

static int run(void) {
  struct context context = {.job = &job, .nccl = bind_nccl()};
  gpu_make_current(gpu_of(&context));
  runtime();  // the real one, too, finds all its functions as it starts
  if (!no_init && !creates_world(script)) {
    if (job.rank >= job.size || job.size > NCCL_SIM_MAX_RANKS) {
      die("cannot be rank %d of %d: set WORLD_SIZE or --size, at most %d", job.rank, job.size,
          NCCL_SIM_MAX_RANKS);
    }
    prologue = script_parse("init");
    resolve(prologue);
    run_block(&context, prologue);
  }
  run_block(&context, script);
  transfers_finish(&context);
  drop_graph(&context);
  communicators_destroy(&context);
  return job.failed;
}

// Exported for python/scripted.py.
__attribute__((visibility("default"))) int main(int argc, char **argv) {
  read_options(argc, argv);
  const char *scenario = scenario_script(argv[optind]);
  script = script_parse(scenario ? scenario : argv[optind]);
  resolve(script);
  if (ranks_to_launch) return launch_ranks(ranks_to_launch, argc, argv, "--launched");
  fill_defaults();
  return run();
}
