// A team's rules for Rollgate's rebaseline decision.
package main

import (
	"rollgate.example/sdk"
	"rollgate.example/sdk/rebaseline"
)

func init() { rebaseline.Rules(check) }
func main() {}

// check sees that two nodes of a rack never join a batch together.
func check(snapshot rebaseline.Snapshot, decision rebaseline.Decision) ([]sdk.Violation, error) {
	rackOf := map[string]string{}
	for _, member := range snapshot.Members {
		rackOf[member.Name] = member.Labels["rack"]
	}
	// Until a batch has its outcome, its nodes may be dispatched again.
	if snapshot.State != nil && decision.Outcome == nil {
		for _, entry := range snapshot.State.Batch {
			delete(rackOf, entry.Name)
		}
	}
	taken := map[string]bool{}
	for _, name := range decision.Dispatch {
		rack := rackOf[name]
		if rack != "" && taken[rack] {
			demand := "one node of rack " + rack + " joins a batch at a time"
			return []sdk.Violation{{Rule: "one_node_per_rack", Message: demand, Objects: []string{name}}}, nil
		}
		taken[rack] = true
	}
	return nil, nil
}
