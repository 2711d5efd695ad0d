# shellcheck shell=bash
# What the scripts that test built libraries share.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
work=$(mktemp -d)
trap 'chmod -R u+rwx "$work"; rm -rf "$work"' EXIT

# The functions that the header declares.
declared_functions() {
  grep -v '^ *//' "$root/include/neap.h" | grep -o 'neap_[a-z0-9_]*(' | tr -d '(' | sort
}

# Passes on the output of a program that runs cases, and counts them.
tally() {
  tee -a "$work/cases"
}

# Runs a function, with its arguments, in an empty folder. Shows what it did only if it fails.
check() {
  # Not as the condition of an `if`, where `set -e` would do nothing.
  (
    set -ex
    cd "$(mktemp -dp "$work")"
    "$@"
  ) &>"$work/log"
  local status=$?
  ((status == 0)) || grep -v '^ok ' "$work/log"
  echo "$( ((status == 0)) && echo ok || echo FAILED) $*" | tally
}

conclude() {
  local failed
  failed=$(grep -c '^FAILED ' "$work/cases")
  echo "$(grep -c '^ok ' "$work/cases") passed, $failed failed"
  ((failed == 0))
}
