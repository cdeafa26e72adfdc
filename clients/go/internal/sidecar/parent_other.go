//go:build !linux

package sidecar

import "os/exec"

// dieWithParent needs Linux. Elsewhere only Stop ends the server.
func dieWithParent(*exec.Cmd) {}
