#include "core/launcher.h"

#include <string.h>

#include "core/settings.h"

static int count(const char *name) {
  return mt_parse_count(mt_env(name));
}

/*
 * RANK wins, since torchrun runs inside mpirun and srun. But cluster operators also set it for a
 * whole pod, so without torchrun's marks it yields to an mpirun that starts several ranks here.
 */
static bool rank_is_inherited(void) {
  return !mt_env("LOCAL_RANK") && !mt_env("TORCHELASTIC_RUN_ID") &&
         (count("OMPI_COMM_WORLD_LOCAL_SIZE") > 1 || count("MPI_LOCALNRANKS") > 1);
}

/* A batch script has SLURM_PROCID=0, and so has all that it starts without srun. */
static bool in_batch_script(void) {
  const char *environment = mt_env("ENVIRONMENT");
  return environment && strcmp(environment, "BATCH") == 0 && !mt_env("SLURM_STEP_ID");
}

/*
 * Open MPI makes a process that it did not launch rank 0 of a job of its own, and sets PMIx's
 * variables to match. Lightning brings that about on every rank, if mpi4py is installed.
 */
static const char *launchers_variable(const char *name) {
  const char *start = mt_env("OMPI_MCA_ess");
  bool alone = start && strcmp(start, "singleton") == 0;
  return alone && strncmp(name, "PMIX_", strlen("PMIX_")) == 0 ? NULL : mt_env(name);
}

static void read_rank(struct mt_launch *launch) {
  const struct {
    const char *rank;
    const char *size;
    bool ignored;
  } launchers[] = {
      {"RANK", "WORLD_SIZE", rank_is_inherited()},
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false},
      {"PMI_RANK", "PMI_SIZE", false},
      {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", false},
      {"SLURM_PROCID", "SLURM_NTASKS", in_batch_script()},
  };
  for (size_t i = 0; i < MT_COUNT(launchers); i++) {
    const char *name = launchers[i].rank;
    if (launchers[i].ignored || !launchers_variable(name)) continue;
    launch->rank = count(name);
    if (launch->rank != MT_UNKNOWN) {
      int size = count(launchers[i].size);
      launch->world_size = size > launch->rank ? size : MT_UNKNOWN;
      return;
    }
    MT_LOG_ONCE(MT_ERROR, "%s=\"%.200s\" is not a rank; ignoring it", name, mt_env(name));
  }
}

static const char *read_job_id(void) {
  static const char *const names[] = {
      "TORCHELASTIC_RUN_ID", "SLURM_JOB_ID",   "TRAIN_JOB_ID",           "PBS_JOBID",
      "LSB_JOBID",           "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"};
  for (size_t i = 0; i < MT_COUNT(names); i++) {
    const char *id = launchers_variable(names[i]);
    if (id && strcmp(id, "none") != 0) return id; /* "none" is torchrun's default */
  }
  return "";
}

struct mt_launch mt_launch_read(void) {
  struct mt_launch launch = {MT_UNKNOWN, MT_UNKNOWN, count("TORCHELASTIC_RESTART_COUNT"),
                             read_job_id()};
  if (launch.restart == MT_UNKNOWN) launch.restart = count("SLURM_RESTART_COUNT");
  read_rank(&launch);
  return launch;
}
