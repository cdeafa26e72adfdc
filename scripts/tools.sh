# shellcheck shell=bash
# `need TOOL...` makes tools available: it takes what is installed, else installs into .tools/
# with micromamba if that is present, else with rustup and cargo. Source it from the project's root.

TOOLS=${ROLLGATE_TOOLS:-$PWD/.tools}
export PATH="$PATH:$TOOLS/bin"

have() { command -v "$1" >/dev/null; }

# conda ENV "PROGRAM..." PACKAGE...: installs packages, and links only the programs named.
conda() {
  local env=$TOOLS/$1 programs=$2 program
  shift 2
  if ! have micromamba; then
    echo "dev: please install $programs, or micromamba so that this script can" >&2
    return 1
  fi
  echo "dev: installing $*" >&2
  micromamba create --yes --quiet --prefix "$env" --channel conda-forge "$@" >&2
  mkdir -p "$TOOLS/bin"
  for program in $programs; do ln -sf "$env/bin/$program" "$TOOLS/bin/$program"; done
}

has_wasm_target() { [ -d "$("$1" --print sysroot)/lib/rustlib/wasm32-unknown-unknown" ]; }

need_wasm() {
  if ! has_wasm_target rustc && [ ! -x "$TOOLS/wasm/bin/rustc" ]; then
    if have micromamba; then
      conda wasm "" rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0
    else
      rustup target add wasm32-unknown-unknown wasm32-wasip1
    fi
  fi
  # cargo-component insists on this folder, although a build without WASI never reads it.
  if [ -d "$TOOLS/wasm" ]; then mkdir -p "$TOOLS/wasm/lib/rustlib/wasm32-wasip1"; fi
  have cargo-component ||
    cargo install cargo-component --version 0.21.1 --locked --debug --config profile.dev.debug=false --root "$TOOLS"
}

# wasm COMMAND...: runs a command with the toolchain that has the wasm target.
wasm() {
  if [ -x "$TOOLS/wasm/bin/rustc" ]; then
    PATH="$TOOLS/wasm/bin:$PATH" CARGO="$TOOLS/wasm/bin/cargo" "$@"
  else
    "$@"
  fi
}

# cross TARGET COMMAND...: runs a command with a toolchain that can build for another target.
cross() {
  local target=$1
  shift
  if [ -d "$(rustc --print sysroot)/lib/rustlib/$target" ] || { ! have micromamba && rustup target add "$target"; }; then
    "$@"
    return
  fi
  # conda-forge has no standard library for other targets that is new enough, so it is built from its source.
  [ -x "$TOOLS/cross/bin/rustc" ] || conda cross "" rust=1.96.0 rust-src=1.96.0 || return
  PATH="$TOOLS/cross/bin:$PATH" RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind "$@"
}

need_python() {
  local pins=guests/examples/python/requirements.txt
  cmp -s $pins "$TOOLS/python/requirements.txt" && return
  echo "dev: installing $pins" >&2
  python3 -m venv "$TOOLS/python"
  "$TOOLS/python/bin/pip" install --quiet --disable-pip-version-check --requirement $pins
  cp $pins "$TOOLS/python/requirements.txt"
}

# debian PACKAGE PATTERN: unpacks a package into a folder of its name, with those of its dependencies that match.
# It is not installed, which needs no root and starts no service.
debian() {
  local name=$1 pattern=$2 home=$TOOLS/$1 dependencies package
  if ! have apt-get; then
    echo "dev: please install $name" >&2
    return 1
  fi
  echo "dev: installing $name" >&2
  mkdir -p "$home"/{lists/partial,cache} "$TOOLS/bin"
  local apt=(-qq -o "Dir::State::Lists=$home/lists" -o "Dir::Cache=$home/cache" -o APT::Sandbox::User="$(id -un)")
  apt-get "${apt[@]}" update >&2
  dependencies=$(apt-cache "${apt[@]:1}" depends "$name" | awk -v wanted="$pattern" '$1 == "Depends:" && $2 ~ wanted { print $2 }')
  # shellcheck disable=SC2086
  (cd "$home" && apt-get "${apt[@]}" download "$name" $dependencies >&2)
  for package in "$home"/*.deb; do dpkg-deb --extract "$package" "$home"; done
  rm -r "$home"/{lists,cache,*.deb}
}

# conda-forge's Prometheus has no promtool.
need_prometheus() {
  debian prometheus '^promtool$' && ln -sf "$TOOLS"/prometheus/usr/bin/{prometheus,promtool} "$TOOLS/bin"
}

# conda-forge has no PgBouncer.
need_pgbouncer() {
  debian pgbouncer '^lib(event|c-?ares)' || return
  cat >"$TOOLS/bin/pgbouncer" <<'END'
#!/bin/sh
usr=$(dirname "$0")/../pgbouncer/usr
LD_LIBRARY_PATH=$(echo "$usr"/lib/*-linux-*) exec "$usr/sbin/pgbouncer" "$@"
END
  chmod +x "$TOOLS/bin/pgbouncer"
}

need() {
  local tool
  for tool in "$@"; do
    case $tool in
      just) have just || if have micromamba; then conda just just just; else cargo install just --locked --root "$TOOLS"; fi ;;
      wasm) need_wasm ;;
      go) have go || conda go "go gofmt" go-nocgo ;;
      opa) have opa || conda opa opa opa ;;
      postgres) have initdb && have postgres && have psql && have pg_dump ||
        conda postgres "initdb postgres psql pg_dump pg_restore" postgresql ;;
      sqlite3) have sqlite3 || conda sqlite sqlite3 sqlite ;;
      pgbouncer) have pgbouncer || need_pgbouncer ;;
      openssl) have openssl || conda openssl openssl openssl ;;
      kubernetes) have etcd && have kube-apiserver || conda kubernetes "etcd kube-apiserver" etcd kubernetes-server ;;
      oci) have cosign && have crane && have oras || conda oci "cosign crane oras" cosign=3.0 crane oras ;;
      python) need_python ;;
      prometheus) have prometheus && have promtool || need_prometheus ;;
      helm) have helm || conda helm helm kubernetes-helm ;;
      *) echo "dev: no way to install $tool" >&2 && return 1 ;;
    esac
  done
}
