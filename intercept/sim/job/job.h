// What the job's statements share.
#ifndef SIM_JOB_H
#define SIM_JOB_H

#include <stdbool.h>

#include "binding.h"
#include "gpu_sim.h"
#include "script.h"

struct job {
  int rank;
  int size;
  const char *meeting;  // prefix of the files through which ranks pass unique ids
  bool print_calls;
  _Atomic bool failed;  // a call failed unasked, or a result was wrong
};

// A thread's place in the script.
struct context {
  struct job *job;
  const struct binding *nccl;
  int64_t i;       // of the innermost loop
  int64_t outer;   // of the loop around that
  int64_t thread;  // within `threads`
  int slot;        // which of this process's devices
  int group_depth;
  bool may_fail;
  struct communicator *unsettled;  // non-blocking, and used in the open group
  struct transfer *unchecked;
  CUgraphExec graph;
};

struct verb {
  const char *name;
  void (*run)(struct context *context, const struct statement *statement);
  int min_arguments;
  int max_arguments;
  const char *options;  // each between blanks
  bool has_block;
};

// Each table ends with a NULL name.
extern const struct verb control_verbs[], gpu_verbs[], communicator_verbs[], operation_verbs[],
    other_call_verbs[];

// Finds each statement's verb, and dies on one that is unknown or misused.
void resolve(struct statement *script);
void run_block(struct context *context, const struct statement *block);

int64_t value_of(const struct context *context, const char *expression);
int64_t option_value(const struct context *context, const struct statement *statement,
                     const char *key, int64_t fallback);

// The value of the statement's first argument.
int64_t argument(const struct context *context, const struct statement *statement,
                 int64_t fallback);

// Creates the stream on the thread's device, if need be.
cudaStream_t stream_option(const struct context *context, const struct statement *statement);
int device_of(const struct context *context, int slot);
struct gpu_context *gpu_of(const struct context *context);
void drop_graph(struct context *context);

// Prints `rank R: ...` at once.
void say(const struct context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// With --print-calls, says what is about to be called.
#define ANNOUNCE(context, ...) ((context)->job->print_calls ? say(context, __VA_ARGS__) : (void)0)

// Both say so if a call failed.
void note_result(struct context *context, const char *function, ncclResult_t result);
void note_cuda_result(struct context *context, const char *what, CUresult result);

// Calls an NCCL function, which may be one that the library lacks.
#define CALL(context, function, ...)                                             \
  ((context)->nccl->function                                                     \
       ? note_result(context, #function, (context)->nccl->function(__VA_ARGS__)) \
       : die("this NCCL has no " #function))

#endif
