#include <stdatomic.h>

#include "parts.h"
#include "util.h"

static struct gpu_context primaries[GPU_DEVICES];
static _Atomic uint64_t last_id;
static _Thread_local struct gpu_context *current;

static void number_devices(void) {
  for (int device = 0; device < GPU_DEVICES; device++) primaries[device].device = device;
}

struct gpu_context *gpu_current(void) {
  return current;
}

void gpu_make_current(struct gpu_context *context) {
  current = context;
}

struct gpu_context *gpu_primary(int device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, number_devices);
  if (device < 0 || device >= GPU_DEVICES) die("there is no device %d", device);
  return &primaries[device];
}

static struct gpu_context *bring_up(struct gpu_context *context) {
  if (context->id) return context;
  gpu_driver();
  uint64_t none = 0;
  atomic_compare_exchange_strong(&context->id, &none, ++last_id);
  return context;
}

struct gpu_context *gpu_context_on(int device) {
  bool fits = current && current->device == device && current->id;
  return fits ? current : bring_up(gpu_primary(device));
}

int gpu_current_device(void) {
  if (!current) current = gpu_context_on(0);
  return current->device;
}

int gpu_card(int device) {
  return device + (int)env_integer("NCCL_SIM_FIRST_CARD", 0, 0, 64);
}

struct gpu_context *gpu_context_new(int device) {
  static struct made {
    struct gpu_context context;
    struct made *before;
  } * _Atomic all;  // so that leak checkers see them as reachable
  struct made *made = allocate(sizeof *made);
  made->context.device = device;
  made->before = atomic_exchange(&all, made);
  return bring_up(&made->context);
}

CUresult gpu_context_synchronize(struct gpu_context *context) {
  for (struct gpu_stream *stream = all_streams(); stream; stream = stream->next) {
    if (stream->context == context && !stream->abandoned) gpu_stream_synchronize(stream);
  }
  return context->error;
}

void gpu_context_destroy(struct gpu_context *context) {
  gpu_context_synchronize(context);
  for (struct gpu_stream *stream = all_streams(); stream; stream = stream->next) {
    if (stream->context != context) continue;
    stream->abandoned = true;
    gpu_stream_destroy(stream);
  }
  context->id = 0;
  context->error = CUDA_SUCCESS;
}
