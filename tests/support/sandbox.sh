# shellcheck shell=bash disable=SC2034
# Variables and functions for the scripts that sandbox.h runs.

export LC_ALL=C NODES=/sys/class/kfd/kfd/topology/nodes CARD=/sys/class/drm/card0/device
CLIENTS=$(dirname "$(command -v kfdsim)")/../tests/clients
export CLIENTS

# Evaluates a condition until it is true. Fails after 60 s.
wait_until() {
  for _ in $(seq 1200); do
    eval "$1" && return
    sleep 0.05
  done
  echo "timeout: $1"
  return 1
}

has_no_server() { ! grep -qs '^kfdsim$' /proc/[0-9]*/comm; }

# Prints the end of a failing command's error message, after its last colon.
print_error() { { eval "$1"; } 2>&1 >/dev/null | sed -n '$s/.*: //p'; }

# write_attribute TEXT FILE: prints the error, if there is one.
write_attribute() { print_error "/bin/echo '$1' > $2"; }

count_gpus() { rocminfo | grep -c 'Device Type: *GPU'; }

# Keeps /dev/kfd open in the background process $holder.
hold_kfd() {
  exec 9< <(exec python3 -c 'import os, time
os.open("/dev/kfd", os.O_RDWR); print(flush=True); time.sleep(300)')
  holder=$!
  read -ru 9
}

release_kfd() {
  kill -9 "$holder"
  wait_until "[ ! -e $NODES/../../proc/$holder ]"
}

run_as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }

# Other users may be unable to read the build directory.
install_for_all_users() {
  mkdir -p "$PWD/usr"
  cp -r "$CLIENTS"/../../{bin,lib} "$PWD/usr"
  PATH=$PWD/usr/bin:/usr/bin:/usr/sbin
}

allow_fuse_for_all_users() {
  mount -t tmpfs tmpfs /mnt
  mknod -m 666 /mnt/fuse c 10 229
  mount --bind /mnt/fuse /dev/fuse
}

export -f wait_until print_error write_attribute count_gpus hold_kfd release_kfd
