#include "kernel.h"

#include <string.h>

#include "reduce.h"
#include "settings.h"
#include "util.h"

static size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

static bool has_content(const struct task *task) {
  if (is_p2p(task)) return !is_hollow(task->func == SEND ? task->send : task->recv);
  return !is_hollow(task->send) || !is_hollow(task->recv);
}

// Real ranks that disagree a little finish with wrong data, and those that disagree more hang.
static uint64_t shape_of(const struct task *task) {
  uint64_t pieces = (task_bytes(task) + STAGE_BYTES - 1) / STAGE_BYTES;
  return pieces << 4 | (uint64_t)task->func << 1 | has_content(task);
}

// One round: shows `data` to the others and returns what all ranks showed, or NULL once stopped.
static const struct stage *exchange(ncclComm_t comm, uint64_t shape, const char *data,
                                    size_t size) {
  struct fabric *fabric = comm->fabric;
  struct stage *stages = fabric->stages[++comm->rounds % 2];
  stages[comm->rank].shape = shape;
  if (data) memcpy(stages[comm->rank].data, data, size);
  if (!fabric_barrier(fabric, &fabric->kernel_arrivals, comm->rounds * (uint64_t)comm->size,
                      &comm->stopped)) {
    return NULL;
  }
  for (int rank = 0; rank < comm->size; rank++) {
    if (stages[rank].shape == shape) continue;
    fabric_await(fabric, &fabric->kernel_arrivals, UINT64_MAX, &comm->stopped);
    return NULL;
  }
  return stages;
}

static void collect(ncclComm_t comm, const struct task *task, const struct stage *stages,
                    size_t offset, size_t size) {
  char *into = task->recv + offset;
  if (task->func == BROADCAST) {
    memcpy(into, stages[task->peer].data, size);
  } else if (task->func == ALL_GATHER) {
    for (int rank = 0; rank < comm->size; rank++) {
      memcpy(into + (size_t)rank * task_bytes(task), stages[rank].data, size);
    }
  } else {
    reduce(into, stages, comm->size, size, task->type, task->op);
  }
}

// Handles the `block`th part of the send buffer; only ReduceScatter has more than one.
static bool run_block(ncclComm_t comm, const struct task *task, int block) {
  size_t bytes = task_bytes(task);
  bool sends = !is_hollow(task->send) && (task->func != BROADCAST || comm->rank == task->peer);
  bool receives = !is_hollow(task->recv) && (task->func != REDUCE || comm->rank == task->peer) &&
                  (task->func != REDUCE_SCATTER || comm->rank == block);
  for (size_t offset = 0; offset < bytes; offset += STAGE_BYTES) {
    size_t size = smaller(STAGE_BYTES, bytes - offset);
    const char *data = sends ? task->send + (size_t)block * bytes + offset : NULL;
    const struct stage *stages = exchange(comm, shape_of(task), data, size);
    if (!stages) return false;
    if (receives) collect(comm, task, stages, offset, size);
  }
  return true;
}

static bool run_collective(ncclComm_t comm, const struct task *task) {
  if (!has_content(task)) return exchange(comm, shape_of(task), NULL, 0) != NULL;
  int blocks = task->func == REDUCE_SCATTER ? comm->size : 1;
  for (int block = 0; block < blocks; block++) {
    if (!run_block(comm, task, block)) return false;
  }
  return true;
}

// A Send ends only when its last message has been taken. Both return whether the mailbox changed.
static bool advance_send(struct mailbox *box, struct task *task) {
  if (task->last_message) task->done = box->taken >= task->last_message;
  if (task->last_message || box->posted != box->taken) return false;
  size_t bytes = has_content(task) ? task_bytes(task) : 0;
  box->size = smaller(MAILBOX_BYTES, bytes - task->moved);
  if (box->size) memcpy(box->data, task->send + task->moved, box->size);
  task->moved += box->size;
  box->last = task->moved == bytes;
  if (box->last) task->last_message = box->posted + 1;
  box->posted++;
  return true;
}

static bool advance_recv(struct mailbox *box, struct task *task) {
  if (box->posted == box->taken) return false;
  size_t size = has_content(task) ? smaller(box->size, task_bytes(task) - task->moved) : 0;
  if (size) memcpy(task->recv + task->moved, box->data, size);
  task->moved += size;
  task->done = box->last;
  box->taken++;
  return true;
}

// Advances the oldest unfinished task of each peer and direction. Returns whether any is left.
static bool advance_p2p(struct plan *plan) {
  ncclComm_t comm = plan->comm;
  uint64_t busy[2] = {0, 0};
  bool changed = false;
  for (struct task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
    bool sends = task->func == SEND;
    uint64_t peer = UINT64_C(1) << task->peer;
    if (!is_p2p(task) || task->done || (busy[sends] & peer)) continue;
    changed |= sends ? advance_send(&comm->fabric->mailboxes[comm->rank][task->peer], task)
                     : advance_recv(&comm->fabric->mailboxes[task->peer][comm->rank], task);
    if (!task->done) busy[sends] |= peer;
  }
  if (changed) fabric_ring(comm->fabric);
  return busy[0] || busy[1];
}

static bool run_p2p(struct plan *plan) {
  for (;;) {
    uint32_t bell = plan->comm->fabric->bell;
    if (!advance_p2p(plan)) return true;
    if (plan->comm->stopped) return false;
    fabric_sleep(plan->comm->fabric, bell);
  }
}

static void take_transfer_time(size_t bytes) {
  int rate = settings()->gigabytes;
  int64_t nanos = rate ? (int64_t)(bytes / (size_t)rate) : 0;
  if (nanos > 50 * MICROSECOND) sleep_nanos(nanos);  // a shorter sleep would overshoot many times
}

bool kernel_run(struct plan *plan) {
  size_t bytes = 0;
  for (const struct task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
    if (plan->comm->stopped || (!is_p2p(task) && !run_collective(plan->comm, task))) return false;
    bytes += task_bytes(task);
  }
  if (!run_p2p(plan)) return false;
  take_transfer_time(bytes);
  return true;
}
