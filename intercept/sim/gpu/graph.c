// Capturing a stream's work, the calls that spoil a capture, and replays.
#include <stdlib.h>

#include "parts.h"
#include "util.h"

struct gpu_graph {
  struct work_list nodes;
  uint64_t id;
  CUstreamCaptureMode mode;
  pthread_t thread;
  bool invalidated;
};

// Guards the graphs that are being captured.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t last_id;
static _Thread_local CUstreamCaptureMode thread_mode;

CUstreamCaptureMode *gpu_thread_capture_mode(void) {
  return &thread_mode;
}

CUresult gpu_capture_begin(struct gpu_stream *stream, CUstreamCaptureMode mode) {
  pthread_mutex_lock(&lock);
  bool busy = stream->capture;
  if (!busy) {
    struct gpu_graph *graph = allocate(sizeof *graph);
    *graph = (struct gpu_graph){.id = ++last_id, .mode = mode, .thread = pthread_self()};
    stream->capture = graph;
  }
  pthread_mutex_unlock(&lock);
  return busy ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

CUresult gpu_capture_end(struct gpu_stream *stream, struct gpu_graph **graph) {
  pthread_mutex_lock(&lock);
  struct gpu_graph *captured = stream->capture;
  stream->capture = NULL;
  pthread_mutex_unlock(&lock);
  *graph = NULL;
  if (!captured) return CUDA_ERROR_ILLEGAL_STATE;
  if (captured->invalidated) {
    gpu_graph_destroy(captured);
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  }
  *graph = captured;
  return CUDA_SUCCESS;
}

CUstreamCaptureStatus gpu_capture_status(const struct gpu_stream *stream) {
  if (!stream->capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  pthread_mutex_lock(&lock);
  const struct gpu_graph *graph = stream->capture;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (graph) {
    status =
        graph->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

uint64_t gpu_capture_id(const struct gpu_stream *stream) {
  if (!stream->capture) return 0;
  pthread_mutex_lock(&lock);
  uint64_t id = stream->capture ? stream->capture->id : 0;
  pthread_mutex_unlock(&lock);
  return id;
}

struct gpu_graph *gpu_capture_graph(const struct gpu_stream *stream) {
  return stream->capture;
}

void gpu_capture_invalidate(uint64_t id) {
  pthread_mutex_lock(&lock);
  for (struct gpu_stream *stream = all_streams(); stream; stream = stream->next) {
    if (stream->capture && stream->capture->id == id) stream->capture->invalidated = true;
  }
  pthread_mutex_unlock(&lock);
}

static bool binds_this_thread(const struct gpu_graph *graph) {
  if (pthread_equal(graph->thread, pthread_self())) {
    return graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  }
  return graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
         thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

bool gpu_captures_disturb(void) {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
  bool disturbed = false;
  pthread_mutex_lock(&lock);
  for (struct gpu_stream *stream = all_streams(); stream; stream = stream->next) {
    struct gpu_graph *graph = stream->capture;
    if (graph && binds_this_thread(graph)) disturbed = graph->invalidated = true;
  }
  pthread_mutex_unlock(&lock);
  return disturbed;
}

void graph_add(struct gpu_graph *graph, struct gpu_work *work) {
  pthread_mutex_lock(&lock);
  work_append(&graph->nodes, work);
  pthread_mutex_unlock(&lock);
}

struct gpu_graph *gpu_graph_copy(const struct gpu_graph *graph) {
  struct gpu_graph *whole = allocate(sizeof *whole);
  for (const struct gpu_work *node = graph->nodes.first; node; node = node->next) {
    struct gpu_work *copy = node->kind->copy(node);
    if (!copy) {
      gpu_graph_destroy(whole);
      return NULL;
    }
    work_append(&whole->nodes, copy);
  }
  return whole;
}

CUresult gpu_graph_launch(const struct gpu_graph *graph, struct gpu_stream *stream) {
  if (!graph) return CUDA_ERROR_INVALID_VALUE;
  for (const struct gpu_work *node = graph->nodes.first; node; node = node->next) {
    struct gpu_work *copy = node->kind->copy(node);
    if (!copy) return CUDA_ERROR_ILLEGAL_STATE;
    gpu_submit(stream, copy);
  }
  if (gpu_mode() == GPU_BLOCKING && !stream->capture) gpu_stream_synchronize(stream);
  return stream->context->error;
}

void gpu_graph_destroy(struct gpu_graph *graph) {
  for (struct gpu_work *node = graph ? graph->nodes.first : NULL, *next; node; node = next) {
    next = node->next;
    node->kind->drop(node);
  }
  free(graph);
}
