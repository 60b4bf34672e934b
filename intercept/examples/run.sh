#!/bin/sh
# Builds and runs the hello world of annotations: on one rank, or with "dist" on four.
set -eu

case "${1:-one}" in
  one) ranks=1 ;;
  dist) ranks=4 ;;
  *)
    echo "usage: $0 [dist]" >&2
    exit 2
    ;;
esac

here=$(dirname "$(readlink -f "$0")")
tree=$(readlink -f "$here/../../..")
if [ ! -f "$tree/lib/libmegatrace.so" ]; then
  echo "run the installed copy of this script, in share/megatrace/examples" >&2
  exit 2
fi
out=$(mktemp -d "${TMPDIR:-/tmp}/megatrace-hello.XXXXXX")

if [ "$ranks" = 1 ]; then
  "${CC:-cc}" -I"$tree/include" -o "$out/hello" "$here/hello.c"
else
  "${CXX:-c++}" -I"$tree/include" -o "$out/hello" "$here/hello_ranks.cc"
fi

for rank in $(seq 0 $((ranks - 1))); do
  RANK=$rank WORLD_SIZE=$ranks NCCL_CTRAN_ENABLE_PERFTRACE=1 NCCL_CTRAN_PERFTRACE_DIR=$out \
    NCCL_MEGATRACE_LOG_PATH=$out/logs LD_PRELOAD=$tree/lib/libmegatrace.so "$out/hello" &
done
wait

# The daemon that the job started writes the files.
for _ in $(seq 600); do
  if [ "$(find "$out" -name 'ctran_trace_log.*.json' -size +0 | wc -l)" -eq "$ranks" ]; then
    echo "Open these in https://ui.perfetto.dev:"
    ls "$out"/ctran_trace_log.*.json
    exit 0
  fi
  sleep 0.2
done
echo "no trace appeared in $out; megatrace doctor may say why" >&2
exit 1
