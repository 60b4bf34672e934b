// Calls that only answer a question or manage memory.
#include <stdlib.h>

#include "comm.h"
#include "settings.h"
#include "util.h"

ncclResult_t ncclGetVersion(int *version) {
  if (!version) return ncclInvalidArgument;
  *version = settings()->release;
  return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
  static const char *const texts[] = {"success",        "CUDA error",   "system error",
                                      "internal error", "bad argument", "bad usage",
                                      "remote error",   "in progress"};
  return result >= 0 && (size_t)result < COUNT_OF(texts) ? texts[result] : "unknown result";
}

static const char *_Atomic last_warning = "";

const char *ncclGetLastError(ncclComm_t comm) {
  (void)comm;
  return last_warning;
}

ncclResult_t ncclSimBreak(ncclComm_t comm, ncclResult_t result, const char *warning) {
  if (!comm_valid(comm)) return ncclInvalidArgument;
  last_warning = warning;
  comm->state = result;
  return ncclSuccess;
}

ncclResult_t ncclSimSetMask(int mask) {
  profiler_override_mask(mask);
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
  if (!comm_valid(comm) || !state) return ncclInvalidArgument;
  *state = comm->state;
  return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count) {
  ncclResult_t result = count ? comm_ready(comm) : ncclInvalidArgument;
  if (result == ncclSuccess) *count = comm->size;
  return result;
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) {
  ncclResult_t result = device ? comm_ready(comm) : ncclInvalidArgument;
  if (result == ncclSuccess) *device = comm->device;
  return result;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
  ncclResult_t result = rank ? comm_ready(comm) : ncclInvalidArgument;
  if (result == ncclSuccess) *rank = comm->rank;
  return result;
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void *buffer, size_t size, void **handle) {
  (void)size;
  if (!comm_valid(comm) || !handle) return ncclInvalidArgument;
  *handle = buffer;
  return ncclSuccess;
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void *handle) {
  (void)handle;
  return comm_valid(comm) ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t ncclMemAlloc(void **buffer, size_t size) {
  if (!buffer) return ncclInvalidArgument;
  *buffer = malloc(size);
  return *buffer ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclMemFree(void *buffer) {
  free(buffer);
  return ncclSuccess;
}
