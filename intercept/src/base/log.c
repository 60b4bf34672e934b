#include "base/log.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

const char *const mt_level_names[4] = {"ERROR", "WARN", "INFO", "DEBUG"};

static _Atomic int threshold = MT_ERROR;
static _Atomic int shown_rank = MT_UNKNOWN;

void mt_log_set_level(enum mt_level level) {
  MT_STORE(threshold, (int)level);
}

void mt_log_set_rank(int rank) {
  MT_STORE(shown_rank, rank);
}

/* A closed pipe on standard error must not kill a job that would never have written to it. */
static void write_without_sigpipe(const char *text, size_t length) {
  sigset_t pipe_only;
  sigset_t before;
  sigemptyset(&pipe_only);
  sigaddset(&pipe_only, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_only, &before);
  if (write(STDERR_FILENO, text, length) < 0 && errno == EPIPE && !sigismember(&before, SIGPIPE)) {
    sigtimedwait(&pipe_only, NULL, &(struct timespec){0});
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void mt_log_at(enum mt_level level, const char *file, int line, const char *function,
               const char *format, ...) {
  if ((int)level > MT_LOAD(threshold)) return;
  int saved_errno = errno;
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  for (char *c = message; *c; c++) {
    if ((unsigned char)*c < ' ' || *c == 0x7f) *c = '?';
  }

  struct timespec now;
  struct tm local;
  char date[32];
  clock_gettime(CLOCK_REALTIME, &now);
  strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", localtime_r(&now.tv_sec, &local));
  const char *slash = strrchr(file, '/');
  char text[sizeof message + 256];
  snprintf(text, sizeof text, "[%s.%06ld] [Rank: %d] [%s] [%.64s:%d:%.64s] %s\n", date,
           now.tv_nsec / 1000, MT_LOAD(shown_rank), mt_level_names[level], slash ? slash + 1 : file,
           line, function, message);
  write_without_sigpipe(text, strlen(text));
  errno = saved_errno;
}
