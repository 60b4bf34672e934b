#include "progress/launches.h"

#include "progress/status.h"
#include "progress/watcher.h"
#include "queue/store.h"

/*
 * A thread earns a mark every STEP_NANOS, and can save up BURST. In a tight loop the driver's code
 * is cold at each mark, so one that follows many unmarked launches is charged up to DEAREST steps.
 */
enum { STEP_NANOS = 450000, BURST = 2048, SKIPS_A_STEP = 32, DEAREST = 10 };

/* No stream that the watcher would ask. */
#define NO_STREAM MT_PER_THREAD_STREAM

void mt_pending_add_further(struct mt_pending *pending, struct mt_comm *comm, const void *stream,
                            uint64_t id) {
  bool known = false;
  for (struct mt_part *part = pending->parts; part < pending->parts + pending->count; part++) {
    if (part->comm != comm) continue;
    part->last = id;
    known |= part->stream == stream;
  }
  if (known) return;
  struct mt_part part = {comm, stream, id, id, NULL};
  if (pending->count < MT_MOST_PARTS) {
    pending->parts[pending->count++] = part;
  } else {
    pending->overflowed = true;
    mt_part_is_tail(&part, NO_STREAM, mt_ticks());
  }
}

static void charge(struct mt_budget *budget, uint64_t now, unsigned marks) {
  uint64_t step = mt_ticks_in(STEP_NANOS);
  uint64_t price = step + budget->skipped * step / SKIPS_A_STEP;
  if (price > DEAREST * step) price = DEAREST * step;
  if (now - budget->next_mark > BURST * step) budget->next_mark = now - BURST * step;
  budget->next_mark += marks * price;
  budget->skipped = 0;
}

/* To NCCL a default stream is that of the communicator's GPU, whichever GPU is current. */
static bool is_nccl_default(const struct mt_pending *pending, const struct mt_part *part) {
  return mt_stream_is_default(part->stream) && !(pending->flags & MT_OF_GRAPH);
}

static bool is_on_other_gpu(const struct mt_part *part) {
  int ordinal = MT_LOAD(mt_control->seats[mt_id_seat(part->first)].device) - 1;
  int wanted;
  int current;
  return ordinal >= 0 && (mt_driver.device(&wanted, ordinal) ||
                          mt_driver.context_device(&current) || current != wanted);
}

/* Leaves the context NULL if the part is not to be marked. */
static int find_context(const struct mt_pending *pending, const struct mt_part *part,
                        void **context, bool *capturing) {
  void *graph;
  if (is_nccl_default(pending, part)) {
    *context = MT_LOAD(part->comm->progress.context);
    return *context || is_on_other_gpu(part) ? 0 : mt_driver.current_context(context);
  }
  int result = mt_driver_capture(part->stream, capturing, &graph);
  return result || *capturing ? result : mt_driver.stream_context(part->stream, context);
}

static int record_event(const struct mt_bracket *bracket, void *event, const void *stream) {
  bool pushed;
  int result = mt_driver_enter(bracket->life.context, &pushed);
  if (!result) result = mt_driver.record_event(event, stream);
  mt_driver_leave(pushed);
  if (result) mt_life_fail(&bracket->life, result);
  return result;
}

/* Gives the part a bracket, and puts its first mark on the stream. */
static int open_bracket(const struct mt_pending *pending, struct mt_part *part, bool *capturing) {
  void *context = NULL;
  void *graph;
  bool pushed;
  int result = find_context(pending, part, &context, capturing);
  if (result || !context) return result;
  result = mt_driver_enter(context, &pushed);
  if (!result && is_nccl_default(pending, part))
    result = mt_driver_capture(part->stream, capturing, &graph);
  if (!result && !*capturing) result = mt_bracket_take(context, &part->bracket);
  if (part->bracket) {
    part->bracket->comm_id = mt_comm_id(part->comm);
    result = record_event(part->bracket, part->bracket->reached, part->stream);
  }
  mt_driver_leave(pushed);
  return result;
}

static void unmark(struct mt_pending *pending) {
  for (struct mt_part *part = pending->parts; part < pending->parts + pending->count; part++) {
    if (part->bracket) mt_bracket_give_back(part->bracket);
    part->bracket = NULL;
  }
  pending->marked = false;
}

void mt_pending_mark(struct mt_thread *thread, struct mt_pending *pending) {
  charge(&thread->budget, pending->began, pending->count);
  pending->marked = true;
  for (struct mt_part *part = pending->parts; part < pending->parts + pending->count; part++) {
    bool capturing = false;
    int result = open_bracket(pending, part, &capturing);
    if (result) mt_status_tell_error(thread, mt_id_seat(part->first), result);
    if (!result && part->bracket) continue;
    unmark(pending);
    if (capturing) pending->began = pending->count = 0; /* nothing is launched */
    return;
  }
}

static bool close_brackets(struct mt_thread *thread, const struct mt_pending *pending,
                           bool launched) {
  for (int i = 0; i < pending->count; i++) {
    const struct mt_part *part = &pending->parts[i];
    if (!part->bracket) return false; /* it joined a group that no wrapper saw begin */
    int result = launched ? record_event(part->bracket, part->bracket->done, part->stream) : 0;
    if (!result) continue;
    mt_status_tell_error(thread, mt_id_seat(part->first), result);
    return false;
  }
  return !pending->overflowed;
}

/* Hands the watcher the part, together with the later parts on its communicator. */
static void hand_over(struct mt_thread *thread, struct mt_pending *pending, struct mt_part *part,
                      bool launched) {
  struct mt_bracket *launch = part->bracket;
  for (struct mt_part *later = part + 1; later < pending->parts + pending->count; later++) {
    if (later->comm != part->comm) continue;
    later->bracket->sibling = launch->sibling;
    launch->sibling = later->bracket;
    later->bracket = NULL;
  }
  launch->comm = part->comm;
  launch->first = part->first;
  launch->last = part->last;
  launch->stream = part->stream;
  launch->began = pending->began;
  launch->gap_at = MT_LOAD(part->comm->progress.tail_at);
  launch->flags = pending->flags | (launched ? 0 : MT_OPEN_ENDED);
  mt_part_is_tail(part, NO_STREAM, launched ? 0 : pending->began);
  /* One graph may span several GPUs. */
  int device = pending->flags & MT_OF_GRAPH ? MT_UNKNOWN : launch->device;
  mt_status_tell(thread, mt_id_seat(part->first), MT_GPU_SEEN, device);
  mt_watcher_add(launch);
}

void mt_pending_end_generally(struct mt_thread *thread, struct mt_pending *pending, bool launched) {
  if (pending->marked && !close_brackets(thread, pending, launched)) unmark(pending);
  uint64_t began = pending->began ? pending->began : mt_ticks();
  for (struct mt_part *part = pending->parts; part < pending->parts + pending->count; part++) {
    if (!pending->marked) {
      mt_part_is_tail(part, launched ? part->stream : NO_STREAM, began);
    } else if (part->bracket) {
      hand_over(thread, pending, part, launched);
    }
  }
  pending->began = pending->count = 0;
  pending->marked = pending->overflowed = pending->awaited = false;
}
