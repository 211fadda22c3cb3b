#!/bin/sh
# Writes what goes with the archives in DIST: SHA256SUMS, install.sh, omp.rb, manifest.json and its signature.
# OMP_RELEASE_URL and OMP_RELEASE_KEY must be what the archives' binaries were built with.
set -eu
if [ $# -ne 3 ]; then
  echo "Usage: $0 VERSION DIST PRIVATE_KEY_FILE" >&2
  exit 2
fi
version=$1 dist=$2 private_key=$3
here=$(dirname "$0")
: "${OMP_RELEASE_URL:?is the address of the releases}" "${OMP_RELEASE_KEY:?is the public key}"

fail() {
  echo "$1" >&2
  exit 1
}

# Both are written into a script and a formula.
case $version$OMP_RELEASE_URL in
*[!A-Za-z0-9:/._+-]*) fail "The version and OMP_RELEASE_URL may hold only letters, digits and : / . _ + -" ;;
esac
public_key=$(openssl pkey -in "$private_key" -pubout -outform DER | tail -c 32 | openssl base64)
[ "$public_key" = "$OMP_RELEASE_KEY" ] ||
  fail "OMP_RELEASE_KEY does not belong to $private_key, so these binaries would refuse every update."

sums='' entries='' blocks=''
for archive in "$dist"/omp-*.tar.gz; do
  [ -f "$archive" ] || fail "There is no omp-TARGET.tar.gz in $dist."
  name=$(basename "$archive")
  target=${name#omp-}
  target=${target%.tar.gz}
  sum=$(openssl dgst -sha256 -r <"$archive" | cut -c 1-64)
  case $target in *-apple-darwin) system=macos ;; *) system=linux ;; esac
  case $target in aarch64-*) processor=arm ;; *) processor=intel ;; esac
  sums="$sums$sum  $name
"
  entries="$entries${entries:+, }\"$target\": \"$sum\""
  blocks="$blocks
  on_$system do
    on_$processor do
      url \"$OMP_RELEASE_URL/download/v$version/$name\"
      sha256 \"$sum\"
    end
  end
"
done

# Fills in a template. The line @LIST@ stands for the second argument.
fill() {
  sed -e '/^@LIST@$/,$d' -e "s|@VERSION@|$version|g" -e "s|@URL@|$OMP_RELEASE_URL|" "$here/$1"
  printf %s "$2"
  sed '1,/^@LIST@$/d' "$here/$1"
}

printf %s "$sums" >"$dist/SHA256SUMS"
fill install.sh.in "$sums" >"$dist/install.sh"
fill omp.rb.in "$blocks" >"$dist/omp.rb"
echo "{\"name\": \"omp\", \"version\": \"$version\", \"sha256\": {$entries}}" >"$dist/manifest.json"
openssl pkeyutl -sign -rawin -inkey "$private_key" -in "$dist/manifest.json" -out "$dist/manifest.json.sig"
