#include "progress/driver.h"

#include <dlfcn.h>
#include <string.h>

#include "base/guard.h"
#include "base/spawn.h"

struct mt_driver mt_driver;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool found;

MT_IN_FORKED_CHILD(unlock_driver) {
  pthread_mutex_init(&mutex, NULL);
}

static bool look_up(void *library, const char *name, void *function) {
  void *symbol = dlsym(library, name);
  memcpy(function, (const void *)&symbol, sizeof symbol);
  return symbol;
}

#define LOOK_UP(name, member) look_up(library, name, (void *)&driver->member)

static bool look_up_all(void *library, struct mt_driver *driver) {
  return LOOK_UP("cuStreamGetCaptureInfo_v2", capture_info) &&
         LOOK_UP("cuThreadExchangeStreamCaptureMode", exchange_capture_mode) &&
         LOOK_UP("cuStreamGetCtx", stream_context) && LOOK_UP("cuStreamQuery", query_stream) &&
         LOOK_UP("cuCtxGetCurrent", current_context) &&
         LOOK_UP("cuCtxPushCurrent_v2", push_context) &&
         LOOK_UP("cuCtxPopCurrent_v2", pop_context) && LOOK_UP("cuCtxGetDevice", context_device) &&
         LOOK_UP("cuCtxGetId", context_id) && LOOK_UP("cuEventCreate", create_event) &&
         LOOK_UP("cuEventRecord", record_event) && LOOK_UP("cuEventQuery", query_event) &&
         LOOK_UP("cuDeviceGet", device) && LOOK_UP("cuDeviceGetUuid_v2", device_uuid) &&
         LOOK_UP("cuDeviceGetPCIBusId", device_address);
}

/* The handle is never closed, so the functions stay. The loader's lock is never taken under ours.
 */
enum mt_sight mt_driver_find(void) {
  if (MT_LOAD(found)) return MT_GPU_SEEN;
  struct mt_driver driver;
  void *library = dlopen(MT_DRIVER_LIBRARY, RTLD_NOLOAD | RTLD_LAZY);
  if (!library || !look_up_all(library, &driver)) {
    dlerror();
    return library ? MT_OLD_DRIVER : MT_NO_DRIVER;
  }
  MT_GUARDED(&mutex);
  if (!MT_LOAD(found)) mt_driver = driver;
  MT_STORE(found, true);
  return MT_GPU_SEEN;
}

bool mt_driver_error_is_sticky(int result) {
  switch (result) {
    case 214: /* uncorrectable ECC error */
    case 220: /* uncorrectable NVLink error */
    case 226: /* an error that the GPU contained */
    case 700: /* illegal address */
    case 702: /* a kernel ran past the display's time limit */
    case 710: /* assertion */
    case 714: /* stack error */
    case 715: /* illegal instruction */
    case 716: /* misaligned address */
    case 717: /* wrong address space */
    case 718: /* bad program counter */
    case 719: /* another exception in a kernel */
    case 721: /* tensor memory left allocated */
    case 911: /* failure of an external device */
      return true;
    default:
      return false;
  }
}

int mt_driver_enter(void *context, bool *pushed) {
  void *current = NULL;
  *pushed = false;
  int result = mt_driver.current_context(&current);
  if (result || current == context) return result;
  result = mt_driver.push_context(context);
  *pushed = !result;
  return result;
}

void mt_driver_leave(bool pushed) {
  void *popped;
  if (pushed) mt_driver.pop_context(&popped);
}

int mt_driver_capture(const void *stream, bool *capturing, void **graph) {
  int status = 0;
  uint64_t id;
  *graph = NULL;
  int result = mt_driver.capture_info(stream, &status, &id, graph, NULL, NULL);
  /* The legacy stream may not be used while a stream that waits for it is being captured. */
  *capturing = status != 0 || result == MT_CUDA_CAPTURE_IMPLICIT;
  return *capturing ? MT_CUDA_SUCCESS : result;
}
