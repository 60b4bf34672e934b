#include "fabric.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct fabric *map(int segment) {
  void *memory = shmat(segment, NULL, 0);
  return (intptr_t)memory == -1 ? NULL : memory;
}

struct fabric *fabric_create(uint64_t magic, int *segment) {
  *segment = shmget(IPC_PRIVATE, sizeof(struct fabric), IPC_CREAT | 0600);
  if (*segment < 0) return NULL;
  struct fabric *fabric = map(*segment);
  shmctl(*segment, IPC_RMID, NULL);
  if (fabric) fabric->magic = magic;
  return fabric;
}

struct fabric *fabric_attach(uint64_t magic, int segment) {
  struct shmid_ds status;
  if (shmctl(segment, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(struct fabric)) {
    return NULL;
  }
  struct fabric *fabric = map(segment);
  if (!fabric || fabric->magic == magic) return fabric;
  fabric_detach(fabric);
  return NULL;
}

void fabric_detach(struct fabric *fabric) {
  if (fabric) shmdt(fabric);
}

void fabric_ring(struct fabric *fabric) {
  fabric->bell++;
  syscall(SYS_futex, &fabric->bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void fabric_sleep(struct fabric *fabric, uint32_t bell) {
  syscall(SYS_futex, &fabric->bell, FUTEX_WAIT, bell, NULL, NULL, 0);
}

bool fabric_await(struct fabric *fabric, _Atomic uint64_t *counter, uint64_t goal,
                  const _Atomic bool *cancel) {
  for (;;) {
    uint32_t bell = fabric->bell;
    if (*counter >= goal) return true;
    if (*cancel) return false;
    fabric_sleep(fabric, bell);
  }
}

bool fabric_barrier(struct fabric *fabric, _Atomic uint64_t *counter, uint64_t goal,
                    const _Atomic bool *cancel) {
  if (++*counter == goal) fabric_ring(fabric);
  return fabric_await(fabric, counter, goal, cancel);
}
