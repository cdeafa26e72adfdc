#!/bin/sh
# What every change must pass. Any CI system can run it, given Go and `rollgate`, and show junit.xml.
set -eu
go test .
rollgate build
rollgate test fixtures --plugin plugin.wasm --junit junit.xml
# The search that `swap` makes. Without --preset it goes further, and takes several times as long.
rollgate verify plugin.wasm --setup setup.yaml --preset gate
