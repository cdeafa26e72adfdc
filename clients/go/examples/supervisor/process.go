package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"rollgate.example/rollgate/supersession"
)

// releaseVariable makes this program an instance of that release.
const releaseVariable = "SUPERVISOR_RELEASE"

// process is the child behind an instance.
type process struct {
	url     string
	command *exec.Cmd
	// The child ends when this pipe closes, so it cannot outlive a supervisor that is killed.
	lifeline io.Closer
	// Closed once the child has been reaped.
	exited chan struct{}
}

func startProcess(release string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The child inherits its socket, so its address is known before it runs.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()

	command := exec.Command(self)
	command.Env = append(os.Environ(), releaseVariable+"="+release)
	command.ExtraFiles = []*os.File{socket}
	lifeline, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{url: "http://" + listener.Addr().String(), command: command, lifeline: lifeline, exited: make(chan struct{})}
	go func() {
		command.Wait()
		close(p.exited)
	}()
	return p, nil
}

// hasExited is false for a nil process.
func (p *process) hasExited() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// resources probes the child. A nil process is absent.
func (p *process) resources(ctx context.Context) supersession.Resources {
	if p == nil {
		return supersession.ResourcesAbsent
	}
	status, _, err := send(ctx, &http.Client{Timeout: 2 * time.Second}, http.MethodGet, p.url)
	if err != nil || status != http.StatusOK {
		return supersession.ResourcesUnready
	}
	return supersession.ResourcesReady
}

func (p *process) stop() {
	p.command.Process.Kill()
	<-p.exited
}

// serveIfChild never returns in a child, which answers with its release. A "-broken" one never becomes ready.
func serveIfChild() {
	release := os.Getenv(releaseVariable)
	if release == "" {
		return
	}
	listener, err := net.FileListener(os.NewFile(3, "socket"))
	if err != nil {
		log.Fatal(err)
	}
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasSuffix(release, "-broken") {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		io.WriteString(w, release)
	}))
	io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}
