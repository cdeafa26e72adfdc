package rebaseline

import (
	"time"

	"rollgate.example/sdk"
)

// Snapshot is one compartment of a rollout, as the controller sees it.
type Snapshot struct {
	// When it was observed. It is zero only if a program that embeds the library gives no time.
	Now    time.Time  `json:"now,omitzero"`
	Labels sdk.Labels `json:"labels,omitempty"`
	// Every current member, in the order they are to be admitted.
	Members []Member `json:"members,omitempty"`
	// The most nodes that may be worked on at once.
	Budget Budget `json:"budget"`
	// From the last applied decision. Nil starts afresh.
	State    *State   `json:"state,omitempty"`
	Settings Settings `json:"settings"`
}

// Member is one node.
type Member struct {
	// The node's identity.
	Name   string `json:"name"`
	Status Status `json:"status"`
	// The status recorded with the last applied decision, or empty.
	Previous Status `json:"previous,omitempty"`
	// Out of service, such as cordoned or rebooting.
	Unavailable bool `json:"unavailable"`
	// Its last status was a placeholder, so being idle is no retry.
	Resumed bool `json:"resumed"`
	// The controller did not list it, and it keeps its place for the departure grace. It has no labels.
	Missing bool `json:"missing"`
	// Time in its present status. Nil when it is unknown.
	AgeSeconds *int       `json:"age_seconds,omitempty"`
	Labels     sdk.Labels `json:"labels,omitempty"`
}

// IsIdle reports whether it has work left and none under way.
func (member Member) IsIdle() bool {
	return member.Status == StatusWaiting || member.Status == StatusUnknown
}

// IsFinished reports whether it is complete or erroring.
func (member Member) IsFinished() bool {
	return member.Status == StatusComplete || member.Status == StatusErroring
}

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

// Budget is a number of nodes. Exactly one field is set.
type Budget struct {
	Count int `json:"count,omitempty" wit:"case"`
	// Of the members, 1 to 100.
	Percent int `json:"percent,omitempty" wit:"case"`
}

// Of returns it as a number of nodes, in a compartment of this many members.
func (budget Budget) Of(members int) int {
	if budget.Percent == 0 {
		return budget.Count
	}
	return max(members*budget.Percent/100, 1)
}

// Settings are the controller's. A field that is nil or empty has its default.
type Settings struct {
	// How batches grow and shrink. By default every batch fills the budget.
	Strategy Strategy `json:"strategy,omitempty" wit:"option"`
	// Size of the first batch, and of every fixed one. Default 1.
	InitialBatch *int `json:"initial_batch,omitempty"`
	// Step of the linear strategy. Default 1.
	Delta *int `json:"delta,omitempty"`
	// Factor of the exponential strategy. Default 2.
	GrowthFactor *int `json:"growth_factor,omitempty"`
	// Percentage of scored nodes that must succeed for a batch to pass. Default 100.
	BatchThreshold *int `json:"batch_threshold,omitempty"`
	// Failed batches in a row that stop the compartment. By default it never stops.
	FailureThreshold *int `json:"failure_threshold,omitempty"`
	// Progress percentage from which failures neither stop nor slow. Default 50.
	SafetyLimit *int `json:"safety_limit,omitempty"`
	// The most nodes that may be out of service. By default there is no limit.
	MaxUnavailable *Budget `json:"max_unavailable,omitempty"`
	// For how long a node that goes missing keeps its place. Default 0.
	DepartureGraceSeconds *int       `json:"departure_grace_seconds,omitempty"`
	Custom                sdk.Custom `json:"custom,omitempty"`
}

// Strategy is how batches grow and shrink.
type Strategy string

const (
	StrategyFixed       Strategy = "fixed"
	StrategyLinear      Strategy = "linear"
	StrategyExponential Strategy = "exponential"
)

// State is what one call hands to the next.
type State struct {
	// The open batch. Empty between batches.
	Batch    []Entry  `json:"batch,omitempty"`
	Baseline Baseline `json:"baseline"`
	// Batches scored so far.
	Batches int `json:"batches"`
	// Nodes scored in the latest scored batch.
	LastSize            int `json:"last_size"`
	ConsecutiveFailures int `json:"consecutive_failures"`
	// Only a reset by an operator clears it.
	Stopped bool `json:"stopped"`
}

// Entry is a node of the open batch.
type Entry struct {
	Name string `json:"name"`
	Mark Mark   `json:"mark"`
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

// Baseline is a census of the compartment. Finished nodes that are in the open batch are not in it yet.
type Baseline struct {
	Members   int `json:"members"`
	Completed int `json:"completed"`
	Failed    int `json:"failed"`
}

// Decision is a plugin's answer.
type Decision struct {
	State State `json:"state"`
	// Nil except in the call that scores a batch.
	Outcome *Outcome `json:"outcome"`
	// Idle nodes to start or continue now. A node is listed again for as long as it is idle.
	Dispatch []string `json:"dispatch"`
	// A stable snake_case code.
	Reason string `json:"reason"`
	// A sentence for an operator.
	Message string `json:"message"`
	// When time alone would change the answer: a controller's requeue.
	RecheckAfterSeconds *int `json:"recheck_after_seconds"`
}

// Outcome is the score of a batch that has ended.
type Outcome struct {
	Succeeded int  `json:"succeeded"`
	Failed    int  `json:"failed"`
	Passed    bool `json:"passed"`
}
