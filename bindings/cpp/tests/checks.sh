# shellcheck shell=bash
# Adds the checks of a demo and of a page of the docs to those of ctest/.

# shellcheck source=ctest/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../ctest/checks.sh"

# Of the page $1, the fenced block in the language $2 that has the number $3, counted from 1.
block() {
  awk -v fence="\`\`\`$2" -v wanted="$3" '
    /^```/ { inside = $0 == fence && ++seen == wanted; next }
    inside { print; found = 1 }
    END { exit !found }' "$root/docs/$1"
}

# All that the demo $1 says, without its timings or the system's wording of a failure.
transcript() {
  # Root must give up its right to read everything.
  local as_user=() arguments
  ((EUID != 0)) || as_user=(setpriv '--bounding-set=-dac_override,-dac_read_search')
  rm -rf in/db
  for arguments in 'in/db in/ sub/' 'in/db in' 'in/db link many/' 'in/db bare' 'in/db in/empty' \
    'no/db in' in/db; do
    # shellcheck disable=SC2086 # It is a list.
    "${as_user[@]}" "$1" $arguments 2>errors || echo "exit $?"
    sed '/^skipped /s/: .*//' errors | sort
  done | sed -E '/^(stored|verified|reopened) /{s/ in [0-9.]+ / in N /; s/[0-9.]+ (files|MB)\/s/N/g}'
}

compare_demos() {
  mkdir -p in/{sub,shut,many} bare
  echo same | tee in/sub/{one,two} in/secret >/dev/null
  touch in/empty in/many/{1..12} in/sub/$'odd\e[2J\n\\\xff'
  seq 100000 >in/sub/long
  truncate -s $((1024 * 1024 * 1024 + 1)) in/huge
  mkfifo in/pipe
  ln -s . in/loop
  ln -s nowhere in/dangling
  ln -s in link
  chmod 0 in/secret in/shut
  transcript "$1" >expected
  grep '^verified 17 files' expected
  transcript "$2" | diff expected -
}
