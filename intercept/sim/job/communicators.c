// Statements that create, query and end communicators.
#include "communicators.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "meeting.h"
#include "util.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct communicator *all;

static struct communicator *named(const char *name, int slot) {
  pthread_mutex_lock(&lock);
  struct communicator *comm = all;
  while (comm && (comm->slot != slot || strcmp(comm->name, name) != 0)) comm = comm->next;
  if (!comm) {
    comm = allocate(sizeof *comm);
    comm->name = name;
    comm->slot = slot;
    comm->next = all;
    all = comm;
  }
  pthread_mutex_unlock(&lock);
  return comm;
}

struct communicator *communicator_of(const struct context *context, const struct statement *s) {
  return named(script_option(s, "comm", "world"), context->slot);
}

// The communicator that a statement creates or ends.
static struct communicator *subject(const struct context *context, const struct statement *s) {
  return named(s->arguments[0] ? s->arguments[0] : "world", context->slot);
}

static ncclComm_t *out_of(struct communicator *comm) {
  return (ncclComm_t *)&comm->handle;
}

static void remove_id_file(struct communicator *comm) {
  if (comm->id_file[0]) unlink(comm->id_file);
  comm->id_file[0] = '\0';
}

static void poll_until_ready(struct context *context, const struct communicator *comm) {
  ncclResult_t state = ncclSuccess;
  int64_t pause = 50 * MICROSECOND;
  while (comm->handle &&
         context->nccl->ncclCommGetAsyncError(comm->handle, &state) == ncclSuccess &&
         state == ncclInProgress) {
    sleep_nanos(pause);
    if (pause < 10 * MILLISECOND) pause *= 2;
  }
  note_result(context, "pending work", state);
}

void communicators_settle(struct context *context) {
  for (struct communicator *comm; context->group_depth == 0 && (comm = context->unsettled);) {
    context->unsettled = comm->next_unsettled;
    comm->unsettled = false;
    poll_until_ready(context, comm);
  }
}

void communicator_used(struct context *context, struct communicator *comm) {
  if (!comm->nonblocking || comm->unsettled) return;
  comm->unsettled = true;
  comm->next_unsettled = context->unsettled;
  context->unsettled = comm;
  communicators_settle(context);
}

// Evaluates a list such as `0,size-1` and returns its length.
static int list_of(const struct context *context, const char *text, int *values) {
  int count = 0;
  for (const char *at = text;; at++) {
    char item[64];
    size_t length = strcspn(at, ",");
    if (count == NCCL_SIM_MAX_RANKS || length >= sizeof item) die("'%s' is too long", text);
    snprintf(item, sizeof item, "%.*s", (int)length, at);
    values[count++] = (int)value_of(context, item);
    at += length;
    if (!*at) return count;
  }
}

static int position_in(const int *values, int count, int value) {
  while (count > 0 && values[count - 1] != value) count--;
  return count - 1;
}

// Rank 0 of the new communicator passes the id it made; the others receive it.
static void share_id(struct context *context, struct communicator *comm, int rank,
                     ncclUniqueId *id) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s.%s.%d", context->job->meeting, comm->name, comm->meetings++);
  remove_id_file(comm);
  if (rank != 0) {
    meeting_await(path, context->nccl, id);
    return;
  }
  meeting_publish(path, id);
  memcpy(comm->id_file, path, sizeof path);
}

static ncclConfig_t config_of(const struct communicator *comm) {
  return (ncclConfig_t){sizeof(ncclConfig_t), NCCL_CONFIG_MAGIC, 22809, !comm->nonblocking};
}

static void call_init(struct context *context, const char *how, struct communicator *comm, int size,
                      int rank, ncclUniqueId id) {
  ncclConfig_t config = config_of(comm);
  if (strcmp(how, "rank") == 0) {
    ANNOUNCE(context, "ncclCommInitRank nranks=%d rank=%d comm=%s", size, rank, comm->name);
    CALL(context, ncclCommInitRank, out_of(comm), size, id, rank);
  } else if (strcmp(how, "config") == 0) {
    ANNOUNCE(context, "ncclCommInitRankConfig nranks=%d rank=%d comm=%s", size, rank, comm->name);
    CALL(context, ncclCommInitRankConfig, out_of(comm), size, id, rank, &config);
  } else if (strcmp(how, "scalable") == 0) {
    ANNOUNCE(context, "ncclCommInitRankScalable nranks=%d rank=%d comm=%s", size, rank, comm->name);
    CALL(context, ncclCommInitRankScalable, out_of(comm), size, rank, 1, &id, &config);
  } else {
    die("how must be rank, config or scalable, not '%s'", how);
  }
}

static void finish_joining(struct context *context, const struct statement *s,
                           struct communicator *comm) {
  if (!option_value(context, s, "wait", 1)) return;
  communicator_used(context, comm);
  if (context->group_depth == 0 && comm->handle) remove_id_file(comm);
}

static void run_init(struct context *context, const struct statement *s) {
  struct communicator *comm = subject(context, s);
  int size = (int)option_value(context, s, "ranks", context->job->size);
  int rank = (int)option_value(context, s, "rank", context->job->rank);
  const char *listed = script_option(s, "members", NULL);
  if (listed) {
    int members[NCCL_SIM_MAX_RANKS];
    size = list_of(context, listed, members);
    rank = position_in(members, size, context->job->rank);
    if (rank < 0) return;
  }
  ncclUniqueId id = {{0}};
  if (rank == 0) CALL(context, ncclGetUniqueId, &id);
  if (size > 1) share_id(context, comm, rank, &id);
  comm->nonblocking = !option_value(context, s, "blocking", 1);
  const char *how = script_option(s, "how", comm->nonblocking ? "config" : "rank");
  call_init(context, how, comm, size, rank, id);
  finish_joining(context, s, comm);
}

static void run_init_all(struct context *context, const struct statement *s) {
  int64_t count = value_of(context, s->arguments[0]);
  if (count < 1 || count > NCCL_SIM_MAX_RANKS) die("'initall' takes 1 to %d", NCCL_SIM_MAX_RANKS);
  ncclComm_t handles[NCCL_SIM_MAX_RANKS] = {NULL};
  int devices[NCCL_SIM_MAX_RANKS];
  for (int slot = 0; slot < count; slot++) devices[slot] = device_of(context, slot);
  ANNOUNCE(context, "ncclCommInitAll ndev=%d", (int)count);
  CALL(context, ncclCommInitAll, handles, (int)count, devices);
  for (int slot = 0; slot < count; slot++) {
    named(script_option(s, "comm", "world"), slot)->handle = handles[slot];
  }
}

static void run_split(struct context *context, const struct statement *s) {
  struct communicator *parent = communicator_of(context, s);
  struct communicator *child = subject(context, s);
  int color = (int)option_value(context, s, "color", 0);
  int key = (int)option_value(context, s, "key", context->job->rank);
  child->nonblocking = parent->nonblocking;
  ANNOUNCE(context, "ncclCommSplit color=%d key=%d comm=%s", color, key, parent->name);
  CALL(context, ncclCommSplit, parent->handle, color, key, out_of(child), NULL);
  communicator_used(context, parent);
}

static void run_shrink(struct context *context, const struct statement *s) {
  struct communicator *parent = communicator_of(context, s);
  struct communicator *child = subject(context, s);
  int excluded[NCCL_SIM_MAX_RANKS];
  int count = list_of(context, script_option(s, "exclude", "size-1"), excluded);
  int rank = -1;
  CALL(context, ncclCommUserRank, parent->handle, &rank);
  if (position_in(excluded, count, rank) >= 0) return;
  child->nonblocking = parent->nonblocking;
  ANNOUNCE(context, "ncclCommShrink excluded=%d comm=%s", count, parent->name);
  CALL(context, ncclCommShrink, parent->handle, excluded, count, out_of(child), NULL, 0);
  communicator_used(context, parent);
}

static void run_grow(struct context *context, const struct statement *s) {
  struct communicator *parent = communicator_of(context, s);
  struct communicator *child = subject(context, s);
  int size = (int)option_value(context, s, "ranks", context->job->size);
  int rank = (int)option_value(context, s, "rank", context->job->rank);
  ncclComm_t old = parent->handle;
  ncclUniqueId id = {{0}};
  if (old) CALL(context, ncclCommUserRank, old, &rank);
  if (rank == 0) CALL(context, ncclCommGetUniqueId, old, &id);
  bool has_id = rank == 0 || !old;
  if (has_id) share_id(context, child, rank, &id);
  child->nonblocking = parent->nonblocking;
  ANNOUNCE(context, "ncclCommGrow nranks=%d rank=%d comm=%s", size, rank, child->name);
  CALL(context, ncclCommGrow, old, size, has_id ? &id : NULL, old ? -1 : rank, out_of(child), NULL);
  finish_joining(context, s, child);
}

static void destroy(struct context *context, struct communicator *comm) {
  ANNOUNCE(context, "ncclCommDestroy comm=%s", comm->name);
  CALL(context, ncclCommDestroy, atomic_exchange(&comm->handle, NULL));
}

static void run_destroy(struct context *context, const struct statement *s) {
  destroy(context, subject(context, s));
}

static void run_abort(struct context *context, const struct statement *s) {
  struct communicator *comm = subject(context, s);
  ANNOUNCE(context, "ncclCommAbort comm=%s", comm->name);
  CALL(context, ncclCommAbort, atomic_exchange(&comm->handle, NULL));
}

static void run_finalize(struct context *context, const struct statement *s) {
  struct communicator *comm = subject(context, s);
  ANNOUNCE(context, "ncclCommFinalize comm=%s", comm->name);
  CALL(context, ncclCommFinalize, comm->handle);
}

static void run_revoke(struct context *context, const struct statement *s) {
  struct communicator *comm = subject(context, s);
  ANNOUNCE(context, "ncclCommRevoke comm=%s", comm->name);
  CALL(context, ncclCommRevoke, comm->handle, 0);
}

static void run_query(struct context *context, const struct statement *s) {
  const struct communicator *comm = subject(context, s);
  int version = 0, size = 0, rank = 0, device = 0;
  CALL(context, ncclGetVersion, &version);
  CALL(context, ncclCommCount, comm->handle, &size);
  CALL(context, ncclCommUserRank, comm->handle, &rank);
  CALL(context, ncclCommCuDevice, comm->handle, &device);
  say(context, "%s is rank %d of %d on device %d, NCCL %d, handle %p", comm->name, rank, size,
      device, version, (void *)comm->handle);
}

static void run_register(struct context *context, const struct statement *s) {
  const struct communicator *comm = communicator_of(context, s);
  size_t size = (size_t)value_of(context, s->arguments[0]);
  void *buffer = NULL, *handle = NULL;
  CALL(context, ncclMemAlloc, &buffer, size);
  CALL(context, ncclCommRegister, comm->handle, buffer, size, &handle);
  CALL(context, ncclCommDeregister, comm->handle, handle);
  CALL(context, ncclMemFree, buffer);
}

void communicators_destroy(struct context *context) {
  for (struct communicator *comm = all; comm; comm = comm->next) {
    if (comm->handle) destroy(context, comm);
    remove_id_file(comm);
  }
}

const struct verb communicator_verbs[] = {
    {"init", run_init, 0, 1, " members ranks rank how blocking wait ", false},
    {"initall", run_init_all, 1, 1, " comm ", false},
    {"split", run_split, 1, 1, " comm color key ", false},
    {"shrink", run_shrink, 1, 1, " comm exclude ", false},
    {"grow", run_grow, 1, 1, " comm ranks rank ", false},
    {"destroy", run_destroy, 0, 1, "", false},
    {"abort", run_abort, 0, 1, "", false},
    {"finalize", run_finalize, 0, 1, "", false},
    {"revoke", run_revoke, 0, 1, "", false},
    {"query", run_query, 0, 1, "", false},
    {"register", run_register, 1, 1, " comm ", false},
    {0},
};
