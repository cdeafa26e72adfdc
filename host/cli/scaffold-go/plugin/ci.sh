#!/bin/sh
# What every change must pass. Any CI system can run it, given Go and `rollgate`, and show junit.xml.
set -eu
go test .
rollgate build
rollgate test fixtures --plugin plugin.wasm --junit junit.xml
rollgate verify plugin.wasm --setup setup.yaml --preset gate
