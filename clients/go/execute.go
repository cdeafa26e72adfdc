package rollgate

import (
	"errors"
	"fmt"
	"slices"
)

// Branch says when an effect runs, and what its error gives up. E is the policy's effect. The zero
// value runs in its turn, and its error gives up the other effects of no group.
type Branch[E any] struct {
	// What the effect belongs to, such as one instance. Empty for the decision as a whole.
	Group     string    `json:"group"`
	When      When      `json:"when,omitzero"`
	OnSetback OnSetback `json:"on_setback,omitzero"`
	// What takes the place of all that is left, if the effect ends in [ErrFenced].
	IfFenced *E `json:"if_fenced,omitzero"`
}

// When says whether an effect runs. Empty means [WhenInTurn].
type When string

const (
	WhenInTurn When = "in_turn"
	// Only if the effect just before it ended in [ErrRejected].
	WhenIfRejected When = "if_rejected"
)

// OnSetback says what an effect's error gives up. Empty means [OnSetbackAbandonGroup].
type OnSetback string

const (
	// The remaining effects of its group.
	OnSetbackAbandonGroup OnSetback = "abandon_group"
	// Nothing.
	OnSetbackGoOn OnSetback = "go_on"
)

// Execute calls perform for each effect that is due, in order, and joins the errors it returned. It
// knows no policy: branchOf says where an effect keeps its [Branch], or returns nil for the default.
//
// It serves a policy of your own: each built-in policy has a typed Execute in its package.
func Execute[E fmt.Stringer](effects []E, branchOf func(E) *Branch[E], perform func(E) error) error {
	remaining := make([]step[E], len(effects))
	for i, effect := range effects {
		remaining[i].effect = effect
		if branch := branchOf(effect); branch != nil {
			remaining[i].Branch = *branch
		}
	}
	var setbacks []error
	for len(remaining) > 0 {
		current := remaining[0]
		err := perform(current.effect)
		if err != nil {
			setbacks = append(setbacks, fmt.Errorf("%s: %w", current.effect, err))
		}
		remaining = current.stillDue(err, remaining[1:])
	}
	return errors.Join(setbacks...)
}

type step[E any] struct {
	effect E
	Branch[E]
}

// stillDue returns what is to be performed after a step that ended in err. It may edit remaining.
func (s step[E]) stillDue(err error, remaining []step[E]) []step[E] {
	if errors.Is(err, ErrFenced) && s.IfFenced != nil {
		return []step[E]{{effect: *s.IfFenced}}
	}
	var handler []step[E]
	if len(remaining) > 0 && remaining[0].When == WhenIfRejected {
		handler, remaining = remaining[:1], remaining[1:]
	}
	if err != nil && s.OnSetback != OnSetbackGoOn {
		remaining = slices.DeleteFunc(remaining, func(other step[E]) bool { return other.Group == s.Group })
	}
	if errors.Is(err, ErrRejected) {
		return slices.Concat(handler, remaining)
	}
	return remaining
}
