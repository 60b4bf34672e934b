/*
 * Which of the job's streams the watcher may ask about. Asking a destroyed stream can crash, and
 * asking one that is being captured breaks the capture, so it takes the preload's word on both.
 */
#ifndef MT_PROGRESS_STREAMS_H
#define MT_PROGRESS_STREAMS_H

#include "base/base.h"

/* How many captures the preload has seen begin and not end. */
extern MT_HIDDEN _Atomic int mt_open_captures;

/* The job's captures will pass through the preload. */
void mt_streams_intercepted(void);

void mt_stream_created(const void *stream);

/* These two come before the driver's call, and wait for a question in progress. */
void mt_stream_destroying(const void *stream);
void mt_capture_beginning(void);

void mt_capture_ended(void);

/* Whether it is known to exist, and not to be captured. */
bool mt_stream_is_usable(const void *stream);

/* Asks whether all work on a stream of this context is done. False if it may not be asked. */
bool mt_stream_ask(void *context, const void *stream, int *result);

#endif
