#include "meeting.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util.h"

void meeting_publish(const char *path, const ncclUniqueId *id) {
  char draft[PATH_MAX + 8];
  snprintf(draft, sizeof draft, "%s.XXXXXX", path);
  int file = mkstemp(draft);
  if (file < 0 || write(file, id, sizeof *id) != sizeof *id || close(file) != 0 ||
      rename(draft, path) != 0) {
    die("cannot write %s: %s", path, strerror(errno));
  }
}

static bool read_id(const char *path, ncclUniqueId *id) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  bool whole = read(file, id, sizeof *id) == sizeof *id;
  close(file);
  return whole;
}

void meeting_await(const char *path, const struct binding *nccl, ncclUniqueId *id) {
  int64_t pause = MILLISECOND;
  while (!read_id(path, id) || nccl->ncclSimCheckId(id) != ncclSuccess) {
    sleep_nanos(pause);
    if (pause < 30 * MILLISECOND) pause *= 2;
  }
}
