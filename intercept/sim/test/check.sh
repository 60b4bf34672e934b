#!/usr/bin/env bash
# Tests the stand-in, the job and the player. Usage: check.sh BUILD_DIRECTORY [TEST...]
# shellcheck disable=SC2317 # tests are found and called by name
set -euo pipefail

out=$(realpath "$1")
tapes=$(realpath "$(dirname "$0")/../tapes")
plugin=$out/test/libnccl-profiler-test.so
work=$(mktemp -d)
log=$work/log
trap 'rm -rf "$work"' EXIT
export TMPDIR=$work
unset RANK WORLD_SIZE NCCL_PROFILER_PLUGIN
# A sanitized program must be allowed to start with the test's preload ahead of the runtime.
export ASAN_OPTIONS=verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}

fail() {
  echo "FAILED: $*" >&2
  tail -n 20 "$log" >&2
  exit 1
}

# run STATUS [VARIABLE=VALUE...] PROGRAM ARGUMENT...
run() {
  local wanted=$1 status=0
  shift
  : >"$log"
  timeout 120 env "$@" >>"$log" 2>&1 || status=$?
  [[ $status == "$wanted" ]] || fail "status $status, not $wanted: $*"
}

job() { run 0 "$out/megatrace-sim-job" "$@"; }
traced() { NCCL_PROFILER_PLUGIN=$plugin TEST_PLUGIN_MASK=$1 "${@:2}"; }
count() { grep -cE -- "$1" "$log" || true; }
expect() { [[ $(count "$2") == "$1" ]] || fail "$(count "$2") lines, not $1, match: $2"; }
same() { [[ $1 == "$2" ]] || fail "got '$1', not '$2'"; }
starts() { awk -v rank="$1" '$2 == rank && $4 == "start" { printf "%s ", $5 }' "$log"; }

# Plays from a start in the past, which is as fast as the machine goes.
play() { run "$1" "$out/megatrace-tape-player" --start 1700000000000 --linger 0 "${@:2}"; }

test_hashes_equal_nccls() {
  run 0 "$out/test/hash-test"
}

test_the_driver_is_as_strict_as_the_real_one() {
  run 0 "$out/test/driver-test"
}

test_a_fault_lasts_until_a_reset() {
  run 1 "$out/megatrace-sim-job" 'fault 710; compute forever; sync; sync stream=3; destroy; reset; sync'
  expect 2 "sync failed with CUDA error 710"
  job 'try { fault; sync }; destroy; reset; init again; allreduce 9 comm=again check=1'
  expect 1 "is right"
}

test_readers_survive_mutations() {
  mkdir "$work/fuzz"
  run 0 "$out/test/fuzz-test" "$tapes/pipeline/rank_0.txt" "$work/fuzz"
}

test_every_operation_gives_the_right_result_in_every_binding() {
  for variant in "" -dlopen -dlsym -static; do
    run 0 "$out/megatrace-sim-job$variant" -n 4 tour
    expect 48 "is right"
  done
}

test_large_buffers_types_and_reductions() {
  job -n 3 'loop 5 { allreduce 50001 op=i type=float64 check=1; reducescatter 20001 op=i type=int32 check=1 }
    allgather 30001 type=int64 check=1; alltoall 9001 check=1; bcast 70001 root=2 check=1'
  expect 39 "is right"
}

test_a_wrong_result_is_noticed() {
  run 1 "$out/megatrace-sim-job" -n 2 'allreduce 8+rank check=1'
  expect 1 "rank 1: .*WRONG"
}

test_a_call_only_enqueues_and_sync_waits_for_the_peer() {
  job -n 2 'if rank==1 { await '"$work"'/go; print late }; allreduce 1
    if rank==0 { print enqueued; fork { exec touch '"$work"'/go }; sync; print done }'
  same "$(awk '{ printf "%s ", $3 }' "$log")" "enqueued late done "
}

test_abort_frees_a_thread_that_waits_for_ever() {
  traced 64 job -n 2 'if rank==0 { allreduce 1; threads 2 { if t { sleep 1s; abort } else { sync } } }'
  expect 1 "start KernelCh"
  expect 0 "state=22"
  expect 2 finalize
  job --size 2 'init blocking=0 wait=0; abort'
}

test_derived_communicators_agree_on_their_hash() {
  traced 0 job -n 4 'split a color=rank%2 key=-rank; split b color=-(rank==0); shrink c exclude=2,0
    allreduce 9 comm=a check=1; if rank%2 { allreduce 9 comm=c check=1 }; query a'
  expect 6 "is right"
  expect 1 "rank 0: a is rank 1 of 2"
  same "$(grep -o 'commId=.* nranks=.' "$log" | sort | uniq -c | awk '{ print $1, $3 }' | sort | xargs)" \
    "2 nranks=2 2 nranks=2 2 nranks=2 3 nranks=3 4 nranks=4"
}

test_grow_init_all_and_scalable() {
  job -n 3 'init members=0,1 how=scalable; grow all; allreduce 9 comm=all check=1'
  expect 3 "is right"
  job 'initall 3; threads 3 { device t; allreduce 9 check=1 }
    group { loop 3 { device i; allgather 9 check=1 } }; loop 3 { device i; sync stream=0 }'
  expect 6 "is right"
}

test_a_non_blocking_split_stores_its_handle_late() {
  run 0 LD_PRELOAD="$out/test/preload.so" "$out/megatrace-sim-job" -n 2 \
    'init blocking=0; if rank==1 { sleep 1s }; split a; allreduce 9 comm=a check=1; bcast 9'
  (($(count "out is NULL") > 0)) || fail "no rank saw a pending split"
  expect 2 "exit ncclBcast result=7"
  expect 2 "is right"
}

test_handles_are_reused_and_the_plugin_is_reloaded() {
  traced 0 job 'loop 2 { init; query; destroy }'
  same "$(grep -o 'handle.*' "$log" | uniq | wc -l)" 1
  same "$(awk '$2 == "r0" { printf "%s ", $4 }' "$log")" "init finalize unloaded init finalize unloaded "
}

test_what_a_preload_sees_in_each_binding() {
  for case in ":1 1 0" "-dlopen:1 1 1" "-dlsym:0 1 1" "-static:0 0 0"; do
    run 0 LD_PRELOAD="$out/test/preload.so" "$out/megatrace-sim-job${case%:*}" 'bcast 1'
    same "$(count 'enter ncclBcast') $(count 'enter ncclBroadcast') $(count 'Broadcast .local')" "${case#*:}"
  done
  run 0 LD_PRELOAD="$out/test/preload.so" "$out/megatrace-sim-job" 'dlsym { bcast 1 }'
  expect 0 "enter ncclBcast"
  expect 2 "enter ncclCommGetAsyncError"
}

test_library_variants() {
  local ring='sendrecv 9 to=1-rank from=1-rank check=1'
  run 0 LD_LIBRARY_PATH="$out/sendrecv" "$out/megatrace-sim-job" -n 2 "$ring"
  expect 2 "is right"
  run 2 "$out/megatrace-sim-job" 'sendrecv 1'
  run 2 LD_LIBRARY_PATH="$out/old" "$out/megatrace-sim-job" 'alltoall 1'
  expect 1 "has no ncclAlltoAll"
}

test_plugin_names() {
  for case in test:1 libnccl-profiler-test.so:1 none:0 missing:0; do
    run 0 LD_LIBRARY_PATH="$out/test" NCCL_PROFILER_PLUGIN="${case%:*}" "$out/megatrace-sim-job" ''
    expect "${case#*:}" " init "
  done
  run 0 LD_PRELOAD="$plugin" NCCL_PROFILER_PLUGIN=static "$out/megatrace-sim-job" ''
  expect 1 " init "
  NCCL_SIM_PLUGIN=0 traced 6 job ''
  expect 0 " init "
}

test_events_come_in_the_order_of_the_tapes() {
  traced 3919 job -n 2 'allreduce 1'
  same "$(starts r0)" "GroupApi CollApi KernelLaunch Group Coll ProxyOp ProxyOp KernelCh "
  expect 6 "other start"
  local simulated
  simulated=$(awk '$2 == "r0" && $3 == "main" { print $4, $5, $6 }' "$log" | sed -n 2,13p)
  traced 3919 play 0 --rank 0 "$tapes/healthy"
  same "$simulated" "$(awk '$3 == "main" { print $4, $5, $6 }' "$log" | sed -n 2,13p)"
}

test_each_interface_version_and_mask() {
  local versions=([2]="Group Coll " "Group Coll KernelCh " "Group Coll KernelCh "
    "GroupApi CollApi Group Coll KernelCh " "GroupApi CollApi Group Coll KernelCh ")
  for version in "${!versions[@]}"; do
    NCCL_SIM_PROFILER_VERSION=$version traced 66 job -n 2 'allgather 5'
    same "$(starts r1)" "${versions[version]}"
    expect 2 "func=AllGather seq=0 count=20 dtype=ncclInt8 root=0 nChannels=1 nWarps=16 algo=RING proto=LL"
  done
  NCCL_SIM_PROFILER_VERSION=3 traced 4 job -n 2 'allreduce 1; alltoall 7'
  expect 0 "start Coll"
  expect 2 "func=Recv count=7 dtype=ncclFloat32 peer=1"
}

test_graph_replays() {
  local script='capture { allreduce 1 }; replay 3'
  traced 70 job -n 2 "$script"
  expect 2 "start CollApi"
  expect 6 "other start Coll "
  expect 2 "seq=2"
  traced 6 job -n 2 "$script"
  expect 6 "other start Coll .*seq=0"
  NCCL_SIM_NETWORK=0 traced 6 job -n 2 "$script"
  expect 2 "start Coll "
  expect 2 "main start Coll "
}

test_process_control_and_failures() {
  job --print-calls 'threads 4 { burst 50 first=1000*(t+1) }; fork { print child }; fail 6 { allreduce 1 }
    exec echo replaced'
  same "$(grep -o 'count=....' "$log" | sort -u | wc -l)" 201
  expect 3 "child|failed with result 6|^replaced"
  run 137 "$out/megatrace-sim-job" -n 2 'allreduce 1; sync; kill'
  run 1 "$out/megatrace-sim-job" 'allreduce 1 type=99'
  NCCL_SIM_GPU=off job -n 2 'compute forever; if rank==0 { allreduce 1 }'
  NCCL_SIM_GPU=blocking job -n 2 'allreduce 9 check=1'
}

test_bad_input_is_named() {
  for script in 'allreduce' 'nonsense' 'loop 2 { sync' 'allreduce 1 color=2' 'allreduce 1/0'; do
    run 2 "$out/megatrace-sim-job" "$script"
    expect 1 "^megatrace-sim-job: "
  done
  play 2 --rank 0 --loop 2 "$tapes/host-stall"
  expect 1 "cannot loop"
}

test_no_shared_memory_outlives_a_killed_job() {
  : >"$log"
  "$out/megatrace-sim-job" 'print up; sleep forever' >>"$log" &
  local pid=$!
  until grep -q up "$log"; do sleep 0.05; done
  segments() { awk -v pid="$pid" '$5 == pid' /proc/sysvipc/shm | wc -l; }
  local during
  during=$(segments)
  kill -9 "$pid"
  wait "$pid" 2>/dev/null || true
  same "$during $(segments)" "1 0"
}

# The order of events and the fields of each Coll, from a tape or from the test plugin.
events() {
  sed -E 's/.* (start [A-Za-z2]+).* func=([^ ]+ seq=.* proto=[A-Z0-9]+).*/\1 \2/; t
    s/.* (start [A-Za-z2]+|stop|init|finalize) .*/\1/; t; s/.* (state=[0-9]+).*/\1/; t; d' "$1"
}

test_every_tape_plays_event_for_event() {
  for file in "$tapes"/*/rank_*.txt; do
    local status=137 rank=${file##*_}
    if tail -n 1 "$file" | grep -q ncclCommDestroy; then status=0; fi
    if [[ $file == */killed/rank_3.txt ]]; then status=1; fi
    traced 4095 play "$status" --rank "${rank%.txt}" "${file%/*}" 2>/dev/null
    cmp -s <(events "$file") <(events "$log") || fail "$file was played differently"
  done
}

test_tape_callbacks_nest_in_calls() {
  traced 6 run 0 LD_PRELOAD="$out/test/preload.so" "$out/megatrace-tape-player" --rank 0 --start 1000000000000 "$tapes/tour"
  same "$(sed -n '/enter ncclBcast/,/exit ncclBcast/p' "$log" | grep -oE '(enter|exit) ncclB\w+|start \w+' | xargs)" \
    "enter ncclBcast enter ncclBroadcast start GroupApi start CollApi start Group start Coll exit ncclBroadcast exit ncclBcast"
  expect 3 "other start Coll "
  expect 0 "KernelCh|ProxyOp"
}

test_tapes_on_old_interfaces() {
  for version in 2 3 4; do
    traced 70 play 0 --rank 0 --interface "$version" "$tapes/tour"
    expect 0 "Api"
    expect 1 "start Coll id=3 parent=2 func=AllReduce seq=0 count=65536 .* algo=RING proto=SIMPLE"
  done
  traced 70 play 0 --rank 0 --no-plugin "$tapes/tour"
  expect 1 .
}

test_tape_times_move_together() {
  # The run begins at 1798171728.504945323; this kernel at ...729.097690464, seen at ...729.101880736.
  traced 64 play 0 --rank 0 "$tapes/tour"
  expect 1 "^1700000000.596935413 .* start KernelCh .*pTimer=1700000000592745141"
  traced 2 play 0 --rank 0 --squeeze 1ms "$tapes/ddp"
  expect 1 "^1700000000\..* finalize"
}

test_looping_continues_sequence_numbers() {
  for tape in healthy ddp pipeline slow-host; do
    traced 70 play 0 --rank 1 "$tapes/$tape"
    local once
    once=$(count "func=AllReduce")
    traced 70 play 0 --all --loop 3 "$tapes/$tape"
    local looped
    looped=$(count "r1 .*func=AllReduce")
    ((looped > once)) || fail "$tape did not loop"
    same "$(grep -oP 'r2 .*AllReduce seq=\K\d+' "$log" | xargs)" "$(seq 0 $((looped - 1)) | xargs)"
    same "$(count ' start ')" "$(count ' stop ')"
    expect 0 "KernelCh .*parent=0"
  done
}

shift
tests=("$@")
((${#tests[@]})) || mapfile -t tests < <(compgen -A function test_)
for name in "${tests[@]}"; do
  "$name"
  echo "ok ${name#test_}"
done
