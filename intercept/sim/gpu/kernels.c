// Work that is a plain function call.
#include <stdlib.h>
#include <string.h>

#include "parts.h"
#include "util.h"

struct call {
  struct gpu_work work;
  void (*function)(const void *argument);
  size_t size;
  max_align_t argument[];
};

static void drop_call(struct gpu_work *work) {
  free(work);
}

static void run_call(struct gpu_work *work, bool skipped) {
  struct call *call = (struct call *)work;
  if (!skipped) call->function(call->argument);
  free(call);
}

static struct gpu_work *copy_call(const struct gpu_work *work) {
  size_t size = sizeof(struct call) + ((const struct call *)work)->size;
  return memcpy(allocate(size), work, size);
}

// Submits a call of `function` with a copy of `argument`.
static void submit_call(struct gpu_stream *stream, void (*function)(const void *argument),
                        const void *argument, size_t size) {
  static const struct gpu_work_kind kind = {NULL, run_call, copy_call, drop_call};
  struct call *call = allocate(sizeof *call + size);
  call->work.kind = &kind;
  call->function = function;
  call->size = size;
  memcpy(call->argument, argument, size);
  gpu_submit(stream, &call->work);
}

static void compute(const void *nanos) {
  if (gpu_mode() != GPU_OFF) sleep_nanos(*(const int64_t *)nanos);
}

void gpu_compute(struct gpu_stream *stream, int64_t nanos) {
  submit_call(stream, compute, &nanos, sizeof nanos);
}

struct fault {
  struct gpu_context *context;
  CUresult error;
};

static void fail(const void *argument) {
  const struct fault *fault = argument;
  fault->context->error = fault->error;
  for (struct gpu_stream *stream = all_streams(); stream; stream = stream->next) {
    pthread_mutex_lock(&stream->lock);
    pthread_cond_broadcast(&stream->progress);
    pthread_mutex_unlock(&stream->lock);
  }
}

void gpu_fault(struct gpu_stream *stream, CUresult error) {
  struct fault fault = {stream->context, error};
  submit_call(stream, fail, &fault, sizeof fault);
}
