#!/usr/bin/env bash
# Uses each form in which Rollgate is shipped, outside the checkout. Needs `./dev dist` first.
set -euo pipefail
source scripts/tools.sh
need go oci wasm
root=$PWD
away=$(mktemp -d)
trap 'wait; rm -rf "$away"' EXIT
unset ROLLGATE_STORE

step() { echo "packaging: $*" >&2; }

# follow PAGE [PATTERN]: runs the `sh` blocks of a page, or of the sections whose headings match, as one script.
follow() {
  local script
  script=$(awk -v section="${2:-}" '
    /^```/ { running = $0 == "```sh"; fenced = !fenced; next }
    /^#+ / && !fenced { heading = substr($0, index($0, " ") + 1) }
    running && (section == "" || heading ~ section)' "$1")
  [ -n "$script" ] || { echo "$1 has no commands ${2:+under $2}" >&2 && return 1; }
  bash -euo pipefail -c "$script" >"$away/log" 2>&1 || { cat "$away/log" >&2 && return 1; }
}

# A repository of the working tree. Its one commit depends on the content alone.
repository=$root/target/packaging/repository
rm -rf "$repository" && mkdir -p "$repository"
git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -xC "$repository"
(
  cd "$repository"
  export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.com,DATE=2000-01-01T00:00:00Z}
  git init --quiet && git add --all && git -c commit.gpgsign=false commit --quiet --no-verify --message test
)

names=(rollgate-core rollgate rollgate-model rollgate-server rollgate-cli)
crates=("${names[@]/#/--package=}")

# The crates must compile from what their packages hold, and the two for embedders each alone. `cargo package` would
# build wasmtime for every crate, so they are unpacked here and only checked.
check_package() {
  local unpacked=$away/unpacked name
  rm -rf target/package
  cargo package --quiet --locked --allow-dirty --no-verify "${crates[@]}"
  mkdir "$unpacked" && cp Cargo.lock "$unpacked"
  printf '[workspace]\nresolver = "3"\nmembers = ["rollgate*"]\n' >"$unpacked/Cargo.toml"
  sed -n '/^\[profile/,$p' Cargo.toml >>"$unpacked/Cargo.toml"
  echo "[patch.crates-io]" >>"$unpacked/Cargo.toml"
  for name in "${names[@]}"; do
    mkdir "$unpacked/$name"
    tar -xzmf target/package/"$name"-[0-9]*.crate -C "$unpacked/$name" --strip-components 1
    [ "$name" = rollgate-cli ] || echo "$name.path = \"$name\"" >>"$unpacked/Cargo.toml"
  done
  cd "$unpacked"
  export CARGO_TARGET_DIR=$root/target
  cargo check --quiet --package rollgate-core
  cargo check --quiet --package rollgate
  cargo check --quiet --package rollgate-cli --no-default-features
}

# Cargo takes a source under its home never to change, and would reuse an earlier build of it unread. So this drops what
# it has of our crates, and keeps only the dependencies.
check_install() {
  local build=$root/target/packaging/install
  rm -rf "$build" && mkdir "$build"
  cp -a target/release "$build"
  export CARGO_TARGET_DIR=$build
  cargo clean --quiet --release "${crates[@]}"
  # Optimising our own crates again would take minutes.
  cargo install --quiet --locked --git "file://$repository" rollgate-cli --root "$away/installed" \
    --config=profile.release.package.rollgate{-core,,-model,-server,-cli}.opt-level=0
  rm -r "$build"
  cd "$away" && installed/bin/rollgate test "$repository/fixtures/cases" | tail -n 1
}

check_crates() {
  local inputs passed=$root/target/packaging/passed
  inputs="$(git -C "$repository" rev-parse HEAD) $(cargo --version)"
  if [ -f "$passed" ] && [ "$(<"$passed")" = "$inputs" ]; then
    step "cargo package and cargo install --git are not run again: they passed on this very tree"
    return
  fi
  step "cargo package and cargo install --git, beside the guides"
  # The guides keep one core busy and must have it, since the gate has a time limit.
  renice -n 19 -p $BASHPID >/dev/null
  (check_package)
  (check_install)
  echo "$inputs" >"$passed"
}
check_crates &
crates_check=$!

step "the README, from the archive"
mkdir "$away/archive"
tar -xzf target/dist/*.tar.gz -C "$away/archive" --strip-components 1
export PATH=$away/archive:$PATH
cd "$away/archive"
follow README.md "A rollout goes wrong"
bash -c 'source completions/rollgate.bash && complete -p rollgate' >/dev/null
for page in controller on-call rebaseline supersession revert-gate; do
  step "docs/$page.md"
  ROLLGATE_STORE=$away/$page.db follow docs/$page.md
done

step "docs/shipping.md"
mkdir "$away/shipping" && cd "$away/shipping" && ln -s "$root/target" target
follow "$root/docs/shipping.md"

# The new projects share their dependencies' build.
export CARGO_BUILD_BUILD_DIR=$root/target/packaging/plugins
step "docs/plugins.md"
mkdir "$away/guide" && cd "$away/guide"
wasm follow "$root/docs/plugins.md" '^[0-9]'
step "docs/testing.md"
(cd "$away/guide/careful" && wasm follow "$root/docs/testing.md")
(cd "$root" && unset CARGO_BUILD_BUILD_DIR && ROLLGATE_STORE=$away/examples.db follow docs/plugins.md "Three whole policies")
step "docs/rules.md"
(cd "$root" && ROLLGATE_STORE=$away/rules.db follow docs/rules.md)
step "docs/verify.md"
(cd "$root" && ROLLGATE_STORE=$away/verify.db follow docs/verify.md)
for policy in supersession rebaseline revert-gate; do
  step "a new $policy project"
  rollgate new $policy "$away/our $policy" >/dev/null
  cd "$away/our $policy"
  wasm follow README.md
  wasm cargo fmt --all --check

  step "a new $policy project for rules"
  rollgate new $policy "$away/our $policy rules" --rules >/dev/null
  (
    cd "$away/our $policy rules"
    wasm follow README.md
    wasm cargo fmt --all --check
    wasm sh ci.sh >/dev/null
    built=target/wasm32-unknown-unknown/release/our_${policy/-/_}
    rollgate swap "../our $policy/$built.wasm" --rules "${built}_rules.wasm" --setup setup.yaml >/dev/null
  )
done
(source "$root/scripts/follow-go-plugins.sh")
step "a new Rust project, with rollgate build"
wasm rollgate build >/dev/null
rollgate test fixtures --plugin plugin.wasm | tail -n 1
step "a new project, with cargo-component"
wasm cargo component build --quiet --release --target wasm32-unknown-unknown
rollgate test fixtures --plugin target/wasm32-unknown-unknown/release/our_revert_gate.wasm | tail -n 1
wait $crates_check
