// One zone at a time, never two nodes of a rack down, and a soak between batches: `--set soak_seconds=N`,
// default 600. It reads each member's labels "zone" and "rack".
package main

import (
	"fmt"

	"rollgate.example/sdk/rebaseline"
)

func init() { rebaseline.Plugin(decide) }
func main() {}

func decide(snapshot rebaseline.Snapshot) (rebaseline.Decision, error) {
	soak, err := snapshot.Settings.Custom.Int("soak_seconds", 600)
	if err != nil {
		return rebaseline.Decision{}, err
	}

	soakLeft, firstZone, hasIdle := 0, "", false
	racksDown := map[string]bool{}
	for _, member := range snapshot.Members {
		if member.IsIdle() {
			if zone := member.Labels["zone"]; !hasIdle || zone < firstZone {
				firstZone, hasIdle = zone, true
			}
		}
		if member.Unavailable {
			racksDown[member.Labels["rack"]] = true
		}
		if member.AgeSeconds != nil && member.IsFinished() {
			soakLeft = max(soakLeft, soak-*member.AgeSeconds)
		}
	}

	decision, err := rebaseline.BuiltinAdmitting(snapshot, func(member rebaseline.Member) bool {
		switch {
		case soakLeft > 0:
			return false
		case member.Unavailable:
			// A node that is down already goes on in any zone. It may hold the last place under max_unavailable.
			return true
		case member.Labels["zone"] != firstZone:
			return false
		}
		rack := member.Labels["rack"]
		isFree := rack == "" || !racksDown[rack]
		racksDown[rack] = true
		return isFree
	})

	if decision.Reason == "nothing_ready" && soakLeft > 0 {
		decision.Reason = "soaking"
		decision.Message = fmt.Sprintf("The last batch soaks for %d seconds before the next one starts.", soak)
		decision.RecheckAfterSeconds = &soakLeft
	}
	return decision, err
}
