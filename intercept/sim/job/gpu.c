// Statements that steer the simulated GPU, and plant faults in it and in its driver.
#include <inttypes.h>

#include "runtime.h"
#include "transfer.h"
#include "util.h"

enum { DEVICES_PER_NODE = 8 };

int device_of(const struct context *context, int slot) {
  return context->job->rank % DEVICES_PER_NODE + slot;
}

struct gpu_context *gpu_of(const struct context *context) {
  return gpu_context_on(device_of(context, context->slot));
}

static struct gpu_stream *stream_of(const struct context *context, const struct statement *s) {
  CUstream handle = (CUstream)(intptr_t)option_value(context, s, "stream", 0);
  struct gpu_context *gpu = gpu_of(context);
  if (handle && !gpu_stream_find(gpu, handle)) {
    struct gpu_context *before = gpu_current();
    gpu_make_current(gpu);
    *gpu_next_stream_handle() = handle;
    runtime()->cuStreamCreate(&handle, 0);
    gpu_make_current(before);
  }
  return gpu_stream(gpu, handle);
}

cudaStream_t stream_option(const struct context *context, const struct statement *statement) {
  return gpu_stream_handle(stream_of(context, statement));
}

void drop_graph(struct context *context) {
  if (context->graph) runtime()->cuGraphExecDestroy(context->graph);
  context->graph = NULL;
}

void note_cuda_result(struct context *context, const char *what, CUresult result) {
  if (result == CUDA_SUCCESS) return;
  say(context, "%s failed with CUDA error %d", what, result);
  if (!context->may_fail) context->job->failed = true;
}

static void run_device(struct context *context, const struct statement *s) {
  context->slot = (int)(argument(context, s, 0) % NCCL_SIM_MAX_RANKS);
  int current = (int)(option_value(context, s, "current", context->slot) % NCCL_SIM_MAX_RANKS);
  gpu_make_current(current < 0 ? NULL : gpu_context_on(device_of(context, current)));
}

static void run_context(struct context *context, const struct statement *s) {
  struct gpu_context *before = gpu_current();
  struct gpu_context *own = gpu_context_new(device_of(context, context->slot));
  gpu_make_current(own);
  run_block(context, s->block);
  runtime()->cuCtxDestroy(own);
  gpu_make_current(before);
}

static void run_reset(struct context *context, const struct statement *s) {
  (void)s;
  runtime()->cuDevicePrimaryCtxReset(device_of(context, context->slot));
}

static void run_compute(struct context *context, const struct statement *s) {
  gpu_compute(stream_of(context, s), argument(context, s, 0));
}

static void run_fault(struct context *context, const struct statement *s) {
  gpu_fault(stream_of(context, s), (CUresult)argument(context, s, CUDA_ERROR_ILLEGAL_ADDRESS));
}

static void run_sync(struct context *context, const struct statement *s) {
  if (script_option(s, "stream", NULL)) {
    note_cuda_result(context, "sync", gpu_stream_synchronize(stream_of(context, s)));
  } else {
    transfers_finish(context);
  }
}

static void run_end_stream(struct context *context, const struct statement *s) {
  runtime()->cuStreamDestroy(stream_option(context, s));
}

static void run_capture(struct context *context, const struct statement *s) {
  static const char *const modes[] = {"global", "thread", "relaxed", NULL};
  int mode = index_of(modes, script_option(s, "mode", "global"));
  if (mode < 0) die("mode must be global, thread or relaxed");
  CUstream stream = stream_option(context, s);
  drop_graph(context);
  note_cuda_result(context, "capture", runtime()->cuStreamBeginCapture(stream, mode));
  run_block(context, s->block);
  CUgraph graph = NULL;
  note_cuda_result(context, "capture", runtime()->cuStreamEndCapture(stream, &graph));
  if (!graph) return;
  note_cuda_result(context, "capture",
                   runtime()->cuGraphInstantiateWithFlags(&context->graph, graph, 0));
  runtime()->cuGraphDestroy(graph);
}

static void run_replay(struct context *context, const struct statement *s) {
  CUstream stream = stream_option(context, s);
  for (int64_t left = argument(context, s, 1); left > 0; left--) {
    ANNOUNCE(context, "replay");
    note_cuda_result(context, "replay", runtime()->cuGraphLaunch(context->graph, stream));
  }
}

static void run_driver_fault(struct context *context, const struct statement *s) {
  int64_t result = argument(context, s, 0);
  gpu_driver_plant((struct gpu_driver_fault){.function = script_option(s, "in", NULL),
                                             .after = option_value(context, s, "after", 0),
                                             .times = option_value(context, s, "times", -1),
                                             .result = (CUresult)result,
                                             .hangs = result < 0});
}

static void run_driver_calls(struct context *context, const struct statement *s) {
  (void)s;
  say(context, "%" PRIu64 " driver calls, %" PRIu64 " of them made to fail", gpu_driver_calls(),
      gpu_driver_failures());
}

const struct verb gpu_verbs[] = {
    {"device", run_device, 1, 1, " current ", false},
    {"context", run_context, 0, 0, "", true},
    {"reset", run_reset, 0, 0, "", false},
    {"compute", run_compute, 1, 1, " stream ", false},
    {"fault", run_fault, 0, 1, " stream ", false},
    {"sync", run_sync, 0, 0, " stream ", false},
    {"endstream", run_end_stream, 0, 0, " stream ", false},
    {"capture", run_capture, 0, 0, " stream mode ", true},
    {"replay", run_replay, 0, 1, " stream ", false},
    {"driverfault", run_driver_fault, 1, 1, " in after times ", false},
    {"drivercalls", run_driver_calls, 0, 0, "", false},
    {0},
};
