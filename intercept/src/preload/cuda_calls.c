#include "preload/cuda_calls.h"

#include "core/recorder.h"
#include "progress/progress.h"
#include "progress/watcher.h"

/* The handle that a successful call stored through its first argument. */
static void *made(const struct mt_cuda_call *call) {
  return *(void **)call->arguments[0];
}

int mt_cuda_launch_graph(const struct mt_cuda_call *call) {
  struct mt_thread *thread = MT_LOAD(mt_progress_on) ? mt_thread() : NULL;
  if (!thread || thread->inside) return mt_cuda_forward(call);
  const void *stream = call->arguments[1];
  if (!stream && call->per_thread) stream = MT_PER_THREAD_STREAM;
  struct mt_replay replay;
  thread->inside = true; /* another interposer may lead the call here again */
  mt_replay_begin(thread, &replay, call->arguments[0], stream);
  int result = mt_cuda_forward(call);
  mt_replay_end(thread, &replay);
  thread->inside = false;
  return result;
}

static void replace_graph(const void *graph, const void *from) {
  mt_graph_forget(graph);
  mt_graph_include(graph, from);
}

int mt_cuda_copy_graph(const struct mt_cuda_call *call) {
  int result = mt_cuda_forward(call);
  if (!result) replace_graph(made(call), call->arguments[1]);
  return result;
}

int mt_cuda_update_graph(const struct mt_cuda_call *call) {
  int result = mt_cuda_forward(call);
  if (!result) replace_graph(call->arguments[0], call->arguments[1]);
  return result;
}

int mt_cuda_add_child_graph(const struct mt_cuda_call *call) {
  int result = mt_cuda_forward(call);
  if (!result) mt_graph_include(call->arguments[1], call->arguments[4]);
  return result;
}

int mt_cuda_destroy_graph(const struct mt_cuda_call *call) {
  mt_graph_forget(call->arguments[0]);
  return mt_cuda_forward(call);
}

int mt_cuda_begin_capture(const struct mt_cuda_call *call) {
  mt_capture_beginning();
  int result = mt_cuda_forward(call);
  if (result) mt_capture_ended();
  return result;
}

int mt_cuda_end_capture(const struct mt_cuda_call *call) {
  int result = mt_cuda_forward(call);
  if (!result || result == MT_CUDA_CAPTURE_INVALIDATED || result == MT_CUDA_CAPTURE_UNJOINED) {
    mt_graph_capture_ended(!result);
    mt_capture_ended();
  }
  return result;
}

int mt_cuda_create_stream(const struct mt_cuda_call *call) {
  int result = mt_cuda_forward(call);
  if (!result) mt_stream_created(made(call));
  return result;
}

int mt_cuda_destroy_stream(const struct mt_cuda_call *call) {
  mt_stream_destroying(call->arguments[0]);
  return mt_cuda_forward(call);
}

int mt_cuda_destroy_context(const struct mt_cuda_call *call) {
  mt_watcher_pause();
  int result = mt_cuda_forward(call);
  if (!result) mt_brackets_context_destroyed(call->arguments[0]);
  mt_watcher_resume();
  return result;
}

/* A primary context keeps its handle, so the watcher can tell afterwards whether it has ended. */
int mt_cuda_release_context(const struct mt_cuda_call *call) {
  mt_watcher_pause();
  int result = mt_cuda_forward(call);
  mt_watcher_resume();
  return result;
}
