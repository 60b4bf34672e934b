// Ranks as launchers number them, and a minimal launcher.
#ifndef SIM_LAUNCH_H
#define SIM_LAUNCH_H

// From torchrun's, Open MPI's, PMI's, PMIx's or Slurm's variables; -1 if none is set.
int launcher_rank(void);
int launcher_size(void);

// Runs this program again for each of `size` ranks, with `option` before its arguments and with
// RANK, LOCAL_RANK and WORLD_SIZE set. Returns the worst exit status. The ranks die with this
// process.
int launch_ranks(int size, int argc, char **argv, const char *option);

const char *program_path(void);

// The absolute path of `name` in this program's directory, in a static buffer.
const char *beside_program(const char *name);

#endif
