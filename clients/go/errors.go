package rollgate

import "errors"

// Error is a refusal, to be found with [errors.As]. Any other error from a call means that no answer
// came. An Apply may have been stored after no answer or [KindUnavailable], also in an attempt
// that was retried. No other refusal stores anything.
type Error struct {
	Kind Kind `json:"kind"`
	// The path of the field at fault, for [KindMalformed] and [KindInvalid].
	Field string `json:"field"`
	// The ids of the rules broken, for [KindForbidden].
	Rules []string `json:"rules"`
	// Each of those rules, with the objects at fault.
	Violations []Violation `json:"violations"`
	Message    string      `json:"message"`
}

// Violation is a rule that a decision broke: one of the guard's, or of the team's.
type Violation struct {
	// The rule's id.
	Rule string `json:"rule"`
	// What the rule demands, as a sentence.
	Demand string `json:"demand"`
	// Up to ten of the nodes, instances or requests at fault.
	Objects []string `json:"objects"`
	// What the plugin must do to satisfy the rule. It may be empty.
	Remedy string `json:"remedy"`
}

func (e *Error) Error() string { return "rollgate: " + string(e.Kind) + ": " + e.Message }

// Kind says who has to respond to an [Error].
type Kind string

const (
	// Not a snapshot of this policy.
	KindMalformed Kind = "malformed"
	// The snapshot breaks its spec, or the plugin refuses a custom setting.
	KindInvalid Kind = "invalid"
	// Over a stated limit.
	KindTooLarge Kind = "too_large"
	// The plugin or the team's rules would not load, trapped or hit a limit.
	KindFault Kind = "fault"
	// The guard or the team's rules refused the decision.
	KindForbidden Kind = "forbidden"
	// The subject moved on, or a key was reused with another snapshot. Observe again.
	KindConflict Kind = "conflict"
	// The sidecar is overloaded, or its store failed. The only kind that the client retries.
	KindUnavailable Kind = "unavailable"
	// No such policy or subject.
	KindNotFound Kind = "not_found"
	// The token is missing or wrong.
	KindUnauthorized Kind = "unauthorized"
)

// A controller wraps one of these to tell a policy's Execute how an effect went wrong. Any other
// error means that the effect may or may not have happened.
var (
	// ErrRejected means that the other side answered, and the answer was no.
	ErrRejected = errors.New("rejected")
	// ErrFenced is proof that this controller has lost its term or its lease.
	ErrFenced = errors.New("fenced")
)

func hasKind(err error, kind Kind) bool {
	var refusal *Error
	return errors.As(err, &refusal) && refusal.Kind == kind
}

func malformed(field, problem string) error {
	return &Error{Kind: KindMalformed, Field: field, Message: field + ": " + problem}
}
