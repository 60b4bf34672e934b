#include "transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

enum { MAX_CHECKED_COUNT = 1 << 24 };

// Small whole numbers, so that every checked type holds the results exactly.
static double input(int rank, size_t at) {
  return (double)(((size_t)rank + at) % 5 + 1);
}

static void store(void *buffer, ncclDataType_t type, size_t at, double value) {
  switch (type) {
    case ncclInt32:
      ((int32_t *)buffer)[at] = (int32_t)value;
      break;
    case ncclInt64:
      ((int64_t *)buffer)[at] = (int64_t)value;
      break;
    case ncclFloat32:
      ((float *)buffer)[at] = (float)value;
      break;
    case ncclFloat64:
      ((double *)buffer)[at] = value;
      break;
    default:
      die("check needs type int32, int64, float32 or float64");
  }
}

static double reduced(const struct transfer *t, size_t at) {
  double total = input(0, at);
  for (int rank = 1; rank < t->ranks; rank++) {
    double next = input(rank, at);
    if (t->op == ncclSum || t->op == ncclAvg) total += next;
    if (t->op == ncclProd) total *= next;
    if ((t->op == ncclMax && next > total) || (t->op == ncclMin && next < total)) total = next;
  }
  return t->op == ncclAvg ? total / t->ranks : total;
}

static double expected(const struct transfer *t, size_t at) {
  size_t own_block = (size_t)t->rank * t->count;
  switch (t->operation) {
    case ALLREDUCE:
    case REDUCE:
      return reduced(t, at);
    case REDUCESCATTER:
      return reduced(t, own_block + at);
    case ALLGATHER:
    case GATHER:
      return input((int)(at / t->count), at % t->count);
    case ALLTOALL:
      return input((int)(at / t->count), own_block + at % t->count);
    case SCATTER:
      return input(t->peer, own_block + at);
    case BROADCAST:
    case BCAST:
      return input(t->peer, at);
    default:
      return input(t->from, at);
  }
}

static size_t received_count(const struct transfer *t) {
  bool root_only = t->operation == REDUCE || t->operation == GATHER;
  if (t->operation == SEND || (root_only && t->rank != t->peer)) return 0;
  bool from_all = t->operation == ALLGATHER || t->operation == GATHER || t->operation == ALLTOALL;
  return t->count * (from_all ? (size_t)t->ranks : 1);
}

void transfer_prepare(struct context *context, struct transfer *transfer) {
  if (transfer->count > MAX_CHECKED_COUNT) die("check takes a count of at most 16M");
  size_t elements = transfer->count * (size_t)transfer->ranks;
  transfer->send = allocate(elements * sizeof(double));
  transfer->recv =
      transfer->operation == BCAST ? transfer->send : allocate(elements * sizeof(double));
  for (size_t at = 0; at < elements; at++) {
    store(transfer->send, transfer->type, at, input(transfer->rank, at));
  }
  struct transfer **link = &context->unchecked;
  while (*link) link = &(*link)->next;
  *link = memcpy(allocate(sizeof *transfer), transfer, sizeof *transfer);
}

static void check(struct context *context, const struct transfer *t) {
  size_t bytes = received_count(t) * nccl_type_size(t->type);
  void *wanted = allocate(bytes);
  for (size_t at = 0; at < received_count(t); at++) store(wanted, t->type, at, expected(t, at));
  bool right = memcmp(wanted, t->recv, bytes) == 0;
  free(wanted);
  uint64_t digest = 0;
  for (size_t at = 0; at < bytes; at++) digest = digest * 131 + ((const uint8_t *)t->recv)[at];
  say(context, "result of %s count=%zu is %s, digest %016" PRIx64, t->function, t->count,
      right ? "right" : "WRONG", digest);
  if (!right && !context->may_fail) context->job->failed = true;
}

void transfers_finish(struct context *context) {
  note_cuda_result(context, "sync", gpu_context_synchronize(gpu_of(context)));
  for (struct transfer *t; (t = context->unchecked); free(t)) {
    context->unchecked = t->next;
    check(context, t);
    if (t->recv != t->send) free(t->recv);
    free(t->send);
  }
}
