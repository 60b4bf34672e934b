#include "progress/progress.h"

#include "base/guard.h"
#include "base/spawn.h"
#include "core/settings.h"
#include "progress/status.h"
#include "progress/watcher.h"

MT_HOT_DATA _Atomic bool mt_progress_on;

MT_IN_FORKED_CHILD(forget_progress) {
  MT_STORE(mt_progress_on, false);
}

/* Says why not, if it cannot. */
static bool turn_on(struct mt_thread *thread, unsigned seat) {
  if (!mt_settings.progress) return false;
  enum mt_sight sight = mt_driver_find();
  int error = sight == MT_GPU_SEEN ? mt_watcher_start() : 0;
  if (error) {
    MT_LOG_ONCE(MT_ERROR, "Cannot start a thread (%s), so the GPU's progress is not seen",
                strerror(error));
    sight = MT_DRIVER_FAILED;
  }
  if (sight == MT_GPU_SEEN) {
    MT_STORE(mt_progress_on, true);
  } else {
    mt_status_tell(thread, seat, sight, MT_UNKNOWN);
  }
  return sight == MT_GPU_SEEN;
}

void mt_progress_comm_made(struct mt_thread *thread, struct mt_comm *comm) {
  MT_GUARDED(NULL);
  if (!turn_on(thread, mt_comm_seat(comm))) return;
  void *context = NULL;
  int device;
  if (mt_driver.current_context(&context) || !context || mt_driver.context_device(&device)) {
    device = MT_UNKNOWN;
  } else {
    MT_STORE(comm->progress.context, context);
  }
  mt_status_tell(thread, mt_comm_seat(comm), MT_GPU_SEEN, device);
}

void mt_progress_comm_examined(struct mt_thread *thread, const struct mt_comm *comm, int ordinal) {
  MT_GUARDED(NULL);
  unsigned seat = mt_comm_seat(comm);
  if (!turn_on(thread, seat)) return;
  int device;
  if (ordinal < 0 || mt_driver.device(&device, ordinal)) device = MT_UNKNOWN;
  mt_status_tell(thread, seat, MT_GPU_SEEN, device);
}

void mt_progress_without_streams(struct mt_thread *thread, const struct mt_comm *comm) {
  if (mt_settings.progress) mt_status_tell(thread, mt_comm_seat(comm), MT_NO_STREAM, MT_UNKNOWN);
}

void mt_progress_launched(struct mt_thread *thread, const struct mt_comm *comm) {
  struct mt_pending *pending = &thread->pending;
  bool ours = false;
  bool usable = true; /* the job has had time to destroy a stream, or to begin a capture */
  for (const struct mt_part *part = pending->parts; part < pending->parts + pending->count;
       part++) {
    ours |= part->comm == comm;
    usable &= mt_stream_is_usable(part->stream);
  }
  if (ours) mt_pending_end_generally(thread, pending, usable);
}

void mt_progress_comm_ends(struct mt_comm *comm) {
  if (MT_LOAD(comm->progress.abandoned)) return;
  mt_watcher_catch_up();
  MT_STORE(comm->progress.abandoned, true);
}
