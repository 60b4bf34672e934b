/*
 * The thread that asks the driver how far the GPU has come. It holds no lock while it asks, so a
 * call that never returns costs the job nothing.
 */
#ifndef MT_PROGRESS_WATCHER_H
#define MT_PROGRESS_WATCHER_H

#include "progress/brackets.h"

/* Starts it unless it runs. Returns 0 or an errno. */
int mt_watcher_start(void);

/* Hands it a launch whose marks are on their streams. */
void mt_watcher_add(struct mt_bracket *launch);

/* Gives it one more look at what is outstanding, before that is gone. */
void mt_watcher_catch_up(void);

/* It asks nothing between these two, such as while a context is being destroyed. */
void mt_watcher_pause(void);
void mt_watcher_resume(void);

#endif
