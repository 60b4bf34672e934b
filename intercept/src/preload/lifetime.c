#include "preload/lifetime.h"

#include <sys/uio.h>
#include <unistd.h>

#include "base/guard.h"
#include "core/seats.h"
#include "core/settings.h"
#include "preload/real.h"
#include "progress/progress.h"
#include "queue/store.h"

enum { NO_COLOR = -1, CONFIG_BLOCKING_AT = 16 };

static bool is_nonblocking(const void *config, const struct mt_comm *parent) {
  int forced = mt_parse_count(mt_env("NCCL_COMM_BLOCKING"));
  if (forced == 0 || forced == 1) return !forced;
  if (parent && MT_LOAD(parent->nonblocking)) return true; /* it runs the creation */
  if (!config) return false;
  int blocking;
  memcpy(&blocking, (const char *)config + CONFIG_BLOCKING_AT, sizeof blocking);
  return blocking == 0;
}

/* An id that only this process knows: for ncclCommInitAll, and for adopted handles. */
static uint64_t local_hash(void) {
  static uint64_t count;
  return mt_hash_pair(mt_control->process, ++count);
}

static void inherit_seat(struct mt_comm *comm, const struct mt_comm *parent, uint64_t id) {
  MT_STORE(comm->seat, mt_comm_seat(parent));
  MT_STORE(comm->id, id);
}

static void identify_shrink(struct mt_comm *comm, const struct mt_comm *parent,
                            const struct mt_arguments *a) {
  int size = MT_LOAD(parent->size);
  int count = a->excluded && a->excluded_count > 0 && (size < 0 || a->excluded_count < size)
                  ? a->excluded_count
                  : 0;
  if (size > 0 && parent->rank >= 0) {
    MT_STORE(comm->size, size - count);
    comm->rank = parent->rank;
    for (int i = 0; i < count; i++) comm->rank -= a->excluded[i] < parent->rank;
  }
  comm->magic = comm->nccl_hash = mt_split_hash(parent->nccl_hash, 0, 0);
  uint64_t id = mt_shrink_id(mt_comm_id(parent), a->excluded, count);
  inherit_seat(comm, parent, mt_distinct_id(id, 0, mt_comm_seat(parent)));
}

static void identify_growth(struct mt_thread *thread, struct mt_comm *comm,
                            const struct mt_comm *parent, const struct mt_arguments *a) {
  if (a->id) {
    memcpy(&comm->magic, a->id, sizeof comm->magic);
  } else if (parent) {
    comm->magic = mt_hash_pair(parent->magic, (uint64_t)parent->children);
  }
  comm->nccl_hash = mt_hash_pair(comm->magic, (uint64_t)a->size);
  if (!parent) {
    mt_seat_assign(thread, comm, comm->nccl_hash);
    return;
  }
  comm->rank = parent->rank;
  inherit_seat(comm, parent, comm->nccl_hash);
  mt_seat_offer(comm);
}

static void identify(struct mt_thread *thread, struct mt_comm *comm, enum mt_creation how,
                     const struct mt_comm *parent, const struct mt_arguments *a, uint64_t local) {
  if (how == MT_GROW) {
    identify_growth(thread, comm, parent, a);
  } else if (how == MT_SPLIT && parent) {
    comm->magic = comm->nccl_hash = mt_split_hash(parent->nccl_hash, parent->children, a->color);
    inherit_seat(comm, parent, mt_split_hash(mt_comm_id(parent), parent->children, a->color));
  } else if (how == MT_SHRINK && parent) {
    identify_shrink(comm, parent, a);
  } else if (a->id) {
    memcpy(&comm->magic, a->id, sizeof comm->magic);
    comm->nccl_hash = mt_hash_bytes(a->id, sizeof *a->id);
    comm->old_hash = mt_old_hash(a->id);
    mt_seat_assign(thread, comm, comm->nccl_hash);
  } else {
    mt_seat_assign(thread, comm, local);
  }
}

static struct mt_comm *begin_one(struct mt_thread *thread, enum mt_creation how,
                                 const struct mt_comm *parent, const struct mt_arguments *a,
                                 int index, uint64_t local) {
  struct mt_comm *comm = mt_comm_allocate();
  if (!comm) return NULL;
  comm->held_by_preload = true;
  comm->creator = thread;
  comm->out = a->out ? a->out + index : NULL;
  comm->rank = a->local_ranks ? index : a->rank;
  MT_STORE(comm->size, a->size);
  MT_STORE(comm->nonblocking, is_nonblocking(a->config, parent));
  identify(thread, comm, how, parent, a, local);
  return comm;
}

static bool plugin_has_unbound_comm(void) {
  for (int i = 0; i < MT_LOAD(mt_comm_count); i++) {
    if (mt_comms[i].held_by_plugin && !MT_LOAD(mt_comms[i].handle)) return true;
  }
  return false;
}

/* The caller's variable may be gone by now, so the kernel reads it for us. */
static const void *peek(void *const *out) {
  const void *handle = NULL;
  struct iovec to = {(void *)&handle, sizeof handle};
  struct iovec from = {(void *)out, sizeof handle};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) > 0 ? handle : NULL;
}

/* A variable that is about to be used again holds the handle of its last creation, for now. */
static void collect_handle(void *const *out) {
  for (int i = 0; out && i < MT_LOAD(mt_comm_count); i++) {
    if (mt_comms[i].out != out || mt_comms[i].creator) continue;
    mt_comms[i].out = NULL;
    if (*out && !mt_comm_search(*out)) mt_comm_bind(&mt_comms[i], *out);
  }
}

uint64_t mt_creation_begin(struct mt_thread *thread, const struct mt_call *call,
                           enum mt_creation how, const struct mt_arguments *arguments) {
  struct mt_comm *parent = mt_comm_recognise(arguments->comm);
  MT_GUARDED(&mt_comms_mutex);
  collect_handle(arguments->out);
  if (parent && how != MT_SHRINK) parent->children++;
  int count =
      arguments->local_ranks > 1 && arguments->local_ranks <= MT_SEATS ? arguments->local_ranks : 1;
  /* Members cannot agree on the id of a stranger's child, but the plugin will be told one. */
  bool left_to_plugin = arguments->comm && !parent && plugin_has_unbound_comm();
  bool joins = !left_to_plugin && !(how == MT_SPLIT && arguments->color == NO_COLOR);
  struct mt_comm *made[MT_SEATS] = {0};
  uint64_t local = local_hash();
  for (int i = 0; joins && i < count; i++)
    made[i] = begin_one(thread, how, parent, arguments, i, local);

  const struct mt_comm *owner = made[0] ? made[0] : parent;
  uint64_t id = mt_new_id(thread, mt_comm_seat(owner));
  mt_record_call(thread, id, call, mt_comm_id(parent), mt_ticks(), MT_KEEP_GENERAL);
  for (int i = 0; !left_to_plugin && i < count; i++)
    mt_comm_record_begin(thread, id, made[i], how, parent);
  thread->creating = count == 1 ? made[0] : NULL;
  thread->group_creates |= thread->group_depth > 0;
  return id;
}

static int ask(mt_bindings *known, const char *name, uintptr_t nccl, const void *handle) {
  const struct mt_binding *binding = mt_real(known, name, nccl);
  if (!binding) return MT_UNKNOWN;
  int (*query)(const void *, int *) = (int (*)(const void *, int *))binding->function;
  int answer = MT_UNKNOWN;
  return query(handle, &answer) == MT_SUCCESS ? answer : MT_UNKNOWN;
}

/* Asks NCCL for what no argument told. The communicator must be usable, or NCCL complains. */
static void examine(struct mt_thread *thread, struct mt_comm *comm, uintptr_t nccl,
                    bool just_created) {
  static mt_bindings count, user_rank,
      cu_device;  // NOLINT(readability-isolate-declaration)
  const void *handle = MT_LOAD(comm->handle);
  if (atomic_exchange(&comm->examined, true) || !handle) return;
  /* The plugin cannot tell apart the seats that split together, so its rank may be another's. */
  bool sized = MT_LOAD(comm->size) > 0 && MT_LOAD(mt_control->seat_count) <= 1;
  bool placed = MT_LOAD(mt_control->seats[mt_comm_seat(comm)].device);
  int size = sized ? MT_UNKNOWN : ask(&count, "ncclCommCount", nccl, handle);
  int rank = sized ? MT_UNKNOWN : ask(&user_rank, "ncclCommUserRank", nccl, handle);
  int device = placed ? MT_UNKNOWN : ask(&cu_device, "ncclCommCuDevice", nccl, handle);
  mt_progress_comm_examined(thread, comm, device);
  MT_GUARDED(&mt_comms_mutex);
  if (size > 0) {
    MT_STORE(comm->size, size);
    comm->rank = rank;
    mt_seat_offer(comm);
  }
  if (device >= 0 && device < INT_MAX) mt_seat_set_device(mt_comm_seat(comm), device);
  mt_comm_record_ready(thread, comm, just_created);
}

/* Returns whether the communicator is usable now. Needs the lock. */
static bool settle(struct mt_comm *comm, int result, bool finished) {
  const void *handle = comm->out ? *comm->out : MT_LOAD(comm->handle);
  bool failed = mt_failed(result);
  /* A failed creation may leave a handle for the caller to abort, or whatever was there before. */
  if (handle && !(failed && comm->out && mt_comm_search(handle))) mt_comm_bind(comm, handle);
  if (finished || failed) comm->creator = NULL;
  bool may_come = !failed && (!finished || MT_LOAD(comm->nonblocking));
  if (!MT_LOAD(comm->handle) && !may_come) mt_comm_unbind(comm);
  return handle && finished && result == MT_SUCCESS && !MT_LOAD(comm->nonblocking);
}

void mt_creation_settle(struct mt_thread *thread, uintptr_t nccl, int result) {
  thread->creating = NULL;
  for (int i = 0; i < MT_LOAD(mt_comm_count); i++) {
    bool usable;
    {
      MT_GUARDED(&mt_comms_mutex);
      usable =
          mt_comms[i].creator == thread && settle(&mt_comms[i], result, thread->group_depth == 0);
    }
    if (usable) examine(thread, &mt_comms[i], nccl, true);
  }
}

void mt_ending_begin(struct mt_thread *thread, struct mt_comm *comm, enum mt_ending how) {
  MT_GUARDED(&mt_comms_mutex);
  mt_comm_record_end(thread, comm, how);
  if (how == MT_DESTROY || how == MT_ABORT) mt_comm_unbind(comm);
}

struct mt_comm *mt_comm_recognise(const void *handle) {
  struct mt_comm *known = mt_comm_find(handle);
  if (known || !handle) return known;
  MT_GUARDED(&mt_comms_mutex);
  struct mt_comm *awaited = NULL;
  int awaited_count = 0;
  for (int i = 0; !known && i < MT_LOAD(mt_comm_count); i++) {
    if (!mt_comms[i].out) continue;
    if (peek(mt_comms[i].out) == handle) known = &mt_comms[i];
    if (mt_comms[i].creator) continue;
    awaited = &mt_comms[i];
    awaited_count++;
  }
  if (!known && awaited_count == 1 && !awaited->held_by_plugin) known = awaited;
  if (known) mt_comm_bind(known, handle);
  return known;
}

static struct mt_comm *adopt(struct mt_thread *thread, const void *handle) {
  MT_GUARDED(&mt_comms_mutex);
  struct mt_comm *comm = mt_comm_search(handle);
  if (comm) return comm;
  if (plugin_has_unbound_comm()) {
    thread->stranger = handle;
    return NULL;
  }
  comm = mt_comm_allocate();
  if (!comm) return NULL;
  comm->held_by_preload = true;
  MT_STORE(comm->id, local_hash());
  mt_comm_bind(comm, handle);
  return comm;
}

struct mt_comm *mt_comm_first_use(struct mt_thread *thread, const void *handle, uintptr_t nccl) {
  if (!handle) return NULL;
  bool full = MT_LOAD(mt_comms_full);
  struct mt_comm *comm = full ? mt_comm_find(handle) : mt_comm_recognise(handle);
  if (!comm && !full) comm = adopt(thread, handle);
  if (comm && !thread->group_creates) examine(thread, comm, nccl, false);
  return comm;
}
