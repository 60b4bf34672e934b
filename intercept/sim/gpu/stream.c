#include <stdlib.h>

#include "parts.h"
#include "util.h"

// A launch waits for room, as on a GPU, but late enough that a burst of calls never does.
enum { MAX_PENDING = 1 << 18 };

static pthread_mutex_t streams_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpu_stream *_Atomic streams;  // only ever grows at the front
static enum gpu_mode mode;

static void read_mode(void) {
  const char *name = getenv("NCCL_SIM_GPU");
  int found =
      name && *name ? index_of((const char *const[]){"async", "blocking", "off", NULL}, name) : 0;
  if (found < 0) die("NCCL_SIM_GPU must be async, blocking or off, not '%s'", name);
  mode = (enum gpu_mode)found;
}

enum gpu_mode gpu_mode(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_mode);
  return mode;
}

static struct gpu_work *take_work(struct gpu_stream *stream) {
  while (!stream->queue.first && !stream->destroyed) {
    pthread_cond_wait(&stream->work, &stream->lock);
  }
  struct gpu_work *work = stream->queue.first;
  if (work) stream->queue.first = work->next;
  return work;
}

static void *serve(void *argument) {
  struct gpu_stream *stream = argument;
  pthread_mutex_lock(&stream->lock);
  for (struct gpu_work *work; (work = take_work(stream));) {
    pthread_mutex_unlock(&stream->lock);
    work->kind->run(work, stream->context->error != CUDA_SUCCESS || stream->abandoned);
    pthread_mutex_lock(&stream->lock);
    stream->finished++;
    pthread_cond_broadcast(&stream->progress);
  }
  pthread_mutex_unlock(&stream->lock);
  return NULL;
}

struct gpu_stream *all_streams(void) {
  return streams;
}

struct gpu_stream *gpu_stream_find(const struct gpu_context *context, CUstream handle) {
  for (struct gpu_stream *stream = streams; stream; stream = stream->next) {
    bool belongs = !context || stream->context == context;
    if (belongs && stream->handle == handle && !stream->destroyed) return stream;
  }
  return NULL;
}

CUstream *gpu_next_stream_handle(void) {
  static _Thread_local CUstream next;
  return &next;
}

bool gpu_stream_was_destroyed(CUstream handle) {
  struct gpu_stream *stream = streams;
  while (stream && !(stream->destroyed && stream->handle == handle)) stream = stream->next;
  return stream != NULL;
}

struct gpu_stream *gpu_stream(struct gpu_context *context, CUstream handle) {
  struct gpu_stream *stream = gpu_stream_find(context, handle);
  if (stream) return stream;
  pthread_mutex_lock(&streams_lock);
  stream = gpu_stream_find(context, handle);
  if (!stream) {
    stream = allocate(sizeof *stream);
    stream->next = streams;
    stream->context = context;
    stream->handle = handle;
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->work, NULL);
    pthread_cond_init(&stream->progress, NULL);
    if (gpu_mode() != GPU_OFF) pthread_detach(spawn(serve, stream));
    streams = stream;
  }
  pthread_mutex_unlock(&streams_lock);
  return stream;
}

CUstream gpu_stream_handle(const struct gpu_stream *stream) {
  return stream->handle;
}

struct gpu_context *gpu_stream_context(const struct gpu_stream *stream) {
  return stream->context;
}

uint64_t gpu_stream_submitted(const struct gpu_stream *stream) {
  return stream->submitted;
}

uint64_t gpu_stream_finished(const struct gpu_stream *stream) {
  return stream->finished;
}

CUresult gpu_stream_synchronize(struct gpu_stream *stream) {
  pthread_mutex_lock(&stream->lock);
  uint64_t goal = stream->submitted;
  while (stream->finished < goal && !stream->context->error) {
    pthread_cond_wait(&stream->progress, &stream->lock);
  }
  pthread_mutex_unlock(&stream->lock);
  return stream->context->error;
}

void gpu_stream_destroy(struct gpu_stream *stream) {
  pthread_mutex_lock(&stream->lock);
  stream->destroyed = true;
  pthread_cond_signal(&stream->work);
  pthread_mutex_unlock(&stream->lock);
}

static void enqueue(struct gpu_stream *stream, struct gpu_work *work) {
  pthread_mutex_lock(&stream->lock);
  while (stream->submitted - stream->finished >= MAX_PENDING) {
    pthread_cond_wait(&stream->progress, &stream->lock);
  }
  if (work->kind->queued) work->kind->queued(work);
  work_append(&stream->queue, work);
  stream->submitted++;
  pthread_cond_signal(&stream->work);
  pthread_mutex_unlock(&stream->lock);
}

void gpu_submit(struct gpu_stream *stream, struct gpu_work *work) {
  struct gpu_graph *capture = stream->capture;
  if (capture) {
    graph_add(capture, work);
  } else if (gpu_mode() == GPU_OFF) {
    work->kind->run(work, stream->context->error != CUDA_SUCCESS);
  } else {
    enqueue(stream, work);
  }
}
