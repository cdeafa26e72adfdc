// Package rollgate is a client for the Rollgate sidecar, `rollgate serve`.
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
	"strings"
	"time"
	"unicode"
)

// Client calls one sidecar. It is safe for concurrent use.
type Client struct {
	base      string
	token     string
	attempts  int
	http      *http.Client
	revisions *revisions
}

// Option changes a default of [New].
type Option func(*Client)

// WithToken sends the sidecar's bearer token. Space around it, such as a file's last newline, is dropped.
func WithToken(token string) Option {
	return func(c *Client) { c.token = strings.TrimSpace(token) }
}

// WithAttempts sets how often a call is tried in all. The default is 4, and 1 never retries.
func WithAttempts(attempts int) Option {
	return func(c *Client) { c.attempts = attempts }
}

// WithTimeout limits each attempt, while the context limits the whole call. The default is 10 seconds.
func WithTimeout(timeout time.Duration) Option {
	return func(c *Client) { c.http.Timeout = timeout }
}

// New returns a client for HOST:PORT, unix:PATH or an http or https URL. It connects on the first call.
func New(address string, options ...Option) (*Client, error) {
	// No proxy is taken from the environment: it would see the token, and a sidecar is next door.
	transport := &http.Transport{
		MaxIdleConnsPerHost: 16,
		// Shorter than the sidecar's 15 seconds, so that no call is sent on a connection as it closes.
		IdleConnTimeout: 10 * time.Second,
	}
	c := &Client{attempts: 4, revisions: new(revisions), http: &http.Client{
		Transport: transport,
		Timeout:   10 * time.Second,
		// The sidecar never redirects, and following one could turn an Apply into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if path, ok := strings.CutPrefix(address, "unix:"); ok && strings.TrimPrefix(path, "//") != "" {
		c.base = "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", strings.TrimPrefix(path, "//"))
		}
	} else if c.base = baseURL(address); ok || c.base == "" {
		return nil, fmt.Errorf("rollgate: address %q is not HOST:PORT, unix:PATH or an http URL", address)
	}
	for _, option := range options {
		option(c)
	}
	switch {
	case c.attempts < 1:
		return nil, errors.New("rollgate: a call needs at least one attempt")
	case c.http.Timeout <= 0:
		return nil, errors.New("rollgate: the timeout must be positive")
	case strings.ContainsFunc(c.token, unicode.IsControl):
		return nil, errors.New("rollgate: the token has a control character")
	}
	return c, nil
}

// Close closes idle connections. Calls under way finish.
func (c *Client) Close() { c.http.CloseIdleConnections() }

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
