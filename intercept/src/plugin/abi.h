/* The memory that NCCL's profiler interfaces 2 to 7 share with a plugin, as far as we read it. */
#ifndef MT_PLUGIN_ABI_H
#define MT_PLUGIN_ABI_H

#include "base/base.h"

/* What a collective is, in every version. */
struct abi_collective {
  uint64_t seq;
  const char *function;
  const void *send_buffer;
  const void *recv_buffer;
  size_t count;
  int root;
  const char *data_type;
};

/* How it runs. */
struct abi_plan {
  uint8_t channels;
  uint8_t warps;
  const char *algorithm;
  const char *protocol;
};

struct abi_p2p {
  const char *function;
  const void *buffer;
  const char *data_type;
  size_t count;
  int peer;
  uint8_t channels; /* from version 4 */
};

/* Versions 2 and 3 name the communicator in each operation. */
struct abi_identity {
  const char *name;
  uint64_t hash;
};

struct abi_descriptor {
  union {
    uint8_t narrow; /* to version 4 */
    uint64_t wide;
  } type;
  void *parent;
  int rank;
  union {
    struct {
      struct abi_identity comm;
      struct abi_collective what;
      size_t traffic;
      struct abi_plan how;
    } coll_v2;
    struct {
      struct abi_identity comm;
      struct abi_collective what;
      struct abi_plan how;
    } coll_v3;
    struct {
      struct abi_collective what;
      struct abi_plan how;
    } coll;
    struct {
      struct abi_identity comm;
      struct abi_p2p what;
    } p2p_v2;
    struct abi_p2p p2p;
    struct {
      int pid;
      uint8_t channel;
      int peer;
      int steps;
      int chunk_size;
      int sends;
    } proxy_op;
    struct {
      int step;
    } proxy_step;
    struct {
      uint8_t channel;
      uint64_t timer; /* from version 4 */
    } kernel;
    struct {
      int64_t id;
    } net;
    struct {
      uint8_t captured;
      int depth;
    } group_api;
    struct {
      const char *function;
      size_t count;
      const char *data_type;
      int root;
      const void *stream;
      uint8_t captured;
    } coll_api;
    struct {
      const char *function;
      size_t count;
      const char *data_type;
      const void *stream;
      uint8_t captured;
    } p2p_api;
    struct {
      const void *stream;
    } launch;
    struct {
      struct abi_collective what;
      const char *strategy;
      uint8_t intra_sync;
      uint32_t batch_size;
      uint32_t batches;
    } ce_coll;
    struct {
      uint8_t complete;
      int ranks;
    } ce_sync;
    struct {
      int operations;
      size_t bytes;
      uint8_t intra_sync;
    } ce_batch;
  };
};

_Static_assert(offsetof(struct abi_descriptor, coll_v2.how.protocol) == 120, "version 2");
_Static_assert(offsetof(struct abi_descriptor, coll_v3.how.protocol) == 112, "version 3");
_Static_assert(offsetof(struct abi_descriptor, coll.how.protocol) == 96, "version 4");
_Static_assert(offsetof(struct abi_descriptor, p2p_v2.what.peer) == 72, "version 2");
_Static_assert(offsetof(struct abi_descriptor, p2p.channels) == 60, "version 4");
_Static_assert(offsetof(struct abi_descriptor, proxy_op.sends) == 44, "version 2");
_Static_assert(offsetof(struct abi_descriptor, coll_api.captured) == 64, "version 5");
_Static_assert(offsetof(struct abi_descriptor, p2p_api.captured) == 56, "version 5");
_Static_assert(offsetof(struct abi_descriptor, ce_coll.batches) == 96, "version 6");

union abi_state_argument {
  uint64_t wide; /* bytes moved, or the GPU's timer */
  int appended;
};

enum {
  ABI_LAST_OLD_PROXY_OP_STATE = 7,
  ABI_FIRST_STEP_STATE = 8,
  ABI_LAST_STEP_STATE = 12,
  ABI_APPEND = 17,
  ABI_APPEND_END = 18,
  ABI_SEND_PEER_WAIT = 20,
  ABI_KERNEL_STOP = 22,
  ABI_GROUP_START_STOP = 23,
  ABI_GROUP_END_START = 24,
};

struct abi_profiler {
  const char *name;
  union {
    int (*v2)(void **context, int *mask);
    int (*v4)(void **context, int *mask, const char *name, uint64_t hash, int nodes, int size,
              int rank, void *logger);
    int (*v5)(void **context, uint64_t hash, int *mask, const char *name, int nodes, int size,
              int rank, void *logger);
  } init;
  int (*start)(void *context, void **handle, const struct abi_descriptor *descriptor);
  int (*stop)(void *handle);
  int (*state)(void *handle, int state, const union abi_state_argument *argument);
  int (*finalize)(void *context);
};

#endif
