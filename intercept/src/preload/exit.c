/* `_exit` runs no exit handler, so from outside it would look like a kill. Python's multiprocessing
 * ends every process so. It may be called in a signal handler or after vfork. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/recorder.h"

/* A sanitizer or another preload may want to hear of it too. */
static void (*next_exit)(int);

__attribute__((constructor)) static void find_next_exit(void) {
  void *symbol = dlsym(RTLD_NEXT, "_exit");
  memcpy((void *)&next_exit, (const void *)&symbol, sizeof symbol);
}

MT_EXPORT void _exit(int status) {
  mt_recorder_note_exit(status);
  if (next_exit) next_exit(status);
  for (;;) syscall(SYS_exit_group, status);
}

MT_EXPORT void _Exit(int status) {
  _exit(status);
}
