// NCCL's profiler plugin interface, versions 2 to 6, as NCCL's side sees it.
#ifndef SIM_PROFILER_ABI_H
#define SIM_PROFILER_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  EVENT_GROUP = 1,
  EVENT_COLL = 2,
  EVENT_P2P = 4,
  EVENT_PROXY_OP = 8,
  EVENT_PROXY_STEP = 16,
  EVENT_PROXY_CTRL = 32,
  EVENT_KERNEL_CH = 64,
  EVENT_NET_PLUGIN = 128,
  EVENT_GROUP_API = 256,
  EVENT_COLL_API = 512,
  EVENT_P2P_API = 1024,
  EVENT_KERNEL_LAUNCH = 2048
};

enum {
  STATE_SEND_GPU_WAIT = 8,
  STATE_SEND_WAIT = 9,
  STATE_RECV_WAIT = 10,
  STATE_RECV_FLUSH_WAIT = 11,
  STATE_RECV_GPU_WAIT = 12,
  STATE_CTRL_APPEND = 17,
  STATE_CTRL_APPEND_END = 18,
  STATE_PROXY_OP_IN_PROGRESS = 19,
  STATE_SEND_PEER_WAIT = 20,
  STATE_KERNEL_CH_STOP = 22,
  STATE_GROUP_START_API_STOP = 23,
  STATE_GROUP_END_API_START = 24
};

struct coll_identity {
  uint64_t seq;
  const char *func;
  const void *send;
  void *recv;
  size_t count;
  int root;
  const char *datatype;
};

struct coll_tuning {
  uint8_t channels;
  uint8_t warps;
  const char *algo;
  const char *proto;
};

struct p2p_identity {
  const char *func;
  const void *buffer;
  const char *datatype;
  size_t count;
  int peer;
  uint8_t channels;  // padding before version 4
};

struct comm_identity {
  const char *name;
  uint64_t hash;
};

// One struct for every version. Before version 5 only the low byte of `type` is defined.
struct descriptor {
  uint64_t type;
  void *parent;
  int rank;
  union {
    struct {
      struct coll_identity id;
      struct coll_tuning tuning;
      void *group;  // version 5 on
    } coll;
    struct {
      struct comm_identity comm;
      struct coll_identity id;
      struct coll_tuning tuning;
    } coll_v3;
    struct {
      struct comm_identity comm;
      struct coll_identity id;
      size_t traffic_bytes;
      struct coll_tuning tuning;
    } coll_v2;
    struct {
      struct p2p_identity id;
      void *group;  // version 5 on
    } p2p;
    struct {
      struct comm_identity comm;
      struct p2p_identity id;
    } p2p_v3;
    struct {
      int pid;
      uint8_t channel;
      int peer;
      int steps;
      int chunk_size;
      int is_send;
    } proxy_op;
    struct {
      int step;
    } proxy_step;
    struct {
      uint8_t channel;
      uint64_t timer;  // version 4 on
    } kernel_ch;
    struct {
      bool captured;
      int depth;
    } group_api;
    struct {
      const char *func;
      size_t count;
      const char *datatype;
      int root;
      void *stream;
      bool captured;
    } coll_api;
    struct {
      const char *func;
      size_t count;
      const char *datatype;
      void *stream;
      bool captured;
    } p2p_api;
    struct {
      void *stream;
    } kernel_launch;
  };
};

#define DESCRIPTOR_AT(field, offset) \
  _Static_assert(offsetof(struct descriptor, field) == (offset), #field)
DESCRIPTOR_AT(coll.id.seq, 24);
DESCRIPTOR_AT(coll.id.datatype, 72);
DESCRIPTOR_AT(coll.tuning.warps, 81);
DESCRIPTOR_AT(coll.group, 104);
DESCRIPTOR_AT(coll_v3.id.seq, 40);
DESCRIPTOR_AT(coll_v3.tuning.proto, 112);
DESCRIPTOR_AT(coll_v2.tuning.proto, 120);
DESCRIPTOR_AT(p2p.id.channels, 60);
DESCRIPTOR_AT(p2p.group, 64);
DESCRIPTOR_AT(p2p_v3.id.peer, 72);
DESCRIPTOR_AT(proxy_op.is_send, 44);
DESCRIPTOR_AT(kernel_ch.timer, 32);
DESCRIPTOR_AT(group_api.depth, 28);
DESCRIPTOR_AT(coll_api.captured, 64);
DESCRIPTOR_AT(p2p_api.captured, 56);

// A size, a count or a GPU time, by state. The second word exists only before version 4.
struct state_args {
  uint64_t value;
  int steps;
};

typedef void (*profiler_logger)(int level, unsigned long flags, const char *file, int line,
                                const char *format, ...);

struct profiler_vtable {
  const char *name;
  union {
    int (*init_v2)(void **context, int *mask);
    int (*init_v4)(void **context, int *mask, const char *name, uint64_t hash, int nodes, int ranks,
                   int rank, profiler_logger logger);
    int (*init_v5)(void **context, uint64_t hash, int *mask, const char *name, int nodes, int ranks,
                   int rank, profiler_logger logger);
  };
  int (*start)(void *context, void **handle, struct descriptor *descriptor);
  int (*stop)(void *handle);
  int (*state)(void *handle, int state, struct state_args *args);
  int (*finalize)(void *context);
};

_Static_assert(sizeof(struct profiler_vtable) == 48, "vtable");

#endif
