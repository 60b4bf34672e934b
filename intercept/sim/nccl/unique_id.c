#include "unique_id.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "util.h"

enum { SEGMENT_OFFSET = 8 };  // where NCCL keeps a socket address

struct hold {
  struct hold *next;
  struct fabric *fabric;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct hold *holds;

ncclResult_t id_create(uint64_t magic, ncclUniqueId *id) {
  int segment;
  struct fabric *fabric = fabric_create(magic, &segment);
  if (!fabric) return ncclSystemError;
  memset(id, 0, sizeof *id);
  memcpy(id->bytes, &magic, sizeof magic);
  memcpy(id->bytes + SEGMENT_OFFSET, &segment, sizeof segment);
  struct hold *hold = allocate(sizeof *hold);
  pthread_mutex_lock(&lock);
  *hold = (struct hold){holds, fabric};
  holds = hold;
  pthread_mutex_unlock(&lock);
  return ncclSuccess;
}

uint64_t id_magic(const ncclUniqueId *id) {
  uint64_t magic;
  memcpy(&magic, id->bytes, sizeof magic);
  return magic;
}

struct fabric *id_attach(const ncclUniqueId *id) {
  int segment;
  memcpy(&segment, id->bytes + SEGMENT_OFFSET, sizeof segment);
  return fabric_attach(id_magic(id), segment);
}

void id_release(uint64_t magic) {
  pthread_mutex_lock(&lock);
  struct hold **link = &holds;
  while (*link && (*link)->fabric->magic != magic) link = &(*link)->next;
  struct hold *hold = *link;
  if (hold) *link = hold->next;
  pthread_mutex_unlock(&lock);
  if (hold) fabric_detach(hold->fabric);
  free(hold);
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  uint64_t magic;
  if (!id) return ncclInvalidArgument;
  if (getrandom(&magic, sizeof magic, 0) != sizeof magic) return ncclSystemError;
  return id_create(magic, id);
}

ncclResult_t ncclSimCheckId(const ncclUniqueId *id) {
  struct fabric *fabric = id_attach(id);
  bool open = fabric && !fabric->complete;
  fabric_detach(fabric);
  return open ? ncclSuccess : ncclInvalidArgument;
}
