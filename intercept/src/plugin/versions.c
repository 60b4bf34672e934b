/* The exported profiler interfaces. Each adapts NCCL's layouts to struct mt_view, and no more. */
#include <stdio.h>

#include "base/guard.h"
#include "core/instance.h"
#include "core/nccl.h"
#include "core/recorder.h"
#include "core/seats.h"
#include "core/settings.h"
#include "core/unmatched.h"
#include "plugin/abi.h"
#include "plugin/events.h"
#include "plugin/links.h"
#include "plugin/names.h"
#include "plugin/quick.h"
#include "queue/store.h"

/* RCCL's timer counts ticks of a rate that it does not tell, so it is passed on as no timer. */
MT_INLINE bool has_timer(int version) {
  return version >= 4 && !mt_nccl_is_rccl();
}

MT_INLINE void view_call(struct mt_view *view, const char *function, size_t count,
                         const char *data_type, int peer) {
  view->kind = mt_name(MT_FUNCTIONS, function);
  view->data_type = mt_name(MT_DATA_TYPES, data_type);
  view->count = count;
  view->narrow[0] = view->peer = peer;
}

MT_INLINE void view_collective(struct mt_view *view, const struct abi_collective *what) {
  view_call(view, what->function, what->count, what->data_type, what->root);
  view->send_buffer = what->send_buffer;
  view->recv_buffer = what->recv_buffer;
  view->wide[0] = what->seq;
  view->wide[1] = what->count;
  view->wide[2] = (uintptr_t)what->send_buffer;
  view->wide[3] = (uintptr_t)what->recv_buffer;
}

MT_INLINE void view_coll(struct mt_view *view, const struct abi_descriptor *d, int version) {
  const struct abi_plan *how = &d->coll.how;
  if (version < 4) how = version == 2 ? &d->coll_v2.how : &d->coll_v3.how;
  view_collective(view, version < 4 ? &d->coll_v3.what : &d->coll.what);
  view->narrow[1] = (int32_t)mt_plan(how, mt_name(MT_ALGORITHMS, how->algorithm),
                                     mt_name(MT_PROTOCOLS, how->protocol));
}

MT_INLINE void view_p2p(struct mt_view *view, const struct abi_descriptor *d, int version) {
  const struct abi_p2p *what = version < 4 ? &d->p2p_v2.what : &d->p2p;
  view_call(view, what->function, what->count, what->data_type, what->peer);
  *(view->kind == MT_RECV ? &view->recv_buffer : &view->send_buffer) = what->buffer;
  view->wide[0] = (uintptr_t)what->buffer;
  view->wide[1] = what->count;
  view->narrow[1] = version < 4 ? MT_UNKNOWN : what->channels;
}

MT_INLINE void view_api(struct mt_view *view, const void *stream, bool captured) {
  view->stream = stream;
  view->captured = captured;
  view->wide[0] = view->count;
  view->wide[1] = (uintptr_t)stream;
}

MT_INLINE void view_proxy_op(struct mt_view *view, const struct abi_descriptor *d) {
  view->wide[0] = d->proxy_op.channel | (uint64_t)(d->proxy_op.sends != 0) << 8;
  view->narrow[0] = d->proxy_op.pid;
  view->narrow[1] = d->proxy_op.peer;
  view->narrow[2] = d->proxy_op.steps;
  view->narrow[3] = d->proxy_op.chunk_size;
}

MT_INLINE void view_copy_engine(struct mt_view *view, const struct abi_descriptor *d) {
  if (view->type == MT_CE_COLL) {
    view_collective(view, &d->ce_coll.what);
    view->narrow[1] = (int32_t)d->ce_coll.batch_size;
    view->narrow[2] = (int32_t)d->ce_coll.batches;
  } else if (view->type == MT_CE_SYNC) {
    view->narrow[0] = d->ce_sync.complete;
    view->narrow[1] = d->ce_sync.ranks;
  } else {
    view->wide[0] = d->ce_batch.bytes;
    view->narrow[0] = d->ce_batch.operations;
    view->narrow[1] = d->ce_batch.intra_sync;
  }
}

MT_INLINE void view_fields(struct mt_view *view, const struct abi_descriptor *d, int version) {
  switch (view->type) {
    case MT_COLL:
      view_coll(view, d, version);
      break;
    case MT_P2P:
      view_p2p(view, d, version);
      break;
    case MT_PROXY_OP:
      view_proxy_op(view, d);
      break;
    case MT_PROXY_STEP:
      view->narrow[0] = d->proxy_step.step;
      break;
    case MT_KERNEL_CH:
      view->wide[0] = has_timer(version) ? d->kernel.timer : 0;
      view->narrow[0] = d->kernel.channel;
      break;
    case MT_NET_PLUGIN:
      view->wide[0] = (uint64_t)d->net.id;
      break;
    case MT_GROUP_API:
      view->captured = d->group_api.captured;
      view->narrow[0] = d->group_api.depth;
      break;
    case MT_COLL_API:
      view_call(view, d->coll_api.function, d->coll_api.count, d->coll_api.data_type,
                d->coll_api.root);
      view_api(view, d->coll_api.stream, d->coll_api.captured);
      break;
    case MT_P2P_API:
      view_call(view, d->p2p_api.function, d->p2p_api.count, d->p2p_api.data_type, MT_UNKNOWN);
      view_api(view, d->p2p_api.stream, d->p2p_api.captured);
      break;
    case MT_KERNEL_LAUNCH:
      view->wide[0] = (uintptr_t)d->launch.stream;
      break;
    case MT_CE_COLL:
    case MT_CE_SYNC:
    case MT_CE_BATCH:
      view_copy_engine(view, d);
      break;
    default:
      break;
  }
}

/* The event types that an interface version has. */
MT_INLINE int known_types(int version) {
  if (version == 2) return (1 << MT_KERNEL_CH) - 1;
  if (version < 5) return (1 << MT_GROUP_API) - 1;
  return version == 5 ? (1 << MT_CE_COLL) - 1 : MT_MASK_ALL;
}

static MT_APART int start_any(void *context, void **handle, const struct abi_descriptor *d,
                              int version) {
  *handle = NULL;
  if (!MT_LOAD(mt_links)) return 0;
  uint64_t bit = version < 5 ? d->type.narrow : d->type.wide;
  struct mt_thread *thread = mt_thread();
  if (!thread || (bit & (bit - 1)) || !(bit & (uint64_t)known_types(version))) return 0;

  /* Fields that the type does not have stay unset: clearing them all shows in the measurements. */
  struct mt_view view;
  view.type = (enum mt_span_type)__builtin_ctzll(bit);
  view.has_api_events = version >= 5;
  view.captured = false;
  view.context = context;
  view.parent = d->parent;
  view.stream = view.send_buffer = view.recv_buffer = NULL;
  view.count = 0;
  view.peer = view.kind = view.data_type = 0;
  view_fields(&view, d, version);
  if (version < 5) {
    view.facts = (struct mt_comm_facts){NULL, 0, MT_UNKNOWN, MT_UNKNOWN, d->rank};
    if (version < 4 && (view.type == MT_COLL || view.type == MT_P2P))
      view.facts.hash = d->coll_v3.comm.hash;
  }
  *handle = mt_span_start(thread, &view);
  return 0;
}

/* A function for each quick way, so that none pays for the registers that another needs. */
#define START_QUICKLY(name, attempt)                                                   \
  static MT_HOT int name(void *context, void **handle, const struct abi_descriptor *d, \
                         int version) {                                                \
    return MT_LIKELY(attempt) ? 0 : start_any(context, handle, d, version);            \
  }
START_QUICKLY(start_intercepted_group_api, mt_quick_intercepted_group_api(handle, d))
START_QUICKLY(start_intercepted_api, mt_quick_intercepted_api(handle, d))
START_QUICKLY(start_group_api, mt_quick_group_api(context, handle, d))
START_QUICKLY(start_api, mt_quick_api(context, handle, d))
START_QUICKLY(start_coll, mt_quick_coll(handle, d))

MT_INLINE int start_current(void *context, void **handle, const struct abi_descriptor *d,
                            int version) {
  uint64_t bit = MT_LIKELY(mt_frugal()) ? d->type.wide : 0;
  if (bit == 1 << MT_COLL) return start_coll(context, handle, d, version);
  if (bit == 1 << MT_GROUP && mt_quick_group(handle)) return 0;
  bool intercepted = mt_this_thread && mt_this_thread->operation;
  if (bit == 1 << MT_GROUP_API)
    return (intercepted ? start_intercepted_group_api : start_group_api)(context, handle, d,
                                                                         version);
  if (bit == 1 << MT_COLL_API)
    return (intercepted ? start_intercepted_api : start_api)(context, handle, d, version);
  return start_any(context, handle, d, version);
}

static MT_APART int change_any(void *handle, int state, const union abi_state_argument *argument,
                               int version) {
  bool step = (state >= ABI_FIRST_STEP_STATE && state <= ABI_LAST_STEP_STATE) ||
              state == ABI_SEND_PEER_WAIT;
  bool wide = version < 4 ? state >= 0 && state <= ABI_LAST_OLD_PROXY_OP_STATE
                          : step || (state == ABI_KERNEL_STOP && has_timer(version));
  uint64_t value = 0;
  if (argument && wide) value = argument->wide;
  if (argument && (state == ABI_APPEND || state == ABI_APPEND_END))
    value = (uint64_t)argument->appended;
  mt_span_state(handle, state, value);
  return 0;
}

static MT_HOT int begin_launch(void *handle, int state, const union abi_state_argument *argument,
                               int version) {
  mt_progress_group_ending(mt_this_thread);
  return MT_LIKELY(mt_frugal()) ? 0 : change_any(handle, state, argument, version);
}

MT_INLINE int change_state(void *handle, int state, const union abi_state_argument *argument,
                           int version) {
  if (state == ABI_GROUP_END_START && mt_progress_launch_is_due(mt_this_thread))
    return begin_launch(handle, state, argument, version);
  bool unwanted = (state == ABI_GROUP_START_STOP || state == ABI_GROUP_END_START) && mt_frugal();
  return MT_LIKELY(unwanted) ? 0 : change_any(handle, state, argument, version);
}

static void start_progress(struct mt_thread *thread, struct mt_comm *comm, int version) {
  if (comm && (version >= 5 || comm == thread->creating)) {
    mt_progress_comm_made(thread, comm);
  } else if (version < 5 && !MT_LOAD(mt_progress_on)) {
    mt_progress_without_streams(thread, comm);
  }
}

/* NCCL copes badly with a failed init and with a NULL context, so it never sees either. */
static int init(void **context, int *mask, const struct mt_comm_facts *facts, int version) {
  struct mt_thread *thread = mt_recorder_start() ? mt_thread() : NULL;
  int wanted = 0;
  if (thread) {
    MT_GUARDED(&mt_comms_mutex);
    if (mt_links_start()) wanted = mt_settings.mask & known_types(version);
    mt_seats_set_fact(&mt_control->mask, wanted);
    mt_names_forget();
    if (version < 5) MT_STORE(mt_unmatched_needed, true);
  }
  if (mask) __atomic_store_n(mask, wanted, __ATOMIC_RELAXED);
  if (thread) mt_nccl_plugin_loaded(version, mask);
  if (context) *context = thread ? mt_context_open(thread, facts) : mt_as_pointer(1);
  if (context && thread) start_progress(thread, mt_quick_comm(*context), version);
  return 0;
}

static MT_APART int stop_any(void *handle) {
  mt_span_stop(handle);
  return 0;
}

static MT_HOT int stop(void *handle) {
  if ((uintptr_t)handle & MT_SETTLED_HANDLE) return 0;
  return MT_LIKELY(mt_quick_stop(handle)) ? 0 : stop_any(handle);
}

static int finalize(void *context) {
  struct mt_thread *thread = mt_recorder_state() == MT_RECORDING ? mt_thread() : NULL;
  struct mt_comm *comm = thread ? mt_quick_comm(context) : NULL;
  if (comm) mt_progress_comm_ends(comm);
  if (thread) mt_context_close(thread, context);
  return 0;
}

// clang-format off
#define INIT_v2(version)                                                                       \
  static int init_##version(void **context, int *mask) { return init(context, mask, NULL, version); }
#define INIT_v4(version)                                                                       \
  static int init_##version(void **context, int *mask, const char *name, uint64_t hash,        \
                            int nodes, int size, int rank, void *logger) {                     \
    (void)logger;                                                                              \
    return init(context, mask, &(struct mt_comm_facts){name, hash, nodes, size, rank}, version); \
  }
#define INIT_v5(version)                                                                       \
  static int init_##version(void **context, uint64_t hash, int *mask, const char *name,        \
                            int nodes, int size, int rank, void *logger) {                     \
    (void)logger;                                                                              \
    return init(context, mask, &(struct mt_comm_facts){name, hash, nodes, size, rank}, version); \
  }

#define INTERFACE(version, form)                                                               \
  INIT_##form(version)                                                                         \
  static MT_HOT int start_##version(void *context, void **handle,                              \
                                    const struct abi_descriptor *d) {                          \
    return ((version) < 5 ? start_any : start_current)(context, handle, d, version);           \
  }                                                                                            \
  static MT_HOT int state_##version(void *handle, int state,                                   \
                                    const union abi_state_argument *argument) {                \
    return change_state(handle, state, argument, version);                                     \
  }                                                                                            \
  MT_EXPORT struct abi_profiler ncclProfiler_v##version = {                                    \
      "Megatrace", {.form = init_##version}, start_##version, stop, state_##version, finalize};

INTERFACE(2, v2)
INTERFACE(3, v2)
INTERFACE(4, v4)
INTERFACE(5, v5)
INTERFACE(6, v5)
INTERFACE(7, v5) /* it only appends fields */
// clang-format on

/* With libncclprof.so preloaded and libmegatrace.so named as the plugin, one copy must do both. */
__attribute__((constructor)) static void defer_to_first_copy(void) {
  struct abi_profiler *own[] = {&ncclProfiler_v2, &ncclProfiler_v3, &ncclProfiler_v4,
                                &ncclProfiler_v5, &ncclProfiler_v6, &ncclProfiler_v7};
  if (mt_recorder_state() != MT_OFF || !mt_instance_is_second()) return;
  for (size_t i = 0; i < MT_COUNT(own); i++) {
    char name[32];
    snprintf(name, sizeof name, "ncclProfiler_v%zu", i + 2);
    const struct abi_profiler *first = mt_global_symbol(name);
    if (first) *own[i] = *first;
  }
}
