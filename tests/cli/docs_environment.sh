# shellcheck shell=bash
# The environment that the manual assumes, for docs_test.cpp: ROCm 6, podman with an IMAGE, a /mnt
# to write to, a real dump, a HIP program for gfx942, and the checkout's scripts.

# shellcheck source=/dev/null
. "$SOURCE/tests/launcher/containers.sh"
mount -t tmpfs tmpfs /mnt
ln -s "$SOURCE"/{scripts,configs} "$HARDWARE/nodes/gfx950-mi350x-1.txt" .
ln -s "$(dirname "$(command -v kfdsim)")/../tests/kernels/hip_suite_rocm6" hip_suite
mkdir bin
printf '#!/bin/sh\nLD_LIBRARY_PATH=%s exec %s "$@"\n' "$ROCM/lib" "$(command -v rocminfo)" >bin/rocminfo
chmod +x bin/rocminfo
PATH=$PWD/bin:$PATH

sudo() {
  [ "$1 $2" = 'podman run' ] || { "$@"; return; }
  local arguments=("${@:3}")
  run_container "${arguments[@]/#IMAGE/--}"
}

set -eo pipefail
trap 'echo "This failed: $BASH_COMMAND"' ERR
