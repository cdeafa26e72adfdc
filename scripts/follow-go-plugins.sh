# shellcheck shell=bash disable=SC2154
# The part of scripts/test-packaging.sh for plugins in Go. It is here, and not in `cargo test`, because a debug build of
# the host is slow to load them.
export GOPROXY=off

step "docs/go-plugins.md"
mkdir "$away/go" && cd "$away/go"
follow "$root/docs/go-plugins.md" '^[0-9]'

step "the zone example in Go"
cd "$away/go"
zone=$root/guests/examples/fixtures/zone-by-zone
rollgate build "$root/guests/go/examples/zone-by-zone" --output zone.wasm >/dev/null
rollgate swap zone.wasm --cases "$zone.json" --setup "$zone.setup.yaml" >/dev/null

step "new projects in Go"
rollgate new supersession pool --lang go >/dev/null
(cd pool && follow README.md)
rollgate new revert-gate gate --lang go >/dev/null
(cd gate && sh ci.sh >/dev/null)
rollgate new rebaseline racks --lang go --rules >/dev/null
(cd racks && sh ci.sh >/dev/null)

step "a Go project has the same digest in another folder"
cp -R racks "racks again"
rollgate build "racks again" >/dev/null
cmp racks/rules.wasm "racks again/plugin.wasm"
