package supersession

import (
	"errors"
	"slices"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/internal/steps"
)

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
	// Stop acting, give up leadership and stand again for a higher term.
	EffectEndTerm EffectKind = "end_term"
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
	BlockedTicks uint32 `json:"blocked_ticks"`
	Spec         Spec   `json:"spec"`
	To           Phase  `json:"to"`
	Reason       string `json:"reason"`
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
	return steps.Run(effects, perform, proceed)
}

func proceed(performed Effect, err error, remaining []Effect) []Effect {
	ours := func(e Effect) bool { return e.ID != "" && e.ID == performed.ID }
	without := func(kind EffectKind) []Effect {
		return slices.DeleteFunc(remaining, func(e Effect) bool { return ours(e) && e.Kind == kind })
	}
	switch {
	case performed.Kind == EffectEndTerm:
		return nil
	case errors.Is(err, rollgate.ErrFenced):
		return []Effect{{Kind: EffectEndTerm, Term: performed.Term}}
	case performed.Kind == EffectRegister && err == nil:
		return without(EffectRecordReply)
	case performed.Kind == EffectRegister && errors.Is(err, rollgate.ErrRejected):
		return without(EffectAdopt)
	case err != nil:
		return slices.DeleteFunc(remaining, ours)
	}
	return remaining
}
