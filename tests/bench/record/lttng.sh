#!/usr/bin/env bash
# lttng.sh FOLDER PROGRAM...: records a program's tracepoints in FOLDER, with buffers that block and
# so lose nothing. The daemon is private: it lives in namespaces of its own, with no network, so a
# daemon of the machine's is neither asked nor disturbed, and it ends when this script does.
set -euo pipefail
if (($$ != 1)); then
    exec unshare --map-root-user --mount --net --pid --kill-child --mount-proc "$0" "$@"
fi
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
export LTTNG_HOME=/run LTTNG_UST_ALLOW_BLOCKING=1

{
    lttng-sessiond --daemonize --no-kernel --group=root
    lttng --no-sessiond create bench --output="$1"
    lttng enable-channel --userspace --subbuf-size=4M --num-subbuf=8 --blocking-timeout=inf work
    lttng enable-event --userspace --channel=work 'work:*'
    lttng start
} >&2
"${@:2}"
lttng stop >&2
