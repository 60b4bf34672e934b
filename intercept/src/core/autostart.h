/* Starts a daemon when none is running that serves this process. */
#ifndef MT_CORE_AUTOSTART_H
#define MT_CORE_AUTOSTART_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether a daemon may be running. Its pid is 0 if that is not known, as in another container. */
bool mt_autostart_find_daemon(pid_t *pid);

/* Takes the environment for later daemons. Call it on a thread of the job, which owns it. */
void mt_autostart_prepare(void);

/* Starts a daemon if there is none and nobody else just did. Repeated failures slow it down. */
void mt_autostart_check(void);

/* The process is exiting, so nobody may be left to start one: tries without regard to failures. */
void mt_autostart_last_check(void);

#endif
