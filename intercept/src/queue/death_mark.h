/* The queue's lock lasts as long as the process's memory, and that can outlive the process: CUDA
 * keeps it for as long as a forked child, such as a data loader's worker, has the GPU's files. */
#ifndef MT_QUEUE_DEATH_MARK_H
#define MT_QUEUE_DEATH_MARK_H

#include "base/base.h"

/* Has the kernel set bit 30 of the word when the calling thread ends, however it does. */
void mt_mark_at_death(_Atomic uint32_t *word);

#endif
