// Ready-made scripts, for four ranks.
#ifndef SIM_SCENARIOS_H
#define SIM_SCENARIOS_H

// The script of that name, or NULL.
const char *scenario_script(const char *name);
void scenarios_print(void);

#endif
