#!/bin/sh
# Records this machine's AMD GPU files for kfdsim, as `kfdsim capture` does. It only reads, needs no
# root, and replaces serial numbers and unique ids unless told to keep them.
#
#   sh capture.sh [--keep-ids] [--root DIR] [-o FILE [--force]]
set -u
export LC_ALL=C

# Reading other attributes can reset counters, map BARs or talk to flash.
is_safe() {
  case $1 in
    properties | gpu_id | name | generation_id | system_properties | used_memory | dev | uevent | \
      modalias | vendor | device | subsystem_vendor | subsystem_device | revision | class | config | \
      resource | irq | enable | numa_node | local_cpu* | *_link_speed | *_link_width | \
      *dma_mask_bits | *_bus_number | msi_bus | boot_vga | d3cold_allowed | ari_enabled | \
      broken_parity_status | driver_override | power_state | control | runtime_* | mem_info_* | \
      vbios_version | unique_id | product_name | product_number | serial_number | *_busy_percent | \
      pcie_replay_count | thermal_throttling_logging | gpu_metrics | power_dpm_* | pp_dpm_* | \
      pp_num_states | pp_cur_state | pp_force_state | pp_power_profile_mode | *_partition | \
      pp_?clk_od | *_fw_version | features | xgmi_device_id | xgmi_physical_id | xgmi_num_* | xgmi_hive_id | \
      *_err_count | gpu_vram_bad_pages | temp[0-9]_* | fan[0-9]_* | pwm[0-9]* | power[0-9]_* | \
      in[0-9]_* | freq[0-9]_* | num_ips | hw_id | num_instance | major | minor | harvest | \
      num_base_addresses | base_addr | version | srcversion | initstate) return 0 ;;
  esac
  return 1
}

# These do not wake a sleeping device.
is_safe_asleep() {
  case $1 in
    dev | uevent | modalias | vendor | device | subsystem_vendor | subsystem_device | revision | \
      class | numa_node | runtime_* | mem_info_* | name) return 0 ;;
  esac
  return 1
}

print_hex() { od -An -v -tx1 "$@" | tr -d ' \n'; }

# record_file MODE PATH
record_file() {
  name=${2##*/}
  case $2 in
    */parameters/*) ;;
    *) if ! "$filter" "$name"; then echo "u $1 $2" && return; fi ;;
  esac
  if [ ! -r "$2" ]; then echo "o $1 $2 EACCES" && return; fi
  # Past its header, config space may hold the device's serial number.
  if [ "$name" = config ]; then echo "u $1 $2 $(print_hex -N 64 "$2")" && return; fi
  text='' line=''
  if [ "$name" != gpu_metrics ]; then
    while IFS= read -r line; do text="$text$line\\n"; done <"$2"
  fi 2>/dev/null
  if [ -n "$text" ] && [ -z "$line" ]; then printf '%s\n' "f $1 $2 $text" && return; fi
  case $({ cat "$2" >/dev/null; } 2>&1) in
    '') bytes=$(print_hex "$2") && echo "$([ -n "$bytes" ] && echo x || echo f) $1 $2${bytes:+ $bytes}" ;;
    *'not permitted'*) echo "e $1 $2 EPERM" ;;
    *'denied'*) echo "o $1 $2 EACCES" ;;
    *'busy'*) echo "e $1 $2 EBUSY" ;;
    *'Invalid argument'*) echo "e $1 $2 EINVAL" ;;
    *'not supported'*) echo "e $1 $2 EOPNOTSUPP" ;;
    *'No such device'*) echo "e $1 $2 ENODEV" ;;
    *) echo "e $1 $2 EIO" ;;
  esac
}

# Turns `ls -ld` lines into capture lines, reading the files among them.
record_entries() {
  awk '{
    mode = 0
    for (i = 2; i <= 10; i++) mode = mode * 2 + (substr($1, i, 1) ~ /[rwxst]/)
    kind = substr($1, 1, 1)
    if (kind == "l") print "l 000", $(NF - 2), $NF
    else if (kind == "c") printf "c %03o %s %d:%d\n", mode, $NF, $5, $6
    else if (kind == "d" || kind == "-") printf "%s %03o %s\n", kind, kind == "d" ? 0 : mode, $NF
  }' | while read -r kind mode path rest; do
    case $kind in
      -) record_file "$mode" "$path" ;;
      d) echo "$1 000 $path" ;;
      c) echo "c $mode $path $rest$([ -r "$path" ] && [ -w "$path" ] || echo ' EACCES')" ;;
      *) printf '%s\n' "$kind $mode $path $rest" ;;
    esac
  done
}

record_subtree() { [ ! -d "$1" ] || find "$1" -exec ls -ldn {} + | record_entries d; }

record_directory() {
  [ -d "$1" ] || return 0
  echo "d 000 $1"
  find "$1" ! -path "$1" -prune -exec ls -ldn {} + | record_entries p
}

# Records the link at $1, and sets $real to where it leads.
follow_link() {
  # shellcheck disable=SC2012 # ls is POSIX's only way to read a link.
  [ ! -L "$1" ] || ls -ldn "$1" | record_entries p
  real=$(cd -P "$1" 2>/dev/null && pwd -P) || real=$top/missing
  real=${real#"$top"/}
}

# shellcheck disable=SC2012
record_device() { [ ! -c "$1" ] || ls -ldn "$1" | record_entries p; }

record_card() {
  record_directory "$1"
  follow_link "$1/device"
  device=$real
  record_device "dev/dri/${1##*/}"
  case " $seen " in *" $device "*) return ;; esac
  seen="$seen $device"
  if [ "$(cat "$device/vendor" 2>/dev/null)" = 0x1002 ]; then
    [ "$(cat "$device/power/runtime_status" 2>/dev/null)" != suspended ] || filter=is_safe_asleep
    record_directory "$device"
    for directory in hwmon power ras fw_version ip_discovery xgmi_hive_info; do
      [ -L "$device/$directory" ] || record_subtree "$device/$directory"
    done
    for hwmon in "$device"/hwmon/*; do follow_link "sys/class/hwmon/${hwmon##*/}"; done
    filter=is_safe
  else
    record_directory "$device"
  fi
  above=$device
  while [ -L "sys/bus/pci/devices/${above##*/}" ]; do
    follow_link "sys/bus/pci/devices/${above##*/}"
    [ "$above" = "$device" ] || record_directory "$above"
    above=${above%/*}
  done
}

record_machine() {
  filter=is_safe seen=''
  follow_link sys/class/kfd/kfd
  record_directory "$real"
  record_subtree sys/devices/virtual/kfd/kfd/topology
  record_directory sys/module/amdgpu
  record_directory sys/module/amdgpu/parameters
  record_device dev/kfd
  for minor in sys/class/drm/card* sys/class/drm/renderD*; do
    case ${minor##*/} in *[-*]*) continue ;; esac
    follow_link "$minor"
    record_card "$real"
  done
}

# Equal ids stay equal, whether a file shows them in decimal or in hexadecimal.
replace_ids() {
  awk '
    function to_decimal(hex,   digits, carry, i, j, next_digits) {
      digits = "0"
      for (i = 1; i <= length(hex); i++) {
        carry = index("0123456789abcdef", substr(hex, i, 1)) - 1
        next_digits = ""
        for (j = length(digits); j >= 1; j--) {
          carry += substr(digits, j, 1) * 16
          next_digits = (carry % 10) next_digits
          carry = int(carry / 10)
        }
        digits = (carry ? carry : "") next_digits
      }
      return digits
    }
    function get_substitute_id(id) {
      if (id ~ /^[0-9]+$/ && id + 0 <= 65535) return id
      if (!((id "") in ids)) ids[id ""] = 1000001 + count++
      return ids[id ""]
    }
    function replace_key(key,   start) {
      if (!match($0, "n" key " [0-9]+")) return
      start = RSTART + length(key) + 2
      $0 = substr($0, 1, start - 1) get_substitute_id(substr($0, start, RSTART + RLENGTH - start)) substr($0, RSTART + RLENGTH)
    }
    $1 == "f" && NF > 3 {
      value = $0
      sub(/^[^ ]+ [^ ]+ [^ ]+ /, "", value)
      sub(/\\n$/, "", value)
      if ($3 ~ /\/properties$/) { replace_key("hive_id"); replace_key("unique_id") }
      else if (value == "") { }
      else if ($3 ~ /\/unique_id$/) $0 = sprintf("f %s %s %016x\\n", $2, $3, get_substitute_id(to_decimal(value)))
      else if ($3 ~ /\/(serial_number|xgmi_hive_id|xgmi_device_id)$/) $0 = "f " $2 " " $3 " " get_substitute_id(value) "\\n"
    }
    $1 == "x" && $3 ~ /\/(serial_number|unique_id)$/ { $0 = "u " $2 " " $3 }
    { print }'
}

root=/ ids=replace_ids output='' force=''
while [ $# -gt 0 ]; do
  case $1 in
    --keep-ids) ids='cat' ;;
    --force) force=yes ;;
    --root) root=${2:?--root needs a directory} && shift ;;
    -o) output=${2:?-o needs a file} && shift ;;
    *) echo "usage: sh capture.sh [--keep-ids] [--root DIR] [-o FILE [--force]]" >&2 && exit 2 ;;
  esac
  shift
done

exit_with_error() { echo "capture.sh: $1" >&2 && exit 2; }

# Whether $1 is this script, or a file in the captured sys directory.
is_input() {
  # shellcheck disable=SC3013 # POSIX.1-2024 has -ef, as do dash and busybox.
  [ ! "$1" -ef "$0" ] || return 0
  case $(readlink -f -- "$1") in "$(readlink -f -- "$root/sys")"/*) return 0 ;; esac
  return 1
}

if [ -f "$output" ]; then
  ! is_input "$output" || exit_with_error "-o $output would overwrite an input; choose another output path"
  [ -n "$force" ] || [ ! -s "$output" ] || exit_with_error "$output exists; choose another name, or add --force"
fi

capture=$(cd "$root" && top=$(pwd -P) && top=${top%/} && record_machine | "$ids") || exit 2
case $capture in
  *kfd/topology/nodes* | *DRIVER=amdgpu*) ;;
  *) exit_with_error "$root shows no KFD topology and no AMD card; is amdgpu loaded?" ;;
esac
print_capture() { printf 'kfdsim-capture 1\n%s\nend\n' "$capture"; }
if [ -z "$output" ]; then
  print_capture
elif [ -f "$output" ]; then
  # A failed write must leave the old file intact.
  output=$(readlink -f -- "$output")
  temporary=$output.$$.part
  if ! { print_capture >"$temporary" && mv -f -- "$temporary" "$output"; }; then
    rm -f -- "$temporary"
    exit_with_error "cannot write $output"
  fi
else
  print_capture >"$output"
fi
