package rebaseline

import "rollgate.example/rollgate"

// EffectKind says what an [Effect] asks for.
type EffectKind string

const (
	// Store State, Outcome and Previous in one transaction with the rollout's other compartments,
	// conditional on the revision read before observing, and forget Previous for nodes in no
	// compartment. [Apply] has done so, and leaves this out.
	EffectStoreState EffectKind = "store_state"
	// Start or continue Nodes. Each is listed again while it is idle, so starting must be idempotent.
	EffectDispatch EffectKind = "dispatch"
)

// Effect is one step of a call. Each kind sets the fields that it names.
type Effect struct {
	Kind    EffectKind `json:"kind"`
	State   State      `json:"state"`
	Outcome *Outcome   `json:"outcome"`
	// The members whose Previous changes.
	Previous []Observed `json:"previous"`
	Nodes    []string   `json:"nodes"`
	// When it runs, and what its error gives up. [Execute] reads it.
	Branch *rollgate.Branch[Effect] `json:"branch,omitzero"`
}

// Observed is a node's Previous for the next snapshot.
type Observed struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
}

// String names the effect for a log.
func (e Effect) String() string { return string(e.Kind) }

// Execute calls perform for each effect in order. It stops at the first error and returns it, so
// that no node starts before its batch is stored.
func Execute(effects []Effect, perform func(Effect) error) error {
	return rollgate.Execute(effects, func(e Effect) *rollgate.Branch[Effect] { return e.Branch }, perform)
}
