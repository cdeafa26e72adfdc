// Package supersession decides what happens to a pool's candidates, the instances not yet admitted
// to serve, and retires those that the desired spec has left behind.
package supersession

import (
	"context"
	"encoding/json"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/internal/requeue"
)

// Policy is the policy's name in routes and in [rollgate.Status].
const Policy = "supersession"

// Answer is a decision that passed the guard, and what the controller must now do.
type Answer struct {
	// The digest of the plugin that decided.
	Plugin string `json:"plugin"`
	// The subject's new revision. Zero after [Decide].
	Revision uint64   `json:"revision"`
	Decision Decision `json:"decision"`
	// In order. Hand them to [Execute].
	Effects []Effect `json:"effects"`
	// What the host changed in the plugin's decision. Mostly empty.
	Corrections []rollgate.Correction `json:"corrections,omitempty"`
}

// RequeueAfter is when to call again even if nothing else changes, or zero if time alone changes nothing.
// It fits controller-runtime's Result.RequeueAfter.
func (a *Answer) RequeueAfter() time.Duration { return requeue.After(a.Decision.RecheckAfterSeconds) }

// Subject is what the sidecar holds of one pool.
type Subject struct {
	Revision uint64 `json:"revision"`
	Memory   Memory `json:"memory"`
	// Of the last [Apply]. Its effects are history: never perform them again.
	Answer Answer `json:"answer"`
}

// Memory is what [Apply] remembers.
type Memory struct {
	// By instance id. Zeroes are left out.
	BlockedTicks map[string]uint32 `json:"blocked_ticks"`
	// The rest is the host's own. It is kept so that [rollgate.Client.Import] loses nothing.
	Phases      json.RawMessage `json:"phases,omitzero"`
	FrozenSince json.RawMessage `json:"frozen_since,omitzero"`
}

// Decide judges one snapshot. The controller keeps all state itself, and stores it when an effect says so.
func Decide(ctx context.Context, client *rollgate.Client, snapshot Snapshot) (*Answer, error) {
	var answer Answer
	if err := client.Decide(ctx, Policy, snapshot, &answer); err != nil {
		return nil, err
	}
	return &answer, nil
}

// Apply fills in each instance's BlockedTicks, decides, and stores the new counts. The subject names the pool.
func Apply(ctx context.Context, client *rollgate.Client, subject string, snapshot Snapshot, options ...rollgate.ApplyOption) (*Answer, error) {
	var answer Answer
	if err := client.Apply(ctx, Policy, subject, snapshot, &answer, options...); err != nil {
		return nil, err
	}
	return &answer, nil
}

// ReadSubject returns what the sidecar holds of a pool. Before its first [Apply], the error is [rollgate.KindNotFound].
func ReadSubject(ctx context.Context, client *rollgate.Client, subject string) (*Subject, error) {
	var stored Subject
	if err := client.Subject(ctx, Policy, subject, &stored); err != nil {
		return nil, err
	}
	return &stored, nil
}
