#!/bin/sh
# The library's own tests, which need no Java: check.sh OUT. They are there for the sanitizers and
# for other architectures; the integration tests check every record. RUNNER is an emulator's command.
set -eu
out=$(readlink -f "$1")
library=$out/libmegatrace.so
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export MEGATRACE_AUTOSTART=0 MEGATRACE_QUEUE_DIR="$work/queues" NCCL_PROFILER_PLUGIN="$library"
passed=0
failed=0

run() {
  # shellcheck disable=SC2086 # the runner may have options
  timeout -s KILL 300 ${RUNNER-} "$@"
}

# preloaded LIBRARIES COMMAND... An emulator must not be preloaded itself.
preloaded() {
  libraries=$1
  shift
  if [ -n "${RUNNER-}" ]; then run -E LD_PRELOAD="$libraries" "$@"; else run env LD_PRELOAD="$libraries" "$@"; fi
}

# The operations that all lanes have written or dropped, from the control file.
operations() {
  od -An -v -tu8 -w128 -j1664 -N2048 queues/q-*/control | awk '{ sum += $1 + $3 } END { print sum }'
}

# job OPERATIONS SCRIPT
job() {
  preloaded "$library" "$out/sim/megatrace-sim-job" --rank 0 --size 1 --meet "$work/meet" "$2" && [ "$(operations)" = "$1" ]
}

# limits OPERATIONS CASE
limits() {
  preloaded "$library" "$out/test/limits" "$2" 1 && [ "$(operations)" = "$1" ]
}

# lookups ANSWERS [PRELOADS]
lookups() {
  preloaded "${2-$library}" "$out/test/lookups" "$out/test/module-1.so" "$out/sim/driver/libcuda.so.1" "$1"
}

check() {
  rm -rf queues
  if "$@" >output 2>&1; then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    echo "FAILED: $*" && cat output
  fi
}

check run "$out/test/units"
check lookups wrapped
check lookups wrapped "$library $out/libncclprof.so"
check lookups hooked "$library $out/test/hook.so"
check lookups hooked "$out/test/hook.so $library"
export NCCL_MEGATRACE_ENABLE=0
check lookups plain
export NCCL_MEGATRACE_ENABLE=1 MEGATRACE_DETAIL=calls
check lookups plain
export MEGATRACE_DETAIL=all
check run "$out/test/traps"
for seed in $(seq 1 "${FUZZ_SEEDS-5}"); do check run "$out/test/fuzz-callbacks" "$seed" 20000; done

export NCCL_SIM_GPU=off
for version in 2 3 4 5 6 7; do
  export NCCL_SIM_PROFILER_VERSION=$version
  check job 7 'allreduce 8; bcast 8; group { send 8 to=0; recv 8 from=0 }; split half color=0; allgather 8 comm=half
    alltoall 8; fork { sleep 1ms }; init second blocking=0; reduce 8 comm=second; abort second'
done
check job 24000 'threads 12 { burst 2000 }'
NCCL_SIM_PROFILER_VERSION=4
check limits 80000 large-group
NCCL_SIM_PROFILER_VERSION=7
export MEGATRACE_RING_SIZE=256K
check job 24000 'threads 12 { burst 2000 }'

echo "library: $passed passed, $failed failed"
[ "$failed" = 0 ]
