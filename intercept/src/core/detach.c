#include "core/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

enum { STACK_SIZE = 256 << 10, CLOSE_RANGE = 436 /* the same on every architecture */ };

/* glibc's other name for clone. ThreadSanitizer takes a call of the usual one for a fork, and then
 * ends the job at its next thread. */
extern int plain_clone(int (*run)(void *), void *stack, int flags, void *argument,
                       ...) __asm__("__clone");

struct plan {
  char *const *arguments;
  char *const *environment;
  const char *log;
  char *stack;
  volatile int error;
};

MT_IN_CHILD static void close_all(void) {
  if (syscall(CLOSE_RANGE, 0, ~0U, 0) == 0) return;
  struct rlimit limit;
  rlim_t end = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_max : 1024;
  for (rlim_t fd = 0; fd < end && fd < 1 << 20; fd++) syscall(SYS_close, fd);
}

MT_IN_CHILD static int run_program(void *argument) {
  struct plan *plan = argument;
  const uint64_t nothing[4] = {0};
  for (int signal = 1; signal < NSIG; signal++) syscall(SYS_rt_sigaction, signal, nothing, NULL, 8);
  syscall(SYS_setsid);
  close_all();
  syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY);
  if (syscall(SYS_openat, AT_FDCWD, plan->log, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, 0600) <
      0) {
    syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
  }
  syscall(SYS_dup, STDOUT_FILENO);
  syscall(SYS_chdir, "/");
  /* A launcher may have bound this rank to one core, which the daemon must not take from it. */
  static const uint64_t every_cpu[16] = {~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL,
                                         ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL};
  syscall(SYS_sched_setaffinity, 0, sizeof every_cpu, every_cpu);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, nothing, NULL, 8);
  syscall(SYS_execve, plan->arguments[0], plan->arguments, plan->environment);
  plan->error = errno;
  return 127;
}

/* Exits as soon as the program runs, which leaves that an orphan. */
MT_IN_CHILD static int run_go_between(void *argument) {
  struct plan *plan = argument;
  if (plain_clone(run_program, plan->stack + STACK_SIZE / 2, CLONE_VM | CLONE_VFORK | SIGCHLD,
                  plan) < 0) {
    plan->error = errno;
  }
  return 0;
}

bool mt_detach(char *const arguments[], char *const environment[], const char *log) {
  struct plan plan = {arguments, environment, log, mt_map_zeroes(STACK_SIZE), 0};
  if (!plan.stack) return false;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int flags = CLONE_VM | CLONE_VFORK;
  pid_t child = plain_clone(run_go_between, plan.stack + STACK_SIZE, flags, &plan);
  if (child < 0 && errno == EINVAL) { /* an emulator that knows only SIGCHLD */
    child = plain_clone(run_go_between, plan.stack + STACK_SIZE, flags | SIGCHLD, &plan);
  }
  if (child < 0) {
    plan.error = errno;
  } else {
    waitpid(child, NULL, __WALL);
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  munmap(plan.stack, STACK_SIZE);
  errno = plan.error;
  return plan.error == 0;
}

struct errand {
  int (*function)(void *);
  void *argument;
};

MT_IN_CHILD static int run_errand(void *argument) {
  const struct errand *errand = argument;
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
  close_all();
  return errand->function(errand->argument);
}

int mt_run_apart(int (*function)(void *), void *argument) {
  struct errand errand = {function, argument};
  char *stack = mt_map_zeroes(STACK_SIZE);
  if (!stack) return -1;
  int status;
  pid_t child = plain_clone(run_errand, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, &errand);
  bool exited = child > 0 && waitpid(child, &status, __WALL) == child && WIFEXITED(status);
  munmap(stack, STACK_SIZE);
  return exited ? WEXITSTATUS(status) : -1;
}
