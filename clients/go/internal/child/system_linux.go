package child

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// confine has the kernel kill the child when the thread that started it ends, which covers a child too
// stalled to notice its lifeline. A process group of its own keeps a Ctrl-C from ending it before its parent.
func confine(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// kill takes the whole group, since the binary may be a script around the host.
func kill(process *os.Process) { syscall.Kill(-process.Pid, syscall.SIGKILL) }

// socket has an abstract name, which needs no writable folder. The token keeps other processes out.
type socket struct{ name string }

func newSocket() (*socket, error) { return &socket{name: "@rollgate-" + rand.Text()}, nil }

func (s *socket) remove() {}

// dial checks who answers, since anybody may take the name of a child that has just died.
func (s *socket) dial(ctx context.Context) (net.Conn, error) {
	connection, err := new(net.Dialer).DialContext(ctx, "unix", s.name)
	if err != nil {
		return nil, err
	}
	ours := false
	if raw, err := connection.(*net.UnixConn).SyscallConn(); err == nil {
		raw.Control(func(descriptor uintptr) {
			peer, err := syscall.GetsockoptUcred(int(descriptor), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
			ours = err == nil && int(peer.Uid) == os.Geteuid()
		})
	}
	if !ours {
		connection.Close()
		return nil, errors.New("the host's socket belongs to another user")
	}
	return connection, nil
}
