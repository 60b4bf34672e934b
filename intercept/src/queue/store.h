/* A process's queue on disk: the control file, and each lane's segments within one budget. */
#ifndef MT_QUEUE_STORE_H
#define MT_QUEUE_STORE_H

#include "queue/control.h"

extern MT_HIDDEN struct mt_control *mt_control;

/*
 * Creates the queue at `path` with this control text. Returns NULL, or why it could not. It leaves
 * mt_control usable even then, unless memory ran out, so that calls can be counted as lost.
 */
const char *mt_store_open(const char *path, uint64_t process, uint64_t ring_bytes, const char *text,
                          size_t text_length);

/* Whether the queue is on disk, where a daemon can find it. */
bool mt_store_published(void);

/* How many lanes the ring can afford. */
int mt_store_lanes(void);

/*
 * Moves a lane's writer on to its next segment and returns it, or NULL if there is no room. The
 * one before it stays mapped until mt_store_retire. Normally the keeper has made it already.
 */
char *mt_store_next(int lane, uint32_t *cycle);

/* Says that the lane's writer has left all segments before `cycle`. */
void mt_store_retire(int lane, uint32_t cycle);

/* The keeper's work: unmaps, prepares, then sleeps until it is needed or for 100 ms. */
void mt_store_tend(void);

/* The keeper's check that the queue still exists. It is made anew if it was deleted. */
void mt_store_repair(void);

/* In a forked child: forgets the parent's queue without touching it. */
void mt_store_forget(void);

#endif
