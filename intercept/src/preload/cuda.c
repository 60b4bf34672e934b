#include "preload/cuda.h"

#include <dlfcn.h>
#include <string.h>

#include "core/recorder.h"
#include "core/settings.h"
#include "preload/cuda_calls.h"
#include "progress/driver.h"
#include "progress/streams.h"

/* A function's arguments may change with a new major version of CUDA. */
enum { FIRST_UNKNOWN_VERSION = 14000, PER_THREAD_FLAG = 2 };

static mt_cuda_handler get_address;

static const struct hook {
  const char *name; /* without the endings that tell its versions apart */
  mt_cuda_handler *handler;
} hooks[] = {
    {"cuGetProcAddress", get_address},
    {"cuGraphLaunch", mt_cuda_launch_graph},
    {"cuGraphInstantiate", mt_cuda_copy_graph},
    {"cuGraphInstantiateWithFlags", mt_cuda_copy_graph},
    {"cuGraphInstantiateWithParams", mt_cuda_copy_graph},
    {"cuGraphClone", mt_cuda_copy_graph},
    {"cuGraphExecUpdate", mt_cuda_update_graph},
    {"cuGraphAddChildGraphNode", mt_cuda_add_child_graph},
    {"cuGraphDestroy", mt_cuda_destroy_graph},
    {"cuGraphExecDestroy", mt_cuda_destroy_graph},
    {"cuStreamBeginCapture", mt_cuda_begin_capture},
    {"cuStreamBeginCaptureToGraph", mt_cuda_begin_capture},
    {"cuStreamEndCapture", mt_cuda_end_capture},
    {"cuStreamCreate", mt_cuda_create_stream},
    {"cuStreamCreateWithPriority", mt_cuda_create_stream},
    {"cuStreamDestroy", mt_cuda_destroy_stream},
    {"cuCtxDestroy", mt_cuda_destroy_context},
    {"cuDevicePrimaryCtxReset", mt_cuda_release_context},
    {"cuDevicePrimaryCtxRelease", mt_cuda_release_context},
};

/* Each function that a job has looked up gets a relay: a function of ours that knows only its slot.
 */
// clang-format off
#define EIGHT(DO, n) DO(n##0) DO(n##1) DO(n##2) DO(n##3) DO(n##4) DO(n##5) DO(n##6) DO(n##7)
#define EACH_SLOT(DO) EIGHT(DO, 00) EIGHT(DO, 01) EIGHT(DO, 02) EIGHT(DO, 03) EIGHT(DO, 04) \
  EIGHT(DO, 05) EIGHT(DO, 06) EIGHT(DO, 07) EIGHT(DO, 010) EIGHT(DO, 011) EIGHT(DO, 012) EIGHT(DO, 013)
// clang-format on
enum { SLOTS = 96 };

static struct slot {
  _Atomic(mt_cuda_function *) real;
  _Atomic(mt_cuda_handler *) handler;
  _Atomic bool per_thread;
} slots[SLOTS];

static MT_APART int relay(MT_CUDA_PARAMETERS, struct slot *slot) {
  struct mt_cuda_call call = {MT_LOAD(slot->real), MT_LOAD(slot->per_thread), {a, b, c, d, e, f}};
  return MT_LOAD(slot->handler)(&call);
}

#define DEFINE_RELAY(n)                        \
  static int relay_##n(MT_CUDA_PARAMETERS) {   \
    return relay(a, b, c, d, e, f, &slots[n]); \
  }
EACH_SLOT(DEFINE_RELAY)

#define NAME_RELAY(n) relay_##n,
static mt_cuda_function *const relays[SLOTS] = {EACH_SLOT(NAME_RELAY)};

static const struct hook *hook_of(const char *name) {
  size_t length = strcspn(name, "_");
  for (const struct hook *hook = hooks; hook < hooks + MT_COUNT(hooks); hook++) {
    if (strncmp(name, hook->name, length) == 0 && !hook->name[length]) return hook;
  }
  return NULL;
}

static mt_cuda_function *intercept(const char *name, mt_cuda_function *real, bool per_thread) {
  const struct hook *hook = real ? hook_of(name) : NULL;
  if (!hook || !mt_progress_wanted() || mt_recorder_state() == MT_OFF) return real;
  for (int i = 0; i < SLOTS && real != relays[i]; i++) {
    mt_cuda_function *taken = NULL;
    if (!atomic_compare_exchange_strong(&slots[i].real, &taken, real) && taken != real) continue;
    MT_STORE(slots[i].handler, hook->handler);
    if (per_thread) MT_STORE(slots[i].per_thread, true);
    if (hook->handler == mt_cuda_begin_capture) mt_streams_intercepted();
    return relays[i];
  }
  return real;
}

void *mt_cuda_intercept(const char *name, void *function) {
  const char *ending = strchr(name, '_');
  bool per_thread = ending && strstr(ending, "_ptsz");
  bool known = !ending || strcmp(ending, "_v2") == 0 || strcmp(ending, "_ptsz") == 0 ||
               strcmp(ending, "_v2_ptsz") == 0;
  return known ? (void *)intercept(name, (mt_cuda_function *)function, per_thread) : function;
}

static int get_address(const struct mt_cuda_call *call) {
  int result = mt_cuda_forward(call);
  mt_cuda_function **found = call->arguments[1];
  int version = (int)(uintptr_t)call->arguments[2];
  bool per_thread = (uintptr_t)call->arguments[3] & PER_THREAD_FLAG;
  if (!result && version < FIRST_UNKNOWN_VERSION)
    *found = intercept(call->arguments[0], *found, per_thread);
  return result;
}

/* RTLD_NEXT misses a driver in a local scope. */
static MT_COLD mt_cuda_function *find(const char *name) {
  void *function = mt_cuda_intercept(name, dlsym(RTLD_NEXT, name));
  void *driver = function ? NULL : dlopen(MT_DRIVER_LIBRARY, RTLD_NOLOAD | RTLD_LAZY);
  if (driver) function = dlsym(driver, name);
  dlerror();
  return (mt_cuda_function *)function;
}

/* For programs that are linked with the driver. */
#define EXPORT(name)                                                        \
  MT_EXPORT mt_cuda_function name;                                          \
  int name(MT_CUDA_PARAMETERS) {                                            \
    static _Atomic(mt_cuda_function *) known;                               \
    mt_cuda_function *function = MT_LOAD(known);                            \
    if (!function) MT_STORE(known, function = find(#name));                 \
    return function ? function(a, b, c, d, e, f) : MT_CUDA_NOT_INITIALIZED; \
  }

EXPORT(cuGetProcAddress_v2)
EXPORT(cuGraphLaunch)
EXPORT(cuGraphLaunch_ptsz)
EXPORT(cuGraphInstantiate_v2)
EXPORT(cuGraphInstantiateWithFlags)
EXPORT(cuGraphInstantiateWithParams)
EXPORT(cuGraphInstantiateWithParams_ptsz)
EXPORT(cuGraphClone)
EXPORT(cuGraphExecUpdate_v2)
EXPORT(cuGraphAddChildGraphNode)
EXPORT(cuGraphDestroy)
EXPORT(cuGraphExecDestroy)
EXPORT(cuStreamBeginCapture_v2)
EXPORT(cuStreamBeginCapture_v2_ptsz)
EXPORT(cuStreamBeginCaptureToGraph)
EXPORT(cuStreamBeginCaptureToGraph_ptsz)
EXPORT(cuStreamEndCapture)
EXPORT(cuStreamEndCapture_ptsz)
EXPORT(cuStreamCreate)
EXPORT(cuStreamCreateWithPriority)
EXPORT(cuStreamDestroy_v2)
EXPORT(cuCtxDestroy_v2)
EXPORT(cuDevicePrimaryCtxReset_v2)
EXPORT(cuDevicePrimaryCtxRelease_v2)
