# shellcheck shell=bash
# Building for, and checking against, the oldest supported system. Source it at the project's root.

GLIBC=2.28
# shellcheck disable=SC2034 # it is read by name
GLIBCXX=3.4.25 # GCC 8's, which such systems have

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# sysroot ARCH: prints where the old glibc is, fetching it the first time.
sysroot() {
  local prefix=$PWD/target/sysroots/$1
  if [[ -n ${RELEASE_SYSROOT-} && $1 == "$(uname -m)" ]]; then
    echo "$RELEASE_SYSROOT"
    return
  fi
  if [[ ! -d $prefix/$1-conda-linux-gnu/sysroot ]]; then
    command -v micromamba >/dev/null || die "install micromamba, or set RELEASE_SYSROOT"
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge \
      "sysroot_linux-${1/x86_64/64}=$GLIBC" >&2 || die "cannot install the sysroot for $1"
  fi
  echo "$prefix/$1-conda-linux-gnu/sysroot"
}

# portable_make ARCH COMPILER ARGUMENT...: make in intercept/, against the old glibc.
portable_make() {
  local root
  root=$(sysroot "$1") || exit
  # Debian's compilers look beside themselves before they look in a sysroot, hence all three.
  make -s -j"$(nproc)" -C intercept \
    CC="$2 --sysroot=$root -B$root/usr/lib64 -isystem $root/usr/include" "${@:3}"
}

# newest_needed FAMILY FILE: the highest version of GLIBC or GLIBCXX that a binary asks for.
newest_needed() {
  readelf -W --version-info "$2" | sed -n "s/.*Name: $1_\([0-9][0-9.]*\).*/\1/p" | sort -V | tail -n 1
}

# require_portable DIRECTORY...: fails if any binary in them needs a newer system.
require_portable() {
  local file family needed binaries=0
  while IFS= read -r -d '' file; do
    cmp -s -n 4 "$file" <(printf '\177ELF') || continue
    binaries=$((binaries + 1))
    for family in GLIBC GLIBCXX; do
      needed=$(newest_needed $family "$file")
      printf '%s\n' "${needed:-0}" "${!family}" | sort -V -C ||
        die "$file needs ${family}_$needed; at most ${!family} is allowed"
    done
  done < <(find "$@" -type f -print0)
  ((binaries > 0)) || die "there is no binary in $*"
  echo "$binaries binaries need at most glibc $GLIBC"
}
