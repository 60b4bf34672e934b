// The memory that one communicator's ranks share, and how they wait on it.
//
// It is a System V segment marked for removal as soon as it is made. Linux still lets others attach
// to it, and frees it with its last user, so even SIGKILL leaves nothing behind.
#ifndef SIM_FABRIC_H
#define SIM_FABRIC_H

#include <stdatomic.h>
#include <stdbool.h>

#include "nccl_sim.h"

enum { STAGE_BYTES = 64 << 10, MAILBOX_BYTES = 4 << 10 };

// What one rank shows the others in one round of a collective.
struct stage {
  uint64_t shape;  // ranks that differ here never finish
  _Alignas(16) char data[STAGE_BYTES];
};

// One direction between two ranks. It is full while `posted` is ahead of `taken`.
struct mailbox {
  _Atomic uint64_t posted;
  _Atomic uint64_t taken;
  _Atomic int invitation;  // a child communicator's segment plus one
  size_t size;
  bool last;
  char data[MAILBOX_BYTES];
};

struct split_choice {
  int color;
  int key;
};

struct fabric {
  _Atomic uint32_t bell;
  uint64_t magic;
  _Atomic uint64_t joined;
  _Atomic bool complete;
  _Atomic uint64_t kernel_arrivals;
  _Atomic uint64_t host_arrivals;
  _Atomic uint64_t split_arrivals;
  _Atomic uint64_t grow_number;  // which child of this communicator `grow_id` is for
  ncclUniqueId grow_id;
  // Two of each, used in turn: a rank can be at most one round ahead of another.
  struct split_choice choices[2][NCCL_SIM_MAX_RANKS];
  struct stage stages[2][NCCL_SIM_MAX_RANKS];
  struct mailbox mailboxes[NCCL_SIM_MAX_RANKS][NCCL_SIM_MAX_RANKS];  // [from][to]
};

// Both return NULL on failure. `magic` tells a segment from a later one with the same number.
struct fabric *fabric_create(uint64_t magic, int *segment);
struct fabric *fabric_attach(uint64_t magic, int segment);
void fabric_detach(struct fabric *fabric);

// Whoever changes something rings. A waiter reads the bell, checks, then sleeps on what it read.
void fabric_ring(struct fabric *fabric);
void fabric_sleep(struct fabric *fabric, uint32_t bell);

// Both return false if `cancel` was set before the counter reached `goal`.
bool fabric_await(struct fabric *fabric, _Atomic uint64_t *counter, uint64_t goal,
                  const _Atomic bool *cancel);
bool fabric_barrier(struct fabric *fabric, _Atomic uint64_t *counter, uint64_t goal,
                    const _Atomic bool *cancel);

#endif
