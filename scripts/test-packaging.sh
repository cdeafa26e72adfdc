#!/usr/bin/env bash
# Uses each form in which Rollgate is shipped, outside the checkout. Needs `./dev dist` first.
set -euo pipefail
source scripts/tools.sh
need wasm
root=$PWD
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT
unset ROLLGATE_STORE

step() { echo "packaging: $*" >&2; }

# follow PAGE [HEADING]: runs the `sh` blocks of a page, or of one of its sections, as one script.
follow() {
  local script
  script=$(awk -v section="${2:-}" '
    /^```/ { running = $0 == "```sh"; fenced = !fenced; next }
    /^#+ / && !fenced { heading = substr($0, index($0, " ") + 1) }
    running && (section == "" || heading == section)' "$1")
  [ -n "$script" ] || { echo "$1 has no commands ${2:+under $2}" >&2 && return 1; }
  bash -euo pipefail -c "$script" >"$away/log" 2>&1 || { cat "$away/log" >&2 && return 1; }
}

step "cargo package"
CARGO_PROFILE_DEV_DEBUG=false cargo package --quiet --locked --allow-dirty -p rollgate -p rollgate-model -p rollgate-cli

step "cargo install --git"
# A repository of the working tree. Its one commit depends on the content alone, so a second run builds nothing.
repository=$root/target/packaging/repository
rm -rf "$repository" && mkdir -p "$repository"
git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -xC "$repository"
(
  cd "$repository"
  export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.com,DATE=2000-01-01T00:00:00Z}
  git init --quiet && git add --all && git -c commit.gpgsign=false commit --quiet --no-verify --message test
)
cargo install --quiet --locked --git "file://$repository" rollgate-cli --root "$away/installed" --target-dir target
(cd "$away" && installed/bin/rollgate test "$repository/fixtures/cases" | tail -n 1)

step "the README, from the archive"
mkdir "$away/archive"
tar -xzf target/dist/*.tar.gz -C "$away/archive" --strip-components 1
export PATH=$away/archive:$PATH
cd "$away/archive"
follow README.md "Try the commands"
bash -c 'source completions/rollgate.bash && complete -p rollgate' >/dev/null

# The new projects share their dependencies' build.
export CARGO_BUILD_BUILD_DIR=$root/target/packaging/plugins
step "docs/plugins.md"
mkdir "$away/guide" && cd "$away/guide"
wasm follow "$root/docs/plugins.md"
for policy in rebaseline revert-gate; do
  step "a new $policy project"
  rollgate new $policy "$away/our $policy" >/dev/null
  cd "$away/our $policy"
  wasm follow README.md
done
