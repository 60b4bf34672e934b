// Calls that involve other ranks and are no operations.
#include "comm.h"

// The host waits until every rank has made such a call.
static ncclResult_t meet(ncclComm_t comm) {
  ncclResult_t result = comm_ready(comm);
  if (result != ncclSuccess) return result;
  uint64_t all = ++comm->meetings * (uint64_t)comm->size;
  bool met = fabric_barrier(comm->fabric, &comm->fabric->host_arrivals, all, &comm->stopped);
  return met ? ncclSuccess : ncclInternalError;
}

// Windows and signals hold nothing here, so most arguments mean nothing.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buffer, size_t size, void **window,
                                    int flags) {
  *window = buffer;
  return meet(comm);
}

ncclResult_t ncclDevCommCreate(ncclComm_t comm, const void *requirements, void *out) {
  return meet(comm);
}

ncclResult_t ncclCommSuspend(ncclComm_t comm, int flags) {
  return meet(comm);
}

ncclResult_t ncclCommResume(ncclComm_t comm) {
  return meet(comm);
}

ncclResult_t ncclPutSignal(const void *send, size_t count, ncclDataType_t type, int peer,
                           void *window, size_t offset, int signal, int context, unsigned flags,
                           ncclComm_t comm, cudaStream_t stream) {
  return comm_ready(comm);
}

ncclResult_t ncclSignal(int peer, int signal, int context, unsigned flags, ncclComm_t comm,
                        cudaStream_t stream) {
  return comm_ready(comm);
}

ncclResult_t ncclWaitSignal(int count, const void *signals, ncclComm_t comm, cudaStream_t stream) {
  return comm_ready(comm);
}

// NOLINTEND(misc-unused-parameters)
