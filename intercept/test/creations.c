/* Ways of making communicators that the scripted job has no words for. CommunicatorsIT reads the
 * result. */
#include <string.h>
#include <unistd.h>

#include "nccl_api.h"

static float data[256];

static void await(ncclComm_t comm) {
  ncclResult_t state = ncclInProgress;
  while (ncclCommGetAsyncError(comm, &state) == ncclSuccess && state == ncclInProgress) usleep(500);
}

/* Two non-blocking splits deliver their handles through one variable. */
static void reused_variable(void) {
  ncclUniqueId id;
  ncclConfig_t config = {.size = sizeof config, .magic = 0xcafebeef, .blocking = 0};
  ncclComm_t parent;
  ncclComm_t children[2];
  static ncclComm_t variable;
  ncclGetUniqueId(&id);
  ncclCommInitRankConfig(&parent, 1, id, 0, &config);
  await(parent);
  for (int i = 0; i < 2; i++) {
    ncclCommSplit(parent, i, 0, &variable, NULL);
    await(parent);
    children[i] = variable;
    await(children[i]);
  }
  for (int i = 1; i >= 0; i--) {
    ncclAllReduce(data, data, 100 + i, ncclFloat32, ncclSum, children[i], NULL);
    await(children[i]);
  }
}

/* Four ranks in one process split into the reverse order. */
static void reversed_seats(void) {
  ncclComm_t parents[4];
  ncclComm_t children[4];
  ncclCommInitAll(parents, 4, NULL);
  ncclGroupStart();
  for (int i = 0; i < 4; i++) ncclCommSplit(parents[i], 0, 3 - i, &children[i], NULL);
  ncclGroupEnd();
  ncclGroupStart();
  for (int i = 0; i < 4; i++)
    ncclAllReduce(data, data, 100 + i, ncclFloat32, ncclSum, children[i], NULL);
  ncclGroupEnd();
}

int main(int argc, char **argv) {
  (argc > 1 && strcmp(argv[1], "reused-variable") == 0 ? reused_variable : reversed_seats)();
  _exit(0);
}
