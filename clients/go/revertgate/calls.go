// Package revertgate answers an operator's pending requests for one change, a round at a time.
// From cutover until the engine reports an outcome, only revert and skip-revert act.
package revertgate

import (
	"context"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/internal/requeue"
)

// Policy is the policy's name in routes and in [rollgate.Status].
const Policy = "revert-gate"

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

// Subject is what the sidecar holds of one change. The controller's storage is the truth, and only the ages
// of requests are remembered.
type Subject struct {
	Revision uint64 `json:"revision"`
	// Of the last [Apply]. Its effects are history: never perform them again.
	Answer Answer `json:"answer"`
}

// Decide judges one snapshot. The controller keeps all state itself.
func Decide(ctx context.Context, client *rollgate.Client, snapshot Snapshot) (*Answer, error) {
	var answer Answer
	if err := client.Decide(ctx, Policy, snapshot, &answer); err != nil {
		return nil, err
	}
	return &answer, nil
}

// Apply is [Decide], but fills in the age of each request and stores the answer under the subject, which names the change.
func Apply(ctx context.Context, client *rollgate.Client, subject string, snapshot Snapshot, options ...rollgate.ApplyOption) (*Answer, error) {
	var answer Answer
	if err := client.Apply(ctx, Policy, subject, snapshot, &answer, options...); err != nil {
		return nil, err
	}
	return &answer, nil
}

// ReadSubject returns what the sidecar holds of a change. Before its first [Apply], the error is [rollgate.KindNotFound].
func ReadSubject(ctx context.Context, client *rollgate.Client, subject string) (*Subject, error) {
	var stored Subject
	if err := client.Subject(ctx, Policy, subject, &stored); err != nil {
		return nil, err
	}
	return &stored, nil
}
