// A Rollgate plugin for the revert-gate decision.
package main

import "rollgate.example/sdk/revertgate"

func init() { revertgate.Plugin(decide) }
func main() {}

// decide is the built-in plugin, but with no cutover before a time: `--set not_before=SECONDS_SINCE_THE_EPOCH`.
func decide(snapshot revertgate.Snapshot) (revertgate.Decision, error) {
	notBefore, err := snapshot.Settings.Custom.Int("not_before", 0)
	if err != nil {
		return revertgate.Decision{}, err
	}
	// Without the time, it may be too early.
	secondsLeft := notBefore - max(int(snapshot.Now.Unix()), 0)

	decision, err := revertgate.Builtin(snapshot)
	if decision.Command == revertgate.ActionCutover && secondsLeft > 0 {
		recheck := min(secondsLeft, 24*60*60)
		decision.Command = ""
		decision.Reason = "too_early"
		decision.Message = "The cutover waits for the time in not_before."
		decision.RecheckAfterSeconds = &recheck
	}
	return decision, err
}
