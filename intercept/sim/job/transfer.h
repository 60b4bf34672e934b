// One operation's arguments and, when the script asks for a check, its real buffers.
#ifndef SIM_TRANSFER_H
#define SIM_TRANSFER_H

#include "job.h"

enum operation {
  ALLREDUCE,
  REDUCESCATTER,
  REDUCE,
  ALLGATHER,
  BROADCAST,
  BCAST,
  ALLTOALL,
  GATHER,
  SCATTER,
  SEND,
  RECV,
  SENDRECV
};

struct transfer {
  struct transfer *next;
  enum operation operation;
  const char *function;
  bool configured;  // made through the ...Config function
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t op;
  int peer;  // or root; where SendRecv sends
  int from;  // where Recv and SendRecv receive from
  int rank;
  int ranks;
  void *send;
  void *recv;
};

// Gives `transfer` buffers with known content, and remembers to check what arrives in them.
void transfer_prepare(struct context *context, struct transfer *transfer);

// Waits for the GPU, then prints a digest of each remembered result and whether it is right.
void transfers_finish(struct context *context);

#endif
