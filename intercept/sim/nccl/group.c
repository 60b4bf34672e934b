#include "group.h"

#include <stdlib.h>

#include "settings.h"
#include "util.h"

enum api_phase { API_IDLE, API_STARTED, API_COLLECTING };

static _Thread_local struct {
  int depth;
  struct plan *plans;  // one for each communicator, in order of first use
  struct job *jobs;
  ncclResult_t planted;
  // NCCL's GroupApi event closes when the depth at which it opened has been counted down, which in
  // nested groups can be before the outermost end.
  int api_depth;
  enum api_phase api_phase;
  void *api_handle;
} group;

void group_start(void) {
  if (group.api_depth > 0) group.api_depth++;
  group.depth++;
}

void group_add_job(struct job job) {
  struct job *added = allocate(sizeof *added);
  *added = job;
  added->next = group.jobs;
  group.jobs = added;
  if (job.owner) comm_hold(job.owner);
}

static void open_group_event(ncclComm_t comm, int mask, bool captured) {
  if (group.api_depth == 0 && profiler_delivers(mask, EVENT_GROUP_API)) {
    struct descriptor event = {.type = EVENT_GROUP_API, .group_api = {captured, group.depth}};
    group.api_handle = profiler_start(&comm->profiler, mask, &event);
    group.api_depth = group.depth;
    group.api_phase = API_STARTED;
  }
}

static void *report_call(const struct plan *plan, const struct task *task, cudaStream_t stream) {
  const char *func = func_name(task->func);
  const char *type = type_name(task->type);
  struct descriptor event = {.parent = group.api_handle};
  if (is_p2p(task)) {
    event.type = EVENT_P2P_API;
    event.p2p_api = (__typeof__(event.p2p_api)){func, task->count, type, stream, plan->captured};
  } else {
    event.type = EVENT_COLL_API;
    event.coll_api =
        (__typeof__(event.coll_api)){func, task->count, type, task->peer, stream, plan->captured};
  }
  void *handle = profiler_start(&plan->comm->profiler, task->mask, &event);
  profiler_stop(handle);
  return handle;
}

void group_add_task(ncclComm_t comm, cudaStream_t stream, struct task task) {
  struct plan **link = &group.plans;
  while (*link && (*link)->comm != comm) link = &(*link)->next;
  if (!*link) *link = plan_new(comm, stream);
  // NCCL copies for a lone rank before the profiler hears of the collective.
  task.mask = comm->size == 1 && !is_p2p(&task) ? 0 : profiler_mask();
  open_group_event(comm, task.mask, (*link)->captured);
  if (group.api_phase == API_STARTED && !(is_p2p(&task) && group.depth != 2)) {
    profiler_state(group.api_handle, STATE_GROUP_START_API_STOP, 0);
    group.api_phase = API_COLLECTING;
  }
  task.api_handle = report_call(*link, &task, stream);
  if (task.func == BROADCAST && settings()->hides_broadcasts) task.mask = 0;
  (*link)->group_api_handle = group.api_handle;
  plan_add(*link, task);
}

static void *run_job(void *argument) {
  struct job *job = argument;
  job->result = job->run(job);
  if (job->owner) {
    job->owner->state = job->result;
    comm_release(job->owner);
  }
  if (job->background) free(job);
  return NULL;
}

static ncclResult_t run_jobs(struct job *jobs) {
  ncclResult_t result = ncclSuccess;
  bool alone = jobs && !jobs->next;
  struct job *started = NULL;
  for (struct job *job = jobs, *next; job; job = next) {
    next = job->next;
    if (job->background) {
      job->owner->state = result = ncclInProgress;
      pthread_detach(spawn(run_job, job));
      continue;
    }
    if (alone) {
      run_job(job);
    } else {
      job->thread = spawn(run_job, job);
    }
    job->next = started;  // NOLINT(clang-analyzer-unix.Malloc): only a background job frees itself
    started = job;
  }
  for (struct job *job = started, *next; job; job = next) {
    next = job->next;
    if (!alone) pthread_join(job->thread, NULL);
    if (job->result != ncclSuccess) result = job->result;
    free(job);
  }
  return result;
}

static ncclResult_t run_launch(struct job *job) {
  plan_launch(job->argument);
  return ncclSuccess;
}

static ncclResult_t launch_all(void) {
  for (struct plan *plan = group.plans, *next; plan; plan = next) {
    next = plan->next;
    if (plan->comm->blocking) {
      plan_launch(plan);
    } else {
      group_add_job((struct job){
          .run = run_launch, .argument = plan, .owner = plan->comm, .background = true});
    }
  }
  struct job *jobs = group.jobs;
  group.plans = NULL;
  group.jobs = NULL;
  return run_jobs(jobs);
}

ncclResult_t group_end(void) {
  if (group.depth == 0) return ncclInvalidUsage;
  if (group.api_depth > 0) group.api_depth--;
  if (group.api_depth == 0 && group.api_phase == API_COLLECTING) {
    profiler_state(group.api_handle, STATE_GROUP_END_API_START, 0);
    group.api_phase = API_IDLE;
  }
  ncclResult_t result = --group.depth == 0 ? launch_all() : ncclSuccess;
  if (group.api_depth == 0) {
    profiler_stop(group.api_handle);
    group.api_handle = NULL;
  }
  return result;
}

ncclResult_t ncclGroupStart(void) {
  group.depth++;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
  return group_end();
}

ncclResult_t ncclSimFailNext(ncclResult_t result) {
  group.planted = result;
  return ncclSuccess;
}

ncclResult_t planted_failure(void) {
  ncclResult_t result = group.planted;
  group.planted = ncclSuccess;
  return result;
}
