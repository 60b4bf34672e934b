/* Tells the daemon whether each rank's GPU is seen, and which GPU it is. */
#ifndef MT_PROGRESS_STATUS_H
#define MT_PROGRESS_STATUS_H

#include "core/thread.h"
#include "progress/driver.h"

/* Writes a record if this is news. `device` is the driver's, or MT_UNKNOWN. */
void mt_status_tell(struct mt_thread *thread, unsigned seat, enum mt_sight sight, int device);

/* The same for a failed call of the driver. */
void mt_status_tell_error(struct mt_thread *thread, unsigned seat, int result);

#endif
