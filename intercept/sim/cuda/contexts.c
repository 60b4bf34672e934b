// Devices and contexts.
#include <stdio.h>

#include "entry.h"
#include "util.h"

enum { MAX_PUSHED = 16 };

static _Thread_local struct gpu_context *pushed[MAX_PUSHED];
static _Thread_local int depth;

static CUresult context_exists(const struct gpu_context *context) {
  if (!context) return CUDA_ERROR_INVALID_CONTEXT;
  return context->id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult context_usable(const struct gpu_context *context) {
  TRY(context_exists(context));
  return context->error;
}

static CUresult device_exists(CUdevice device) {
  return device >= 0 && device < GPU_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUDA_FUNCTION cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER();
  *device = ordinal;
  return device_exists(ordinal);
}

CUDA_FUNCTION cuDeviceGetPCIBusId(char *text, int size, CUdevice device) {
  ENTER();
  TRY(device_exists(device));
  snprintf(text, (size_t)size, "0000:%02X:00.0", 0x1A + gpu_card(device));
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  ENTER();
  TRY(device_exists(device));
  *uuid = (CUuuid){{0x51, 0x3a, [15] = (unsigned char)gpu_card(device)}};
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuCtxGetCurrent(CUcontext *context) {
  ENTER();
  *context = gpu_current();
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuCtxPushCurrent_v2(CUcontext context) {
  ENTER();
  if (!context) return CUDA_ERROR_INVALID_VALUE;
  if (depth == MAX_PUSHED) die("contexts are pushed and never popped");
  pushed[depth++] = gpu_current();
  gpu_make_current(context);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuCtxPopCurrent_v2(CUcontext *context) {
  ENTER();
  if (!gpu_current()) return CUDA_ERROR_INVALID_CONTEXT;
  if (context) *context = gpu_current();
  gpu_make_current(depth > 0 ? pushed[--depth] : NULL);
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuCtxGetDevice(CUdevice *device) {
  ENTER();
  TRY(context_exists(gpu_current()));
  *device = gpu_current()->device;
  return CUDA_SUCCESS;
}

CUDA_FUNCTION cuCtxGetId(CUcontext context, unsigned long long *id) {
  ENTER();
  if (!context) context = gpu_current();
  TRY(context_exists(context));
  *id = context->id;
  return CUDA_SUCCESS;
}
