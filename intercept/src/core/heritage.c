#include "core/heritage.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "core/comm_id.h"
#include "core/instance.h"

enum { MOST_GROUPS = 1024 };

static uint64_t with_text(uint64_t hash, const char *text, size_t length) {
  return mt_hash_pair(hash, mt_hash_bytes(text, length));
}

/* The daemon raises the soft ones itself. */
static uint64_t with_limits(uint64_t hash) {
  static const int kinds[] = {RLIMIT_FSIZE,  RLIMIT_CPU,   RLIMIT_AS,   RLIMIT_DATA,
                              RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_STACK};
  for (size_t i = 0; i < MT_COUNT(kinds); i++) {
    struct rlimit limit = {0};
    getrlimit(kinds[i], &limit);
    hash = mt_hash_pair(hash, limit.rlim_max);
  }
  hash = mt_hash_pair(hash, (uint64_t)getpriority(PRIO_PROCESS, 0));
  return mt_hash_pair(hash, (uint64_t)sched_getscheduler(0));
}

static uint64_t with_groups(uint64_t hash) {
  static gid_t groups[MOST_GROUPS];
  int count = getgroups(MOST_GROUPS, groups);
  if (count > 0) hash = mt_hash_pair(hash, mt_hash_bytes(groups, count * sizeof *groups));
  return mt_hash_pair(hash, getegid());
}

static uint64_t with_namespace(uint64_t hash, const char *path) {
  struct stat status;
  return stat(path, &status) == 0 ? mt_hash_pair(hash, status.st_ino) : hash;
}

/* Slurm gives each task of a step a control group, and a daemon for each would be a waste. */
static uint64_t with_control_groups(uint64_t hash) {
  static char text[8192];
  if (!mt_read_text("/proc/self/cgroup", text, sizeof text)) return hash;
  char *rest;
  for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    const char *task = strstr(line, "/task_");
    hash = with_text(hash, line, task ? (size_t)(task - line) : strlen(line));
  }
  return hash;
}

/* A sum, since the order of the variables means nothing. */
static uint64_t with_variables(uint64_t hash) {
  static const char *const starts[] = {"PATH=",
                                       "JAVA_HOME=",
                                       "TZ=",
                                       "LD_AUDIT=",
                                       "LD_LIBRARY_PATH=",
                                       "MEGATRACE_CLASSPATH=",
                                       "MEGATRACE_JAVA_OPTS=",
                                       "MEGATRACE_KAFKA",
                                       "MEGATRACE_METRICS=",
                                       "MEGATRACE_STACKS="};
  for (char **entry = environ; entry && *entry; entry++) {
    for (size_t i = 0; i < MT_COUNT(starts); i++) {
      if (strncmp(*entry, starts[i], strlen(starts[i])) == 0) {
        hash += with_text(0, *entry, strlen(*entry));
      }
    }
  }
  return hash;
}

static uint64_t with_installation(uint64_t hash) {
  const char *library = mt_instance_path();
  const char *slash = strrchr(library, '/');
  return with_text(hash, library, slash ? (size_t)(slash - library) : 0);
}

int mt_heritage(void) {
  uint64_t hash = with_groups(with_limits((uint64_t)mt_umask()));
  hash = with_namespace(with_namespace(hash, "/proc/self/ns/mnt"), "/proc/self/ns/pid");
  hash = with_installation(with_variables(with_control_groups(hash)));
  return (int)(hash % INT_MAX) + 1;
}

int mt_umask(void) {
  static const char label[] = "\nUmask:";
  char text[256];
  const char *line =
      mt_read_text("/proc/self/status", text, sizeof text) ? strstr(text, label) : NULL;
  return line ? (int)strtol(line + strlen(label), NULL, 8) : MT_UNKNOWN;
}
