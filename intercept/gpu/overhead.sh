#!/bin/sh
# Builds and runs marks_cost.c and overhead.c: overhead.sh TREE ROUNDS [INSPECTOR_LIBRARY]
set -eu
here=$(dirname "$(readlink -f "$0")")
library=$(readlink -f "$1")/lib/libmegatrace.so
rounds=$2
inspector=${3:+$(readlink -f "$3")}
nccl=${NCCL_LIBRARY:-$(python3 -c 'import nvidia.nccl as n; print(n.__path__[0])')/lib/libnccl.so.2}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$nccl" peer-nccl.so
gcc -O2 -pthread -rdynamic "$here/overhead.c" -ldl -o overhead
gcc -O2 -shared -fPIC "$here/empty_plugin.c" -o empty.so
gcc -O2 -shared -fPIC -DSTAMPING "$here/empty_plugin.c" -o stamping.so
gcc -O2 -shared -fPIC -DSTORING "$here/empty_plugin.c" -o storing.so

gcc -O2 "$here/marks_cost.c" -ldl -o marks_cost
cp "$library" copy.so
./marks_cost "$nccl" "$library" ./copy.so 150

set -- none:./empty.so:0
for mask in 6 70; do
  for floor in empty stamping storing; do set -- "$@" "$floor-$mask:./$floor.so:$mask"; done
  set -- "$@" "plugin-$mask:$library:$mask" "both-doors-$mask:$library:$mask:preload"
done
[ -z "$inspector" ] || set -- "$@" empty-66:./empty.so:66 "inspector-66:$inspector:66"
MEGATRACE_DETAIL=gpu MEGATRACE_LOG_LEVEL=WARN NCCL_INSPECTOR_ENABLE=1 \
  NCCL_INSPECTOR_DUMP_THREAD_INTERVAL_MICROSECONDS=500 ./overhead "$nccl" ./peer-nccl.so "$rounds" "$@"
