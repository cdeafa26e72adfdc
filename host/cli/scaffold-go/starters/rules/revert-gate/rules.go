// A team's rules for Rollgate's revert-gate decision.
package main

import (
	"rollgate.example/sdk"
	"rollgate.example/sdk/revertgate"
)

func init() { revertgate.Rules(check) }
func main() {}

// check allows no cutover before the time in the setting not_before, in seconds since the epoch.
func check(snapshot revertgate.Snapshot, decision revertgate.Decision) ([]sdk.Violation, error) {
	notBefore, err := snapshot.Settings.Custom.Int("not_before", 0)
	if err != nil {
		return nil, err
	}
	// Without the time, it may be too early.
	isTooEarly := max(int(snapshot.Now.Unix()), 0) < notBefore

	var violations []sdk.Violation
	if decision.Command == revertgate.ActionCutover && isTooEarly {
		demand := "no cutover is sent before the time in not_before"
		violations = append(violations, sdk.Violation{Rule: "not_too_early", Message: demand})
	}
	return violations, nil
}
