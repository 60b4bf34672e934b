/*
 * The floor under any preload that keeps a call's arguments, entry and return: two readings of the
 * counter and 128 bytes in a ring as large as the default one. It checks nothing and tells no one.
 */
#include <dlfcn.h>

#include "base/clock.h"
#include "nccl_api.h"

enum { WORDS = 16, PLACES = 1 << 18, AHEAD = 4 };

static volatile uint64_t ring[PLACES][WORDS];
static unsigned calls;
static __typeof__(&ncclAllReduce) real;

__attribute__((constructor)) static void prepare(void) {
  real = (__typeof__(real))dlsym(RTLD_NEXT, "ncclAllReduce");
  for (int place = 0; place < PLACES; place++) ring[place][0] = 0;
}

MT_EXPORT ncclResult_t ncclAllReduce(const void *send, void *recv, size_t count,
                                     ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                                     cudaStream_t stream) {
  volatile uint64_t *record = ring[calls++ % PLACES];
  mt_prefetch((const void *)ring[(calls + AHEAD) % PLACES]);
  mt_prefetch((const void *)&ring[(calls + AHEAD) % PLACES][WORDS / 2]);
  record[0] = mt_counter_ticks();
  record[1] = (uintptr_t)send;
  record[2] = (uintptr_t)recv;
  record[3] = count;
  record[4] = (uint64_t)type << 32 | op;
  record[5] = (uintptr_t)comm;
  record[6] = (uintptr_t)stream;
  ncclResult_t result = real(send, recv, count, type, op, comm, stream);
  record[WORDS - 2] = mt_counter_ticks();
  record[WORDS - 1] = result;
  return result;
}
