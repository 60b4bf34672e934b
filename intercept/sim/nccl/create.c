// Every way to make a communicator.
#include <limits.h>
#include <stdlib.h>

#include "gpu_sim.h"
#include "group.h"
#include "hash.h"
#include "settings.h"
#include "unique_id.h"
#include "util.h"

enum { NO_COLOR = -1 };

struct creation {
  ncclComm_t comm;  // set once the handle exists
  ncclComm_t parent;
  ncclComm_t *out;
  bool blocking;
  int rank;
  int size;
  int members[NCCL_SIM_MAX_RANKS];  // of a child, as its parent numbers them
  struct split_choice choice;
  uint64_t round;
  uint64_t hash;
};

static const _Atomic bool never;

static bool is_blocking(const ncclConfig_t *config, ncclComm_t parent) {
  int64_t forced = env_integer("NCCL_COMM_BLOCKING", -1, 0, 1);
  if (forced >= 0) return forced;
  if (config && config->blocking != INT_MIN) return config->blocking;
  return config || !parent || parent->blocking;
}

static ncclResult_t join(const struct creation *c, const _Atomic bool *cancel) {
  ncclComm_t comm = c->comm;
  if (!fabric_barrier(comm->fabric, &comm->fabric->joined, (uint64_t)c->size, cancel)) {
    return ncclInternalError;
  }
  comm->fabric->complete = true;
  id_release(comm->fabric->magic);
  comm->rank = c->rank;
  comm->size = c->size;
  comm->hash = c->hash;
  profiler_open(&comm->profiler, c->hash, settings()->network ? c->size : 1, c->size, c->rank);
  return ncclSuccess;
}

static ncclResult_t submit(ncclResult_t (*run)(struct job *), const struct creation *c,
                           ncclComm_t owner) {
  struct creation *copy = allocate(sizeof *copy);
  *copy = *c;
  group_start();
  group_add_job(
      (struct job){.run = run, .argument = copy, .owner = owner, .background = !owner->blocking});
  return group_end();
}

static ncclResult_t run_init(struct job *job) {
  struct creation *c = job->argument;
  ncclResult_t result = join(c, &c->comm->stopped);
  free(c);
  return result;
}

static ncclResult_t init_with_id(struct creation c, const ncclUniqueId *id, int device) {
  int version;
  ncclGetVersion(&version);  // an inner call that NCCL makes too
  if (c.size < 1 || c.size > NCCL_SIM_MAX_RANKS || c.rank < 0 || c.rank >= c.size) {
    return ncclInvalidArgument;
  }
  struct fabric *fabric = id_attach(id);
  if (!fabric) return ncclSystemError;
  c.comm = comm_new(device, c.blocking);
  c.comm->fabric = fabric;
  __atomic_store_n(c.out, c.comm, __ATOMIC_RELEASE);
  return submit(run_init, &c, c.comm);
}

static ncclResult_t init_rank(ncclComm_t *out, int size, const ncclUniqueId *id, int rank,
                              const ncclConfig_t *config, int device) {
  ncclResult_t planted = planted_failure();
  if (planted != ncclSuccess) return planted;
  if (!out || !id || (config && config->magic != NCCL_CONFIG_MAGIC)) return ncclInvalidArgument;
  struct creation c = {
      .out = out, .blocking = is_blocking(config, NULL), .rank = rank, .size = size};
  c.hash = hash_of_id(settings()->release, id);
  return init_with_id(c, id, device);
}

ncclResult_t ncclCommInitRank(ncclComm_t *out, int nranks, ncclUniqueId id, int rank) {
  return init_rank(out, nranks, &id, rank, NULL, gpu_current_device());
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *out, int nranks, ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
  return init_rank(out, nranks, &id, rank, config, gpu_current_device());
}

ncclResult_t ncclCommInitRankScalable(ncclComm_t *out, int nranks, int rank, int nids,
                                      ncclUniqueId *ids, ncclConfig_t *config) {
  return init_rank(out, nranks, nids > 0 ? ids : NULL, rank, config, gpu_current_device());
}

ncclResult_t ncclCommInitAll(ncclComm_t *out, int ndev, const int *devices) {
  ncclUniqueId id;
  if (!out || ndev < 1 || ndev > NCCL_SIM_MAX_RANKS) return ncclInvalidArgument;
  ncclResult_t result = ncclGetUniqueId(&id);
  group_start();
  for (int i = 0; i < ndev && result == ncclSuccess; i++) {
    result = init_rank(&out[i], ndev, &id, i, NULL, devices ? devices[i] : i);
  }
  ncclResult_t ended = group_end();
  return result == ncclSuccess ? ended : result;
}

// The child's first rank makes its fabric and invites the others through the parent's.
static struct fabric *child_fabric(const struct creation *c) {
  struct fabric *parent = c->parent->fabric;
  struct mailbox *from_leader = parent->mailboxes[c->members[0]];
  if (c->rank == 0) {
    int segment;
    struct fabric *fabric = fabric_create(c->hash, &segment);
    for (int i = 1; fabric && i < c->size; i++) from_leader[c->members[i]].invitation = segment + 1;
    fabric_ring(parent);
    return fabric;
  }
  for (;;) {
    uint32_t bell = parent->bell;
    int invitation = atomic_exchange(&from_leader[c->parent->rank].invitation, 0);
    if (invitation) return fabric_attach(c->hash, invitation - 1);
    fabric_sleep(parent, bell);
  }
}

static ncclResult_t make_child(struct creation *c, bool background) {
  struct fabric *fabric = child_fabric(c);
  if (!fabric) return ncclSystemError;
  c->comm = comm_new(c->parent->device, c->blocking);
  c->comm->fabric = fabric;
  join(c, &never);
  // Real creation is slow enough that a non-blocking caller always sees NULL first.
  if (background) sleep_nanos(20 * MILLISECOND);
  __atomic_store_n(c->out, c->comm, __ATOMIC_RELEASE);
  return ncclSuccess;
}

static void order_by_key(struct creation *c, const struct split_choice *choices) {
  for (int rank = 0; rank < c->parent->size; rank++) {
    if (choices[rank].color != c->choice.color) continue;
    int at = c->size++;
    for (; at > 0 && choices[c->members[at - 1]].key > choices[rank].key; at--) {
      c->members[at] = c->members[at - 1];
    }
    c->members[at] = rank;
  }
  while (c->members[c->rank] != c->parent->rank) c->rank++;
}

static ncclResult_t run_split(struct job *job) {
  struct creation *c = job->argument;
  ncclComm_t parent = c->parent;
  struct split_choice *choices = parent->fabric->choices[c->round % 2];
  choices[parent->rank] = c->choice;
  ncclResult_t result = ncclSuccess;
  if (!fabric_barrier(parent->fabric, &parent->fabric->split_arrivals,
                      c->round * (uint64_t)parent->size, &parent->stopped)) {
    result = ncclInternalError;
  } else if (c->choice.color != NO_COLOR) {
    order_by_key(c, choices);
    result = make_child(c, job->background);
  }
  free(c);
  return result;
}

static ncclResult_t begin_child(struct creation *c, ncclComm_t parent, ncclComm_t *out,
                                const ncclConfig_t *config) {
  ncclResult_t result = planted_failure();
  if (result == ncclSuccess) result = out ? comm_ready(parent) : ncclInvalidArgument;
  if (result != ncclSuccess) return result;
  *out = NULL;
  *c = (struct creation){.parent = parent, .out = out, .blocking = is_blocking(config, parent)};
  return ncclSuccess;
}

// Unlike an init, a pending Split or Shrink reports Success.
static ncclResult_t submit_child(ncclResult_t (*run)(struct job *), const struct creation *c) {
  ncclResult_t result = submit(run, c, c->parent);
  return result == ncclInProgress ? ncclSuccess : result;
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *out,
                           ncclConfig_t *config) {
  struct creation c;
  ncclResult_t result = begin_child(&c, comm, out, config);
  if (result != ncclSuccess) return result;
  c.choice = (struct split_choice){color, key};
  c.round = ++comm->splits;
  c.hash = hash_of_split(settings()->release, comm->hash, ++comm->children, color);
  return submit_child(run_split, &c);
}

static ncclResult_t run_shrink(struct job *job) {
  ncclResult_t result = make_child(job->argument, job->background);
  free(job->argument);
  return result;
}

static int ascending(const void *a, const void *b) {
  return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

ncclResult_t ncclCommShrink(ncclComm_t comm, int *excluded, int nexcluded, ncclComm_t *out,
                            ncclConfig_t *config, int flags) {
  (void)flags;
  struct creation c;
  if (!excluded || nexcluded < 1) return ncclInvalidArgument;
  ncclResult_t result = begin_child(&c, comm, out, config);
  if (result != ncclSuccess) return result;
  qsort(excluded, (size_t)nexcluded, sizeof *excluded, ascending);
  c.rank = -1;
  for (int rank = 0; rank < comm->size; rank++) {
    if (bsearch(&rank, excluded, (size_t)nexcluded, sizeof rank, ascending)) continue;
    if (rank == comm->rank) c.rank = c.size;
    c.members[c.size++] = rank;
  }
  if (c.rank < 0) return ncclInvalidArgument;
  c.hash = hash_of_split(settings()->release, comm->hash, 0, 0);
  return submit_child(run_shrink, &c);
}

ncclResult_t ncclCommGetUniqueId(ncclComm_t comm, ncclUniqueId *id) {
  ncclResult_t result = id ? comm_ready(comm) : ncclInvalidArgument;
  if (result != ncclSuccess) return result;
  uint64_t number = (uint64_t)comm->children + 1;
  result = id_create(hash_of_pair(comm->fabric->magic, number), id);
  if (result != ncclSuccess) return result;
  comm->fabric->grow_id = *id;
  comm->fabric->grow_number = number;
  fabric_ring(comm->fabric);
  return ncclSuccess;
}

ncclResult_t ncclCommGrow(ncclComm_t comm, int nranks, const ncclUniqueId *id, int rank,
                          ncclComm_t *out, ncclConfig_t *config) {
  ncclResult_t result = planted_failure();
  if (result == ncclSuccess && comm) result = comm_ready(comm);
  if (result != ncclSuccess) return result;
  if (!out || (!comm && !id)) return ncclInvalidArgument;
  if (comm) {
    struct fabric *old = comm->fabric;
    if (!fabric_await(old, &old->grow_number, (uint64_t)++comm->children, &comm->stopped)) {
      return ncclInternalError;
    }
    id = &old->grow_id;
    rank = comm->rank;
  }
  struct creation c = {
      .out = out, .blocking = is_blocking(config, comm), .rank = rank, .size = nranks};
  c.hash = hash_of_pair(id_magic(id), (uint64_t)nranks);
  return init_with_id(c, id, comm ? comm->device : gpu_current_device());
}
