package rollgate

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"
)

// ApplyOption makes an Apply conditional or repeatable.
type ApplyOption func(*applyOptions)

type applyOptions struct {
	revision *uint64
	key      string
}

// IfRevision commits only if the subject is still at the revision that was read before observing,
// and otherwise fails with [KindConflict]. Zero means that the subject must be new. It is a must
// with several writers.
func IfRevision(revision uint64) ApplyOption {
	return func(o *applyOptions) { o.revision = &revision }
}

// IdempotencyKey names the call, in up to 256 bytes. For 24 hours, the same key and snapshot get the
// first answer again. Without one, each Apply makes a random key and keeps it through its retries.
func IdempotencyKey(key string) ApplyOption {
	return func(o *applyOptions) { o.key = key }
}

// Decide sends a snapshot as JSON, and decodes the reply into answer. It serves a policy of your
// own: each built-in policy has a typed Decide in its package.
func (c *Client) Decide(ctx context.Context, policy string, snapshot, answer any) error {
	return c.call(ctx, http.MethodPost, "/v1/decide/"+segment(policy), nil, snapshot, answer)
}

// Apply is like [Client.Decide], but the sidecar fills in what it remembers of the subject, and
// commits before it answers.
func (c *Client) Apply(ctx context.Context, policy, subject string, snapshot, answer any, options ...ApplyOption) error {
	var given applyOptions
	for _, option := range options {
		option(&given)
	}
	if given.key == "" {
		given.key = rand.Text()
	}
	// HTTP would refuse the first and trim the second, which could make two keys one.
	if strings.ContainsFunc(given.key, unicode.IsControl) || strings.Trim(given.key, " ") != given.key {
		return malformed("Idempotency-Key", "a key has no control character, and no space at either end")
	}
	header := http.Header{"Idempotency-Key": {given.key}}
	if given.revision != nil {
		header.Set("If-Match", fmt.Sprintf(`"%d"`, *given.revision))
	}
	path, err := subjectPath("/v1/apply/", policy, subject)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPost, path, header, snapshot, answer)
}

// Subject decodes a subject's revision, memory and last answer into stored. Each built-in policy
// has a typed ReadSubject in its package.
func (c *Client) Subject(ctx context.Context, policy, subject string, stored any) error {
	path, err := subjectPath("/v1/subjects/", policy, subject)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodGet, path, nil, nil, stored)
}

// Status returns the plugins in force.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	var status Status
	if err := c.call(ctx, http.MethodGet, "/v1/status", nil, nil, &status); err != nil {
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
