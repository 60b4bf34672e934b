// A preload that prints the few calls it wraps.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "nccl_api.h"

static void *real(const char *name) {
  void *nccl = dlopen("libnccl.so.2", RTLD_NOW | RTLD_NOLOAD);
  dprintf(STDOUT_FILENO, "enter %s%s\n", name, dlsym(RTLD_NEXT, name) ? "" : " (local scope)");
  return dlsym(nccl, name);
}

#define FORWARD(name, ...)                                             \
  ncclResult_t result = ((__typeof__(&name))real(#name))(__VA_ARGS__); \
  dprintf(STDOUT_FILENO, "exit %s result=%d\n", #name, result);

ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream) {
  FORWARD(ncclBcast, buffer, count, type, root, comm, stream)
  return result;
}

ncclResult_t ncclBroadcast(const void *send, void *recv, size_t count, ncclDataType_t type,
                           int root, ncclComm_t comm, cudaStream_t stream) {
  FORWARD(ncclBroadcast, send, recv, count, type, root, comm, stream)
  return result;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
  FORWARD(ncclCommGetAsyncError, comm, state)
  return result;
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *out,
                           ncclConfig_t *config) {
  FORWARD(ncclCommSplit, comm, color, key, out, config)
  dprintf(STDOUT_FILENO, "out is %s\n", __atomic_load_n(out, __ATOMIC_ACQUIRE) ? "set" : "NULL");
  return result;
}
