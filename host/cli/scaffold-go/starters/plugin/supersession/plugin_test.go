package main

import (
	"testing"
	"time"

	"rollgate.example/sdk"
	"rollgate.example/sdk/supersession"
)

func TestItWaitsForItsTime(t *testing.T) {
	snapshot := supersession.Snapshot{
		Settings: supersession.Settings{Custom: sdk.Custom{{Name: "not_before", Value: "1800000600"}}},
		Desired:  supersession.Spec{Release: "1.5", Digest: "new"},
		Capacity: 1,
		Term:     1,
		Fence:    1,
	}
	for now, want := range map[int64]bool{1800000599: false, 1800000600: true} {
		snapshot.Now = time.Unix(now, 0)
		decision, err := decide(snapshot)
		if err != nil {
			t.Fatal(err)
		}
		if goesAhead := decision.MayCreate; goesAhead != want {
			t.Errorf("at %d it decides %+v", now, decision)
		}
	}
}
