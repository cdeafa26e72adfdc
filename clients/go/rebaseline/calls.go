// Package rebaseline scores the batches of a rollout by node identity, and picks the nodes to work on next.
package rebaseline

import (
	"context"
	"encoding/json"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/internal/requeue"
)

// Policy is the policy's name in routes and in [rollgate.Status].
const Policy = "rebaseline"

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
	// The budget, as a number of nodes.
	Ceiling uint64 `json:"ceiling"`
	// The percentage of members that are finished.
	Progress uint64 `json:"progress"`
	// The nodes that a level-triggered controller may work on now, those just dispatched among them.
	MayDrive []string `json:"may_drive"`
}

// RequeueAfter is when to call again even if nothing else changes, or zero if time alone changes nothing.
// It fits controller-runtime's Result.RequeueAfter.
func (a *Answer) RequeueAfter() time.Duration { return requeue.After(a.Decision.RecheckAfterSeconds) }

// Subject is what the sidecar holds of one rollout.
type Subject struct {
	Revision uint64 `json:"revision"`
	Memory   Memory `json:"memory"`
	// Of the last [Apply], under [DefaultCompartment], or of the last [ApplyCompartments].
	// Its effects are history: never perform them again.
	Answer CompartmentsAnswer `json:"answer"`
}

// Memory is what [Apply] remembers.
type Memory struct {
	Compartments map[string]CompartmentMemory `json:"compartments"`
	// By node. One record serves the whole rollout, so that it follows a node between compartments.
	Previous map[string]Status `json:"previous"`
	// The highest generation seen.
	Generation *uint64 `json:"generation,omitzero"`

	// The rest is the host's own. It is kept so that [rollgate.Client.Import] loses nothing.
	Details json.RawMessage `json:"details,omitzero"`
	Since   json.RawMessage `json:"since,omitzero"`
	Missing json.RawMessage `json:"missing,omitzero"`
	Warned  json.RawMessage `json:"warned,omitzero"`
}

// CompartmentMemory is what is remembered of one compartment.
type CompartmentMemory struct {
	State State `json:"state"`
	// The score of the latest batch that ended. A decision returns it only once.
	LastOutcome *Outcome `json:"last_outcome"`
	// Set by the host while the compartment has no member.
	Emptied *uint64 `json:"emptied,omitzero"`
}

// Decide judges one snapshot. The controller keeps all state itself, and stores it when an effect says so.
func Decide(ctx context.Context, client *rollgate.Client, snapshot Snapshot) (*Answer, error) {
	var answer Answer
	if err := client.Decide(ctx, Policy, snapshot, &answer); err != nil {
		return nil, err
	}
	return &answer, nil
}

// Apply fills in State and each member's Previous, decides, and stores both. The subject names the rollout.
func Apply(ctx context.Context, client *rollgate.Client, subject string, snapshot Snapshot, options ...rollgate.ApplyOption) (*Answer, error) {
	var answer Answer
	if err := client.Apply(ctx, Policy, subject, snapshot, &answer, options...); err != nil {
		return nil, err
	}
	return &answer, nil
}

// ReadSubject returns what the sidecar holds of a rollout. Before its first [Apply], the error is [rollgate.KindNotFound].
func ReadSubject(ctx context.Context, client *rollgate.Client, subject string) (*Subject, error) {
	var stored struct {
		Subject
		Answer struct {
			CompartmentsAnswer
			CompartmentAnswer
		} `json:"answer"`
	}
	if err := client.Subject(ctx, Policy, subject, &stored); err != nil {
		return nil, err
	}
	stored.Subject.Answer = stored.Answer.CompartmentsAnswer
	// After an import there is no answer, and so no plugin.
	if stored.Answer.Compartments == nil && stored.Answer.Plugin != "" {
		stored.Subject.Answer.Compartments = map[string]CompartmentAnswer{DefaultCompartment: stored.Answer.CompartmentAnswer}
	}
	return &stored.Subject, nil
}
