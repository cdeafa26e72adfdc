package rollgate

import (
	"context"
	"fmt"
	"net/http"
)

// Ready returns nil if the host can decide now. It asks once, and does not wait for a restart.
func (c *Client) Ready(ctx context.Context) error {
	_, err := c.readOnce(ctx, "/readyz")
	return err
}

// Check is [Client.Ready] in the shape of controller-runtime's healthz.Checker.
func (c *Client) Check(request *http.Request) error { return c.Ready(request.Context()) }

// Metrics returns the host's metrics as OpenMetrics text.
func (c *Client) Metrics(ctx context.Context) ([]byte, error) { return c.readOnce(ctx, "/metrics") }

// MetricsHandler serves [Client.Metrics] on an endpoint of your own, and 503 while the host is down.
func (c *Client) MetricsHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		text, err := c.Metrics(request.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/openmetrics-text; version=1.0.0; charset=utf-8")
		w.Write(text)
	})
}

func (c *Client) readOnce(ctx context.Context, path string) ([]byte, error) {
	if c.host != nil {
		if err := c.host.Outage(); err != nil {
			return nil, fmt.Errorf("rollgate: %w", err)
		}
	}
	ctx, cancel := c.limit(ctx)
	defer cancel()
	reply, failed := c.attempt(ctx, request{method: http.MethodGet, path: path})
	if failed != nil {
		return nil, failed.err
	}
	return reply.body, nil
}
