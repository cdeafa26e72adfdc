package rollgate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"rollgate.example/rollgate/internal/child"
)

const (
	firstPause = 200 * time.Millisecond
	maxPause   = 5 * time.Second
)

// request is the same on every attempt. That is what makes an Apply safe to repeat.
type request struct {
	method, path string
	header       http.Header
	body         []byte
}

// exchange is what is known of a request beside its answer or its error.
type exchange struct {
	// From the answer's ETag, or zero.
	revision uint64
	// Whether any attempt ran out of time.
	timedOut bool
}

// success is the reply to one attempt.
type success struct {
	body []byte
	etag string
}

// failure is how one attempt went wrong.
type failure struct {
	err        error
	transient  bool
	timedOut   bool
	retryAfter time.Duration
}

func encode(input any) ([]byte, error) {
	body, err := json.Marshal(input)
	if err != nil {
		return nil, fmt.Errorf("rollgate: cannot encode the request: %w", err)
	}
	return body, nil
}

// call sends input as JSON, unless it is nil, and decodes the answer into output.
func (c *Client) call(ctx context.Context, method, path string, input, output any) (err error) {
	r := request{method: method, path: path}
	if input != nil {
		if r.body, err = encode(input); err != nil {
			return err
		}
	}
	ctx, cancel := c.limit(ctx)
	defer cancel()
	_, err = c.send(ctx, r, output)
	return err
}

// send repeats a request until it is answered, refused for good, or out of attempts.
func (c *Client) send(ctx context.Context, r request, output any) (exchange, error) {
	var sent exchange
	pause := firstPause
	for attempt := 1; ; attempt++ {
		reply, failed := c.attempt(ctx, r)
		if failed == nil {
			if err := json.Unmarshal(reply.body, output); err != nil {
				return sent, fmt.Errorf("rollgate: cannot decode the answer: %w", err)
			}
			// Proxies that compress make an ETag weak.
			sent.revision, _ = strconv.ParseUint(strings.Trim(reply.etag, `W/"`), 10, 64)
			return sent, nil
		}
		sent.timedOut = sent.timedOut || failed.timedOut
		if !failed.transient {
			return sent, failed.err
		}
		// Jitter keeps controllers that failed together from coming back together.
		if attempt == c.attempts || !wait(ctx, max(pause/2, failed.retryAfter)+rand.N(pause/2)) {
			return sent, withContextError(ctx, failed.err)
		}
		pause = min(2*pause, maxPause)
	}
}

// wait says whether the context outlasted the pause.
func wait(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// withContextError adds the error of a context that has ended. The transport may have reported
// something else: the context's cause, or a connection that broke at the same moment.
func withContextError(ctx context.Context, err error) error {
	if ended := ctx.Err(); ended != nil && !errors.Is(err, ended) {
		return fmt.Errorf("%w (gave up: %w)", err, ended)
	}
	return err
}

func (c *Client) attempt(ctx context.Context, r request) (*success, *failure) {
	if err := c.awaitHost(ctx); err != nil {
		return nil, silence(err)
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, nil)
	if err != nil {
		return nil, &failure{err: fmt.Errorf("rollgate: %w", err)}
	}
	maps.Copy(outgoing.Header, r.header)
	if c.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.token)
	}
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
		// With no GetBody, the transport cannot repeat the call behind the count of attempts.
		outgoing.Body, outgoing.ContentLength = io.NopCloser(bytes.NewReader(r.body)), int64(len(r.body))
	}

	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, silence(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, silence(err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response, reply)
	}
	return &success{body: reply, etag: response.Header.Get("ETag")}, nil
}

func silence(err error) *failure {
	var network net.Error
	timedOut := errors.As(err, &network) && network.Timeout()
	return &failure{err: fmt.Errorf("rollgate: no answer: %w", err), transient: !errors.Is(err, child.ErrClosed), timedOut: timedOut}
}

func refusal(response *http.Response, reply []byte) *failure {
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	failed := &failure{retryAfter: min(time.Duration(seconds)*time.Second, maxPause)}

	// The kind counts, not the status: a 502 from the sidecar is a plugin's failure, which would only recur.
	var envelope struct{ Error Error }
	if json.Unmarshal(reply, &envelope) == nil && envelope.Error.Kind != "" {
		failed.err, failed.transient = &envelope.Error, envelope.Error.Kind == KindUnavailable
		return failed
	}
	failed.err = fmt.Errorf("rollgate: no answer: HTTP %s from something other than the sidecar: %.200q", response.Status, reply)
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		failed.transient = true
	case http.StatusGatewayTimeout:
		failed.transient, failed.timedOut = true, true
	}
	return failed
}
