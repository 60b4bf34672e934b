// Runs a program as on Linux 4.18: MADV_POPULATE_WRITE and close_range fail, for its children too.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { POPULATE_WRITE = 23, CLOSE_RANGE = 436 };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static int both_fail(void) {
  void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return madvise(page, 1, POPULATE_WRITE) != 0 && errno == EINVAL &&
         syscall(CLOSE_RANGE, ~0U, ~0U, 0) != 0 && errno == ENOSYS;
}

int main(int argc, char **argv) {
  struct sock_filter rules[] = {
      LOAD(nr),
      UNLESS(CLOSE_RANGE, 1),
      RETURN(SECCOMP_RET_ERRNO | ENOSYS),
      UNLESS(SYS_madvise, 3),
      LOAD(args[2]),
      UNLESS(POPULATE_WRITE, 1),
      RETURN(SECCOMP_RET_ERRNO | EINVAL),
      RETURN(SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
  if (argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 && both_fail()) {
    execvp(argv[1], argv + 1);
  }
  perror("old-kernel");
  return 125;
}
