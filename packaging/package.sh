#!/bin/sh
# Packs a built omp, with its completions, manual page and licence, as DIST/omp-TARGET.tar.gz.
# An omp-stt and the LICENSE that build.sh leaves beside it are packed too.
set -eu
if [ $# -ne 3 ]; then
  echo "Usage: $0 BINARY TARGET DIST" >&2
  exit 2
fi
binary=$1 name=omp-$2 dist=$3
engine=$(dirname "$binary")/omp-stt
licence=$(dirname "$binary")/LICENSE
[ -f "$licence" ] || licence=$(dirname "$0")/../LICENSE

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
umask 022
top=$stage/$name

# Writes what a command prints to a path in the package.
put() {
  file=$top/$1
  shift
  mkdir -p "$(dirname "$file")"
  "$@" >"$file"
}

put bin/omp cat "$binary"
[ ! -f "$engine" ] || put bin/omp-stt cat "$engine"
chmod 755 "$top"/bin/*
put share/bash-completion/completions/omp "$top/bin/omp" completions bash
put share/zsh/site-functions/_omp "$top/bin/omp" completions zsh
put share/fish/vendor_completions.d/omp.fish "$top/bin/omp" completions fish
put share/man/man1/omp.1 "$top/bin/omp" man
put share/doc/omp/LICENSE cat "$licence"

mkdir -p "$dist"
# Without the variable, macOS adds a ._ file for each file's attributes.
COPYFILE_DISABLE=1 tar -czf "$dist/$name.tar.gz" -C "$stage" "$name"
echo "$dist/$name.tar.gz"
