package revertgate

import (
	"time"

	"rollgate.example/sdk"
)

// Snapshot is one change, as its drive sees it.
type Snapshot struct {
	// When it was observed. It is zero only if a program that embeds the library gives no time.
	Now    time.Time  `json:"now,omitzero"`
	Labels sdk.Labels `json:"labels,omitempty"`
	// The stored state of the apply, or of its operation for an operation-only drive.
	State State `json:"state"`
	// The stored states of the drive's tasks. May be empty.
	Tasks []State `json:"tasks,omitempty"`
	Drive Drive   `json:"drive"`
	// Polled after the last command returned. Empty when the poll failed.
	Engine Phase `json:"engine,omitzero" wit:"option"`
	// Nil until the window opens, or when its age is unknown.
	Window *Window `json:"window,omitzero"`
	// Oldest first, at most one of each action.
	Requests []Request `json:"requests,omitempty"`
	Settings Settings  `json:"settings"`
}

// State is what storage says of an apply or a task.
type State string

const (
	StatePending          State = "pending"
	StateWaitingForDeploy State = "waiting_for_deploy"
	StateRunning          State = "running"
	// Reattaching after a restart; cutover waits.
	StateRecovering        State = "recovering"
	StateWaitingForCutover State = "waiting_for_cutover"
	StateCuttingOver       State = "cutting_over"
	// Cut over and live, and can still be undone.
	StateRevertWindow    State = "revert_window"
	StateReverting       State = "reverting"
	StateSkippingRevert  State = "skipping_revert"
	StateFailedRetryable State = "failed_retryable"
	// Paused. Not final: start and cancel still act.
	StateStopped State = "stopped"
	// Was stopped, and a start may have reached the engine.
	StateResuming  State = "resuming"
	StateCompleted State = "completed"
	StateFailed    State = "failed"
	StateCancelled State = "cancelled"
	StateReverted  State = "reverted"
)

// Phase is what the engine says of all the drive's work.
type Phase string

const (
	// The engine certainly holds no work: none was handed over, or it is gone.
	PhaseIdle              Phase = "idle"
	PhasePending           Phase = "pending"
	PhaseWaitingForDeploy  Phase = "waiting_for_deploy"
	PhaseRunning           Phase = "running"
	PhaseWaitingForCutover Phase = "waiting_for_cutover"
	PhaseCuttingOver       Phase = "cutting_over"
	PhaseRevertWindow      Phase = "revert_window"
	PhaseReverting         Phase = "reverting"
	PhaseSkippingRevert    Phase = "skipping_revert"
	// The engine's own stop has returned and nothing runs.
	PhaseStopped   Phase = "stopped"
	PhaseCompleted Phase = "completed"
	// Failed for good. Retries are the controller's affair.
	PhaseFailed    Phase = "failed"
	PhaseCancelled Phase = "cancelled"
	PhaseReverted  Phase = "reverted"
)

// Mode is how the engine runs the tasks.
type Mode string

const (
	// The engine runs all tasks as one.
	ModeGrouped Mode = "grouped"
	// The engine runs one task after another.
	ModeSequential Mode = "sequential"
)

// Claim is how the drive came by the work.
type Claim string

const (
	// This drive began the work.
	ClaimFresh Claim = "fresh"
	// This drive took over whatever storage held.
	ClaimResumed Claim = "resumed"
)

// Scope is how much of an apply the drive owns.
type Scope string

const (
	ScopeWholeApply Scope = "whole_apply"
	// Owns one operation of an apply, and shares the requests with its siblings.
	ScopeOperationOnly Scope = "operation_only"
)

// Drive is the loop that holds the lease and polls the engine.
type Drive struct {
	Mode  Mode  `json:"mode"`
	Claim Claim `json:"claim"`
	Scope Scope `json:"scope"`
}

// Action is what an operator can ask for, and what the engine can be told.
type Action string

const (
	ActionStop   Action = "stop"
	ActionCancel Action = "cancel"
	// Resumes stopped work, or releases work that waits for deploy.
	ActionStart      Action = "start"
	ActionCutover    Action = "cutover"
	ActionRevert     Action = "revert"
	ActionSkipRevert Action = "skip_revert"
)

// Answer is what the engine made of a command.
type Answer string

const (
	// Received. Not proof that it is, or ever will be, carried out.
	AnswerAccepted Answer = "accepted"
	// Declined or unsupported. Asking again gets the same answer.
	AnswerRefused Answer = "refused"
	// An error, a timeout or "not ready". It may or may not have run.
	AnswerUnanswered Answer = "unanswered"
)

// Reply is the engine's latest answer to a command from this drive.
type Reply struct {
	Answer     Answer `json:"answer"`
	AgeSeconds int    `json:"age_seconds"`
	// The engine's own words, or the error.
	Message string `json:"message,omitzero" wit:"option"`
}

// Request is a durable request that is still pending.
type Request struct {
	Action Action `json:"action"`
	// Nil until this drive sends the command for this request.
	Reply *Reply `json:"reply,omitzero"`
	// Time for which it has been pending. Nil when it is unknown.
	AgeSeconds *int       `json:"age_seconds,omitzero"`
	Labels     sdk.Labels `json:"labels,omitempty"`
}

// Window is the time in which a change that is live can be undone.
type Window struct {
	// Time since the revert window opened.
	AgeSeconds int `json:"age_seconds"`
	// The answer to the skip-revert sent because the window ran out.
	Reply *Reply `json:"reply,omitzero"`
}

// Settings are the controller's. A field that is nil has its default.
type Settings struct {
	// How long the revert window stays open; 0 closes it at once. Default 1800.
	WindowSeconds *int `json:"window_seconds,omitzero"`
	// Wait before repeating an accepted command; at least 1. Default 30.
	ResendAfterSeconds *int `json:"resend_after_seconds,omitzero"`
	// Wait before repeating an unanswered command. Default 1.
	RetryAfterSeconds *int       `json:"retry_after_seconds,omitzero"`
	Custom            sdk.Custom `json:"custom,omitempty"`
}

// Status is what storage says of a request.
type Status string

const (
	StatusPending   Status = "pending"
	StatusCompleted Status = "completed"
	StatusFailed    Status = "failed"
)

// Verdict is the answer to one request.
type Verdict struct {
	Action Action `json:"action"`
	// What storage is to say of the request.
	Status Status `json:"status"`
	// Whether what the request asks for now holds.
	TookEffect bool `json:"took_effect"`
	// A stable snake_case code, stored with a resolved request.
	Reason string `json:"reason"`
	// For the operator who asked: why it was refused or waits, and what can be done instead.
	Message string `json:"message,omitzero" wit:"option"`
}

// Next is what the drive does after this round.
type Next string

const (
	NextKeepDriving Next = "keep_driving"
	// The work is at rest: release the lease. Records nothing by itself.
	NextStandDown Next = "stand_down"
	// This drive cannot handle the work: exit with an error and leave it claimable.
	NextAbort Next = "abort"
)

// Decision is a plugin's answer.
type Decision struct {
	// One for each request, in the snapshot's order.
	Verdicts []Verdict `json:"verdicts,omitempty"`
	// Empty keeps the stored state.
	NewState State `json:"new_state,omitzero" wit:"option"`
	// Sent only after the verdicts and the new state are stored.
	Command Action `json:"command,omitzero" wit:"option"`
	Next    Next   `json:"next"`
	// A stable snake_case code.
	Reason string `json:"reason"`
	// A sentence for an operator.
	Message string `json:"message"`
	// When time alone would change the answer: a controller's requeue.
	RecheckAfterSeconds *int `json:"recheck_after_seconds,omitzero"`
}
