#include "proxy.h"

#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "settings.h"
#include "util.h"

enum phase { POSTED, STARTED, ENDED, PHASES };
enum { RECEIVING, SENDING, DIRECTIONS };

struct channel_events {
  void *kernel;
  void *op[DIRECTIONS];
  void *step[DIRECTIONS];
};

struct notice {
  struct notice *next;
  struct proxy_work *work;
  enum phase phase;
  uint64_t gpu_time;
};

struct proxy_work {
  const struct plan *plan;
  struct notice notices[PHASES];
  bool finished;
  sem_t reported;
  struct channel_events events[][MAX_CHANNELS];  // by task
};

struct proxy {
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  struct notice *first;
  struct notice *last;
  bool stopping;
};

static int ring_peer(ncclComm_t comm, int direction) {
  return (comm->rank + (direction == SENDING ? 1 : comm->size - 1)) % comm->size;
}

static void start_network(ncclComm_t comm, const struct task *task, int channel,
                          struct channel_events *events) {
  for (int direction = 0; direction < DIRECTIONS && settings()->network; direction++) {
    if (is_p2p(task) && (task->func == SEND) != (direction == SENDING)) continue;
    int peer = is_p2p(task) ? task->peer : ring_peer(comm, direction);
    struct descriptor op = {
        .type = EVENT_PROXY_OP,
        .parent = task->handle,
        .rank = comm->rank,
        .proxy_op = {getpid(), (uint8_t)channel, peer, 1, STAGE_BYTES, direction}};
    events->op[direction] = profiler_start(&comm->profiler, task->mask, &op);
    profiler_state(events->op[direction], STATE_PROXY_OP_IN_PROGRESS, 0);
    struct descriptor step = {
        .type = EVENT_PROXY_STEP, .parent = events->op[direction], .rank = comm->rank};
    events->step[direction] = profiler_start(&comm->profiler, task->mask, &step);
    profiler_state(events->step[direction],
                   direction == SENDING ? STATE_SEND_GPU_WAIT : STATE_RECV_WAIT, 0);
  }
}

static void start_kernel(ncclComm_t comm, const struct task *task, int channel,
                         struct channel_events *events, uint64_t gpu_time) {
  struct descriptor kernel = {
      .type = EVENT_KERNEL_CH, .parent = task->handle, .kernel_ch = {(uint8_t)channel, gpu_time}};
  events->kernel = profiler_start(&comm->profiler, task->mask, &kernel);
  profiler_state(events->step[SENDING], STATE_SEND_PEER_WAIT, 0);
}

static void end_channel(const struct task *task, const struct channel_events *events,
                        uint64_t gpu_time) {
  size_t bytes = task_bytes(task) / (size_t)task_channels(task);
  profiler_state(events->step[SENDING], STATE_SEND_WAIT, bytes);
  profiler_state(events->step[RECEIVING], STATE_RECV_FLUSH_WAIT, bytes);
  profiler_state(events->step[RECEIVING], STATE_RECV_GPU_WAIT, bytes);
  for (int direction = 0; direction < DIRECTIONS; direction++) {
    profiler_stop(events->step[direction]);
    profiler_stop(events->op[direction]);
  }
  profiler_state(events->kernel, STATE_KERNEL_CH_STOP, gpu_time);
  profiler_stop(events->kernel);
}

static void report_append(const struct plan *plan) {
  struct descriptor event = {.type = EVENT_PROXY_CTRL};
  void *handle = profiler_start(&plan->comm->profiler, profiler_mask(), &event);
  profiler_state(handle, STATE_CTRL_APPEND, 0);
  profiler_state(handle, STATE_CTRL_APPEND_END, (uint64_t)plan->count);
  profiler_stop(handle);
}

static void report(const struct notice *notice) {
  struct proxy_work *work = notice->work;
  ncclComm_t comm = work->plan->comm;
  if (notice->phase == POSTED) report_append(work->plan);
  for (int i = 0; i < work->plan->count; i++) {
    const struct task *task = &work->plan->tasks[i];
    bool to_self = is_p2p(task) && task->peer == comm->rank;
    if (to_self && settings()->release < 23100) continue;
    for (int channel = 0; channel < task_channels(task); channel++) {
      struct channel_events *events = &work->events[i][channel];
      if (notice->phase == POSTED && !to_self) start_network(comm, task, channel, events);
      if (notice->phase == STARTED) start_kernel(comm, task, channel, events, notice->gpu_time);
      if (notice->phase == ENDED && work->finished) end_channel(task, events, notice->gpu_time);
    }
  }
  if (notice->phase == ENDED) sem_post(&work->reported);
}

static void *serve(void *argument) {
  struct proxy *proxy = argument;
  for (;;) {
    pthread_mutex_lock(&proxy->lock);
    while (!proxy->first && !proxy->stopping) pthread_cond_wait(&proxy->changed, &proxy->lock);
    struct notice *notice = proxy->first;
    if (notice) proxy->first = notice->next;
    pthread_mutex_unlock(&proxy->lock);
    if (!notice) return NULL;
    report(notice);
  }
}

static void notify(struct proxy_work *work, enum phase phase) {
  struct proxy *proxy = work->plan->comm->proxy;
  struct notice *notice = &work->notices[phase];
  *notice = (struct notice){NULL, work, phase, (uint64_t)unix_nanos()};
  pthread_mutex_lock(&proxy->lock);
  *(proxy->first ? &proxy->last->next : &proxy->first) = notice;
  proxy->last = notice;
  pthread_cond_signal(&proxy->changed);
  pthread_mutex_unlock(&proxy->lock);
}

static void ensure_proxy(ncclComm_t comm) {
  pthread_mutex_lock(&comm->lock);
  if (!comm->proxy) {
    comm->proxy = allocate(sizeof *comm->proxy);
    pthread_mutex_init(&comm->proxy->lock, NULL);
    pthread_cond_init(&comm->proxy->changed, NULL);
    comm->proxy->thread = spawn(serve, comm->proxy);
  }
  pthread_mutex_unlock(&comm->lock);
}

void proxy_post(struct plan *plan) {
  int mask = 0;
  for (int i = 0; i < plan->count; i++) mask |= plan->tasks[i].mask;
  if (!(mask & (EVENT_PROXY_OP | EVENT_PROXY_STEP | EVENT_PROXY_CTRL | EVENT_KERNEL_CH))) return;
  ensure_proxy(plan->comm);
  struct proxy_work *work = allocate(sizeof *work + (size_t)plan->count * sizeof work->events[0]);
  work->plan = plan;
  sem_init(&work->reported, 0, 0);
  plan->proxy_work = work;
  notify(work, POSTED);
}

void proxy_kernel_started(struct plan *plan) {
  if (plan->proxy_work) notify(plan->proxy_work, STARTED);
}

void proxy_kernel_ended(struct plan *plan, bool finished) {
  struct proxy_work *work = plan->proxy_work;
  if (!work) return;
  work->finished = finished;
  notify(work, ENDED);
  while (sem_wait(&work->reported) != 0) continue;
  sem_destroy(&work->reported);
  free(work);
}

void proxy_stop(ncclComm_t comm) {
  struct proxy *proxy = comm->proxy;
  if (!proxy) return;
  pthread_mutex_lock(&proxy->lock);
  proxy->stopping = true;
  pthread_cond_signal(&proxy->changed);
  pthread_mutex_unlock(&proxy->lock);
  pthread_join(proxy->thread, NULL);
  free(proxy);
}
