#include "plugin/operations.h"

#include "core/settings.h"
#include "core/unmatched.h"
#include "plugin/links.h"
#include "plugin/names.h"
#include "progress/progress.h"

static struct mt_operation described(struct mt_comm *comm, const struct mt_view *view) {
  return (struct mt_operation){
      .comm = comm,
      .count = view->count,
      .stream = view->stream,
      .send_buffer = view->send_buffer,
      .recv_buffer = view->recv_buffer,
      .peer =
          mt_kind_has_peer(view->kind) || mt_kind_has_root(view->kind) ? view->peer : MT_UNKNOWN,
      .reduction = MT_UNKNOWN,
      .data_type = view->data_type == MT_UNKNOWN_NAME ? MT_UNKNOWN : view->data_type,
      .kind = view->kind,
  };
}

static uint64_t record_new(struct mt_thread *thread, struct mt_operation *operation,
                           const struct mt_view *view, uint64_t now) {
  if (operation->kind >= MT_NO_KIND) return 0;
  if (!operation->comm) {
    if (view->context == mt_context_refused() && !view->captured) mt_record_refusal(thread, now);
    return 0;
  }
  operation->id = mt_new_id(thread, mt_comm_seat(operation->comm));
  mt_operation_record(thread, operation, now, now);
  return operation->id;
}

/* A P2pApi event has no peer, so its operation waits for the P2p event, under an id drawn now that
 * keeps the order of the calls. */
static uint64_t unintercepted_api(struct mt_thread *thread, struct mt_comm *comm,
                                  const struct mt_view *view, uint64_t now, uint64_t *span) {
  if (thread->stranger && comm) mt_context_claim_stranger(thread, comm);
  bool waits = view->type == MT_P2P_API;
  struct mt_template template = {described(comm, view), now, false};
  struct mt_operation *operation = &template.operation;
  operation->group = mt_unintercepted_group(thread, waits);
  operation->flags = view->captured ? MT_FLAG_CAPTURED : 0;
  if (waits) {
    operation->id = mt_new_id(thread, mt_comm_seat(comm));
  } else {
    record_new(thread, operation, view, now);
  }
  mt_progress_add_unintercepted(thread, operation);
  *span = mt_new_id(thread, mt_comm_seat(comm));
  if (waits || view->captured) mt_template_put(*span, view->captured, &template);
  return waits ? 0 : operation->id;
}

uint64_t mt_operation_of_api(struct mt_thread *thread, struct mt_comm *comm,
                             const struct mt_view *view, uint64_t now, uint64_t *span) {
  struct mt_operation *intercepted = thread->operation;
  if (!intercepted) return unintercepted_api(thread, comm, view, now, span);
  *span = mt_new_id(thread, mt_id_seat(intercepted->id));
  if (view->captured) mt_template_put(*span, true, &(struct mt_template){*intercepted, now, false});
  return intercepted->id;
}

/*
 * A captured plan with proxy work is reported at each replay, and one without only at its capture.
 * That report comes inside the capturing call, or for a non-blocking communicator just after it.
 */
static bool reports_capture(const struct mt_thread *thread, const struct mt_comm *comm,
                            bool launched) {
  if (thread->capturing) return true;
  return !launched && comm && MT_LOAD(comm->nonblocking) && MT_LOAD(comm->nodes) == 1 &&
         !(mt_settings.mask & 1 << MT_KERNEL_CH);
}

static uint64_t replay(struct mt_thread *thread, struct mt_comm *comm, const struct mt_view *view,
                       uint64_t now) {
  struct mt_template template = {described(comm, view), now, true};
  struct mt_operation *operation = &template.operation;
  mt_template_launch(mt_handle_id(view->parent), true, &template);
  bool intercepted = operation->flags & MT_FLAG_PRELOAD;
  bool peer_known = intercepted || view->type != MT_P2P;
  if (reports_capture(thread, comm, template.launched)) {
    if (!peer_known) mt_graph_learn_peer(operation->id, view->peer);
    return peer_known ? operation->id : 0;
  }
  if (comm && MT_LOAD(comm->progress.replays_counted)) return 0;

  uint64_t captured = operation->id;
  bool composite = mt_kind_is_composite(operation->kind);
  for (unsigned i = 0; composite && i < thread->replay_count && i < MT_REPLAYS_REMEMBERED; i++) {
    if (thread->replays[i].captured == captured) return thread->replays[i].replay;
  }
  if (!peer_known) operation->peer = view->peer;
  if (!intercepted) {
    operation->send_buffer = view->send_buffer;
    operation->recv_buffer = view->recv_buffer;
  }
  if (!intercepted || mt_comm_id(operation->comm) != mt_comm_id(comm)) operation->comm = comm;
  operation->flags = MT_FLAG_REPLAY | (operation->flags & MT_FLAG_BCAST);
  if (operation->group && !thread->plan) thread->plan = mt_new_id(thread, mt_comm_seat(comm));
  if (operation->group) operation->group = thread->plan;
  uint64_t id = record_new(thread, operation, view, now);
  if (composite) {
    unsigned place = thread->replay_count++ % MT_REPLAYS_REMEMBERED;
    thread->replays[place].captured = captured;
    thread->replays[place].replay = id;
  }
  return id;
}

static uint64_t unintercepted_p2p(struct mt_thread *thread, struct mt_comm *comm,
                                  const struct mt_view *view, uint64_t now) {
  struct mt_operation operation = described(comm, view);
  struct mt_template call;
  if (!comm || operation.kind >= MT_NO_KIND ||
      !mt_template_launch(mt_handle_id(view->parent), false, &call)) {
    return record_new(thread, &operation, view, now);
  }
  if (call.launched) return 0;
  operation.id = call.operation.id;
  operation.count = call.operation.count;
  operation.data_type = call.operation.data_type;
  operation.stream = call.operation.stream;
  operation.group = call.operation.group;
  mt_operation_record(thread, &operation, call.entered, now);
  return operation.id;
}

static uint64_t without_api_events(struct mt_thread *thread, struct mt_comm **comm,
                                   const struct mt_view *view, uint64_t now) {
  struct mt_operation operation = described(*comm, view);
  const struct mt_operation *intercepted = thread->operation;
  bool matched = true;
  if (intercepted) { /* a lone call, launching now */
    operation = *intercepted;
    mt_unmatched_withdraw(&operation);
  } else {
    matched = mt_unmatched_take(&operation);
  }
  struct mt_context *context = *comm ? NULL : mt_context(view->context);
  if (context) *comm = mt_context_resolve(thread, context, operation.comm, &view->facts);
  if (matched) return operation.id;
  if (thread->stranger && *comm) mt_context_claim_stranger(thread, *comm);
  operation.comm = *comm;
  operation.group = mt_handle_id(view->parent);
  return record_new(thread, &operation, view, now);
}

uint64_t mt_operation_of_task(struct mt_thread *thread, struct mt_comm **comm,
                              const struct mt_view *view, uint64_t now) {
  if (MT_UNLIKELY(!view->has_api_events)) return without_api_events(thread, comm, view, now);
  if (MT_UNLIKELY(mt_handle_captured(view->parent))) return replay(thread, *comm, view, now);
  uint64_t parent = mt_handle_id(view->parent);
  uint64_t operation = mt_link_get(view->parent);
  if (operation || view->type != MT_P2P || !parent) return operation;
  /* Its API span waits for the peer, or a very large group has overwritten the link. Then the
   * preload has recorded the call only if it sees the launch, or leaves that to NCCL's thread. */
  bool waiting = MT_LOAD(mt_link_of(parent)->span) == parent ||
                 !(thread->inside || (*comm && MT_LOAD((*comm)->nonblocking)));
  return waiting ? unintercepted_p2p(thread, *comm, view, now) : 0;
}
