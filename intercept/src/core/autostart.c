#include "core/autostart.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/guard.h"
#include "core/detach.h"
#include "core/instance.h"
#include "core/settings.h"

#define DAEMON "megatrace-daemon"
enum { STARTING_SECONDS = 10, STEADY_SECONDS = 10, QUICK_RESTARTS = 5, LONGEST_PAUSE_SECONDS = 64 };

static struct {
  pthread_mutex_t mutex;
  char **environment;
  int starts; /* since a daemon last ran steadily */
  int64_t started_at;
} autostart;

static bool withheld(const char *entry) {
  static const char *const names[] = {"LD_PRELOAD=", "NCCL_PROFILER_PLUGIN="};
  for (size_t i = 0; i < MT_COUNT(names); i++) {
    if (strncmp(entry, names[i], strlen(names[i])) == 0) return true;
  }
  return false;
}

void mt_autostart_prepare(void) {
  pthread_mutex_init(&autostart.mutex, NULL);
  autostart.starts = 0;
  if (!mt_settings.autostart || autostart.environment) return;
  size_t count = 0;
  while (environ && environ[count]) count++;
  autostart.environment = calloc(count + 1, sizeof(char *));
  for (size_t i = 0, kept = 0; autostart.environment && i < count; i++) {
    char *copy = withheld(environ[i]) ? NULL : strdup(environ[i]);
    if (copy) autostart.environment[kept++] = copy;
  }
}

static int open_in_queue_dir(const char *name, int flags) {
  char path[PATH_MAX];
  if (!mt_path(path, "%s/%s", mt_settings.queue_dir, name)) return -1;
  return open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

static bool held(int fd, off_t byte, pid_t *holder) {
  struct flock lock = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
  bool locked = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  if (locked) *holder = lock.l_pid;
  return locked;
}

/* A daemon for all has the first two bytes to itself. Each heritage has a byte after those. */
bool mt_autostart_find_daemon(pid_t *pid) {
  *pid = 0;
  int fd = open_in_queue_dir("daemon.lock", O_RDONLY);
  if (fd < 0) return errno != ENOENT; /* out of descriptors: no time to start one */
  bool locked = held(fd, 0, pid) || held(fd, (off_t)mt_settings.heritage + 2, pid);
  close(fd);
  return locked;
}

static bool daemon_is_running(void) {
  pid_t unused;
  return mt_autostart_find_daemon(&unused);
}

/* Ranks start together. The one that stamps this file starts the daemon, which clears it. */
static bool claim_start(int64_t now) {
  char name[32];
  snprintf(name, sizeof name, "daemon.starting@%d", mt_settings.heritage);
  int fd = open_in_queue_dir(name, O_RDWR | O_CREAT);
  if (fd < 0) return false;
  struct flock lock = {.l_type = F_WRLCK};
  int64_t stamp = 0;
  bool claimed = fcntl(fd, F_SETLK, &lock) == 0;
  if (claimed && pread(fd, &stamp, sizeof stamp, 0) == sizeof stamp) {
    claimed = stamp > now + MT_SECOND || stamp < now - STARTING_SECONDS * (int64_t)MT_SECOND;
  }
  claimed = claimed && !daemon_is_running();
  if (claimed && pwrite(fd, &now, sizeof now, 0) < 0) {
    MT_LOG(MT_DEBUG, "Cannot stamp the daemon's start: %s", strerror(errno));
  }
  close(fd);
  return claimed;
}

static const char *job_search_path(void) {
  for (char **entry = autostart.environment; *entry; entry++) {
    if (strncmp(*entry, "PATH=", strlen("PATH=")) == 0) return *entry + strlen("PATH=");
  }
  return "";
}

/* In this library's own tree or, for a library that was copied alone, on the job's PATH. */
static bool find_daemon(char program[PATH_MAX]) {
  const char *library = mt_instance_path();
  const char *slash = strrchr(library, '/');
  int length = slash ? (int)(slash - library) : 0;
  if (mt_path(program, "%.*s/../bin/" DAEMON, length, library) && !access(program, X_OK))
    return true;
  for (const char *folder = job_search_path(); *folder; folder += length + !!folder[length]) {
    length = (int)strcspn(folder, ":");
    /* The daemon starts in another directory, where a relative one would mean something else. */
    if (*folder != '/') continue;
    if (mt_path(program, "%.*s/" DAEMON, length, folder) && !access(program, X_OK)) return true;
  }
  return false;
}

static void start_daemon(char *program) {
  char log[PATH_MAX];
  char heritage[32];
  snprintf(heritage, sizeof heritage, "--heritage=%d", mt_settings.heritage);
  char *arguments[] = {program,  "--queue-dir", mt_settings.queue_dir, "--idle-exit", "10s",
                       heritage, NULL};
  if (mt_path(log, "%s/daemon.log", mt_settings.queue_dir) &&
      mt_detach(arguments, autostart.environment, log)) {
    MT_LOG(MT_INFO, "Started a daemon for %s; its messages go to %s", mt_settings.queue_dir, log);
    return;
  }
  MT_LOG_ONCE(MT_ERROR, "Cannot start %s: %s. Records stay in %s until a daemon runs", program,
              strerror(errno), mt_settings.queue_dir);
  autostart.starts = INT_MAX / 2;
}

static void check(bool patient) {
  if (!autostart.environment) return;
  MT_GUARDED(&autostart.mutex);
  int64_t now = mt_nanos(CLOCK_MONOTONIC);
  int64_t seconds = (now - autostart.started_at) / MT_SECOND;
  if (daemon_is_running()) {
    if (seconds >= STEADY_SECONDS) autostart.starts = 0;
    return;
  }
  if (patient && autostart.starts >= QUICK_RESTARTS && seconds < LONGEST_PAUSE_SECONDS) return;
  /* Before the claim, which would keep a job that can start one from doing so. */
  char program[PATH_MAX];
  if (!find_daemon(program)) {
    MT_LOG_ONCE(
        MT_ERROR,
        "No logs are written: " DAEMON
        " is neither in this library's tree nor on the PATH. "
        "Install all of Megatrace, such as its wheel. Records stay in %s until a daemon runs",
        mt_settings.queue_dir);
    autostart.starts = INT_MAX / 2;
    autostart.started_at = now;
    return;
  }
  if (mt_private_directory(mt_settings.queue_dir) || !claim_start(now)) return;
  if (autostart.starts == 2) {
    MT_LOG_ONCE(MT_ERROR, "The daemon does not stay up; see %s/daemon.log", mt_settings.queue_dir);
  }
  autostart.starts++;
  autostart.started_at = now;
  start_daemon(program);
}

void mt_autostart_check(void) {
  check(true);
}

void mt_autostart_last_check(void) {
  check(false);
}
