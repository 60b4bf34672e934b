#include "progress/streams.h"

#include "base/address_map.h"
#include "base/guard.h"
#include "base/spawn.h"
#include "progress/driver.h"
#include "progress/turnstile.h"

MT_HOT_DATA _Atomic int mt_open_captures;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mt_address_map alive; /* one that finds it full is never asked */
static _Atomic bool intercepted;
static struct mt_turnstile asking;

MT_IN_FORKED_CHILD(forget_streams) {
  pthread_mutex_init(&mutex, NULL);
  mt_addresses_clear(&alive);
  MT_STORE(mt_open_captures, 0);
  asking = (struct mt_turnstile){0};
}

void mt_streams_intercepted(void) {
  MT_STORE(intercepted, true);
}

void mt_stream_created(const void *stream) {
  MT_GUARDED(&mutex);
  mt_address_put(&alive, stream, 0);
}

static void remove_stream(const void *stream) {
  MT_GUARDED(&mutex);
  mt_address_remove(&alive, stream);
}

void mt_stream_destroying(const void *stream) {
  mt_turnstile_close(&asking);
  remove_stream(stream);
  mt_turnstile_open(&asking);
}

void mt_capture_beginning(void) {
  atomic_fetch_add(&mt_open_captures, 1);
  mt_turnstile_close(&asking);
}

void mt_capture_ended(void) {
  int open = MT_LOAD(mt_open_captures);
  while (open > 0 && !atomic_compare_exchange_weak(&mt_open_captures, &open, open - 1)) {
  }
  if (open > 0) mt_turnstile_open(&asking);
}

bool mt_stream_is_usable(const void *stream) {
  if (!MT_LOAD(intercepted) || MT_LOAD(mt_open_captures)) return false;
  MT_GUARDED(&mutex);
  return mt_stream_is_default(stream) || mt_address_get(&alive, stream) != MT_UNKNOWN;
}

static bool ask(void *context, const void *stream, int *result) {
  bool pushed;
  bool capturing = false;
  void *graph;
  *result = mt_driver_enter(context, &pushed);
  if (!*result) *result = mt_driver_capture(stream, &capturing, &graph);
  if (!*result && !capturing) *result = mt_driver.query_stream(stream);
  mt_driver_leave(pushed);
  return !capturing;
}

bool mt_stream_ask(void *context, const void *stream, int *result) {
  /* On the watcher, the per-thread stream would be its own. */
  if (stream == MT_PER_THREAD_STREAM || !mt_turnstile_enter(&asking)) return false;
  bool asked = mt_stream_is_usable(stream) && ask(context, stream, result);
  mt_turnstile_leave(&asking);
  return asked;
}
