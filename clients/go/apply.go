package rollgate

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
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

// IdempotencyKey names the call, in up to 256 bytes. While the sidecar keeps the key, the same key and
// snapshot get the first answer again. Without one, each Apply makes a random key and keeps it through its retries.
func IdempotencyKey(key string) ApplyOption {
	return func(o *applyOptions) { o.key = key }
}

// Apply is like [Client.Decide], but the sidecar fills in what it remembers of the subject, and
// commits before it answers.
//
// An Apply that has returned can never commit over a later one, however long a proxy or a stalled
// sidecar holds its request: every request names the revision on which it may commit.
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
	path, err := subjectPath("/v1/apply/", policy, subject)
	if err != nil {
		return err
	}
	body, err := encode(snapshot)
	if err != nil {
		return err
	}

	c.warnIfNoStore()
	ctx, cancel := c.limit(ctx)
	defer cancel()
	call, last := c.revisions.begin(path)
	applyOn := func(revision uint64) (exchange, error) {
		header := http.Header{"Idempotency-Key": {given.key}, "If-Match": {fmt.Sprintf(`"%d"`, revision)}}
		sent, err := c.send(ctx, request{method: http.MethodPost, path: path, header: header, body: body}, answer)
		if err == nil {
			c.revisions.record(path, sighting{revision: sent.revision, call: call})
		}
		return sent, err
	}
	if given.revision != nil {
		_, err := applyOn(*given.revision)
		return err
	}
	sent, refusal := applyOn(last.revision)
	if !hasKind(refusal, KindConflict) {
		return refusal
	}

	// The subject was reset, another client wrote it, or this client is new to it.
	current, err := c.revision(ctx, policy, subject)
	if err != nil {
		return err
	}
	overtaken := !c.revisions.record(path, sighting{revision: current, call: call})
	// While an attempt hung, another writer may have committed a newer observation.
	outdated := sent.timedOut && last.call != 0
	if current == last.revision || overtaken || outdated {
		return refusal
	}
	_, err = applyOn(current)
	return err
}

// revision is zero for a subject that does not exist.
func (c *Client) revision(ctx context.Context, policy, subject string) (uint64, error) {
	var stored struct{ Revision uint64 }
	if err := c.Subject(ctx, policy, subject, &stored); err != nil && !hasKind(err, KindNotFound) {
		return 0, err
	}
	return stored.Revision, nil
}
