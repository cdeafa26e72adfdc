package main

import (
	"testing"

	"rollgate.example/sdk"
	"rollgate.example/sdk/rebaseline"
)

func TestTwoNodesOfARackAreForbidden(t *testing.T) {
	snapshot := rebaseline.Snapshot{
		Members: []rebaseline.Member{
			{Name: "a", Status: rebaseline.StatusWaiting, Labels: sdk.Labels{"rack": "r1"}},
			{Name: "b", Status: rebaseline.StatusWaiting, Labels: sdk.Labels{"rack": "r1"}},
			{Name: "c", Status: rebaseline.StatusWaiting, Labels: sdk.Labels{"rack": "r2"}},
		},
	}
	for second, want := range map[string]int{"b": 1, "c": 0} {
		violations, err := check(snapshot, rebaseline.Decision{Dispatch: []string{"a", second}})
		if err != nil || len(violations) != want {
			t.Errorf("a with %s gives %v, %v", second, violations, err)
		}
	}
}
