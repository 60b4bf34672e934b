// Statements for the calls that are no operations, and for what befalls NCCL from outside.
#include "communicators.h"
#include "util.h"

static ncclComm_t handle_of(const struct context *context, const struct statement *s) {
  return communicator_of(context, s)->handle;
}

static void run_window(struct context *context, const struct statement *s) {
  void *window = NULL;
  CALL(context, ncclCommWindowRegister, handle_of(context, s), NULL, 0, &window, 0);
}

static void run_devcomm(struct context *context, const struct statement *s) {
  CALL(context, ncclDevCommCreate, handle_of(context, s), NULL, NULL);
}

static void run_suspend(struct context *context, const struct statement *s) {
  CALL(context, ncclCommSuspend, handle_of(context, s), 1);
  CALL(context, ncclCommResume, handle_of(context, s));
}

static void run_signal(struct context *context, const struct statement *s) {
  int peer = (int)option_value(context, s, "to", 0);
  size_t count = (size_t)argument(context, s, 0);
  ncclComm_t comm = handle_of(context, s);
  cudaStream_t stream = stream_option(context, s);
  if (count) {
    CALL(context, ncclPutSignal, NULL, count, ncclFloat32, peer, NULL, 0, 0, 0, 0, comm, stream);
  } else {
    CALL(context, ncclSignal, peer, 0, 0, 0, comm, stream);
  }
}

static void run_wait_signal(struct context *context, const struct statement *s) {
  CALL(context, ncclWaitSignal, 0, NULL, handle_of(context, s), stream_option(context, s));
}

static void run_break(struct context *context, const struct statement *s) {
  CALL(context, ncclSimBreak, handle_of(context, s), (int)argument(context, s, 0), s->arguments[1]);
}

static void run_poll(struct context *context, const struct statement *s) {
  ncclResult_t state;
  CALL(context, ncclCommGetAsyncError, handle_of(context, s), &state);
}

static void run_mask(struct context *context, const struct statement *s) {
  CALL(context, ncclSimSetMask, (int)argument(context, s, 0));
}

const struct verb other_call_verbs[] = {
    {"window", run_window, 0, 0, " comm ", false},
    {"devcomm", run_devcomm, 0, 0, " comm ", false},
    {"suspend", run_suspend, 0, 0, " comm ", false},
    {"signal", run_signal, 0, 1, " comm stream to ", false},
    {"waitsignal", run_wait_signal, 0, 0, " comm stream ", false},
    {"break", run_break, 2, 2, " comm ", false},
    {"poll", run_poll, 0, 0, " comm ", false},
    {"mask", run_mask, 1, 1, "", false},
    {0},
};
