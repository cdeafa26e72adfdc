package child

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"
	"time"
)

const (
	firstRestartPause = 50 * time.Millisecond
	maxRestartPause   = 5 * time.Second
)

// ErrClosed is the error of every use of a [Supervisor] after its Close.
var ErrClosed = errors.New("the client is closed")

// Supervisor keeps one child running, and starts another after a crash or a hang.
type Supervisor struct {
	config Config
	cancel context.CancelFunc
	// Closed once the last child is gone.
	done chan struct{}

	mutex sync.Mutex
	// Nil between two children.
	current *child
	// Why there is no current child.
	outage error
	// Closed, and replaced, whenever current or outage changes.
	changed chan struct{}
}

// Start returns once the first child can decide. The context limits only that wait.
func Start(ctx context.Context, config Config) (*Supervisor, error) {
	var err error
	if config.Binary, err = find(ctx, config.Binary); err != nil {
		return nil, err
	}
	lifetime, cancel := context.WithCancel(context.Background())
	s := &Supervisor{config: config, cancel: cancel, done: make(chan struct{}), changed: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The thread that starts a child must outlive it.
		runtime.LockOSThread()
		defer close(s.done)
		first, err := s.launch(ctx)
		started <- err
		if err == nil {
			s.supervise(lifetime, first)
		}
	}()
	if err := <-started; err != nil {
		cancel()
		return nil, explain(config.Binary, err)
	}
	return s, nil
}

// launch makes a new child the current one, once it is ready.
func (s *Supervisor) launch(ctx context.Context) (*child, error) {
	c, err := spawn(s.config)
	if err != nil {
		return nil, err
	}
	if err := c.awaitReady(ctx); err != nil {
		c.stop(0)
		return nil, err
	}
	s.publish(c, nil)
	return c, nil
}

func (s *Supervisor) supervise(ctx context.Context, c *child) {
	for c != nil {
		err := c.watch(ctx)
		if ctx.Err() != nil {
			s.publish(nil, ErrClosed)
			c.stop(stopTimeout)
			return
		}
		s.publish(nil, err)
		c.stop(0)
		c = s.relaunch(ctx, err)
	}
	s.publish(nil, ErrClosed)
}

// relaunch tries until a child is ready. It returns nil if the context ends first.
func (s *Supervisor) relaunch(ctx context.Context, why error) *child {
	for pause := firstRestartPause; ctx.Err() == nil; pause = min(2*pause, maxRestartPause) {
		s.config.Logger.Error("restarting the Rollgate host", "error", why)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		c, err := s.launch(ctx)
		if err == nil {
			return c
		}
		why = err
		s.publish(nil, why)
	}
	return nil
}

func (s *Supervisor) publish(current *child, outage error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.current, s.outage = current, outage
	close(s.changed)
	s.changed = make(chan struct{})
}

// Outage says why no child is running, or is nil.
func (s *Supervisor) Outage() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.outage
}

// Await returns once a child is running. Its error says why none is.
func (s *Supervisor) Await(ctx context.Context) error {
	for {
		s.mutex.Lock()
		outage, changed := s.outage, s.changed
		s.mutex.Unlock()
		if outage == nil || outage == ErrClosed {
			return outage
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("%w (waiting for its restart: %w)", outage, ctx.Err())
		}
	}
}

// Dial connects to the child that is running now.
func (s *Supervisor) Dial(ctx context.Context) (net.Conn, error) {
	s.mutex.Lock()
	current, outage := s.current, s.outage
	s.mutex.Unlock()
	if current == nil {
		return nil, outage
	}
	return current.socket.dial(ctx)
}

// Close returns once the child is gone. It may be called again.
func (s *Supervisor) Close() {
	s.cancel()
	<-s.done
}
