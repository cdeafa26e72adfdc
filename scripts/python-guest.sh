#!/usr/bin/env bash
# `build`, the default, makes target/plugins/python-rebaseline.wasm. `lint` checks its source.
set -euo pipefail
source scripts/tools.sh
need python
bin=$TOOLS/python/bin
plugin=guests/examples/python
componentize=("$bin/componentize-py" --quiet --wit-path wit/v2/rebaseline.wit --world rebaseline-plugin)

case ${1:-build} in
  build)
    mkdir -p target/plugins
    "${componentize[@]}" componentize --stub-wasi --python-path $plugin plugin \
      --output target/plugins/python-rebaseline.wasm
    ;;
  lint)
    rm -rf target/python/bindings
    "${componentize[@]}" bindings target/python/bindings
    "$bin/ruff" check --no-cache $plugin
    "$bin/ruff" format --no-cache --check $plugin/*.py
    # The generated bindings supply types, but are not ours to mend.
    MYPYPATH=target/python/bindings "$bin/mypy" --strict --follow-imports silent --cache-dir target/python/mypy $plugin
    ;;
  *) echo "usage: $0 [build|lint]" >&2 && exit 2 ;;
esac
