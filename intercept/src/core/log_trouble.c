#include "core/log_trouble.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/spawn.h"
#include "core/detach.h"
#include "core/settings.h"
#include "queue/store.h"

enum { MOST_NAPS = 200 };

static _Atomic bool probing;

static void tell(const char *cause) {
  MT_LOG_ONCE(MT_ERROR,
              "Cannot write the logs in %s (NCCL_MEGATRACE_LOG_PATH): %s. Records stay in %s while "
              "there is room",
              mt_settings.log_path, cause, mt_settings.queue_dir);
}

/* Returns 0 if the folder can be written or made, else an errno. */
MT_IN_CHILD static int try_folder(void *argument) {
  char *path = argument;
  size_t length = 0;
  for (size_t at = 0; path[at]; at++) {
    if (path[at] == '/') length = at;
  }
  while (syscall(SYS_faccessat, AT_FDCWD, path, W_OK | X_OK) != 0) {
    if (errno != ENOENT || !path[1]) return errno;
    path[length ? length : 1] = '\0';
    while (length > 0 && path[--length] != '/') continue;
  }
  return 0;
}

static void *probe(void *unused) {
  (void)unused;
  char path[PATH_MAX];
  int error = mt_path(path, "%s/runs", mt_settings.log_path) ? mt_run_apart(try_folder, path) : 0;
  if (error == EACCES || error == EPERM || error == EROFS || error == ENOTDIR || error == ELOOP) {
    tell(strerror(error));
  }
  MT_STORE(probing, false);
  return NULL;
}

MT_IN_FORKED_CHILD(forget_probe) {
  MT_STORE(probing, false);
}

void mt_log_trouble_probe(void) {
  MT_STORE(probing, true);
  if (mt_spawn(probe) != 0) MT_STORE(probing, false);
}

void mt_log_trouble_check(void) {
  char cause[sizeof mt_control->trouble + 1] = "";
  uint32_t length = MT_LOAD(mt_control->trouble_length);
  if (length == 0 || length > sizeof mt_control->trouble) return;
  memcpy(cause, mt_control->trouble, length);
  tell(cause);
}

void mt_log_trouble_last_check(void) {
  for (int naps = 0; naps < MOST_NAPS && MT_LOAD(probing); naps++) {
    nanosleep(&(struct timespec){0, MT_MILLISECOND}, NULL);
  }
  mt_log_trouble_check();
}
