/* The CUDA driver's functions that the library calls, if the job has loaded the driver. */
#ifndef MT_PROGRESS_DRIVER_H
#define MT_PROGRESS_DRIVER_H

#include "base/base.h"

#define MT_DRIVER_LIBRARY "libcuda.so.1"

/* The driver's results. */
enum {
  MT_CUDA_SUCCESS = 0,
  MT_CUDA_NOT_INITIALIZED = 3,
  MT_CUDA_DEINITIALIZED = 4,
  MT_CUDA_NOT_READY = 600,
  MT_CUDA_CONTEXT_DESTROYED = 709,
  MT_CUDA_CAPTURE_INVALIDATED = 901,
  MT_CUDA_CAPTURE_UNJOINED = 904,
  MT_CUDA_CAPTURE_IMPLICIT = 906,
};

/* The streams that stand for a context's default one. So does NULL. */
#define MT_LEGACY_STREAM ((const void *)1)
#define MT_PER_THREAD_STREAM ((const void *)2)

struct mt_driver {
  int (*capture_info)(const void *stream, int *status, uint64_t *id, void **graph, void *nodes,
                      void *node_count);
  int (*exchange_capture_mode)(int *mode);
  int (*stream_context)(const void *stream, void **context);
  int (*query_stream)(const void *stream);
  int (*current_context)(void **context);
  int (*push_context)(void *context);
  int (*pop_context)(void **context);
  int (*context_device)(int *device);
  int (*context_id)(void *context, uint64_t *id);
  int (*create_event)(void **event, unsigned flags);
  int (*record_event)(void *event, const void *stream);
  int (*query_event)(void *event);
  int (*device)(int *device, int ordinal);
  int (*device_uuid)(void *uuid, int device);
  int (*device_address)(char *text, int size, int device);
};

extern MT_HIDDEN struct mt_driver mt_driver;

/* Whether the GPU can be seen, or why not. The queue holds these numbers. */
enum mt_sight {
  MT_GPU_SEEN,
  MT_NO_DRIVER,
  MT_OLD_DRIVER,
  MT_NO_STREAM,
  MT_DRIVER_FAILED,
  MT_STICKY_ERROR,
};

/* Fills mt_driver. It never loads a driver, and looks again each time until it finds one. */
enum mt_sight mt_driver_find(void);

/* Whether the result says that the context has failed for good, as after a bad memory access. */
bool mt_driver_error_is_sticky(int result);

/* Makes the context current until mt_driver_leave, which gets `pushed`. */
int mt_driver_enter(void *context, bool *pushed);
void mt_driver_leave(bool pushed);

/* Whether the stream is being captured, and into which graph. Returns the driver's result. */
int mt_driver_capture(const void *stream, bool *capturing, void **graph);

MT_INLINE bool mt_stream_is_default(const void *stream) {
  return (uintptr_t)stream <= (uintptr_t)MT_PER_THREAD_STREAM;
}

#endif
