//go:build !linux

package child

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// confine needs Linux. Elsewhere the lifeline alone ends the child.
func confine(*exec.Cmd) {}

func kill(process *os.Process) { process.Kill() }

// socket is a file in a folder that only this user can enter.
type socket struct{ name string }

func newSocket() (*socket, error) {
	folder, err := os.MkdirTemp("", "rollgate-")
	if err != nil {
		return nil, err
	}
	return &socket{name: filepath.Join(folder, "socket")}, nil
}

func (s *socket) remove() { os.RemoveAll(filepath.Dir(s.name)) }

func (s *socket) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", s.name)
}
