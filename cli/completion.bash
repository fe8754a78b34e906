# shellcheck shell=bash
# Completes kfdsim's commands, options and machines, and file names where it has nothing to offer.
_kfdsim() {
  mapfile -t COMPREPLY < <("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _kfdsim kfdsim
