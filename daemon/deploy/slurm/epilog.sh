#!/bin/sh
# Writes what a job left queued, however it ended, scancel included. In slurm.conf:
#
#   Epilog=/opt/megatrace/share/megatrace/deploy/slurm/epilog.sh
#
# Slurm runs this as root on each node, with no PATH. The daemon runs as the job's user.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
export PATH
home=$(readlink -f "$(dirname "$(readlink -f "$0")")/../../../..")

# If jobs set MEGATRACE_QUEUE_DIR, add that directory here.
for queues in "/dev/shm/megatrace-$SLURM_JOB_UID" "/tmp/megatrace-$SLURM_JOB_UID"; do
  [ -d "$queues" ] || continue
  timeout -k 5 60 runuser -u "$SLURM_JOB_USER" -- \
    "$home/bin/megatrace-daemon" --once --queue-dir "$queues"
done

# An epilog that fails takes the node out of service.
exit 0
