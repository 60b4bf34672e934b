#include "plugin/events.h"

#include "core/settings.h"
#include "plugin/abi.h"
#include "plugin/links.h"
#include "plugin/operations.h"

/* io.megatrace.record.SpanDecoder mirrors these. */

/* Any span. What follows it depends on the type. */
MT_RECORD span_record {
  struct mt_head head;
  uint64_t parent;
  uint64_t comm;
  uint64_t operation;
  uint8_t type;
  uint8_t kind;
  uint8_t data_type;
  uint8_t captured;
};

/* Three short forms keep an ordinary operation near 300 bytes. Two of them lean on the lane's last
 * operation record for all that they leave out. */
MT_RECORD group_api_record {
  struct mt_head head;
  uint64_t comm;
  int16_t depth;
  int16_t captured;
};

MT_RECORD short_api_record {
  struct mt_head head;
  uint64_t parent;
};

MT_RECORD short_coll_record {
  struct mt_head head;
  uint64_t parent;
  uint32_t seq;
  int32_t plan;
};

MT_RECORD state_record {
  struct mt_head head;
  uint64_t value;
  int32_t state;
};

static const struct {
  uint8_t wide;
  uint8_t narrow;
} field_counts[MT_SPAN_TYPES] = {
    [MT_COLL] = {4, 2},       [MT_P2P] = {2, 2},       [MT_PROXY_OP] = {1, 4},
    [MT_PROXY_STEP] = {0, 1}, [MT_KERNEL_CH] = {1, 1}, [MT_NET_PLUGIN] = {1, 0},
    [MT_COLL_API] = {2, 1},   [MT_P2P_API] = {2, 1},   [MT_KERNEL_LAUNCH] = {1, 0},
    [MT_CE_COLL] = {2, 3},    [MT_CE_SYNC] = {0, 2},   [MT_CE_BATCH] = {1, 2},
};

struct span {
  uint64_t id;
  uint64_t parent;
  uint64_t comm;
  uint64_t operation;
  uint64_t ticks;
};

/* At `calls` and `gpu`, what NCCL sends unasked is recorded only if it is an ancestor. */
static bool frugal(void) {
  return !(mt_settings.mask & ~MT_MASK_GPU);
}

/* Whether the event says nothing that the intercepted call's record does not. */
static bool repeats_call(const struct mt_thread *thread, const struct mt_view *view,
                         uint64_t operation) {
  const struct mt_operation *call = thread->operation;
  if (!call || call->id != operation || thread->writer->lane.last_operation != operation)
    return false;
  int root = call->peer == MT_UNKNOWN ? 0 : call->peer;
  bool same = call->kind == view->kind && call->count == view->count &&
              call->data_type == view->data_type && root == view->peer && !view->captured;
  if (view->type == MT_COLL_API) return same && call->stream == view->stream;
  return view->type == MT_COLL && same && view->wide[0] <= UINT32_MAX &&
         call->send_buffer == view->send_buffer && call->recv_buffer == view->recv_buffer;
}

static size_t fill_short(void *space, const struct mt_view *view, const struct span *span) {
  if (view->type == MT_COLL_API) {
    struct short_api_record *record = space;
    mt_head_fill(&record->head, 'a', sizeof *record, span->id, span->ticks);
    record->parent = span->parent;
    return sizeof *record;
  }
  struct short_coll_record *record = space;
  mt_head_fill(&record->head, 'l', sizeof *record, span->id, span->ticks);
  record->parent = span->parent;
  record->seq = (uint32_t)view->wide[0];
  record->plan = view->narrow[1];
  return sizeof *record;
}

static size_t fill_long(struct span_record *record, const struct mt_view *view,
                        const struct span *span) {
  size_t wide = field_counts[view->type].wide * sizeof view->wide[0];
  size_t size = sizeof *record + wide + field_counts[view->type].narrow * sizeof view->narrow[0];
  mt_head_fill(&record->head, 's', size, span->id, span->ticks);
  record->parent = span->parent;
  record->comm = span->comm;
  record->operation = span->operation;
  record->type = (uint8_t)view->type;
  record->kind = view->kind;
  record->data_type = view->data_type;
  record->captured = view->captured;
  char *fields = (char *)(record + 1);
  for (int i = 0; i < field_counts[view->type].wide; i++)
    memcpy(fields + 8L * i, &view->wide[i], 8);
  for (int i = 0; i < field_counts[view->type].narrow; i++)
    memcpy(fields + wide + 4L * i, &view->narrow[i], 4);
  return size;
}

static void record_span(struct mt_thread *thread, const struct mt_view *view,
                        const struct span *span) {
  void *space = mt_reserve(
      thread, sizeof(struct span_record) + sizeof view->wide + sizeof view->narrow, span->ticks);
  size_t size = repeats_call(thread, view, span->operation) ? fill_short(space, view, span)
                                                            : fill_long(space, view, span);
  mt_commit(thread, space, size, MT_KEEP_NOWHERE);
}

static void *start_group_api(struct mt_thread *thread, const struct mt_comm *comm,
                             const struct mt_view *view) {
  if (view->captured && thread->operation) mt_operation_was_captured(thread, thread->operation);
  uint64_t now = mt_ticks();
  thread->group_api = mt_new_id(thread, mt_comm_seat(comm));
  thread->group_api_explicit = view->narrow[0] > 1;
  thread->capturing = view->captured;
  struct group_api_record *record = mt_reserve(thread, sizeof *record, now);
  mt_head_fill(&record->head, 'p', sizeof *record, thread->group_api, now);
  record->comm = mt_comm_id(comm);
  record->depth = (int16_t)view->narrow[0];
  record->captured = view->captured;
  mt_commit(thread, record, sizeof *record, MT_KEEP_NOWHERE);
  return mt_handle(thread->group_api, false);
}

/* Under PXN a proxy runs other processes' operations, and hands us their context and parent. */
static bool is_foreign(const struct mt_view *view) {
  return !mt_context_is_ours(view->context) ||
         (view->type == MT_PROXY_OP && view->narrow[0] != mt_settings.pid);
}

void *mt_span_start(struct mt_thread *thread, const struct mt_view *view) {
  if (view->type == MT_GROUP) {
    thread->plan = 0;
    thread->replay_count = 0;
    if (view->has_api_events && frugal()) return NULL;
  }
  bool foreign = is_foreign(view);
  struct mt_context *context = foreign ? NULL : mt_context(view->context);
  struct mt_comm *comm = context ? MT_LOAD(context->comm) : NULL;
  if (view->type == MT_GROUP_API) return start_group_api(thread, comm, view);

  /* The steps of a foreign operation do descend from a span of ours. */
  bool orphan = foreign && view->type != MT_PROXY_STEP && view->type != MT_NET_PLUGIN;
  struct span span = {.parent = orphan ? 0 : mt_handle_id(view->parent), .ticks = mt_ticks()};
  bool api = view->type == MT_COLL_API || view->type == MT_P2P_API;
  bool task = view->type == MT_COLL || view->type == MT_P2P || view->type == MT_CE_COLL;
  if (api) {
    span.operation = mt_operation_of_api(thread, comm, view, span.ticks, &span.id);
  } else {
    if (task) span.operation = mt_operation_of_task(thread, &comm, view, span.ticks);
    if (view->type == MT_KERNEL_CH || view->type == MT_PROXY_OP)
      span.operation = mt_link_get(span.parent);
    span.id =
        mt_new_id(thread, comm || !span.parent ? mt_comm_seat(comm) : mt_id_seat(span.parent));
  }
  if (api || task) mt_link_set(span.id, span.operation);
  span.comm = mt_comm_id(comm);
  record_span(thread, view, &span);
  return mt_handle(span.id, api && view->captured);
}

void mt_span_state(const void *handle, int state, uint64_t value) {
  if ((state == ABI_GROUP_START_STOP || state == ABI_GROUP_END_START) && frugal()) return;
  struct mt_thread *thread = handle ? mt_thread() : NULL;
  uint64_t id = thread ? mt_handle_id(handle) : 0;
  if (!id) return;
  uint64_t now = mt_ticks();
  struct state_record *record = mt_reserve(thread, sizeof *record, now);
  mt_head_fill(&record->head, 'u', sizeof *record, id, now);
  record->value = value;
  record->state = state;
  mt_commit(thread, record, sizeof *record, MT_KEEP_NOWHERE);
}

void mt_span_stop(const void *handle) {
  struct mt_thread *thread = handle ? mt_thread() : NULL;
  uint64_t id = thread ? mt_handle_id(handle) : 0;
  if (!id) return;
  if (id == thread->group_api) thread->capturing = false;
  mt_record_bare(thread, 'e', id, MT_KEEP_NOWHERE);
}
