// Streams and their captures.
#include "entry.h"
#include "util.h"

CUresult stream_of(CUstream handle, struct gpu_stream **stream) {
  // Handle 0 is the current context's default stream. Any other brings its context with it.
  struct gpu_context *current = gpu_current();
  *stream = current ? gpu_stream_find(current, handle) : NULL;
  if (!*stream && handle) *stream = gpu_stream_find(NULL, handle);
  if (*stream) return CUDA_SUCCESS;
  if (handle && gpu_stream_was_destroyed(handle)) die("stream %p is used after its end", handle);
  TRY(context_usable(current));
  *stream = gpu_stream(current, handle);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuStreamGetCtx(CUstream handle, CUcontext *context) {
  ENTER();
  struct gpu_stream *stream;
  TRY(stream_of(handle, &stream));
  *context = gpu_stream_context(stream);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status,
                                        uint64_t *id, CUgraph *graph, const void **nodes,
                                        size_t *count) {
  ENTER();
  struct gpu_stream *stream;
  TRY(stream_of(handle, &stream));
  *status = gpu_capture_status(stream);
  if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_SUCCESS;
  if (id) *id = gpu_capture_id(stream);
  if (graph) *graph = gpu_capture_graph(stream);
  if (nodes) *nodes = NULL;
  if (count) *count = 0;
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuStreamQuery(CUstream handle) {
  ENTER();
  struct gpu_stream *stream;
  TRY(stream_of(handle, &stream));
  uint64_t capture = gpu_capture_id(stream);
  if (capture) gpu_capture_invalidate(capture);
  if (capture || gpu_captures_disturb()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  bool idle = gpu_stream_finished(stream) == gpu_stream_submitted(stream);
  TRY(context_usable(gpu_stream_context(stream)));
  return idle ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUDA_FUNCTION cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  ENTER();
  CUstreamCaptureMode before = *gpu_thread_capture_mode();
  *gpu_thread_capture_mode() = *mode;
  *mode = before;
  return CUDA_SUCCESS;
}
