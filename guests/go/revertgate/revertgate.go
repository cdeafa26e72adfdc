// Package revertgate is for plugins and rules that decide how a drive answers an operator's requests.
package revertgate

import (
	"rollgate.example/sdk"
	"rollgate.example/sdk/internal/abi"
	"rollgate.example/sdk/internal/guest"
)

var policy = guest.NewPolicy[Snapshot, Decision]("revert-gate",
	abi.Enum(StatePending, StateWaitingForDeploy, StateRunning, StateRecovering, StateWaitingForCutover,
		StateCuttingOver, StateRevertWindow, StateReverting, StateSkippingRevert, StateFailedRetryable,
		StateStopped, StateResuming, StateCompleted, StateFailed, StateCancelled, StateReverted),
	abi.Enum(PhaseIdle, PhasePending, PhaseWaitingForDeploy, PhaseRunning, PhaseWaitingForCutover,
		PhaseCuttingOver, PhaseRevertWindow, PhaseReverting, PhaseSkippingRevert, PhaseStopped,
		PhaseCompleted, PhaseFailed, PhaseCancelled, PhaseReverted),
	abi.Enum(ModeGrouped, ModeSequential),
	abi.Enum(ClaimFresh, ClaimResumed),
	abi.Enum(ScopeWholeApply, ScopeOperationOnly),
	abi.Enum(ActionStop, ActionCancel, ActionStart, ActionCutover, ActionRevert, ActionSkipRevert),
	abi.Enum(AnswerAccepted, AnswerRefused, AnswerUnanswered),
	abi.Enum(StatusPending, StatusCompleted, StatusFailed),
	abi.Enum(NextKeepDriving, NextStandDown, NextAbort),
)

// Plugin makes a function the program's plugin. Call it from init.
func Plugin(decide func(Snapshot) (Decision, error)) {
	policy.ExportPlugin(decide)
}

// Rules makes a function the program's rules, which say what a decision breaks. Call it from init.
// They are asked only about a decision that sends a command other than stop.
func Rules(check func(Snapshot, Decision) ([]sdk.Violation, error)) {
	policy.ExportRules(check)
}

// Builtin returns the built-in policy's decision. Under `go test` it runs `rollgate eval`, from the PATH or
// from ROLLGATE_BIN.
func Builtin(snapshot Snapshot) (Decision, error) {
	return policy.Builtin(snapshot)
}
