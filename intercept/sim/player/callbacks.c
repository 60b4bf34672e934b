#include "callbacks.h"

#include <string.h>
#include <unistd.h>

#include "calls.h"
#include "profiler.h"
#include "tape_nccl.h"
#include "util.h"

// A pass's last events overlap the next pass, but never the one after that.
enum { LIVE_PASSES = 2 };

struct event {
  void *handle;
  int mask;  // as sampled when the operation was called; children inherit it
};

static struct profiler_context *contexts;    // by id
static struct event (*events)[LIVE_PASSES];  // by id
static uint64_t *seq_strides;                // by id
static int open_contexts;

void callbacks_prepare(const struct tape *tape, const struct schedule *schedule) {
  contexts = allocate((tape->count + 1) * sizeof *contexts);
  events = allocate((tape->count + 1) * sizeof *events);
  seq_strides = allocate((tape->count + 1) * sizeof *seq_strides);
  for (size_t i = 0; schedule->steady_first && i < tape->count; i++) {
    const struct line *line = &tape->lines[i];
    if (strcmp(line->name, "Coll") == 0) seq_strides[line->id] = seq_stride(schedule, tape, line);
  }
}

static struct event *event_of(const struct step *step, const char *key) {
  return &events[number_of(step->line, key)][step->pass % LIVE_PASSES];
}

static uint64_t type_of(const struct line *line) {
  static const char *const by_bit[] = {
      "Group",     "Coll",     "P2p",     "ProxyOp", "ProxyStep",    "ProxyCtrl", "KernelCh",
      "NetPlugin", "GroupApi", "CollApi", "P2pApi",  "KernelLaunch", NULL};
  int bit = index_of(by_bit, line->name);
  if (bit < 0) die("cannot play an event of type %s", line->name);
  return UINT64_C(1) << bit;
}

static uint64_t gpu_time(const struct step *step) {
  return (uint64_t)step->line->gpu_time + (uint64_t)step->shift;
}

static void describe_task(const struct step *step, struct descriptor *d) {
  const struct line *line = step->line;
  const char *func = text_of(line, "func"), *type = text_of(line, "dtype");
  size_t count = number_of(line, "count");
  uint8_t channels = (uint8_t)number_of(line, "nChannels");
  void *send = send_buffer(line->call), *recv = recv_buffer(line->call);
  if (d->type == EVENT_COLL) {
    uint64_t seq = number_of(line, "seq") + (uint64_t)step->pass * seq_strides[line->id];
    d->coll.id = (struct coll_identity){seq, func, send, recv, count, int_of(line, "root"), type};
    d->coll.tuning = (struct coll_tuning){channels, (uint8_t)number_of(line, "nWarps"),
                                          text_of(line, "algo"), text_of(line, "proto")};
    d->coll.group = event_of(step, "group")->handle;
    return;
  }
  int peer = int_of(line, "peer");
  uintptr_t buffer = (uintptr_t)(func && strcmp(func, "Send") == 0 ? send : recv);
  if (line->call && is_call_to(line->call, "ncclAlltoAll")) {
    buffer += (size_t)peer * count * nccl_type_size(int_of(line->call, "dtype"));
  }
  d->p2p.id = (struct p2p_identity){func, (void *)buffer, type, count, peer, channels};
  d->p2p.group = event_of(step, "group")->handle;
}

static void describe(const struct step *step, struct descriptor *d) {
  const struct line *line = step->line;
  const char *func = text_of(line, "func"), *type = text_of(line, "dtype");
  size_t count = number_of(line, "count");
  void *stream = pointer_of(line->call, "stream");
  bool captured = number_of(line, "graph");
  uint8_t channel = (uint8_t)number_of(line, "channel");
  switch (d->type) {
    case EVENT_COLL:
    case EVENT_P2P:
      describe_task(step, d);
      break;
    case EVENT_GROUP_API:
      d->group_api = (__typeof__(d->group_api)){captured, int_of(line, "depth")};
      break;
    case EVENT_COLL_API:
      d->coll_api =
          (__typeof__(d->coll_api)){func, count, type, int_of(line, "root"), stream, captured};
      break;
    case EVENT_P2P_API:
      d->p2p_api = (__typeof__(d->p2p_api)){func, count, type, stream, captured};
      break;
    case EVENT_KERNEL_LAUNCH:
      d->kernel_launch.stream = stream;
      break;
    case EVENT_KERNEL_CH:
      d->kernel_ch = (__typeof__(d->kernel_ch)){channel, gpu_time(step)};
      break;
    case EVENT_PROXY_STEP:
      d->proxy_step.step = int_of(line, "step");
      break;
    case EVENT_PROXY_OP:
      d->proxy_op = (__typeof__(d->proxy_op)){getpid(),
                                              channel,
                                              int_of(line, "peer"),
                                              int_of(line, "nSteps"),
                                              int_of(line, "chunk"),
                                              int_of(line, "isSend")};
      break;
    default:
      break;
  }
}

static void start(const struct step *step) {
  const struct line *line = step->line;
  const struct event *parent = event_of(step, "parent");
  struct descriptor d = {
      .type = type_of(line), .parent = parent->handle, .rank = int_of(line, "rank")};
  describe(step, &d);
  struct event *event = event_of(step, "id");
  event->mask = number_of(line, "parent") ? parent->mask : profiler_mask();
  event->handle = profiler_start(&contexts[number_of(line, "ctx")], event->mask, &d);
}

static void init(const struct line *line) {
  int size = int_of(line, "nranks"), rank = int_of(line, "rank");
  profiler_open(&contexts[line->id], number_of(line, "commId"), int_of(line, "nNodes"), size, rank);
  open_contexts += contexts[line->id].open;
  if (line->call) tape_nccl_describe(pointer_of(line->call->match, "out"), size, rank);
}

void make_callback(const struct step *step) {
  const struct line *line = step->line;
  if (line->verb == INIT) init(line);
  if (open_contexts == 0) return;  // the plugin is not loaded
  if (line->verb == START) start(step);
  if (line->verb == STOP) profiler_stop(event_of(step, "id")->handle);
  if (line->verb == STATE) {
    uint64_t value = line->gpu_time ? gpu_time(step) : number_of(line, "transSize");
    profiler_state(event_of(step, "id")->handle, int_of(line, "state"), value);
  }
  if (line->verb == FINALIZE) {
    open_contexts -= contexts[line->id].open;
    profiler_close(&contexts[line->id]);
  }
}
