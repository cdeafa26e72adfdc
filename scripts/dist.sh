#!/usr/bin/env bash
# Builds target/dist/rollgate-VERSION-TARGET.tar.gz for each architecture named: amd64, arm64, or `native` for this
# machine's. The binaries are static, and each is run before it is packed.
set -euo pipefail
source scripts/tools.sh

version=$(cargo pkgid -p rollgate-cli | sed 's/.*[#@]//')
native=$(rustc --print host-tuple)

# Only the last link differs from an ordinary release build, so the two share their dependencies.
build=(rustc --release --locked -p rollgate-cli --bin rollgate)
static=(-- -C target-feature=+crt-static -C strip=symbols)

# build_for TARGET: sets `binary`, and `run` to the command that runs it here.
build_for() {
  local target=$1 cpu=${1%%-*}
  if [ "$target" = "$native" ]; then
    cargo "${build[@]}" "${static[@]}"
    binary=target/release/rollgate
    run=("$binary")
    return
  fi
  for program in "$cpu-linux-gnu-gcc" "qemu-$cpu"; do
    have "$program" || { echo "dist: $target needs $program. On Debian: apt-get install gcc-${cpu/_/-}-linux-gnu qemu-user" >&2 && exit 1; }
  done
  cross "$target" cargo "${build[@]}" --target "$target" --target-dir target/cross \
    --config "target.$target.linker='$cpu-linux-gnu-gcc'" "${static[@]}"
  binary=target/cross/$target/release/rollgate
  run=("qemu-$cpu" "$binary")
}

# The binary must decide with nothing beside it: no libc, no /tmp and no /proc.
run_in_empty_root() {
  local root enter=(chroot)
  root=$(mktemp -d)
  cp -R "$binary" fixtures/cases "$root"
  [ "$(id -u)" = 0 ] || enter=(unshare --map-root-user chroot)
  "${enter[@]}" "$root" /rollgate test /cases | tail -n 1
  rm -r "$root"
}

pack() {
  local name=rollgate-$version-$1
  local stage=target/dist/$name
  mkdir -p "$stage"/{completions,fixtures,guests/examples}
  cp -R "$binary" LICENSE README.md deploy docs schemas wit "$stage"
  cp -R fixtures/{cases,effects,scenarios,streams} "$stage/fixtures"
  cp -R guests/examples/{*.rs,fixtures} "$stage/guests/examples"
  python3 scripts/archive-links.py "$stage"
  "${run[@]}" completions bash >"$stage/completions/rollgate.bash"
  "${run[@]}" completions fish >"$stage/completions/rollgate.fish"
  "${run[@]}" completions zsh >"$stage/completions/_rollgate"
  tar -czf "$stage.tar.gz" -C target/dist "$name"
  rm -r "$stage"
  echo "$stage.tar.gz"
}

rm -rf target/dist
for architecture in "$@"; do
  case $architecture in
    amd64) target=x86_64-unknown-linux-gnu ;;
    arm64) target=aarch64-unknown-linux-gnu ;;
    native) target=$native ;;
    *) echo "dist: there is no architecture $architecture; name amd64, arm64 or native" >&2 && exit 2 ;;
  esac
  build_for "$target"
  if [ "$target" = "$native" ]; then run_in_empty_root; else "${run[@]}" test fixtures/cases --deadline 60s | tail -n 1; fi
  pack "$target"
done
