// Statements that steer the job and its processes.
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "communicators.h"
#include "transfer.h"
#include "util.h"

enum { MAX_THREADS = 256 };

static void run_loop(struct context *context, const struct statement *s) {
  int64_t times = argument(context, s, -1);
  int64_t outer = context->outer;
  context->outer = context->i;
  for (context->i = 0; times < 0 || context->i < times; context->i++) run_block(context, s->block);
  context->i = context->outer;
  context->outer = outer;
}

static void run_if(struct context *context, const struct statement *s) {
  run_block(context, argument(context, s, 0) ? s->block : s->otherwise);
}

static void run_sleep(struct context *context, const struct statement *s) {
  sleep_nanos(argument(context, s, 0));
}

static void run_print(struct context *context, const struct statement *s) {
  say(context, "%s", s->arguments[0]);
}

static void run_await(struct context *context, const struct statement *s) {
  (void)context;
  while (access(s->arguments[0], F_OK) != 0) sleep_nanos(10 * MILLISECOND);
}

static void run_kill(struct context *context, const struct statement *s) {
  kill(getpid(), (int)argument(context, s, SIGKILL));
}

static void run_exit(struct context *context, const struct statement *s) {
  int status = (int)argument(context, s, 0);
  if (option_value(context, s, "now", 0)) _exit(status);
  exit(status);
}

static void run_exec(struct context *context, const struct statement *s) {
  (void)context;
  execvp(s->arguments[0], (char *const *)s->arguments);
  die("cannot run %s: %s", s->arguments[0], strerror(errno));
}

static bool forked;

#ifdef __SANITIZE_ADDRESS__
// The leak check at exit takes all of the allocator's locks. In a forked child, one may be held by
// a thread that is no longer there.
__attribute__((visibility("default"))) int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
  return forked;
}
#endif

static void run_fork(struct context *context, const struct statement *s) {
  pid_t child = fork();
  if (child < 0) die("cannot fork: %s", strerror(errno));
  forked |= child == 0;
  if (child == 0) {
    run_block(context, s->block);
    exit(context->job->failed);
  }
  int status = 0;
  if (option_value(context, s, "wait", 1)) waitpid(child, &status, 0);
  if (status != 0) say(context, "child ended with status %#x", status);
}

struct worker {
  struct context context;
  const struct statement *block;
  pthread_t thread;
};

static void *work(void *self) {
  struct worker *worker = self;
  struct context *context = &worker->context;
  gpu_make_current(gpu_of(context));
  run_block(context, worker->block);
  if (context->unchecked) transfers_finish(context);
  drop_graph(context);
  return NULL;
}

static void run_threads(struct context *context, const struct statement *s) {
  int64_t count = argument(context, s, 1);
  if (count < 1 || count > MAX_THREADS) die("'threads' takes 1 to %d", MAX_THREADS);
  struct worker *workers = allocate((size_t)count * sizeof *workers);
  for (int t = 0; t < count; t++) {
    workers[t].context = (struct context){.job = context->job,
                                          .nccl = context->nccl,
                                          .i = context->i,
                                          .outer = context->outer,
                                          .thread = t,
                                          .slot = context->slot};
    workers[t].block = s->block;
    workers[t].thread = spawn(work, &workers[t]);
  }
  for (int t = 0; t < count; t++) pthread_join(workers[t].thread, NULL);
  free(workers);
}

static void run_dlsym(struct context *context, const struct statement *s) {
  const struct binding *usual = context->nccl;
  context->nccl = bind_by_dlsym();
  run_block(context, s->block);
  context->nccl = usual;
}

static void run_try(struct context *context, const struct statement *s) {
  bool before = context->may_fail;
  context->may_fail = true;
  run_block(context, s->block);
  context->may_fail = before;
}

static void run_fail(struct context *context, const struct statement *s) {
  context->nccl->ncclSimFailNext((ncclResult_t)argument(context, s, 0));
  run_try(context, s);
}

static void run_group(struct context *context, const struct statement *s) {
  ANNOUNCE(context, "ncclGroupStart");
  note_result(context, "ncclGroupStart", context->nccl->ncclGroupStart());
  context->group_depth++;
  run_block(context, s->block);
  context->group_depth--;
  ANNOUNCE(context, "ncclGroupEnd");
  const struct gpu_context *current = gpu_current();
  note_result(context, "ncclGroupEnd", context->nccl->ncclGroupEnd());
  if (gpu_current() != current) die("ncclGroupEnd changed the thread's context");
  communicators_settle(context);
}

const struct verb control_verbs[] = {
    {"loop", run_loop, 0, 1, "", true},
    {"if", run_if, 1, 1, "", true},
    {"sleep", run_sleep, 1, 1, "", false},
    {"print", run_print, 1, 1, "", false},
    {"await", run_await, 1, 1, "", false},
    {"kill", run_kill, 0, 1, "", false},
    {"exit", run_exit, 0, 1, " now ", false},
    {"exec", run_exec, 1, MAX_WORDS, "", false},
    {"fork", run_fork, 0, 0, " wait ", true},
    {"threads", run_threads, 1, 1, "", true},
    {"dlsym", run_dlsym, 0, 0, "", true},
    {"try", run_try, 0, 0, "", true},
    {"fail", run_fail, 1, 1, "", true},
    {"group", run_group, 0, 0, "", true},
    {0},
};
