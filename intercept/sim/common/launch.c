#include "launch.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"

static int first_set(const char *const *names) {
  for (; *names; names++) {
    int value = (int)env_integer(*names, -1, 0, INT_MAX);
    if (value >= 0) return value;
  }
  return -1;
}

int launcher_rank(void) {
  return first_set((const char *const[]){"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                         "SLURM_PROCID", NULL});
}

int launcher_size(void) {
  return first_set((const char *const[]){"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                         "SLURM_NTASKS", NULL});
}

const char *program_path(void) {
  static char path[PATH_MAX];
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0) {
    die("cannot find this program: %s", strerror(errno));
  }
  return path;
}

const char *beside_program(const char *name) {
  static char path[2 * PATH_MAX];
  const char *program = program_path();
  snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(program, '/') - program), program, name);
  return path;
}

static void set_number(const char *name, int value) {
  char text[16];
  snprintf(text, sizeof text, "%d", value);
  setenv(name, text, 1);
}

_Noreturn static void become_rank(int rank, int size, pid_t launcher, char **argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != launcher) _exit(1);
  set_number("RANK", rank);
  set_number("LOCAL_RANK", rank);
  set_number("WORLD_SIZE", size);
  execv(program_path(), argv);
  die("cannot start rank %d: %s", rank, strerror(errno));
}

static void start_ranks(int size, int argc, char **argv, const char *option) {
  char **arguments = allocate(((size_t)argc + 2) * sizeof *arguments);
  memcpy(arguments + 1, argv, (size_t)argc * sizeof *argv);
  arguments[0] = argv[0];
  arguments[1] = (char *)option;
  pid_t launcher = getpid();
  for (int rank = 0; rank < size; rank++) {
    pid_t child = fork();
    if (child < 0) die("cannot start rank %d: %s", rank, strerror(errno));
    if (child == 0) become_rank(rank, size, launcher, arguments);
  }
  free(arguments);
}

int launch_ranks(int size, int argc, char **argv, const char *option) {
  start_ranks(size, argc, argv, option);
  int worst = 0;
  int status;
  while (wait(&status) > 0) {
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (code == 2) return code;  // bad input: the other ranks would wait for ever
    if (code > worst) worst = code;
  }
  return worst;
}
