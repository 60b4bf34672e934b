#!/bin/bash
# A traced job that writes its last calls even when it is killed. It needs no administrator.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --time=4:00:00
# Two minutes before the limit, this script alone is told, while it may still start a step.
#SBATCH --signal=B:USR1@120

home=${MEGATRACE_HOME:-/opt/megatrace}
export NCCL_MEGATRACE_LOG_PATH=$PWD/logs/$SLURM_JOB_ID # on a disk that all nodes share

srun --kill-on-bad-exit env LD_PRELOAD="$home/lib/libmegatrace.so" "$@" &
step=$!
trap 'kill -TERM "$step"' USR1
wait "$step"
status=$?
wait

# Slurm has killed each node's daemon with the step. The records are still in the queues.
srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
  "$home/bin/megatrace-daemon" --once
"$home/bin/megatrace" diagnose "$NCCL_MEGATRACE_LOG_PATH"
exit "$status"
