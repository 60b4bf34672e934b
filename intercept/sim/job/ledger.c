#include "ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util.h"

enum { WORDS = 1 << 23, COUNT_BITS = 41 };

static _Atomic uint64_t *words;
static uint64_t pid;

// Asking at each call would spend the job's time in the kernel, where a kill finds nothing to tear.
static void note_pid(void) {
  pid = (uint64_t)getpid();
}

void ledger_open(const char *path) {
  size_t size = WORDS * sizeof *words;
  int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (fd < 0 || ftruncate(fd, (off_t)size) != 0) die("cannot make %s: %s", path, strerror(errno));
  words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (words == MAP_FAILED) die("cannot map %s: %s", path, strerror(errno));
  close(fd);
  note_pid();
  pthread_atfork(NULL, NULL, note_pid);
}

uint64_t ledger_enter(size_t count) {
  if (!words) return 0;
  uint64_t entry = atomic_fetch_add(&words[0], 1) + 1;
  if (entry >= WORDS) die("the ledger holds at most %d calls", WORDS - 1);
  words[entry] = (pid << COUNT_BITS | (count & ((UINT64_C(1) << COUNT_BITS) - 1))) << 1;
  return entry;
}

void ledger_return(uint64_t entry) {
  if (entry) words[entry] |= 1;
}
