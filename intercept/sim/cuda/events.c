// Events. One is complete when its stream has finished all that was submitted before it.
#include <pthread.h>

#include "entry.h"
#include "util.h"

struct event {
  struct event *before;
  struct gpu_context *context;
  uint64_t context_id;
  struct gpu_stream *stream;  // NULL until it is recorded
  uint64_t place;
  uint64_t capture;  // in which it was last recorded, or 0
};

// Guards all events. There is no cuEventDestroy, which can block behind a stuck kernel.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct event *newest;

static CUresult look(const struct event *event, struct event *copy) {
  if (!event) return CUDA_ERROR_INVALID_HANDLE;
  pthread_mutex_lock(&lock);
  *copy = *event;
  pthread_mutex_unlock(&lock);
  if (copy->context->id != copy->context_id) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  return copy->context->error;
}

CUDA_FUNCTION cuEventCreate(CUevent *created, unsigned flags) {
  ENTER();
  (void)flags;
  struct gpu_context *context = gpu_current();
  TRY(context_usable(context));
  *created = allocate(sizeof **created);
  pthread_mutex_lock(&lock);
  **created = (struct event){.before = newest, .context = context, .context_id = context->id};
  newest = *created;
  pthread_mutex_unlock(&lock);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuEventRecord(CUevent event, CUstream handle) {
  ENTER();
  struct event seen;
  struct gpu_stream *stream;
  TRY(look(event, &seen));
  TRY(stream_of(handle, &stream));
  if (gpu_stream_context(stream) != seen.context) return CUDA_ERROR_INVALID_HANDLE;
  uint64_t capture = gpu_capture_id(stream);
  pthread_mutex_lock(&lock);
  event->stream = stream;
  event->place = gpu_stream_submitted(stream);
  event->capture = capture;
  pthread_mutex_unlock(&lock);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuEventQuery(CUevent event) {
  ENTER();
  struct event seen;
  TRY(look(event, &seen));
  if (seen.capture) {
    gpu_capture_invalidate(seen.capture);
    return CUDA_ERROR_CAPTURED_EVENT;
  }
  if (gpu_captures_disturb()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  bool complete = !seen.stream || gpu_stream_finished(seen.stream) >= seen.place;
  // Read last: work that was skipped after a fault must not look finished.
  TRY(seen.context->error);
  return complete ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}
