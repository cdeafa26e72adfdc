// Package steps is the loop that every policy's executor shares.
package steps

import (
	"errors"
	"fmt"
	"slices"
)

// Run performs the effects in order, and joins the errors. After each effect, proceed says which
// are still to be performed. It may edit remaining, which is never the caller's slice.
func Run[E fmt.Stringer](effects []E, perform func(E) error, proceed func(performed E, err error, remaining []E) []E) error {
	var setbacks []error
	for remaining := slices.Clone(effects); len(remaining) > 0; {
		effect := remaining[0]
		err := perform(effect)
		if err != nil {
			setbacks = append(setbacks, fmt.Errorf("%s: %w", effect, err))
		}
		remaining = proceed(effect, err, remaining[1:])
	}
	return errors.Join(setbacks...)
}
