/*
 * What a daemon inherits from the process that starts it and cannot shed: hard limits, priority,
 * groups, container, control group and the variables that it reads. Such a daemon serves only
 * processes that would have handed down the same, so no job's set-up harms another's logs.
 */
#ifndef MT_CORE_HERITAGE_H
#define MT_CORE_HERITAGE_H

/* A positive number that stands for all of that. */
int mt_heritage(void);

/* The process's umask, or MT_UNKNOWN. Asking umask() would change it under the job's threads. */
int mt_umask(void);

#endif
