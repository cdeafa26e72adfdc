package revertgate

import "rollgate.example/rollgate"

// EffectKind says what an [Effect] asks for.
type EffectKind string

const (
	// Write NewState, TaskChanges and Resolved in one transaction, conditional on the lease and on State
	// and Tasks. It precedes every [EffectSend], to check those conditions, even with nothing to write.
	EffectStore EffectKind = "store"
	// Give the engine Command, and keep its answer for later snapshots as the reply of ReplyTo.
	// An error or a timeout is kept as [EngineAnswerUnanswered].
	EffectSend EffectKind = "send"
	// The work is at rest: release the lease.
	EffectStandDown EffectKind = "stand_down"
	// Exit with an error, and leave the apply claimable.
	EffectAbort EffectKind = "abort"
)

// Effect is one step of a round. Each kind sets the fields that it names.
type Effect struct {
	Kind EffectKind `json:"kind"`

	// The stored states that were read.
	State State   `json:"state"`
	Tasks []State `json:"tasks"`
	// Empty keeps the stored state.
	NewState    State        `json:"new_state,omitzero"`
	TaskChanges []TaskChange `json:"task_changes"`
	// The requests that are no longer pending.
	Resolved []Verdict `json:"resolved"`

	Command Action  `json:"command"`
	ReplyTo ReplyTo `json:"reply_to"`
	// When it runs, and what its error gives up. [Execute] reads it.
	Branch *rollgate.Branch[Effect] `json:"branch,omitzero"`
}

// TaskChange is a task that follows the apply's new state.
type TaskChange struct {
	// Into the snapshot's Tasks.
	Index int   `json:"index"`
	To    State `json:"to"`
	// Store the task's checkpoint with it, read now that the engine has halted.
	Checkpoint bool `json:"checkpoint"`
}

// ReplyTo says whose Reply an engine's answer becomes.
type ReplyTo string

const (
	ReplyToRequest ReplyTo = "request"
	ReplyToWindow  ReplyTo = "window"
)

// String names the effect for a log.
func (e Effect) String() string { return string(e.Kind) }

// Execute calls perform for each effect that is due, in order, and joins the errors it returned.
// The drive goes on unless perform is given [EffectStandDown] or [EffectAbort].
//
// An error in [EffectStore] drops the whole decision, and one in [EffectSend] drops nothing. If
// either wraps [rollgate.ErrFenced], only [EffectAbort] follows.
func Execute(effects []Effect, perform func(Effect) error) error {
	return rollgate.Execute(effects, branchOf, perform)
}

// branchOf also serves an effect that has no Branch, because a program built it or a host of the first release sent it.
func branchOf(e Effect) *rollgate.Branch[Effect] {
	if e.Branch != nil || e.Kind == EffectStandDown || e.Kind == EffectAbort {
		return e.Branch
	}
	branch := &rollgate.Branch[Effect]{IfFenced: &Effect{Kind: EffectAbort}}
	if e.Kind == EffectSend {
		branch.OnSetback = rollgate.OnSetbackGoOn
	}
	return branch
}
