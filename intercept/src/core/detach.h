#ifndef MT_CORE_DETACH_H
#define MT_CORE_DETACH_H

#include <stdbool.h>

/*
 * Runs a program in a session of its own, with its output appended to `log` and none of this
 * process's descriptors, signal settings or CPU binding. The job gets no SIGCHLD and no child to
 * wait for, its fork handlers do not run, and its memory is not copied. Only a job that is
 * process 1 or a subreaper inherits the program as its child.
 */
bool mt_detach(char *const arguments[], char *const environment[], const char *log);

/* A child shares our memory, so it makes only system calls and stays out of sanitizers' sight. */
#define MT_IN_CHILD __attribute__((no_sanitize("address", "thread", "undefined")))

/*
 * Calls a function in a child that the job does not notice, and returns its exit status, or -1.
 * A thread that waits for a file system can keep its process from ending. That child cannot.
 * Call it on a thread of the library.
 */
int mt_run_apart(int (*function)(void *), void *argument);

#endif
