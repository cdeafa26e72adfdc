// Package rollgate calls the Rollgate host: one that [Start] runs as a child, or a sidecar that [New] connects to.
//
// Make one [Client] for the process, and hand it to the typed calls of the packages supersession,
// rebaseline and revertgate. After any error, perform nothing.
//
// Structs may gain fields and enums may gain cases: write literals with field names, and treat an
// effect of an unknown kind as an error.
package rollgate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"time"
	"unicode"

	"rollgate.example/rollgate/internal/child"
)

const (
	defaultAttempts       = 4
	defaultAttemptTimeout = 10 * time.Second
	// A reconcile loop may have a single worker. This is a little over the 7 seconds that a host
	// under load lets a call wait and run.
	defaultCallTimeout = 8 * time.Second
)

// Client calls one host. It is safe for concurrent use.
type Client struct {
	base     string
	token    string
	attempts int
	// Zero leaves the whole call to its context.
	callTimeout time.Duration
	// Whether an option has set the attempts or their timeout.
	ownRetries bool
	http       *http.Client
	revisions  *revisions

	// These serve [Start] alone.
	hostConfig *child.Config
	host       *child.Supervisor
	// Set if the store is in memory.
	noStoreWarning *sync.Once
}

// Option changes a default of [New] or [Start].
type Option func(*Client)

// WithToken sends the sidecar's bearer token. Space around it, such as a file's last newline, is dropped.
func WithToken(token string) Option {
	return func(c *Client) { c.token = strings.TrimSpace(token) }
}

// WithAttempts sets how often a call is tried in all. The default is 4, and 1 never retries.
func WithAttempts(attempts int) Option {
	return func(c *Client) { c.attempts, c.ownRetries = attempts, true }
}

// WithTimeout limits each attempt. The default is 10 seconds.
func WithTimeout(timeout time.Duration) Option {
	return func(c *Client) { c.http.Timeout, c.ownRetries = timeout, true }
}

// WithCallTimeout limits a call with all its attempts, as its context also does. The default is 8
// seconds, or no limit if [WithAttempts] or [WithTimeout] is given.
func WithCallTimeout(timeout time.Duration) Option {
	return func(c *Client) { c.callTimeout = timeout }
}

// New returns a client for a sidecar at HOST:PORT, unix:PATH or an http or https URL. It connects on the first call.
func New(address string, options ...Option) (*Client, error) {
	c, transport, err := newClient(options)
	if err != nil {
		return nil, err
	}
	if !reflect.ValueOf(*c.hostConfig).IsZero() {
		return nil, errors.New("rollgate: New starts no host, and takes no option that is for Start")
	}
	if path, ok := strings.CutPrefix(address, "unix:"); ok && strings.TrimPrefix(path, "//") != "" {
		c.base = "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", strings.TrimPrefix(path, "//"))
		}
	} else if c.base = baseURL(address); ok || c.base == "" {
		return nil, fmt.Errorf("rollgate: address %q is not HOST:PORT, unix:PATH or an http URL", address)
	}
	return c, nil
}

// newClient leaves it to the caller to say where the transport connects.
func newClient(options []Option) (*Client, *http.Transport, error) {
	// No proxy is taken from the environment: it would see the token, and a sidecar is next door.
	transport := &http.Transport{
		MaxIdleConnsPerHost: 16,
		// Shorter than the sidecar's 15 seconds, so that no call is sent on a connection as it closes.
		IdleConnTimeout: 10 * time.Second,
	}
	c := &Client{attempts: defaultAttempts, revisions: new(revisions), hostConfig: new(child.Config), http: &http.Client{
		Transport: transport,
		Timeout:   defaultAttemptTimeout,
		// The sidecar never redirects, and following one could turn an Apply into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, option := range options {
		option(c)
	}
	if c.callTimeout == 0 && !c.ownRetries {
		c.callTimeout = defaultCallTimeout
	}
	switch {
	case c.attempts < 1:
		return nil, nil, errors.New("rollgate: a call needs at least one attempt")
	case c.http.Timeout <= 0 || c.callTimeout < 0:
		return nil, nil, errors.New("rollgate: the timeout must be positive")
	case strings.ContainsFunc(c.token, unicode.IsControl):
		return nil, nil, errors.New("rollgate: the token has a control character")
	}
	return c, transport, nil
}

// Close closes idle connections, and calls under way finish. After [Start] it also ends the host,
// within a few seconds, and every later call fails.
func (c *Client) Close() {
	c.http.CloseIdleConnections()
	if c.host != nil {
		c.host.Close()
	}
}

// limit applies the timeout of a whole call.
func (c *Client) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.callTimeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, c.callTimeout)
}

// baseURL is empty if the address is neither HOST:PORT nor a URL that a route can be appended to.
func baseURL(address string) string {
	if !strings.Contains(address, "://") {
		if _, port, _ := net.SplitHostPort(address); port == "" {
			return ""
		}
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(address, "?#") {
		return ""
	}
	return strings.TrimRight(address, "/")
}
