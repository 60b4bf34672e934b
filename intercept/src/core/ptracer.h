/* Where the Yama security module is on, a process may read another's memory only if it is its
 * ancestor or has been named by it. So a rank names the daemon, whose py-spy takes its stacks. */
#ifndef MT_CORE_PTRACER_H
#define MT_CORE_PTRACER_H

#include <sys/types.h>

/* Names this daemon, unless the job names somebody itself. 0 stands for none. */
void mt_ptracer_admit(pid_t daemon);

/* A forked child, such as a data loader's worker, inherits no name, so it gives the same again. */
void mt_ptracer_admit_in_child(void);

#endif
