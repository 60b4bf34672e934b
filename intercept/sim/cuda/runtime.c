// What the job asks of the driver, as the CUDA runtime would. A tracer may wrap these functions,
// and has no reason to call them, so they are neither counted nor made to fail.
#include <string.h>

#include "entry.h"

CUDA_FUNCTION cuStreamCreate(CUstream *handle, unsigned flags) {
  (void)flags;
  if (!gpu_current()) return CUDA_ERROR_INVALID_CONTEXT;
  *handle = gpu_stream_handle(gpu_stream(gpu_current(), *gpu_next_stream_handle()));
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuStreamDestroy_v2(CUstream handle) {
  struct gpu_stream *stream;
  TRY(stream_of(handle, &stream));
  gpu_stream_destroy(stream);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  struct gpu_stream *stream;
  TRY(stream_of(handle, &stream));
  return gpu_capture_begin(stream, mode);
}

CUDA_FUNCTION cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  struct gpu_stream *stream;
  TRY(stream_of(handle, &stream));
  return gpu_capture_end(stream, graph);
}

CUDA_FUNCTION cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph,
                                          unsigned long long flags) {
  (void)flags;
  *exec = graph ? gpu_graph_copy(graph) : NULL;
  return *exec ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUDA_FUNCTION cuGraphLaunch(CUgraphExec exec, CUstream handle) {
  struct gpu_stream *stream;
  TRY(stream_of(handle, &stream));
  return gpu_graph_launch(exec, stream);
}

CUDA_FUNCTION cuGraphDestroy(CUgraph graph) {
  gpu_graph_destroy(graph);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuGraphExecDestroy(CUgraphExec exec) {
  gpu_graph_destroy(exec);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuCtxDestroy_v2(CUcontext context) {
  gpu_context_destroy(context);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuDevicePrimaryCtxReset_v2(CUdevice device) {
  gpu_context_destroy(gpu_primary(device));
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                                  int *status) {
  (void)version;
  (void)flags;
  *function = strcmp(name, "cuGetProcAddress") == 0 ? (void *)cuGetProcAddress_v2 : NULL;
#define MATCH(plain, suffix, ...) \
  if (strcmp(name, #plain) == 0) *function = (void *)plain##suffix;
  CUDA_RUNTIME_FUNCTIONS(MATCH)
  if (status) *status = *function == NULL;
  return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
