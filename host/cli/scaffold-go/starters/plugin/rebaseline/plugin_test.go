package main

import (
	"slices"
	"testing"

	"rollgate.example/sdk"
	"rollgate.example/sdk/rebaseline"
)

func TestABatchHasOneNodeOfARack(t *testing.T) {
	decision, err := decide(rebaseline.Snapshot{
		Budget: rebaseline.Budget{Count: 3},
		Members: []rebaseline.Member{
			{Name: "a", Status: rebaseline.StatusWaiting, Labels: sdk.Labels{"rack": "r1"}},
			{Name: "b", Status: rebaseline.StatusWaiting, Labels: sdk.Labels{"rack": "r1"}},
			{Name: "c", Status: rebaseline.StatusWaiting, Labels: sdk.Labels{"rack": "r2"}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(decision.Dispatch, []string{"a", "c"}) {
		t.Errorf("it dispatches %v", decision.Dispatch)
	}
}
