// Shows a tracer the tape's time, however late a busy machine plays a line.
//
// The player defines clock_gettime itself, which the dynamic linker prefers to libc's. Without
// this, a late call would seem to come after its own kernel, whose GPU time is on the tape.
#ifndef SIM_CLOCK_H
#define SIM_CLOCK_H

#include <stdint.h>

// Call this before any thread starts, if clocks will be held.
void clock_prepare(void);

void clock_sleep_until(int64_t unix_time);

// Holds this thread's clocks at `unix_time`, for a moment only so that a timed wait still ends.
void clock_hold(int64_t unix_time);

#endif
