// The part of the CUDA driver's ABI that the stand-in implements. Like nccl_api.h, it is declared
// apart from the tracer's own view of that ABI on purpose.
#ifndef SIM_CUDA_API_H
#define SIM_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

typedef int CUresult;
typedef int CUdevice;
typedef struct gpu_context *CUcontext;
typedef struct event *CUevent;
typedef struct gpu_graph *CUgraph, *CUgraphExec;
typedef void *CUstream;
typedef int CUstreamCaptureMode;
typedef int CUstreamCaptureStatus;

typedef struct {
  unsigned char bytes[16];
} CUuuid;

enum {
  CUDA_SUCCESS = 0,
  CUDA_ERROR_INVALID_VALUE = 1,
  CUDA_ERROR_NOT_INITIALIZED = 3,
  CUDA_ERROR_DEINITIALIZED = 4,
  CUDA_ERROR_INVALID_DEVICE = 101,
  CUDA_ERROR_INVALID_CONTEXT = 201,
  CUDA_ERROR_INVALID_HANDLE = 400,
  CUDA_ERROR_ILLEGAL_STATE = 401,
  CUDA_ERROR_NOT_FOUND = 500,
  CUDA_ERROR_NOT_READY = 600,
  CUDA_ERROR_ILLEGAL_ADDRESS = 700,
  CUDA_ERROR_CONTEXT_IS_DESTROYED = 709,
  CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED = 900,
  CUDA_ERROR_STREAM_CAPTURE_INVALIDATED = 901,
  CUDA_ERROR_CAPTURED_EVENT = 907
};

enum {
  CU_STREAM_CAPTURE_MODE_GLOBAL,
  CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
  CU_STREAM_CAPTURE_MODE_RELAXED
};

enum {
  CU_STREAM_CAPTURE_STATUS_NONE,
  CU_STREAM_CAPTURE_STATUS_ACTIVE,
  CU_STREAM_CAPTURE_STATUS_INVALIDATED
};

enum { CU_EVENT_DISABLE_TIMING = 2 };

#define CUDA_FUNCTION __attribute__((visibility("default"))) CUresult

// What a tracer may call.
CUDA_FUNCTION cuDeviceGet(CUdevice *device, int ordinal);
CUDA_FUNCTION cuDeviceGetPCIBusId(char *text, int size, CUdevice device);
CUDA_FUNCTION cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device);
CUDA_FUNCTION cuCtxGetCurrent(CUcontext *context);
CUDA_FUNCTION cuCtxPushCurrent_v2(CUcontext context);
CUDA_FUNCTION cuCtxPopCurrent_v2(CUcontext *context);
CUDA_FUNCTION cuCtxGetDevice(CUdevice *device);
CUDA_FUNCTION cuCtxGetId(CUcontext context, unsigned long long *id);
CUDA_FUNCTION cuEventCreate(CUevent *created, unsigned flags);
CUDA_FUNCTION cuEventRecord(CUevent event, CUstream handle);
CUDA_FUNCTION cuEventQuery(CUevent event);
CUDA_FUNCTION cuStreamGetCtx(CUstream handle, CUcontext *context);
CUDA_FUNCTION cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status,
                                        uint64_t *id, CUgraph *graph, const void **nodes,
                                        size_t *count);
CUDA_FUNCTION cuStreamQuery(CUstream handle);
CUDA_FUNCTION cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode);

// clang-format off
// What the job calls. It asks for the plain name, and gets the version with the suffix.
#define CUDA_RUNTIME_FUNCTIONS(X) \
  X(cuStreamCreate, , CUstream *handle, unsigned flags) \
  X(cuStreamDestroy, _v2, CUstream handle) \
  X(cuStreamBeginCapture, _v2, CUstream handle, CUstreamCaptureMode mode) \
  X(cuStreamEndCapture, , CUstream handle, CUgraph *graph) \
  X(cuGraphInstantiateWithFlags, , CUgraphExec *exec, CUgraph graph, unsigned long long flags) \
  X(cuGraphLaunch, , CUgraphExec exec, CUstream handle) \
  X(cuGraphDestroy, , CUgraph graph) \
  X(cuGraphExecDestroy, , CUgraphExec exec) \
  X(cuCtxDestroy, _v2, CUcontext context) \
  X(cuDevicePrimaryCtxReset, _v2, CUdevice device)
// clang-format on

#define CUDA_DECLARE(plain, suffix, ...) CUDA_FUNCTION plain##suffix(__VA_ARGS__);

CUDA_RUNTIME_FUNCTIONS(CUDA_DECLARE)
CUDA_FUNCTION cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                                  int *status);

#endif
