/*
 * How far the GPU has come with one communicator. NCCL runs its launches in order, whatever their
 * streams, so only the oldest unfinished one is asked about. All of this runs on the watcher.
 */
#ifndef MT_PROGRESS_TRACK_H
#define MT_PROGRESS_TRACK_H

#include "core/comm.h"
#include "progress/brackets.h"

struct mt_track {
  struct mt_bracket *oldest;
  struct mt_bracket *newest;
  struct mt_life life;    /* of the newest bracket's context */
  uint64_t unfinished_at; /* ticks: when the GPU was last seen to have work left */
  uint64_t reached_after; /* ticks, both 0 until the oldest is reached */
  uint64_t reached_by;
  uint64_t tell_at;       /* ticks: when to say that it is still as it was; 0 if it is new */
  uint64_t tail_seen;     /* a value of the communicator's tail_at */
  uint64_t tail_finished; /* likewise */
  uint64_t ask_at;        /* ticks: when to ask the tail's stream */
};

void mt_track_add(struct mt_track *track, struct mt_bracket *bracket);

/* Asks the driver and records what is new. Returns how many of its brackets it is through with. */
int mt_track_look(struct mt_thread *thread, struct mt_track *track, struct mt_comm *comm);

#endif
