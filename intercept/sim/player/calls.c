#include "calls.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "util.h"

void *pointer_of(const struct line *line, const char *key) {
  return line ? (void *)(uintptr_t)number_of(line, key) : NULL;
}

static uintptr_t buffer_base(const struct line *call) {
  uintptr_t unique = (uintptr_t)call / sizeof *call % 0x10000;
  return 0x700000000000 + (unique << 28);
}

void *send_buffer(const struct line *call) {
  return (void *)buffer_base(call);
}

void *recv_buffer(const struct line *call) {
  bool in_place = call && is_call_to(call, "ncclBcast");
  return (void *)(buffer_base(call) + (in_place ? 0 : 1 << 27));
}

static ncclResult_t call_init(const struct line *line) {
  ncclUniqueId id = {{0}};
  const char *hex = text_of(line, "uid");
  for (size_t i = 0; hex && i < sizeof id.bytes && i < strlen(hex) / 2; i++) {
    sscanf(hex + 2 * i, "%2hhx", (unsigned char *)&id.bytes[i]);
  }
  ncclConfig_t config = {sizeof config, NCCL_CONFIG_MAGIC, 22809, INT_MIN};
  ncclComm_t out = NULL;
  return ncclCommInitRankConfig(&out, int_of(line, "nranks"), id, int_of(line, "rank"), &config);
}

static ncclResult_t call_operation(const struct line *line, ncclComm_t comm) {
  void *in = send_buffer(line->call), *out = recv_buffer(line->call);
  size_t n = number_of(line, "count");
  int type = int_of(line, "dtype"), op = int_of(line, "op");
  int root = int_of(line, "root"), peer = int_of(line, "peer");
  cudaStream_t stream = pointer_of(line, "stream");
#define TRY(function, ...) \
  if (is_call_to(line, #function)) return function(__VA_ARGS__, comm, stream)
  TRY(ncclAllReduce, in, out, n, type, op);
  TRY(ncclReduceScatter, in, out, n, type, op);
  TRY(ncclReduce, in, out, n, type, op, root);
  TRY(ncclAllGather, in, out, n, type);
  TRY(ncclAlltoAll, in, out, n, type);
  TRY(ncclBroadcast, in, out, n, type, root);
  TRY(ncclBcast, in, n, type, root);
  TRY(ncclSend, in, n, type, peer);
  TRY(ncclRecv, out, n, type, peer);
  die("cannot play a call to %s", line->name);
}

ncclResult_t make_call(const struct line *line) {
  ncclComm_t comm = pointer_of(line, "comm");
  ncclComm_t out = NULL;
  if (is_call_to(line, "ncclGroupStart")) return ncclGroupStart();
  if (is_call_to(line, "ncclGroupEnd")) return ncclGroupEnd();
  if (is_call_to(line, "ncclCommInitRankConfig")) return call_init(line);
  if (is_call_to(line, "ncclCommFinalize")) return ncclCommFinalize(comm);
  if (is_call_to(line, "ncclCommDestroy")) return ncclCommDestroy(comm);
  if (is_call_to(line, "ncclCommAbort")) return ncclCommAbort(comm);
  if (is_call_to(line, "ncclCommSplit")) {
    return ncclCommSplit(comm, int_of(line, "color"), int_of(line, "key"), &out, NULL);
  }
  return call_operation(line, comm);
}
