// Turns an `enter` line into the API call that it recorded.
#ifndef SIM_CALLS_H
#define SIM_CALLS_H

#include "tape.h"

// Goes through the dynamic symbol, so a preload sees it. Dies on an unknown function.
ncclResult_t make_call(const struct line *line);

// Tapes hold no buffer addresses, so each call is given a pair of its own.
void *send_buffer(const struct line *call);
void *recv_buffer(const struct line *call);

void *pointer_of(const struct line *line, const char *key);

#endif
