package rollgate

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// Decide sends a snapshot as JSON, and decodes the reply into answer. It serves a policy of your
// own: each built-in policy has a typed Decide in its package.
func (c *Client) Decide(ctx context.Context, policy string, snapshot, answer any) error {
	return c.call(ctx, http.MethodPost, "/v1/decide/"+segment(policy), snapshot, answer)
}

// Subject decodes a subject's revision, memory and last answer into stored. Each built-in policy
// has a typed ReadSubject in its package.
func (c *Client) Subject(ctx context.Context, policy, subject string, stored any) error {
	path, err := subjectPath("/v1/subjects/", policy, subject)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodGet, path, nil, stored)
}

// Status returns the plugins in force.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	var status Status
	if err := c.call(ctx, http.MethodGet, "/v1/status", nil, &status); err != nil {
		return nil, err
	}
	return &status, nil
}

func subjectPath(route, policy, subject string) (string, error) {
	// The sidecar would say "no such route", which a caller could take for a subject that is new.
	if subject == "" {
		return "", malformed("subject", "a name cannot be empty")
	}
	return route + segment(policy) + "/" + segment(subject), nil
}

// segment escapes dots too, or a proxy could resolve the subjects "." and ".." as it would folders.
func segment(name string) string {
	return strings.ReplaceAll(url.PathEscape(name), ".", "%2E")
}
