/* Tells the job, once, that its logs cannot be written. */
#ifndef MT_CORE_LOG_TROUBLE_H
#define MT_CORE_LOG_TROUBLE_H

/* Begins to find out whether the log directory can be written. Nobody waits for its file system. */
void mt_log_trouble_probe(void);

/* Passes on what the daemon has found, which includes full and stalled disks. */
void mt_log_trouble_check(void);

/* The process is exiting: the same, after a moment for a probe that has not answered yet. */
void mt_log_trouble_last_check(void);

#endif
