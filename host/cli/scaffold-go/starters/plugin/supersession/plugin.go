// A Rollgate plugin for the supersession decision.
package main

import "rollgate.example/sdk/supersession"

func init() { supersession.Plugin(decide) }
func main() {}

// decide is the built-in plugin, but with no new candidate before a time: `--set not_before=SECONDS_SINCE_THE_EPOCH`.
func decide(snapshot supersession.Snapshot) (supersession.Decision, error) {
	notBefore, err := snapshot.Settings.Custom.Int("not_before", 0)
	if err != nil {
		return supersession.Decision{}, err
	}
	// Without the time, it may be too early.
	secondsLeft := notBefore - max(int(snapshot.Now.Unix()), 0)

	decision, err := supersession.Builtin(snapshot)
	if decision.MayCreate && secondsLeft > 0 {
		recheck := min(secondsLeft, 24*60*60)
		decision.MayCreate = false
		decision.Reason = "too_early"
		decision.Message = "A new candidate waits for the time in not_before."
		decision.RecheckAfterSeconds = &recheck
	}
	return decision, err
}
