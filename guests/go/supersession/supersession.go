// Package supersession is for plugins and rules that decide what becomes of a pool's candidates.
package supersession

import (
	"rollgate.example/sdk"
	"rollgate.example/sdk/internal/abi"
	"rollgate.example/sdk/internal/guest"
)

var policy = guest.NewPolicy[Snapshot, Decision]("supersession",
	abi.Enum(PhasePending, PhaseCreating, PhasePreparing, PhaseValidating, PhaseFailedPreparing,
		PhaseAdmitted, PhaseServing, PhaseLeaving, PhaseRetired),
	abi.Enum(MemberUnknown, MemberNotFound, MemberPreparing, MemberActive, MemberRetiring, MemberRetired),
	abi.Enum(ResourcesUnknown, ResourcesAbsent, ResourcesUnready, ResourcesReady),
	abi.Enum(ActionWait, ActionCreate, ActionRegister, ActionAdopt, ActionValidate, ActionAdmit, ActionFail,
		ActionClaimRetirement, ActionDelete, ActionFreeSlot),
)

// Plugin makes a function the program's plugin. Call it from init.
func Plugin(decide func(Snapshot) (Decision, error)) {
	policy.ExportPlugin(decide)
}

// Rules makes a function the program's rules, which say what a decision breaks. Call it from init.
// They are asked only about a decision that creates, admits, retires or deletes an instance.
func Rules(check func(Snapshot, Decision) ([]sdk.Violation, error)) {
	policy.ExportRules(check)
}

// Builtin returns the built-in policy's decision. Under `go test` it runs `rollgate eval`, from the PATH or
// from ROLLGATE_BIN.
func Builtin(snapshot Snapshot) (Decision, error) {
	return policy.Builtin(snapshot)
}
