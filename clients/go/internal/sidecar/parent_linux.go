package sidecar

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers a test that times out or is killed, and so runs no clean-up.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
