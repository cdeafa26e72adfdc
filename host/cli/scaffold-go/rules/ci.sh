#!/bin/sh
# What every change must pass. Any CI system can run it, given Go and `rollgate`, and show junit.xml.
set -eu
go test .
rollgate build --output rules.wasm
rollgate test fixtures --rules rules.wasm --junit junit.xml
