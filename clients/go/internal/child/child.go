// Package child runs `rollgate serve` as a child of this process, and keeps it running.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	// Long enough for a busy machine to compile the plugins of a folder and pass them through the gate.
	startTimeout = 5 * time.Minute
	readyPause   = 5 * time.Millisecond
	// For the calls under way and the journal, before the child is killed.
	stopTimeout = 3 * time.Second
	// A child has hung once it has missed so many probes in a row.
	maxMisses    = 3
	probeTimeout = time.Second
	probePause   = 500 * time.Millisecond
)

// Config says how to run the host.
type Config struct {
	// A path, or a name to find on the PATH.
	Binary string
	// For ROLLGATE_STORE, since a password in an argument would show in the list of processes.
	Store string
	// More flags of `rollgate serve`.
	Arguments []string
	// The bearer token that the child is to demand.
	Token  string
	Logger *slog.Logger
}

// child is one run of the host.
type child struct {
	command *exec.Cmd
	socket  *socket
	probes  *http.Client
	log     *log
	// The child ends when this pipe closes, which it does however this process ends.
	lifeline io.Closer
	// Closed once the process has been reaped.
	exited chan struct{}
}

// spawn must be called on a thread that outlives the child: see [confine].
func spawn(config Config) (*child, error) {
	socket, err := newSocket()
	if err != nil {
		return nil, err
	}
	arguments := append([]string{"serve", supervisedFlag, "--listen", "unix:" + socket.name}, config.Arguments...)
	c := &child{command: exec.Command(config.Binary, arguments...), socket: socket, exited: make(chan struct{})}
	c.command.Env = append(os.Environ(), "ROLLGATE_STORE="+config.Store)
	confine(c.command)
	if err := c.start(config); err != nil {
		socket.remove()
		return nil, err
	}
	c.probes = &http.Client{Timeout: probeTimeout, Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return socket.dial(ctx) },
	}}
	go func() {
		c.command.Wait()
		socket.remove()
		close(c.exited)
	}()
	return c, nil
}

func (c *child) start(config Config) error {
	// With a pipe of our own, reaping the child never waits for a slow logger.
	logReader, logWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer logWriter.Close()
	c.log = relay(logReader, config.Logger)
	c.command.Stderr = logWriter
	stdin, err := c.command.StdinPipe()
	if err != nil {
		return err
	}
	if err := c.command.Start(); err != nil {
		return err
	}
	c.lifeline = stdin
	// This fails only if the child has exited, which awaitReady reports.
	fmt.Fprintln(stdin, config.Token)
	return nil
}

// awaitReady returns once the child can decide.
func (c *child) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	unready := errors.New("it does not listen")
	for next := c.log.listening; ; {
		select {
		case <-c.exited:
			return c.exitError()
		case <-ctx.Done():
			return fmt.Errorf("the host is not ready: %w (gave up: %w)", unready, ctx.Err())
		case <-next:
		}
		err := c.probe(ctx, "/readyz")
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			unready = err
		}
		next = after(readyPause)
	}
}

func after(pause time.Duration) chan struct{} {
	over := make(chan struct{})
	time.AfterFunc(pause, func() { close(over) })
	return over
}

// watch returns why the child is of no more use, or the context's error.
func (c *child) watch(ctx context.Context) error {
	for misses, pause := 0, probePause; misses < maxMisses; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.exited:
			return c.exitError()
		case <-time.After(pause):
		}
		if err := c.probe(ctx, "/healthz"); err != nil {
			misses, pause = misses+1, readyPause
		} else {
			misses, pause = 0, probePause
		}
	}
	return errors.New("the host has stopped answering")
}

func (c *child) probe(ctx context.Context, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+path, nil)
	if err != nil {
		return err
	}
	response, err := c.probes.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s says %s", path, body)
	}
	return err
}

func (c *child) exitError() error {
	return errors.New(strings.TrimSpace(fmt.Sprintf("the host ended with %s\n%s", c.command.ProcessState, c.log.complaint())))
}

// stop gives the child so long to end by itself, and returns once it is gone.
func (c *child) stop(patience time.Duration) {
	c.probes.CloseIdleConnections()
	c.lifeline.Close()
	select {
	case <-c.exited:
	case <-time.After(patience):
		kill(c.command.Process)
		<-c.exited
	}
	c.log.drain()
}
