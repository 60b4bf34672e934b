#include "stream.h"

#include <stdlib.h>

#include "settings.h"
#include "util.h"

// A launch waits for room, as on a GPU, but late enough that a burst of calls never does.
enum { MAX_PENDING = 1 << 18 };

struct plan_list {
  struct plan *first;
  struct plan *last;
};

struct graph {
  struct plan_list plans;
};

struct stream {
  struct stream *next;
  int device;
  cudaStream_t handle;
  struct graph *capture;
  pthread_mutex_t lock;
  pthread_cond_t work;
  pthread_cond_t progress;
  struct plan_list queue;
  uint64_t submitted;
  uint64_t finished;
};

static pthread_mutex_t streams_lock = PTHREAD_MUTEX_INITIALIZER;
static struct stream *_Atomic streams;  // only ever grows at the front
static _Thread_local int thread_device;

static void append(struct plan_list *list, struct plan *plan) {
  plan->next = NULL;
  *(list->first ? &list->last->next : &list->first) = plan;
  list->last = plan;
}

static void *serve(void *argument) {
  struct stream *stream = argument;
  pthread_mutex_lock(&stream->lock);
  for (;;) {
    while (!stream->queue.first) pthread_cond_wait(&stream->work, &stream->lock);
    struct plan *plan = stream->queue.first;
    stream->queue.first = plan->next;
    pthread_mutex_unlock(&stream->lock);
    plan_run(plan);
    if (plan->comm) comm_release(plan->comm);
    plan_free(plan);
    pthread_mutex_lock(&stream->lock);
    stream->finished++;
    pthread_cond_broadcast(&stream->progress);
  }
  return NULL;
}

static struct stream *find(int device, cudaStream_t handle) {
  struct stream *stream = streams;
  while (stream && (stream->device != device || stream->handle != handle)) stream = stream->next;
  return stream;
}

struct stream *stream_of(int device, cudaStream_t handle) {
  struct stream *stream = find(device, handle);
  if (stream) return stream;
  pthread_mutex_lock(&streams_lock);
  stream = find(device, handle);
  if (!stream) {
    stream = allocate(sizeof *stream);
    *stream = (struct stream){.next = streams, .device = device, .handle = handle};
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->work, NULL);
    pthread_cond_init(&stream->progress, NULL);
    if (settings()->gpu != GPU_OFF) pthread_detach(spawn(serve, stream));
    streams = stream;
  }
  pthread_mutex_unlock(&streams_lock);
  return stream;
}

int current_device(void) {
  return thread_device;
}

cudaStream_t stream_handle(const struct stream *stream) {
  return stream->handle;
}

bool stream_capturing(const struct stream *stream) {
  return stream->capture != NULL;
}

static void synchronize(struct stream *stream) {
  pthread_mutex_lock(&stream->lock);
  uint64_t goal = stream->submitted;
  while (stream->finished < goal) pthread_cond_wait(&stream->progress, &stream->lock);
  pthread_mutex_unlock(&stream->lock);
}

static void enqueue(struct stream *stream, struct plan *plan) {
  if (plan->comm) comm_hold(plan->comm);
  pthread_mutex_lock(&stream->lock);
  while (stream->submitted - stream->finished >= MAX_PENDING) {
    pthread_cond_wait(&stream->progress, &stream->lock);
  }
  if (plan->comm) plan->ticket = plan->comm->tickets++;
  append(&stream->queue, plan);
  stream->submitted++;
  pthread_cond_signal(&stream->work);
  pthread_mutex_unlock(&stream->lock);
}

void stream_submit(struct stream *stream, struct plan *plan) {
  if (stream->capture) {
    append(&stream->capture->plans, plan);
  } else if (settings()->gpu == GPU_OFF) {
    plan_run(plan);
    plan_free(plan);
  } else {
    bool wait = plan->comm && settings()->gpu == GPU_BLOCKING;
    enqueue(stream, plan);
    if (wait) synchronize(stream);
  }
}

ncclResult_t ncclSimSetDevice(int device) {
  thread_device = device;
  return ncclSuccess;
}

ncclResult_t ncclSimStreamSynchronize(cudaStream_t stream) {
  synchronize(stream_of(thread_device, stream));
  return ncclSuccess;
}

ncclResult_t ncclSimDeviceSynchronize(void) {
  for (struct stream *stream = streams; stream; stream = stream->next) {
    if (stream->device == thread_device) synchronize(stream);
  }
  return ncclSuccess;
}

ncclResult_t ncclSimCompute(cudaStream_t stream, int64_t nanos) {
  struct plan *plan = plan_new(NULL, stream);
  plan->compute_nanos = nanos;
  stream_submit(plan->stream, plan);
  return ncclSuccess;
}

ncclResult_t ncclSimBeginCapture(cudaStream_t stream) {
  struct stream *capturing = stream_of(thread_device, stream);
  if (capturing->capture) return ncclInvalidUsage;
  capturing->capture = allocate(sizeof *capturing->capture);
  return ncclSuccess;
}

ncclResult_t ncclSimEndCapture(cudaStream_t stream, ncclSimGraph_t *graph) {
  struct stream *capturing = stream_of(thread_device, stream);
  *graph = capturing->capture;
  capturing->capture = NULL;
  return *graph ? ncclSuccess : ncclInvalidUsage;
}

ncclResult_t ncclSimGraphLaunch(ncclSimGraph_t graph, cudaStream_t stream) {
  if (!graph) return ncclInvalidArgument;
  for (const struct plan *plan = graph->plans.first; plan; plan = plan->next) {
    if (plan->comm && !comm_valid(plan->comm)) return ncclInvalidUsage;
    stream_submit(stream_of(thread_device, stream), plan_copy(plan));
  }
  return ncclSuccess;
}

ncclResult_t ncclSimGraphDestroy(ncclSimGraph_t graph) {
  for (struct plan *plan = graph ? graph->plans.first : NULL, *next; plan; plan = next) {
    next = plan->next;
    plan_free(plan);
  }
  free(graph);
  return ncclSuccess;
}
