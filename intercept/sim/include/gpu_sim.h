// The simulated GPUs. The job and the NCCL stand-in use them in place of the CUDA runtime, and the
// driver in ../cuda offers them to a tracer. Results are the driver's codes.
#ifndef SIM_GPU_SIM_H
#define SIM_GPU_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cuda_api.h"

#pragma GCC visibility push(default)

enum { GPU_DEVICES = 128 };

enum gpu_mode { GPU_ASYNC, GPU_BLOCKING, GPU_OFF };

// From NCCL_SIM_GPU.
enum gpu_mode gpu_mode(void);

// Contexts. None is ever freed, so that a late use can be told from a good one.

struct gpu_context {
  int device;
  _Atomic uint64_t id;     // 0 while there is none; a primary context gets a new one after a reset
  _Atomic CUresult error;  // of a kernel that has faulted
};

// The calling thread's context, or NULL.
struct gpu_context *gpu_current(void);
void gpu_make_current(struct gpu_context *context);

// The device's primary context, whether it exists at present or not.
struct gpu_context *gpu_primary(int device);

// The thread's context if it is on this device, or else the primary one. Either then exists.
struct gpu_context *gpu_context_on(int device);

// As the runtime does, this gives a thread without a context the primary one of device 0.
int gpu_current_device(void);

// Which of the node's cards a device is: NCCL_SIM_FIRST_CARD hides those before it.
int gpu_card(int device);

struct gpu_context *gpu_context_new(int device);

// Waits for the context's work, and ends its streams and events with it.
void gpu_context_destroy(struct gpu_context *context);
CUresult gpu_context_synchronize(struct gpu_context *context);

// Streams. The job chooses their handles, which may be any value and belong to one context.

struct gpu_stream;

// Creates the stream on first use.
struct gpu_stream *gpu_stream(struct gpu_context *context, CUstream handle);

// The handle that this thread's next cuStreamCreate gives.
CUstream *gpu_next_stream_handle(void);

// NULL if there is none. Without a context, it looks in all.
struct gpu_stream *gpu_stream_find(const struct gpu_context *context, CUstream handle);

bool gpu_stream_was_destroyed(CUstream handle);

CUstream gpu_stream_handle(const struct gpu_stream *stream);
struct gpu_context *gpu_stream_context(const struct gpu_stream *stream);

// Counts of pieces of work.
uint64_t gpu_stream_submitted(const struct gpu_stream *stream);
uint64_t gpu_stream_finished(const struct gpu_stream *stream);

// Ends early if the context has an error.
CUresult gpu_stream_synchronize(struct gpu_stream *stream);

// The handle is free at once, and the work goes on.
void gpu_stream_destroy(struct gpu_stream *stream);

// Work. A stream runs it in order, on a thread of its own.

struct gpu_work {
  struct gpu_work *next;
  const struct gpu_work_kind *kind;
};

struct gpu_work_kind {
  // May be NULL. Called once the work's place in the stream is fixed.
  void (*queued)(struct gpu_work *work);
  // Frees the work. After a fault it is `skipped`, and must only let go of what it holds.
  void (*run)(struct gpu_work *work, bool skipped);
  // For one replay of a graph; NULL if that is no longer possible.
  struct gpu_work *(*copy)(const struct gpu_work *work);
  void (*drop)(struct gpu_work *work);
};

// Takes the work over, to run it or to keep it in the graph being captured.
void gpu_submit(struct gpu_stream *stream, struct gpu_work *work);

// A kernel of that length, which never ends if it is negative.
void gpu_compute(struct gpu_stream *stream, int64_t nanos);

// A kernel that leaves its context with this error.
void gpu_fault(struct gpu_stream *stream, CUresult error);

// Graphs.

struct gpu_graph;

CUresult gpu_capture_begin(struct gpu_stream *stream, CUstreamCaptureMode mode);
CUresult gpu_capture_end(struct gpu_stream *stream, struct gpu_graph **graph);
CUstreamCaptureStatus gpu_capture_status(const struct gpu_stream *stream);

// Of the stream's capture, or 0.
uint64_t gpu_capture_id(const struct gpu_stream *stream);
struct gpu_graph *gpu_capture_graph(const struct gpu_stream *stream);
void gpu_capture_invalidate(uint64_t id);

// Invalidates each capture that forbids this thread a call that may wait. True if there was one.
bool gpu_captures_disturb(void);

// The calling thread's mode, which says whose captures bind it.
CUstreamCaptureMode *gpu_thread_capture_mode(void);

// NULL if some of its work can no longer run.
struct gpu_graph *gpu_graph_copy(const struct gpu_graph *graph);
CUresult gpu_graph_launch(const struct gpu_graph *graph, struct gpu_stream *stream);
void gpu_graph_destroy(struct gpu_graph *graph);

// The driver. Only a tracer's calls are counted or made to fail.

// Its handle. It is loaded at first use, as the runtime loads it.
void *gpu_driver(void);

struct gpu_driver_fault {
  const char *function;  // or NULL for any
  int64_t after;         // this many such calls succeed first
  int64_t times;         // negative for all that follow
  CUresult result;
  bool hangs;
};

void gpu_driver_plant(struct gpu_driver_fault fault);
uint64_t gpu_driver_calls(void);
uint64_t gpu_driver_failures(void);  // planted ones that have struck

// Counts the call. It fails in a forked child, once exit has begun, and as planted.
CUresult gpu_driver_enter(const char *function);

#pragma GCC visibility pop

#endif
