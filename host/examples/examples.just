# Watch a rollout on a local Kubernetes API server stop after a failure, despite churn and a crash
example-node-rollout:
    cargo build --locked --workspace --bin node-rollout --example node-rollout-demo
    {{ need }} kubernetes openssl && target/debug/examples/node-rollout-demo target/debug/node-rollout

# Watch a SQLite table migrate twice: a cancel in the revert window, then a revert
example-table-migration:
    cargo build --locked --workspace --example table-migration-demo
    target/debug/examples/table-migration-demo

# Build the Python plugin into target/plugins/
python-guest:
    scripts/python-guest.sh build

# Run ruff and mypy on the Python plugin
lint-python:
    scripts/python-guest.sh lint
