#!/bin/sh
# Builds and runs overhead.c: overhead.sh TREE ROUNDS [INSPECTOR_LIBRARY]
set -eu
here=$(dirname "$(readlink -f "$0")")
library=$(readlink -f "$1")/lib/libmegatrace.so
rounds=$2
inspector=${3:+$(readlink -f "$3")}
nccl=${NCCL_LIBRARY:-$(python3 -c 'import nvidia.nccl as n; print(n.__path__[0])')/lib/libnccl.so.2}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
gcc -O2 -rdynamic "$here/overhead.c" -ldl -o overhead
gcc -O2 -shared -fPIC "$here/empty_plugin.c" -o empty.so
gcc -O2 -shared -fPIC -DSTAMPING "$here/empty_plugin.c" -o stamping.so

set -- none:./empty.so:0 stamping-6:./stamping.so:6
for mask in 6 70; do
  set -- "$@" "empty-$mask:./empty.so:$mask" "plugin-$mask:$library:$mask" "both-doors-$mask:$library:$mask:preload"
done
[ -z "$inspector" ] || set -- "$@" "inspector-66:$inspector:66"
MEGATRACE_DETAIL=gpu MEGATRACE_LOG_LEVEL=WARN NCCL_INSPECTOR_ENABLE=1 \
  NCCL_INSPECTOR_DUMP_THREAD_INTERVAL_MICROSECONDS=500 ./overhead "$nccl" "$rounds" "$@"
