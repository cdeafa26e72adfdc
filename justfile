# Run these as `./dev RECIPE`, which installs what is missing into .tools/.
set shell := ["bash", "-euo", "pipefail", "-c"]
set positional-arguments

need := "source scripts/tools.sh && need"

# Naming a test gives it the features of `cargo test`, which spares a second build of wasmtime.
build_host := "cargo build --locked --workspace --bin rollgate --test cli"

import 'host/examples/examples.just'
import 'clients/go/go.just'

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
test: test-rust test-go test-go-sdk test-node-operator example-table-migration example-node-rollout test-packaging

test-rust: guests python-guest
    scripts/builtin.sh check
    {{ need }} go helm kubernetes oci openssl postgres pgbouncer prometheus sqlite3 && cargo test --locked --workspace -- --include-ignored

# Package and install the host, then follow the README and the guides outside the checkout
test-packaging: (dist "native")
    scripts/test-packaging.sh

# Check formatting and run the linters
lint: lint-python lint-go lint-go-sdk
    cargo fmt --all --check
    cargo clippy --locked --workspace --all-targets -- -D warnings
    cd guests && cargo fmt --all --check
    {{ need }} wasm && cd guests && wasm cargo clippy --locked --workspace --lib --bins --examples \
        --target wasm32-unknown-unknown --target-dir ../target/guests-lint -- -D warnings

# Make archives in target/dist/, each with a static binary, completions, schemas, the contracts and the docs
dist *architectures="amd64 arm64":
    scripts/dist.sh {{ architectures }}

# Measure beside OPA and native code. Takes a number of rounds, then any of: process http contract-1 start go load apply store verify
bench *arguments: guests
    cargo build --locked --release -p rollgate-cli -p rollgate-bench
    cargo build --locked --release --manifest-path guests/Cargo.toml --bin native --target-dir target/native
    {{ need }} go opa openssl postgres && target/release/rollgate-bench "$@"

# Play days of ticks on an injected clock, and print the store's size and the server's memory
soak days="30":
    ROLLGATE_SOAK_DAYS={{ days }} cargo test --locked --release -p rollgate-server --test soak -- --nocapture

# Write schemas/ again, after a change to a policy's types
schemas:
    {{ build_host }}
    for name in cases declaration setup snapshot.supersession snapshot.rebaseline snapshot.revert-gate; do \
        target/debug/rollgate schema ${name/./ } | python3 -m json.tool --indent 1 >schemas/$name.json; done
