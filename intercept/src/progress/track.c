#include "progress/track.h"

#include "progress/status.h"
#include "progress/streams.h"

/* The queue holds these numbers. */
enum state { WAITING, INSIDE, DONE, BUSY, LOST };

enum {
  FIRST_WORD_MILLIS = 100,
  REPEAT_MILLIS = 1000,
  QUIET_MILLIS = 250,
  PROGRESS_PLACE = 3,
  STRIDE = 16
};

MT_RECORD progress_record {
  struct mt_head head; /* the id is the launch's last operation */
  uint64_t comm;
  uint64_t first;
  uint64_t stream;
  uint64_t reached_after;
  uint64_t reached_by;
  uint64_t done_after;
  uint8_t state;
  uint8_t flags;
  uint16_t padding;
  int32_t error;
};

_Static_assert(sizeof(struct progress_record) == 80, "record layout");

static uint64_t in_millis(int millis) {
  return mt_ticks() + mt_ticks_in((uint64_t)millis * MT_MILLISECOND);
}

/* The GPU cannot have passed the launch's marks before this. */
static uint64_t earliest(const struct mt_track *track, const struct mt_bracket *launch) {
  return track->unfinished_at > launch->began ? track->unfinished_at : launch->began;
}

static void record(struct mt_thread *thread, const struct mt_track *track,
                   const struct mt_bracket *launch, enum state state, int error) {
  uint64_t now = mt_ticks();
  struct progress_record *record = mt_reserve(thread, sizeof *record, now);
  bool after_gap = launch->gap_at && launch->gap_at != track->tail_finished;
  mt_head_fill(&record->head, 'j', sizeof *record, launch->last, now);
  record->comm = launch->comm_id;
  record->first = launch->first >> MT_SEAT_BITS ? launch->first : 0;
  record->stream = (uintptr_t)launch->stream;
  record->reached_after = track->reached_after;
  record->reached_by = track->reached_by;
  record->done_after = state == DONE && track->reached_by ? earliest(track, launch) : 0;
  record->state = (uint8_t)state;
  record->flags = launch->flags | (after_gap ? MT_AFTER_GAP : 0);
  record->padding = 0;
  record->error = error;
  mt_commit(thread, record, sizeof *record, (struct mt_keep){launch->comm->shelf, PROGRESS_PLACE});
}

/* Most launches are done before their state is worth a record. */
static void record_if_lasting(struct mt_thread *thread, struct mt_track *track,
                              const struct mt_bracket *launch, enum state state) {
  if (!track->tell_at) track->tell_at = in_millis(FIRST_WORD_MILLIS);
  if (mt_ticks() < track->tell_at) return;
  record(thread, track, launch, state, 0);
  track->tell_at = in_millis(REPEAT_MILLIS);
}

static void record_loss(struct mt_thread *thread, const struct mt_track *track,
                        const struct mt_bracket *launch, int result) {
  bool ended = result == MT_CUDA_CONTEXT_DESTROYED || result == MT_CUDA_DEINITIALIZED;
  if (!ended) {
    mt_life_fail(&launch->life, result);
    mt_status_tell_error(thread, mt_id_seat(launch->last), result);
  }
  record(thread, track, launch, LOST, ended ? 0 : result);
}

static bool is_abandoned(const struct mt_bracket *launch) {
  return MT_LOAD(launch->comm->progress.abandoned) || mt_comm_id(launch->comm) != launch->comm_id;
}

/* Whether the GPU has passed one of the two marks on all the launch's streams. */
static int query(const struct mt_bracket *launch, bool done) {
  int result = MT_CUDA_SUCCESS;
  for (const struct mt_bracket *each = launch; each && !result; each = each->sibling) {
    result = is_abandoned(launch) ? MT_CUDA_CONTEXT_DESTROYED : mt_life_check(&each->life);
    if (!result) result = mt_driver.query_event(done ? each->done : each->reached);
  }
  /* An abort makes the kernel return, which is not to finish. */
  return is_abandoned(launch) ? MT_CUDA_CONTEXT_DESTROYED : result;
}

static bool precedes_on_stream(const struct mt_bracket *launch, const struct mt_bracket *next) {
  return next && !launch->sibling && next->stream == launch->stream &&
         launch->stream != MT_PER_THREAD_STREAM && next->life.id == launch->life.id &&
         next->comm_id == launch->comm_id && !((launch->flags | next->flags) & MT_OPEN_ENDED);
}

/* A query is most of what a launch costs here, so one answers for a stride of them on a stream. */
static int count_done(const struct mt_bracket *launch) {
  int count = 1;
  for (; count < STRIDE && precedes_on_stream(launch, launch->next); count++) launch = launch->next;
  return count > 1 && query(launch, true) == MT_CUDA_SUCCESS ? count : 0;
}

/* Returns whether there is no more to learn of the launch. */
static bool look_at(struct mt_thread *thread, struct mt_track *track,
                    const struct mt_bracket *launch, bool known_done) {
  uint64_t before = mt_ticks();
  bool open_ended = launch->flags & MT_OPEN_ENDED;
  int last = known_done ? MT_CUDA_SUCCESS : query(launch, !open_ended);
  bool unknown = last == MT_CUDA_NOT_READY && !open_ended && !track->reached_by;
  int result = unknown ? query(launch, false) : last;
  if (result && result != MT_CUDA_NOT_READY) {
    record_loss(thread, track, launch, result);
    return true;
  }
  if (!result && !track->reached_by) {
    track->reached_after = earliest(track, launch);
    track->reached_by = mt_ticks();
    track->tell_at = 0;
  }
  if (!last) {
    record(thread, track, launch, open_ended ? INSIDE : DONE, 0);
    return true;
  }
  track->unfinished_at = before;
  record_if_lasting(thread, track, launch, track->reached_by ? INSIDE : WAITING);
  return false;
}

/* No mark follows the newest launch, so once calls have ceased only its stream can tell. */
static void look_at_tail(struct mt_thread *thread, struct mt_track *track, struct mt_comm *comm) {
  uint64_t at = MT_LOAD(comm->progress.tail_at);
  if (!at || at == track->tail_finished || !track->life.pool) return;
  if (at != track->tail_seen) {
    track->tail_seen = at;
    track->ask_at = in_millis(QUIET_MILLIS);
  }
  if (mt_ticks() < track->ask_at) return;
  track->ask_at = in_millis(REPEAT_MILLIS);
  struct mt_bracket tail = {.life = track->life, .comm = comm, .comm_id = mt_comm_id(comm)};
  tail.first = tail.last = MT_LOAD(comm->progress.tail_operation);
  tail.stream = MT_LOAD(comm->progress.tail_stream);
  tail.flags = MT_OF_TAIL;
  int result = is_abandoned(&tail) ? MT_CUDA_CONTEXT_DESTROYED : mt_life_check(&tail.life);
  if (!result && !mt_stream_ask(tail.life.context, tail.stream, &result)) return;
  if (at != MT_LOAD(comm->progress.tail_at)) return;
  if (result && result != MT_CUDA_NOT_READY) {
    record_loss(thread, track, &tail, result);
  } else {
    record(thread, track, &tail, result ? BUSY : DONE, 0);
  }
  if (result != MT_CUDA_NOT_READY) track->tail_finished = at;
}

void mt_track_add(struct mt_track *track, struct mt_bracket *bracket) {
  bracket->next = NULL;
  *(track->oldest ? &track->newest->next : &track->oldest) = bracket;
  track->newest = bracket;
  track->life = bracket->life;
}

int mt_track_look(struct mt_thread *thread, struct mt_track *track, struct mt_comm *comm) {
  int finished = 0;
  int done_up_to = 0;
  for (; track->oldest; finished++) {
    struct mt_bracket *launch = track->oldest;
    if (finished % STRIDE == 1) done_up_to = finished + count_done(launch);
    if (!look_at(thread, track, launch, finished < done_up_to)) break;
    track->oldest = launch->next;
    track->reached_after = track->reached_by = track->tell_at = 0;
    mt_bracket_give_back(launch);
  }
  if (!track->oldest) look_at_tail(thread, track, comm);
  return finished;
}
