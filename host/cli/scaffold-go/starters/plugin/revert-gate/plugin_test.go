package main

import (
	"testing"
	"time"

	"rollgate.example/sdk"
	"rollgate.example/sdk/revertgate"
)

func TestItWaitsForItsTime(t *testing.T) {
	snapshot := revertgate.Snapshot{
		Settings: revertgate.Settings{Custom: sdk.Custom{{Name: "not_before", Value: "1800000600"}}},
		State:    revertgate.StateWaitingForCutover,
		Drive:    revertgate.Drive{Mode: revertgate.ModeGrouped, Claim: revertgate.ClaimFresh, Scope: revertgate.ScopeWholeApply},
		Engine:   revertgate.PhaseWaitingForCutover,
		Requests: []revertgate.Request{{Action: revertgate.ActionCutover}},
	}
	for now, want := range map[int64]bool{1800000599: false, 1800000600: true} {
		snapshot.Now = time.Unix(now, 0)
		decision, err := decide(snapshot)
		if err != nil {
			t.Fatal(err)
		}
		if goesAhead := decision.Command == revertgate.ActionCutover; goesAhead != want {
			t.Errorf("at %d it decides %+v", now, decision)
		}
	}
}
