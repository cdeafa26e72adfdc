// A team's rules for Rollgate's supersession decision.
package main

import (
	"rollgate.example/sdk"
	"rollgate.example/sdk/supersession"
)

func init() { supersession.Rules(check) }
func main() {}

// check allows no new candidate before the time in the setting not_before, in seconds since the epoch.
func check(snapshot supersession.Snapshot, decision supersession.Decision) ([]sdk.Violation, error) {
	notBefore, err := snapshot.Settings.Custom.Int("not_before", 0)
	if err != nil {
		return nil, err
	}
	// Without the time, it may be too early.
	isTooEarly := max(int(snapshot.Now.Unix()), 0) < notBefore

	var violations []sdk.Violation
	if decision.MayCreate && isTooEarly {
		demand := "no candidate is created before the time in not_before"
		violations = append(violations, sdk.Violation{Rule: "not_too_early", Message: demand})
	}
	return violations, nil
}
