// The stand-in's driver must punish what the real one does, or the tests of harm prove nothing.
#include <sys/wait.h>
#include <unistd.h>

#include "gpu_sim.h"
#include "util.h"

#define EXPECT(wanted, call)                                                  \
  do {                                                                        \
    int got = (int)(call);                                                    \
    if (got != (wanted)) die("line %d: %d, not %d", __LINE__, got, (wanted)); \
  } while (0)

static const CUstream HANDLE = (CUstream)7;

static CUevent recorded_event(void) {
  CUevent event;
  EXPECT(CUDA_SUCCESS, cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  EXPECT(CUDA_SUCCESS, cuEventRecord(event, HANDLE));
  return event;
}

static struct gpu_stream *use_device(int device) {
  gpu_make_current(gpu_context_on(device));
  return gpu_stream(gpu_current(), HANDLE);
}

struct query {
  CUevent event;
  CUstreamCaptureMode mode;
};

static void *query(void *argument) {
  struct query *asked = argument;
  EXPECT(CUDA_SUCCESS, cuThreadExchangeStreamCaptureMode(&asked->mode));
  cuEventQuery(asked->event);
  return NULL;
}

static CUresult capture_during_a_query(CUstreamCaptureMode capture, CUstreamCaptureMode thread) {
  struct gpu_stream *stream = use_device(0);
  struct query asked = {recorded_event(), thread};
  struct gpu_graph *graph;
  EXPECT(CUDA_SUCCESS, gpu_capture_begin(stream, capture));
  pthread_join(spawn(query, &asked), NULL);
  CUresult result = gpu_capture_end(stream, &graph);
  gpu_graph_destroy(graph);
  return result;
}

static void captures(void) {
  enum { GLOBAL, LOCAL, RELAXED };
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, capture_during_a_query(GLOBAL, GLOBAL));
  EXPECT(CUDA_SUCCESS, capture_during_a_query(GLOBAL, RELAXED));
  EXPECT(CUDA_SUCCESS, capture_during_a_query(LOCAL, GLOBAL));
  struct gpu_graph *graph;
  EXPECT(CUDA_SUCCESS, gpu_capture_begin(use_device(0), RELAXED));
  EXPECT(CUDA_ERROR_CAPTURED_EVENT, cuEventQuery(recorded_event()));
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, gpu_capture_end(use_device(0), &graph));
}

static void contexts(void) {
  struct gpu_stream *stream = use_device(1);
  CUevent before = recorded_event();
  gpu_fault(stream, CUDA_ERROR_ILLEGAL_ADDRESS);
  gpu_stream_synchronize(stream);
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuEventQuery(before));
  gpu_context_destroy(gpu_current());
  stream = use_device(1);
  EXPECT(CUDA_ERROR_CONTEXT_IS_DESTROYED, cuEventQuery(before));

  before = recorded_event();
  gpu_compute(stream, -1);
  EXPECT(CUDA_SUCCESS, cuEventQuery(before));
  EXPECT(CUDA_ERROR_NOT_READY, cuEventQuery(recorded_event()));
  use_device(2);
  EXPECT(CUDA_ERROR_INVALID_HANDLE, cuEventRecord(before, HANDLE));
}

static void planted_faults(void) {
  CUevent event = recorded_event();
  uint64_t calls = gpu_driver_calls();
  gpu_driver_plant((struct gpu_driver_fault){"cuEventQuery", .after = 1, .times = 1, .result = 2});
  EXPECT(CUDA_SUCCESS, cuEventRecord(event, HANDLE));
  for (int call = 0; call < 3; call++) EXPECT(call == 1 ? 2 : 0, cuEventQuery(event));
  EXPECT(4, gpu_driver_calls() - calls);
}

int main(void) {
  captures();
  contexts();
  planted_faults();
  int status;
  CUcontext context;
  if (fork() == 0) _exit(cuCtxGetCurrent(&context));
  wait(&status);
  EXPECT(CUDA_ERROR_NOT_INITIALIZED, WEXITSTATUS(status));
  return 0;
}
