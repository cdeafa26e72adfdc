package rebaseline

import (
	"time"

	"rollgate.example/rollgate"
)

// Status is what the controller reports about a node.
type Status string

const (
	// Has work left and is idle, before its first stage or between two stages.
	StatusWaiting Status = "waiting"
	// Not classified yet. Like waiting, but admitted after it.
	StatusUnknown    Status = "unknown"
	StatusInProgress Status = "in_progress"
	StatusComplete   Status = "complete"
	StatusErroring   Status = "erroring"
	// Cannot be worked on for now, through no fault of the rollout.
	StatusBlocked Status = "blocked"
	// A placeholder that hides the real status.
	StatusPaused Status = "paused"
	// A placeholder that hides the real status.
	StatusDisabled Status = "disabled"
)

// Member is one node of the compartment.
type Member struct {
	// The node's identity. A replacement machine must not reuse it.
	Name   string `json:"name"`
	Status Status `json:"status"`
	// The status recorded with the last applied decision, in whichever compartment.
	// Leave it out for [Apply], which remembers it.
	Previous Status `json:"previous,omitzero"`
	// For a team's own plugin, such as the node's zone and rack.
	Labels rollgate.Labels `json:"labels,omitzero"`
	// Time in its present status. Leave it out for [Apply], which counts it from first sight.
	AgeSeconds *uint32 `json:"age_seconds,omitzero"`
	// Out of service, such as cordoned or rebooting. Nil means true while it is in progress or erroring,
	// and the last value while it is paused or disabled.
	Unavailable *bool `json:"unavailable,omitzero"`
	// Its last status was paused or disabled, so waiting is no retry. Leave it out for [Apply].
	Resumed bool `json:"resumed,omitzero"`
	// It was at work and is no longer listed, and keeps its place for DepartureGraceSeconds. Leave it out for [Apply].
	Missing bool `json:"missing,omitzero"`
}

// Budget is the most nodes that may be worked on at once. Exactly one field is set: see [Count] and [Percent].
type Budget struct {
	Count   *uint32 `json:"count,omitzero"`
	Percent *uint32 `json:"percent,omitzero"`
}

// Count is a budget of so many nodes, at least 1.
func Count(nodes uint32) Budget { return Budget{Count: &nodes} }

// Percent is a share of the members, 1 to 100. It rounds down, but never below one node.
func Percent(share uint32) Budget { return Budget{Percent: &share} }

// Strategy is how batches grow and shrink.
type Strategy string

const (
	StrategyFixed       Strategy = "fixed"
	StrategyLinear      Strategy = "linear"
	StrategyExponential Strategy = "exponential"
)

// Settings tunes the policy. A nil or empty field takes the default.
type Settings struct {
	// How batches grow and shrink. Default: empty, so every batch fills the budget.
	Strategy Strategy `json:"strategy,omitzero"`
	// Size of the first batch, and of every fixed one. At least 1. Default 1.
	InitialBatch *uint32 `json:"initial_batch,omitzero"`
	// Step of linear. At least 1. Default 1.
	Delta *uint32 `json:"delta,omitzero"`
	// Factor of exponential. At least 2. Default 2.
	GrowthFactor *uint32 `json:"growth_factor,omitzero"`
	// Percentage of scored nodes that must succeed for a batch to pass. 1 to 100. Default 100.
	BatchThreshold *uint32 `json:"batch_threshold,omitzero"`
	// Failed batches in a row that stop the compartment. At least 1. Default: never stop.
	FailureThreshold *uint32 `json:"failure_threshold,omitzero"`
	// Progress percentage from which failures neither stop nor slow. 1 to 100. Default 50.
	SafetyLimit *uint32 `json:"safety_limit,omitzero"`
	// Ignored by the built-in policy and by the guard.
	Custom []rollgate.Tunable `json:"custom"`
	// The most nodes that may be out of service or at work, which the guard enforces. Default: no limit.
	MaxUnavailable *Budget `json:"max_unavailable,omitzero"`
	// For how long [Apply] keeps the place of a running node that goes missing. Default 0.
	DepartureGraceSeconds *uint32 `json:"departure_grace_seconds,omitzero"`
}

// Mark is how a node stands in the open batch.
type Mark string

const (
	// No result yet.
	MarkPending   Mark = "pending"
	MarkSucceeded Mark = "succeeded"
	MarkFailed    Mark = "failed"
	// Retrying after a failure that is already accounted for. Holds the batch open, unscored.
	MarkRetrying Mark = "retrying"
)

// Entry is one node of the open batch.
type Entry struct {
	Name string `json:"name"`
	Mark Mark   `json:"mark"`
}

// Baseline is a census of the compartment. Finished nodes that are in the open batch are not in it yet.
type Baseline struct {
	Members   uint32 `json:"members"`
	Completed uint32 `json:"completed"`
	Failed    uint32 `json:"failed"`
}

// State is what one call hands to the next.
type State struct {
	// The open batch. Empty between batches.
	Batch    []Entry  `json:"batch"`
	Baseline Baseline `json:"baseline"`
	// Batches scored so far.
	Batches uint32 `json:"batches"`
	// Nodes scored in the latest scored batch; 0 before the first.
	LastSize            uint32 `json:"last_size"`
	ConsecutiveFailures uint32 `json:"consecutive_failures"`
	// Only a reset by an operator clears it.
	Stopped bool `json:"stopped"`
}

// Snapshot is what the controller observed of one compartment.
type Snapshot struct {
	// Every current member, in the order they are to be admitted.
	Members []Member `json:"members"`
	Budget  Budget   `json:"budget"`
	// From the last applied decision. Nil starts afresh.
	// Leave it out for [Apply], which remembers it.
	State    *State   `json:"state,omitzero"`
	Settings Settings `json:"settings"`
	// When it was observed. Zero leaves it to the host's clock.
	Now time.Time `json:"now,omitzero"`
	// For a team's own plugin.
	Labels rollgate.Labels `json:"labels,omitzero"`
	// For [Apply] and [Step]: when it rises the rollout starts afresh, and a lower one is [rollgate.KindConflict].
	Generation *uint64 `json:"generation,omitzero"`
}

// Outcome is the score of a batch that has ended.
type Outcome struct {
	Succeeded uint32 `json:"succeeded"`
	Failed    uint32 `json:"failed"`
	Passed    bool   `json:"passed"`
}

// Decision is what the plugin decided and the guard accepted.
type Decision struct {
	State State `json:"state"`
	// Present only in the call that scores a batch.
	Outcome *Outcome `json:"outcome,omitzero"`
	// Idle nodes to start or continue now. A node is listed again for as long as it is idle.
	Dispatch []string `json:"dispatch"`
	// A stable snake_case code.
	Reason string `json:"reason"`
	// A sentence for an operator.
	Message string `json:"message"`
	// When time alone would change the answer. See [Answer.RequeueAfter].
	RecheckAfterSeconds *uint32 `json:"recheck_after_seconds,omitzero"`
}
