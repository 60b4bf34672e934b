#include "plugin/events.h"

#include "core/recorder.h"
#include "core/settings.h"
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
    [MT_GROUP_API] = {0, 1},  [MT_CE_COLL] = {2, 3},   [MT_CE_SYNC] = {0, 2},
    [MT_CE_BATCH] = {1, 2},
};

struct span {
  uint64_t id;
  uint64_t parent;
  uint64_t comm;
  uint64_t operation;
  uint64_t ticks;
};

static void record_span(struct mt_thread *thread, const struct mt_view *view,
                        const struct span *span) {
  size_t wide = field_counts[view->type].wide * sizeof view->wide[0];
  size_t narrow = field_counts[view->type].narrow * sizeof view->narrow[0];
  size_t size = sizeof(struct span_record) + wide + narrow;
  struct span_record *record = mt_reserve(thread, size, span->ticks);
  mt_head_fill(&record->head, 's', size, span->id, span->ticks);
  record->parent = span->parent;
  record->comm = span->comm;
  record->operation = span->operation;
  record->type = (uint8_t)view->type;
  record->kind = view->kind;
  record->data_type = view->data_type;
  record->captured = view->captured;
  char *fields = (char *)(record + 1);
  for (size_t at = 0; at < wide; at += 8) memcpy(fields + at, &view->wide[at / 8], 8);
  for (size_t at = 0; at < narrow; at += 4) memcpy(fields + wide + at, &view->narrow[at / 4], 4);
  mt_commit(thread, record, size, MT_KEEP_NOWHERE);
}

/* Under PXN a proxy runs other processes' operations, and hands us their context and parent. */
static bool is_foreign(const struct mt_view *view) {
  return !mt_context_is_ours(view->context) ||
         (view->type == MT_PROXY_OP && view->narrow[0] != mt_settings.pid);
}

/* A context may have been paired with a sibling's communicator, so it is asked last. */
static unsigned seat_of(const struct mt_thread *thread, const struct mt_comm *comm,
                        const struct span *span) {
  if (span->operation) return mt_id_seat(span->operation);
  if (span->parent) return mt_id_seat(span->parent);
  return thread->operation ? mt_id_seat(thread->operation->id) : mt_comm_seat(comm);
}

void *mt_span_start(struct mt_thread *thread, const struct mt_view *view) {
  if (view->type == MT_GROUP) {
    mt_plan_begin(thread);
    if (view->has_api_events && mt_frugal()) return NULL;
  }
  bool foreign = is_foreign(view);
  struct mt_context *context = foreign ? NULL : mt_context(view->context);
  struct mt_comm *comm = context ? MT_LOAD(context->comm) : NULL;
  /* First, so that the daemon need not look far past the operation to learn of it. */
  if (view->captured && thread->operation) mt_operation_was_captured(thread, thread->operation);

  /* The steps of a foreign operation do descend from a span of ours. */
  bool orphan = foreign && view->type != MT_PROXY_STEP && view->type != MT_NET_PLUGIN;
  struct span span = {.parent = orphan ? 0 : mt_handle_id(view->parent), .ticks = mt_ticks()};
  bool api = view->type == MT_COLL_API || view->type == MT_P2P_API;
  bool task = view->type == MT_COLL || view->type == MT_P2P || view->type == MT_CE_COLL;
  if (api) {
    span.operation = mt_operation_of_api(thread, comm, view, span.ticks, &span.id);
  } else {
    if (task) span.operation = mt_operation_of_task(thread, &comm, view, span.ticks);
    if (span.parent && (view->type == MT_KERNEL_CH || view->type == MT_PROXY_OP))
      span.operation = mt_link_get(view->parent);
    span.id = mt_new_id(thread, seat_of(thread, comm, &span));
  }
  if (api || task) mt_link_set(span.id, span.operation);
  if (view->type == MT_GROUP_API)
    mt_group_api_begin(thread, span.id, view->narrow[0], view->captured);
  span.comm = mt_comm_id(comm);
  record_span(thread, view, &span);
  return mt_handle(span.id, api && view->captured ? MT_CAPTURED_HANDLE : 0);
}

void mt_span_state(const void *handle, int state, uint64_t value) {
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
  mt_progress_span_stops(thread, id);
}
