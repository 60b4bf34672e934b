// Statements that communicate.
#include "communicators.h"
#include "ledger.h"
#include "transfer.h"
#include "util.h"

#define HOLLOW_SEND ((void *)0x1000)
#define HOLLOW_RECV ((void *)0x2000)

static const char *const functions[] = {"ncclAllReduce", "ncclReduceScatter", "ncclReduce",
                                        "ncclAllGather", "ncclBroadcast",     "ncclBcast",
                                        "ncclAlltoAll",  "ncclGather",        "ncclScatter",
                                        "ncclSend",      "ncclRecv",          "ncclSendRecv"};
static const char *const types[] = {"int8",       "uint8",      "int32",   "uint32",  "int64",
                                    "uint64",     "float16",    "float32", "float64", "bfloat16",
                                    "float8e4m3", "float8e5m2", NULL};
static const char *const reductions[] = {"sum", "prod", "max", "min", "avg", NULL};

// An option given by name, or as an expression for its number.
static int choice(const struct context *context, const struct statement *s, const char *key,
                  const char *const *names, int fallback) {
  const char *text = script_option(s, key, NULL);
  if (!text) return fallback;
  int found = index_of(names, text);
  return found >= 0 ? found : (int)value_of(context, text);
}

#define COLLECTIVE(function, ...)                                               \
  (t->configured ? CALL(c, function##Config, __VA_ARGS__, NCCL_SIM_COLL_CONFIG) \
                 : CALL(c, function, __VA_ARGS__))

static void call(struct context *c, const struct transfer *t, ncclComm_t comm,
                 cudaStream_t stream) {
  void *in = t->send, *out = t->recv;
  size_t n = t->count;
  switch (t->operation) {
    case ALLREDUCE:
      COLLECTIVE(ncclAllReduce, in, out, n, t->type, t->op, comm, stream);
      break;
    case REDUCESCATTER:
      COLLECTIVE(ncclReduceScatter, in, out, n, t->type, t->op, comm, stream);
      break;
    case REDUCE:
      COLLECTIVE(ncclReduce, in, out, n, t->type, t->op, t->peer, comm, stream);
      break;
    case ALLGATHER:
      COLLECTIVE(ncclAllGather, in, out, n, t->type, comm, stream);
      break;
    case BROADCAST:
      COLLECTIVE(ncclBroadcast, in, out, n, t->type, t->peer, comm, stream);
      break;
    case BCAST:
      CALL(c, ncclBcast, in, n, t->type, t->peer, comm, stream);
      break;
    case ALLTOALL:
      COLLECTIVE(ncclAlltoAll, in, out, n, t->type, comm, stream);
      break;
    case GATHER:
      COLLECTIVE(ncclGather, in, out, n, t->type, t->peer, comm, stream);
      break;
    case SCATTER:
      COLLECTIVE(ncclScatter, in, out, n, t->type, t->peer, comm, stream);
      break;
    case SEND:
      CALL(c, ncclSend, in, n, t->type, t->peer, comm, stream);
      break;
    case RECV:
      CALL(c, ncclRecv, out, n, t->type, t->from, comm, stream);
      break;
    case SENDRECV:
      CALL(c, ncclSendRecv, in, n, t->type, t->peer, out, n, t->type, t->from, comm, stream);
      break;
  }
}

static struct transfer describe(const struct context *context, const struct statement *s,
                                enum operation operation) {
  const char *peer = operation == RECV ? "from" : operation >= SEND ? "to" : "root";
  return (struct transfer){.operation = operation,
                           .function = functions[operation],
                           .type = choice(context, s, "type", types, ncclFloat32),
                           .op = choice(context, s, "op", reductions, ncclSum),
                           .peer = (int)option_value(context, s, peer, 0),
                           .from = (int)option_value(context, s, "from", 0),
                           .configured = option_value(context, s, "config", 0),
                           .send = HOLLOW_SEND,
                           .recv = HOLLOW_RECV};
}

static void perform(struct context *context, const struct transfer *t, struct communicator *comm,
                    cudaStream_t stream) {
  ANNOUNCE(context, "%s count=%zu type=%d op=%d peer=%d comm=%s stream=%#zx", t->function, t->count,
           t->type, t->op, t->peer, comm->name, (size_t)stream);
  uint64_t entry = ledger_enter(t->count);
  const struct gpu_context *current = gpu_current();
  call(context, t, comm->handle, stream);
  if (gpu_current() != current) die("%s changed the thread's context", t->function);
  ledger_return(entry);
  communicator_used(context, comm);
}

static size_t count_of(int64_t value) {
  if (value < 0 || value > INT64_C(1) << 48) die("a count must be from 0 to 2^48");
  return (size_t)value;
}

static void run_operation(struct context *context, const struct statement *s) {
  struct communicator *comm = communicator_of(context, s);
  struct transfer t = describe(context, s, (enum operation)(s->verb - operation_verbs));
  t.count = count_of(value_of(context, s->arguments[0]));
  if (option_value(context, s, "check", 0)) {
    CALL(context, ncclCommUserRank, comm->handle, &t.rank);
    CALL(context, ncclCommCount, comm->handle, &t.ranks);
    if (t.ranks > 0) transfer_prepare(context, &t);
  }
  perform(context, &t, comm, stream_option(context, s));
}

static void run_burst(struct context *context, const struct statement *s) {
  struct communicator *comm = communicator_of(context, s);
  cudaStream_t stream = stream_option(context, s);
  struct transfer t = describe(context, s, ALLREDUCE);
  t.count = count_of(option_value(context, s, "first", 1));
  for (int64_t left = value_of(context, s->arguments[0]); left > 0; left--, t.count++) {
    perform(context, &t, comm, stream);
  }
}

#define COMMON " comm stream type check config "

// In the order of `enum operation`.
const struct verb operation_verbs[] = {
    {"allreduce", run_operation, 1, 1, COMMON "op ", false},
    {"reducescatter", run_operation, 1, 1, COMMON "op ", false},
    {"reduce", run_operation, 1, 1, COMMON "op root ", false},
    {"allgather", run_operation, 1, 1, COMMON, false},
    {"broadcast", run_operation, 1, 1, COMMON "root ", false},
    {"bcast", run_operation, 1, 1, COMMON "root ", false},
    {"alltoall", run_operation, 1, 1, COMMON, false},
    {"gather", run_operation, 1, 1, COMMON "root ", false},
    {"scatter", run_operation, 1, 1, COMMON "root ", false},
    {"send", run_operation, 1, 1, COMMON "to ", false},
    {"recv", run_operation, 1, 1, COMMON "from ", false},
    {"sendrecv", run_operation, 1, 1, COMMON "to from ", false},
    {"burst", run_burst, 1, 1, " comm stream type first ", false},
    {0},
};
