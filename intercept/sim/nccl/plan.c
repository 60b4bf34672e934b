#include "plan.h"

#include <stdlib.h>
#include <string.h>

#include "kernel.h"
#include "proxy.h"
#include "settings.h"
#include "util.h"

const char *func_name(enum func func) {
  static const char *const names[] = {"AllReduce", "ReduceScatter", "Reduce", "AllGather",
                                      "Broadcast", "Send",          "Recv"};
  return names[func];
}

const char *type_name(ncclDataType_t type) {
  // NCCL has no name for Uint8.
  static const char *const names[ncclNumTypes] = {
      "ncclInt8",    "Unknown",      "ncclInt32",      "ncclUint32",
      "ncclInt64",   "ncclUint64",   "ncclFloat16",    "ncclFloat32",
      "ncclFloat64", "ncclBfloat16", "ncclFloat8e4m3", "ncclFloat8e5m2"};
  return names[type];
}

void plan_add(struct plan *plan, struct task task) {
  plan->tasks = reallocate(plan->tasks, ((size_t)plan->count + 1) * sizeof task);
  plan->tasks[plan->count++] = task;
}

static int plan_mask(const struct plan *plan) {
  for (int i = 0; i < plan->count; i++) {
    if (plan->tasks[i].mask) return plan->tasks[i].mask;
  }
  return 0;
}

static struct descriptor describe_coll(const struct plan *plan, const struct task *task,
                                       void *group) {
  // Replays advance the sequence only when the proxy is sure to see each of them.
  bool advances =
      !plan->captured || ((task->mask & EVENT_KERNEL_CH) && (group || task->api_handle));
  uint64_t seq = atomic_fetch_add(&plan->comm->seq[task->func], advances);
  bool in_bytes = task->func == ALL_GATHER || task->func == BROADCAST;
  int channels = task_channels(task);
  return (struct descriptor){
      .type = EVENT_COLL,
      .coll = {.id = {seq, func_name(task->func), task->send, task->recv,
                      in_bytes ? task_bytes(task) : task->count, task->peer,
                      type_name(in_bytes ? ncclInt8 : task->type)},
               .tuning = {(uint8_t)channels, 16, "RING", channels > 1 ? "SIMPLE" : "LL"},
               .group = group}};
}

static struct descriptor describe_p2p(const struct task *task, void *group) {
  return (struct descriptor){
      .type = EVENT_P2P,
      .p2p = {.id = {func_name(task->func), task->func == SEND ? task->send : task->recv,
                     type_name(task->type), task->count, task->peer, (uint8_t)task_channels(task)},
              .group = group}};
}

static void report_tasks(struct plan *plan) {
  const struct profiler_context *profiler = &plan->comm->profiler;
  void *group =
      profiler_start(profiler, plan_mask(plan), &(struct descriptor){.type = EVENT_GROUP});
  for (struct task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
    struct descriptor event =
        is_p2p(task) ? describe_p2p(task, group) : describe_coll(plan, task, group);
    event.parent = task->api_handle;
    event.rank = plan->comm->rank;
    task->handle = profiler_start(profiler, task->mask, &event);
  }
  for (int i = 0; i < plan->count; i++) profiler_stop(plan->tasks[i].handle);
  profiler_stop(group);
}

// NCCL launches a group's collectives largest first, ahead of its Sends and Recvs.
static void sort_tasks(struct plan *plan) {
  for (int i = 1; i < plan->count; i++) {
    struct task task = plan->tasks[i];
    int at = i;
    for (; at > 0 && !is_p2p(&task); at--) {
      const struct task *before = &plan->tasks[at - 1];
      if (!is_p2p(before) && task_bytes(before) >= task_bytes(&task)) break;
      plan->tasks[at] = *before;
    }
    plan->tasks[at] = task;
  }
}

void plan_launch(struct plan *plan) {
  int mask = plan_mask(plan);
  sort_tasks(plan);
  struct descriptor launch = {.type = EVENT_KERNEL_LAUNCH,
                              .parent = plan->group_api_handle,
                              .kernel_launch = {gpu_stream_handle(plan->stream)}};
  profiler_stop(profiler_start(&plan->comm->profiler, mask, &launch));
  plan->report_on_stream = plan->captured && (settings()->network || (mask & EVENT_KERNEL_CH));
  if (!plan->report_on_stream) report_tasks(plan);
  if (!plan->captured) proxy_post(plan);
  struct gpu_stream *stream = plan->stream;
  bool waits = gpu_mode() == GPU_BLOCKING && !plan->captured;
  gpu_submit(stream, &plan->work);
  if (waits) gpu_stream_synchronize(stream);
}

static void await_turn(ncclComm_t comm, uint64_t ticket) {
  pthread_mutex_lock(&comm->lock);
  while (comm->serving != ticket) pthread_cond_wait(&comm->changed, &comm->lock);
  pthread_mutex_unlock(&comm->lock);
}

static void end_turn(ncclComm_t comm) {
  pthread_mutex_lock(&comm->lock);
  comm->serving++;
  pthread_cond_broadcast(&comm->changed);
  pthread_mutex_unlock(&comm->lock);
}

static void take_ticket(struct gpu_work *work) {
  struct plan *plan = (struct plan *)work;
  comm_hold(plan->comm);
  plan->ticket = plan->comm->tickets++;
}

static void drop(struct gpu_work *work) {
  free(((struct plan *)work)->tasks);
  free(work);
}

static void run(struct gpu_work *work, bool skipped) {
  struct plan *plan = (struct plan *)work;
  bool real = gpu_mode() != GPU_OFF;
  if (real) await_turn(plan->comm, plan->ticket);
  if (plan->report_on_stream && !skipped) {
    report_tasks(plan);
    proxy_post(plan);
  }
  if (!skipped) proxy_kernel_started(plan);
  proxy_kernel_ended(plan, !skipped && (!real || kernel_run(plan)));
  if (real) {
    end_turn(plan->comm);
    comm_release(plan->comm);
  }
  drop(work);
}

static struct gpu_work *copy(const struct gpu_work *work) {
  const struct plan *plan = (const struct plan *)work;
  if (!comm_valid(plan->comm)) return NULL;
  struct plan *replay = allocate(sizeof *replay);
  *replay = *plan;
  replay->count = 0;
  replay->tasks = NULL;
  for (int i = 0; i < plan->count; i++) plan_add(replay, plan->tasks[i]);
  return &replay->work;
}

struct plan *plan_new(ncclComm_t comm, cudaStream_t stream) {
  static const struct gpu_work_kind kind = {take_ticket, run, copy, drop};
  struct plan *plan = allocate(sizeof *plan);
  plan->work.kind = &kind;
  plan->comm = comm;
  plan->stream = gpu_stream(gpu_context_on(comm->device), stream);
  plan->captured = gpu_capture_status(plan->stream) != CU_STREAM_CAPTURE_STATUS_NONE;
  return plan;
}
