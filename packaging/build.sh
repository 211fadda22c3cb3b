#!/bin/sh
# Builds the named programs (omp, omp-stt) for a release, into target/release, with the licences of all that they hold.
# On Linux they are static.
set -eu
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- omp

for program; do
  if [ "$(uname -s)" = Linux ]; then
    # Only the last link gets the flags, so the dependencies are shared with a plain release build.
    cargo rustc --locked --release -p "$program" --bin "$program" -- \
      -C target-feature=+crt-static -C relocation-model=static -C "link-arg=$PWD/packaging/static-lookups.c"
  else
    cargo build --locked --release -p "$program"
  fi
done

{
  cat LICENSE
  python3 tools/notices.py
  [ "$(uname -s)" != Linux ] || printf '\nThe GNU C Library is linked in, under the LGPL 2.1 or later: https://sourceware.org/glibc\n'
} >target/release/LICENSE
