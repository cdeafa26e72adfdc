package supersession

import (
	"time"

	"rollgate.example/sdk"
)

// Snapshot is one pool, as the controller sees it.
type Snapshot struct {
	// When it was observed. It is zero only if a program that embeds the library gives no time.
	Now      time.Time  `json:"now,omitzero"`
	Labels   sdk.Labels `json:"labels,omitempty"`
	Settings Settings   `json:"settings"`
	Desired  Spec       `json:"desired"`
	// The pool holds its last good state, for example while its configuration is unreadable.
	Frozen bool `json:"frozen"`
	// The most instances the pool may hold at once, surge and repair included.
	Capacity int `json:"capacity"`
	// This controller's authority term, from 1. Every new term is higher.
	Term uint64 `json:"term"`
	// The highest term the Gateway is known to enforce, or zero. It refuses calls from lower terms.
	Fence     uint64     `json:"fence"`
	Instances []Instance `json:"instances,omitempty"`
}

// Settings are the controller's. A field that is nil has its default.
type Settings struct {
	// Ticks a candidate stays blocked on an open attempt before the term ends.
	// Zero never ends it. Default 12.
	MaxBlockedTicks *int `json:"max_blocked_ticks,omitzero"`
	// Gateway error codes that prove a registration did not commit.
	// Default POOL_VALIDATION, POOL_APIMODE, TENANT_IDENTITY_UNVERIFIED, POOL_SURGE_BUDGET,
	// POOL_REPAIR_BUDGET, POOL_IDENTITY_CONFLICT, POOL_NOT_FOUND.
	DefinitiveRefusals []string `json:"definitive_refusals,omitzero" wit:"option"`
	// A pending, creating or preparing candidate this old in its phase, frozen time left out,
	// is unfit. At least 1. Default: none, so nothing is deleted for being slow.
	ProgressDeadlineSeconds *int       `json:"progress_deadline_seconds,omitzero"`
	Custom                  sdk.Custom `json:"custom,omitempty"`
}

// Spec is what an instance runs. A field is empty when it is missing or unreadable.
type Spec struct {
	Release string `json:"release"`
	// Digest of the whole blueprint, configuration included.
	Digest string `json:"digest"`
}

// Phase is the durable phase of an instance. The first five are candidates.
type Phase string

const (
	// Recorded. Some of its resources may exist.
	PhasePending Phase = "pending"
	// Resources created, no Gateway member adopted.
	PhaseCreating Phase = "creating"
	// Member adopted, not routable.
	PhasePreparing Phase = "preparing"
	// Checks passed. An admission may have committed.
	PhaseValidating Phase = "validating"
	// Given up. Holds capacity until its resources are gone.
	PhaseFailedPreparing Phase = "failed_preparing"
	// Admitted, not yet seen serving.
	PhaseAdmitted Phase = "admitted"
	PhaseServing  Phase = "serving"
	// Draining, suspect, lost or being removed. Holds capacity.
	PhaseLeaving Phase = "leaving"
	// Gone. Holds no capacity.
	PhaseRetired Phase = "retired"
)

// Member is the Gateway's record of the instance, read this tick after the fence was confirmed.
type Member string

const (
	// Not read, the read failed, or it named another identity.
	MemberUnknown  Member = "unknown"
	MemberNotFound Member = "not_found"
	// Registered, never admitted.
	MemberPreparing Member = "preparing"
	// Any other state short of a retirement claim. It may carry work.
	MemberActive Member = "active"
	// Retirement is claimed, which cannot be undone.
	MemberRetiring Member = "retiring"
	MemberRetired  Member = "retired"
)

// Resources are the instance's cluster objects and pods, found by its identity this tick.
type Resources string

const (
	// Not read, or the read failed.
	ResourcesUnknown Resources = "unknown"
	// Nothing is left, not even a terminating pod.
	ResourcesAbsent  Resources = "absent"
	ResourcesUnready Resources = "unready"
	// The coordinator and all workers (at least one) are ready, and the process identity is readable.
	ResourcesReady Resources = "ready"
)

// Reply is an HTTP reply to a registration call.
type Reply struct {
	Status uint16 `json:"status"`
	// The Gateway's own error code. Empty when the reply has none, as from a proxy.
	Code string `json:"code"`
}

// Attempt is one registration call. The controller records it before the call is made.
type Attempt struct {
	Term uint64 `json:"term"`
	// Nil after a timeout, a broken connection or a crash.
	Reply *Reply `json:"reply,omitzero"`
}

// Instance is one deployment of the pool.
type Instance struct {
	// Never reused.
	ID    string `json:"id"`
	Phase Phase  `json:"phase"`
	// Fixed when the instance is recorded.
	Spec Spec `json:"spec"`
	// Whether a member was ever adopted. Matters only in failed-preparing.
	Registered bool      `json:"registered"`
	Member     Member    `json:"member"`
	Resources  Resources `json:"resources"`
	// In no particular order.
	Attempts []Attempt `json:"attempts,omitempty"`
	// From this instance's previous verdict, or zero.
	BlockedTicks int `json:"blocked_ticks"`
	// The controller's reason code for giving the candidate up, such as node_drift.
	Unfit string `json:"unfit,omitzero" wit:"option"`
	// Time in its present phase. Nil when it is unknown.
	AgeSeconds *int `json:"age_seconds,omitzero"`
	// How much of that time the pool was frozen.
	FrozenSeconds int        `json:"frozen_seconds"`
	Labels        sdk.Labels `json:"labels,omitempty"`
}

// Action is what to do with a candidate.
type Action string

const (
	ActionWait Action = "wait"
	// Create the resources from the instance's own spec.
	ActionCreate Action = "create"
	// Ask the Gateway for a member.
	ActionRegister Action = "register"
	// Record the member that the Gateway already has.
	ActionAdopt Action = "adopt"
	// Run the controller's checks.
	ActionValidate Action = "validate"
	// Send the recorded admission request, or send it again.
	ActionAdmit Action = "admit"
	// Move to failed-preparing. Deletes nothing.
	ActionFail Action = "fail"
	// Ask the Gateway to retire the member.
	ActionClaimRetirement Action = "claim_retirement"
	// Delete the resources.
	ActionDelete Action = "delete"
	// Move to retired, which gives the capacity back.
	ActionFreeSlot Action = "free_slot"
)

// Verdict is the answer for one candidate.
type Verdict struct {
	ID     string `json:"id"`
	Action Action `json:"action"`
	// A stable snake_case code.
	Reason string `json:"reason"`
	// Ticks for which the policy has held this candidate back. It comes back in the next snapshot.
	BlockedTicks int `json:"blocked_ticks"`
}

// Decision is a plugin's answer.
type Decision struct {
	// One for each candidate.
	Verdicts []Verdict `json:"verdicts,omitempty"`
	// The controller's planner may record one new candidate this tick.
	MayCreate bool `json:"may_create"`
	// Give up this term once the verdicts are applied, so that a higher one begins.
	EndTerm bool `json:"end_term"`
	// A stable snake_case code.
	Reason string `json:"reason"`
	// A sentence for an operator.
	Message string `json:"message"`
	// When time alone would change the answer: a controller's requeue.
	RecheckAfterSeconds *int `json:"recheck_after_seconds,omitzero"`
}

// IsCandidate reports whether it has not been admitted, and so needs a verdict.
func (instance Instance) IsCandidate() bool {
	switch instance.Phase {
	case PhasePending, PhaseCreating, PhasePreparing, PhaseValidating, PhaseFailedPreparing:
		return true
	}
	return false
}
