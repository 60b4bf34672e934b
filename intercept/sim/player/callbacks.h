// Turns the other lines into profiler callbacks, less those that the plugin's mask leaves out.
#ifndef SIM_CALLBACKS_H
#define SIM_CALLBACKS_H

#include "schedule.h"

void callbacks_prepare(const struct tape *tape, const struct schedule *schedule);
void make_callback(const struct step *step);

#endif
