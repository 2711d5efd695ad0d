# shellcheck shell=bash
# What the scripts that test built libraries share.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
work=$(mktemp -d)
trap 'chmod -R u+rwx "$work"; rm -rf "$work"' EXIT

# The functions that the header declares.
declared_functions() {
  grep -v '^ *//' "$root/include/neap.h" | grep -o 'neap_[a-z0-9_]*(' | tr -d '(' | sort
}

# The script must have set `profile` to Cargo's profile.
run_make() {
  make -s -C "$root" PROFILE="${profile:?}" "$@"
}

# Makes $1 a repository of the working tree as it is. The same files give the same commit.
publish() (
  export GIT_DIR=$1 GIT_INDEX_FILE=$work/index
  export GIT_{AUTHOR,COMMITTER}_{NAME=Neap,EMAIL=,DATE='2000-01-01T00:00:00Z'}
  rm -rf "$GIT_DIR" && mkdir -p "$GIT_DIR" && git init --quiet --bare &&
    git -C "$root" --work-tree=. add . &&
    git update-ref HEAD "$(git commit-tree --no-gpg-sign -m Neap "$(git write-tree)")"
)

# Of the page $1, the fenced block in the language $2 that has the number $3, counted from 1.
block() {
  awk -v fence="\`\`\`$2" -v wanted="$3" '
    /^```/ { inside = $0 == fence && ++seen == wanted; next }
    inside { print; found = 1 }
    END { exit !found }' "$root/docs/$1"
}

# Of the page $1, each block in the language $2 but the first, in braces.
later_blocks() {
  local i
  for ((i = 2; i <= $(grep -cx "\`\`\`$2" "$root/docs/$1"); i++)); do
    echo "{ $(block "$1" "$2" "$i")"$'\n}'
  done
}

# Compares its input with the output that the page $1 shows.
is_the_output_in() {
  diff <(block "$1" text 1) -
}

# Makes the folder `in`, of all that a demo might trip over.
make_awkward_folder() {
  mkdir -p in/{sub,shut,many}
  echo same | tee in/sub/{one,two} in/secret >/dev/null
  touch in/empty in/many/{1..12} in/sub/$'odd\e[2J\n\\\xff'
  seq 100000 >in/sub/long
  truncate -s $((1024 * 1024 * 1024 + 1)) in/huge
  mkfifo in/pipe
  ln -s . in/loop
  ln -s nowhere in/dangling
  chmod 0 in/secret in/shut
}

# Runs a program without root's right to read everything.
as_user() {
  local dropping=()
  ((EUID != 0)) || dropping=(setpriv '--bounding-set=-dac_override,-dac_read_search')
  "${dropping[@]}" "$@"
}

# All that the demo $1 says, without its timings or the system's wording of a failure.
transcript() {
  local arguments -
  # The trace would be taken for the demo's errors.
  set +x
  rm -rf in/db
  for arguments in 'in/db in/ sub/' 'in/db in' 'in/db link many/' 'in/db bare' 'in/db in/empty' \
    'no/db in' in/db; do
    # shellcheck disable=SC2086 # It is a list.
    as_user "$1" $arguments 2>errors || echo "exit $?"
    sed '/^skipped /s/: .*//' errors | sort
  done | sed -E '/^(stored|verified|reopened) /{s/ in [0-9.]+ / in N /; s/[0-9.]+ (files|MB)\/s/N/g}'
}

compare_demos() {
  make_awkward_folder
  mkdir bare
  ln -s in link
  transcript "$1" >expected
  grep '^verified 17 files' expected
  transcript "$2" | diff expected -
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
