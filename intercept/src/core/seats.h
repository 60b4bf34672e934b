/*
 * A process usually is one rank, but may hold several: its seats. Each takes its number from its
 * largest communicator. All of this needs mt_comms_mutex.
 */
#ifndef MT_CORE_SEATS_H
#define MT_CORE_SEATS_H

#include "core/comm.h"

/* Gives a communicator with no parent, whose size and rank are set, its seat and its id. */
void mt_seat_assign(struct mt_thread *thread, struct mt_comm *comm, uint64_t hash);

/* Tells the daemon of the communicator if it is its seat's largest. */
void mt_seat_offer(const struct mt_comm *comm);

void mt_seat_set_device(unsigned seat, int device);
void mt_seat_set_gpu(unsigned seat, const struct mt_gpu *gpu);

/* Sets a number of the control file that holds for all seats, such as the mask. */
void mt_seats_set_fact(_Atomic int32_t *fact, int value);

#endif
