#!/usr/bin/env bash
# Marks on the GPU's streams must never harm the job: harm.sh BUILD_DIRECTORY [TEST...]
# Each test runs through the preload, the plugin alone, and the preload on an NCCL without plugins.
# shellcheck disable=SC2317 # tests are found and called by name
set -euo pipefail

out=$(realpath "$1")
library=$out/libmegatrace.so
work=$(mktemp -d)
log=$work/log
trap 'rm -rf "$work"' EXIT
cd "$work"
unset RANK WORLD_SIZE NCCL_PROFILER_PLUGIN MEGATRACE_DETAIL
export TMPDIR=$work MEGATRACE_AUTOSTART=0 MEGATRACE_QUEUE_DIR=$work/queues MEGATRACE_RING_SIZE=4M
# A forked child that calls NCCL starts the library's threads anew.
export TSAN_OPTIONS=die_after_fork=0${TSAN_OPTIONS:+:$TSAN_OPTIONS}

fail() {
  echo "FAILED: $name through $way: $*" >&2
  tail -n 30 "$log" >&2
  exit 1
}

expect() {
  local lines
  lines=$(grep -cE -- "$2" "$log" || true)
  [[ $lines == "$1" ]] || fail "$lines lines, not $1, match: $2"
}

# run RESULTS SCRIPT: every rank ends in time and with status 0, and checks that many results.
run() {
  local traced=(LD_PRELOAD="$library")
  [[ $way != plugin ]] || traced=(NCCL_PROFILER_PLUGIN="$library")
  [[ $way != preload-alone ]] || traced+=(NCCL_SIM_PLUGIN=0)
  rm -rf queues
  timeout -s KILL 60 env "${traced[@]}" "$out/sim/megatrace-sim-job" -n "${ranks-2}" "$2" >"$log" 2>&1 ||
    fail "status $?: $2"
  expect $(($1 * ${ranks-2})) "is right"
  expect 0 "child ended"
}

# The same, of a job in which the library has used the driver.
unharmed() {
  run "$1" "$2; drivercalls; ${3-}"
  expect "${ranks-2}" ": [1-9][0-9]* driver calls"
}

# The operations that all ranks have recorded, from their control files.
recorded() {
  local control total=0
  for control in queues/q-*/control; do
    total=$((total + $(od -An -v -tu8 -w128 -j1664 -N2048 "$control" | awk '{ sum += $1 } END { print sum }')))
  done
  ((total == $1)) || fail "$total operations were recorded, not $1"
}

# An all-reduce that the GPU has yet to reach, so that the library's thread is asking about it.
outstanding='compute 40ms; allreduce 9 check=1'
# More launches than are marked, after which that thread asks about the stream itself.
flood='burst 4000 stream=5'

test_a_capture_on_the_calling_thread() {
  for mode in global thread relaxed; do
    unharmed 3 "$outstanding; capture mode=$mode stream=5 { allreduce 9 stream=5 check=1; sleep 100ms }
      replay 3 stream=5; $outstanding; sync"
  done
}

test_a_capture_on_another_thread() {
  for mode in global thread relaxed; do
    unharmed 3 "threads 2 { if t { capture mode=$mode stream=5 { compute 1ms; sleep 150ms }; replay stream=5 }
      if !t { loop 3 { $outstanding; sleep 30ms } } }"
  done
}

test_a_capture_on_a_stream_that_is_being_watched() {
  unharmed 1 "$flood; capture stream=5 { sleep 600ms; allreduce 9 stream=5 check=1 }; replay stream=5; sync"
}

test_a_graph_keeps_its_order_and_its_results() {
  # Rank 1 makes plain calls, so a replay in another order, or one too many, would hang.
  local step='allreduce 9 check=1; group { send 9 to=1-rank; recv 9 from=1-rank }; allgather 9 check=1'
  unharmed 4 "if rank==0 { loop 2 { capture { $step }; replay; sync } } else { loop 2 { $step; sync } }"
}

test_exit_with_work_outstanding() {
  unharmed 0 'compute forever; allreduce 9; sleep 30ms' exit
  unharmed 0 'compute forever; allreduce 9; driverfault 4; sleep 30ms; allreduce 9' exit
}

test_fork() {
  unharmed 2 "$outstanding; fork { sleep 20ms }; fork { allreduce 1; sleep 20ms }; $outstanding; sync"
}

test_a_reset_device() {
  unharmed 2 "$outstanding; reset; sleep 30ms; $outstanding; sync"
  unharmed 2 "$outstanding; destroy; reset; init again; allreduce 9 comm=again check=1; sync"
}

test_a_destroyed_context() {
  unharmed 3 "init; loop 2 { context { init own; compute 20ms; allreduce 9 comm=own check=1; destroy own } }
    sleep 30ms; $outstanding; sync"
}

test_a_destroyed_stream() {
  unharmed 1 "$flood; compute 400ms stream=5; endstream stream=5; sleep 600ms; $outstanding; sync"
}

test_several_gpus_in_a_process() {
  ranks=1 unharmed 12 "initall 3; threads 3 { device t; $outstanding }
    loop 3 { group { loop 3 { device i current=j-1; allgather 9 stream=10+i check=1 } } }
    loop 3 { device i; sync stream=10+i }; sync"
}

test_a_non_blocking_communicator() {
  unharmed 10 'init blocking=0; loop 5 { compute 5ms; allreduce 9 check=1
    group { allgather 9 check=1; allreduce 1 } }; sync' 'compute 20ms; allreduce 1; abort'
}

test_a_sticky_error() {
  unharmed 0 'try { compute 20ms; fault 710; allreduce 9; sync; sleep 30ms; allreduce 9; sync }' exit
  expect 4 "sync failed with CUDA error 710"
  recorded 4
}

test_a_driver_call_that_never_returns() {
  for function in cuEventQuery cuThreadExchangeStreamCaptureMode; do
    unharmed 3 "driverfault forever in=$function; init; $outstanding; sleep 100ms; $flood; fork { sleep 1ms }
      capture stream=5 { allreduce 9 stream=5 check=1 }; replay stream=5; endstream stream=5; sync
      destroy; reset; init again; allreduce 9 comm=again check=1; sync"
    expect 2 "calls, 1 of them made to fail"
  done
}

test_any_driver_call_that_fails() {
  local functions
  functions=$(nm -D --defined-only "$out/sim/driver/libcuda.so.1" | grep -oE '\bcu(Ctx(Get|Push)|DeviceGet|Event|Thread|StreamGet)\w*')
  [[ -n $functions ]] || fail "the driver has no functions"
  for function in $functions; do
    for when in "" "after=2 times=1"; do
      unharmed 4 "driverfault 999 in=$function $when; init; device 0 current=1; loop 2 { allreduce 9 stream=5 check=1 }
        device 0; compute 10ms; allreduce 9 check=1
        capture stream=5 { sleep 25ms; allreduce 9 stream=5 check=1 }; replay stream=5; sync"
    done
  done
  unharmed 3 "driverfault 999; init; loop 3 { $outstanding; sync }"
  recorded 6
}

test_no_driver() {
  NCCL_SIM_DRIVER=0 run 2 "loop 2 { $outstanding; sync }; drivercalls"
  expect 2 ": 0 driver calls"
  recorded 4
}

test_detail_calls_makes_no_driver_call() {
  MEGATRACE_DETAIL=calls run 2 "$outstanding; capture { allreduce 9 check=1 }; replay; sync; destroy; reset; drivercalls"
  expect 2 ": 0 driver calls"
}

shift
tests=("$@")
((${#tests[@]})) || mapfile -t tests < <(compgen -A function test_)
for name in "${tests[@]}"; do
  for way in preload plugin preload-alone; do "$name"; done
  echo "ok ${name#test_}"
done
