# Run these as `./dev RECIPE`, which installs what is missing into .tools/.
set shell := ["bash", "-euo", "pipefail", "-c"]
set positional-arguments

need := "source scripts/tools.sh && need"

import 'host/examples/examples.just'

[private]
default:
    @just --list --unsorted

# Build every Rust component into target/plugins/
guests:
    scripts/guests.sh

# Rebuild the three built-in plugins and embed them in the host
embed: guests
    scripts/builtin.sh embed

# Rebuild the guests and run every test, against real servers
test: guests
    scripts/builtin.sh check
    cargo test --locked --workspace -- --include-ignored

# Check formatting and run the linters
lint:
    cargo fmt --all --check
    cargo clippy --locked --workspace --all-targets -- -D warnings
    cd guests && cargo fmt --all --check
    {{ need }} wasm && cd guests && wasm cargo clippy --locked --workspace --lib --examples \
        --target wasm32-unknown-unknown --target-dir ../target/guests-lint -- -D warnings

# Measure beside OPA and native code. Takes a number of rounds, then any of: process http load apply verify
bench *arguments: guests
    cargo build --locked --release -p rollgate-cli -p rollgate-bench
    cargo build --locked --release --manifest-path guests/Cargo.toml --bin native --target-dir target/native
    {{ need }} opa && target/release/rollgate-bench "$@"
