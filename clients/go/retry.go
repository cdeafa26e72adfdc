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
	"net/http"
	"strconv"
	"time"
)

const (
	firstPause = 200 * time.Millisecond
	maxPause   = 5 * time.Second
)

// call sends the same bytes and headers on every attempt. That is what makes an Apply safe to repeat.
func (c *Client) call(ctx context.Context, method, path string, header http.Header, input, output any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, nil)
	if err != nil {
		return fmt.Errorf("rollgate: %w", err)
	}
	maps.Copy(request.Header, header)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	var body []byte
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/json")
		if body, err = json.Marshal(input); err != nil {
			return fmt.Errorf("rollgate: cannot encode the snapshot: %w", err)
		}
	}

	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, min(2*pause, maxPause) {
		failed := c.attempt(request, body, output)
		if failed == nil {
			return nil
		}
		if !failed.transient {
			return failed.err
		}
		// Jitter keeps controllers that failed together from coming back together.
		if attempt == c.attempts || !wait(ctx, max(pause/2, failed.retryAfter)+rand.N(pause/2)) {
			return withContextError(ctx, failed.err)
		}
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

type failure struct {
	err        error
	transient  bool
	retryAfter time.Duration
}

func (c *Client) attempt(template *http.Request, body []byte, output any) *failure {
	request := template.Clone(template.Context())
	if body != nil {
		// With no GetBody, the transport cannot repeat the call behind the count of attempts.
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	response, err := c.http.Do(request)
	var reply []byte
	if err == nil {
		defer response.Body.Close()
		reply, err = io.ReadAll(response.Body)
	}
	if err != nil {
		return &failure{err: fmt.Errorf("rollgate: no answer: %w", err), transient: true}
	}
	if response.StatusCode != http.StatusOK {
		return refusal(response, reply)
	}
	if err := json.Unmarshal(reply, output); err != nil {
		return &failure{err: fmt.Errorf("rollgate: cannot decode the answer: %w", err)}
	}
	return nil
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
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		failed.transient = true
	}
	return failed
}
