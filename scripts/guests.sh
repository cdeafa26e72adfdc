#!/usr/bin/env bash
# Builds every Rust component into target/plugins/NAME.wasm.
set -euo pipefail
source scripts/tools.sh
need wasm

# Panic messages would otherwise carry the builder's paths into the components.
cargo fetch --quiet --locked --manifest-path guests/Cargo.toml
flags=("--remap-path-prefix=$(wasm rustc --print sysroot)=rust")
for crates in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do flags+=("--remap-path-prefix=$crates=crates"); done
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}")
export CARGO_ENCODED_RUSTFLAGS CARGO_TARGET_DIR=$PWD/target/guests

(cd guests && wasm cargo component build --release --locked --workspace --examples --target wasm32-unknown-unknown)

mkdir -p target/plugins
for name in $(sed -n '/^\[\[example\]\]/{n;s/name = "\(.*\)"/\1/p;}' guests/*/Cargo.toml); do
  install -m 644 "$CARGO_TARGET_DIR/wasm32-unknown-unknown/release/examples/${name//-/_}.wasm" "target/plugins/$name.wasm"
done

# One plugin again as plain cargo leaves it: a core module, which `rollgate` also takes.
(cd guests && wasm cargo build --release --locked --workspace --example saboteur --target wasm32-unknown-unknown)
mkdir -p target/plugins/modules
install -m 644 "$CARGO_TARGET_DIR/wasm32-unknown-unknown/release/examples/saboteur.wasm" target/plugins/modules
