package rebaseline

import (
	"context"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/internal/requeue"
)

// DefaultCompartment is the compartment that [Apply] decides.
const DefaultCompartment = "default"

// CompartmentsAnswer is the answer to several compartments, stored in one transaction.
type CompartmentsAnswer struct {
	// The digest of the plugin that decided.
	Plugin       string                       `json:"plugin"`
	Revision     uint64                       `json:"revision"`
	Compartments map[string]CompartmentAnswer `json:"compartments"`
}

// RequeueAfter is like [Answer.RequeueAfter], for the compartment that is due first.
func (a *CompartmentsAnswer) RequeueAfter() (soonest time.Duration) {
	for _, compartment := range a.Compartments {
		after := requeue.After(compartment.Decision.RecheckAfterSeconds)
		if after > 0 && (soonest == 0 || after < soonest) {
			soonest = after
		}
	}
	return soonest
}

// CompartmentAnswer is one compartment's part of a [CompartmentsAnswer].
type CompartmentAnswer struct {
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

// ApplyCompartments is [Apply] for several compartments, from one observation. Name every compartment
// that has members. One that is left out keeps its state, a stop included.
func ApplyCompartments(ctx context.Context, client *rollgate.Client, subject string, compartments map[string]Snapshot, options ...rollgate.ApplyOption) (*CompartmentsAnswer, error) {
	var answer CompartmentsAnswer
	body := map[string]any{"compartments": compartments}
	if err := client.Apply(ctx, Policy, subject, body, &answer, options...); err != nil {
		return nil, err
	}
	return &answer, nil
}
