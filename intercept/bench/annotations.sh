#!/bin/sh
# Builds and runs the benchmark of annotations. The ring holds all that it writes, so nothing is lost.
set -eu
intercept=$(dirname "$(dirname "$(readlink -f "$0")")")
make -s -C "$intercept" libraries target/annotations-bench
queues=$(mktemp -d /dev/shm/megatrace-bench.XXXXXX)
trap 'rm -rf "$queues"' EXIT
MEGATRACE_QUEUE_DIR=$queues MEGATRACE_AUTOSTART=0 MEGATRACE_RING_SIZE=256M \
  NCCL_CTRAN_ENABLE_PERFTRACE=1 NCCL_PROFILER_PLUGIN=none NCCL_SIM_GPU=off \
  LD_PRELOAD=$intercept/target/libmegatrace.so "$intercept/target/annotations-bench"
