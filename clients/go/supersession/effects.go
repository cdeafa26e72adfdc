package supersession

import "rollgate.example/rollgate"

// EffectKind says what an [Effect] asks for.
type EffectKind string

const (
	// Write BlockedTicks, which comes back in the next snapshot. [Apply] has done so, and leaves this out.
	EffectStoreBlockedTicks EffectKind = "store_blocked_ticks"
	// Create the objects of Spec under fixed names, reusing those that exist.
	EffectCreateResources EffectKind = "create_resources"
	// Write a new attempt of this term, with no reply.
	EffectRecordAttempt EffectKind = "record_attempt"
	// Ask the Gateway for a member. Wrap [rollgate.ErrRejected] if it replies with an error.
	EffectRegister EffectKind = "register"
	// Write the error reply into that attempt. Runs only after a rejected registration.
	EffectRecordReply EffectKind = "record_reply"
	// In one write: the Gateway's identity for the member, Registered, [PhasePreparing], no attempts.
	EffectAdopt EffectKind = "adopt"
	// Run the controller's checks. Their receipt is stored by the [EffectWritePhase] that follows.
	EffectValidate EffectKind = "validate"
	// Send the admission request built from the stored receipt, the same each time.
	EffectAdmit EffectKind = "admit"
	// Ask the Gateway to retire the member, with the generation just read.
	EffectClaimRetirement EffectKind = "claim_retirement"
	// Delete the objects by instance identity, recorded or not.
	EffectDeleteResources EffectKind = "delete_resources"
	// Tell the Gateway that the retiring member's resources are gone.
	EffectReportGone EffectKind = "report_gone"
	// Move the instance to the phase To, for Reason. Its spec and attempts stay as they are.
	EffectWritePhase EffectKind = "write_phase"
	// The planner may record one new instance of Spec, if it needs one.
	EffectPlan EffectKind = "plan"
	// Stop acting and give up leadership. Cause says whether to stand again at once.
	EffectEndTerm EffectKind = "end_term"
)

// EndCause says why a term ends.
type EndCause string

const (
	// Another controller has a higher term. Do not stand again at once.
	EndCauseDeposed EndCause = "deposed"
	// A registration is unanswered, and only a higher term can settle it. Stand again at once.
	EndCauseStuck EndCause = "stuck"
)

// Effect is one step of a tick. A write must fail unless Term is still current and the instance is
// still in Phase, and a Gateway call must carry Term.
type Effect struct {
	Kind EffectKind `json:"kind"`
	Term uint64     `json:"term"`
	// The instance. Both are empty for [EffectPlan] and [EffectEndTerm].
	ID    string `json:"id"`
	Phase Phase  `json:"phase"`

	// These are set for the kinds that name them.
	BlockedTicks uint32   `json:"blocked_ticks"`
	Spec         Spec     `json:"spec"`
	To           Phase    `json:"to"`
	Reason       string   `json:"reason"`
	Cause        EndCause `json:"cause"`
	// When it runs, and what its error gives up. [Execute] reads it.
	Branch *rollgate.Branch[Effect] `json:"branch,omitzero"`
}

// String names the effect for a log.
func (e Effect) String() string {
	if e.ID == "" {
		return string(e.Kind)
	}
	return string(e.Kind) + " " + e.ID
}

// Execute calls perform for each effect that is due, in order, and joins the errors it returned.
//
// An error abandons the remaining steps of that instance only. One that wraps [rollgate.ErrFenced]
// abandons everything, and [EffectEndTerm] follows at once. [EffectRegister] is followed by
// [EffectAdopt] if it succeeds, and by [EffectRecordReply] if it wraps [rollgate.ErrRejected].
func Execute(effects []Effect, perform func(Effect) error) error {
	return rollgate.Execute(effects, branchOf, perform)
}

// branchOf also serves an effect that has no Branch, because a program built it or a host of the first release sent it.
func branchOf(e Effect) *rollgate.Branch[Effect] {
	if e.Branch != nil || e.Kind == EffectEndTerm {
		return e.Branch
	}
	branch := &rollgate.Branch[Effect]{Group: e.ID, IfFenced: &Effect{Kind: EffectEndTerm, Term: e.Term, Cause: EndCauseDeposed}}
	switch e.Kind {
	case EffectPlan:
		branch.OnSetback = rollgate.OnSetbackGoOn
	case EffectRecordReply:
		branch.When = rollgate.WhenIfRejected
	}
	return branch
}
