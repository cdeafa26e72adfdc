#!/usr/bin/env bash
# Builds target/dist/rollgate-VERSION-TARGET.tar.gz.
set -euo pipefail
cargo build --release --locked
binary=target/release/rollgate
name=$($binary --version | tr ' ' -)-$(rustc --print host-tuple)
stage=target/dist/$name

rm -rf target/dist
mkdir -p "$stage"/{completions,fixtures}
cp -R $binary LICENSE README.md deploy docs schemas wit "$stage"
cp -R fixtures/{cases,scenarios,streams} "$stage/fixtures"
$binary completions bash >"$stage/completions/rollgate.bash"
$binary completions fish >"$stage/completions/rollgate.fish"
$binary completions zsh >"$stage/completions/_rollgate"
tar -czf "$stage.tar.gz" -C target/dist "$name"
rm -r "$stage"
echo "$stage.tar.gz"
