package main

import (
	"testing"
	"time"

	"rollgate.example/sdk"
	"rollgate.example/sdk/supersession"
)

func TestTooEarlyIsForbidden(t *testing.T) {
	settings := supersession.Settings{Custom: sdk.Custom{{Name: "not_before", Value: "1800000600"}}}
	for now, want := range map[int64]int{1800000599: 1, 1800000600: 0} {
		snapshot := supersession.Snapshot{Now: time.Unix(now, 0), Settings: settings}
		violations, err := check(snapshot, supersession.Decision{MayCreate: true})
		if err != nil || len(violations) != want {
			t.Errorf("at %d it gives %v, %v", now, violations, err)
		}
	}
}
