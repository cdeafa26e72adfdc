#!/usr/bin/env bash
# `embed` copies the built-in components into the host and its own-policy example, and stamps them with their sources.
# `check` fails if the sources or the copies have changed since. Bytes cannot be compared with a
# fresh build, because they differ between compilers.
set -euo pipefail
builtin=host/core/builtin
example=host/examples/own-policy/retention.wasm
policies=(supersession rebaseline revert-gate)

stamp() {
  local sum=(sha256sum)
  command -v sha256sum >/dev/null || sum=(shasum -a 256)
  find wit guests/Cargo.toml guests/Cargo.lock guests/sdk "${policies[@]/#/guests/}" "$builtin"/*.wasm \
    guests/retention "$example" -type f | LC_ALL=C sort | xargs "${sum[@]}"
}

case $1 in
  embed)
    for policy in "${policies[@]}"; do install -m 644 "target/plugins/$policy.wasm" "$builtin"; done
    install -m 644 target/plugins/retention.wasm "$example"
    stamp >"$builtin/SHA256SUMS"
    ;;
  check)
    stamp | diff "$builtin/SHA256SUMS" - || { echo "The embedded plugins are stale. Run ./dev embed." >&2 && exit 1; }
    ;;
esac
