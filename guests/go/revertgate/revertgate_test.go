package revertgate

import (
	"reflect"
	"testing"
	"time"

	"rollgate.example/sdk"
	"rollgate.example/sdk/internal/contracttest"
)

func TestTheTypesAreThoseOfTheContract(t *testing.T) {
	contracttest.Check(t, "revert-gate", policy)
}

func TestBuiltinTakesEveryFieldUnderGoTest(t *testing.T) {
	one, hour, labels := 1, 3600, sdk.Labels{"approvers": "two"}
	got, err := Builtin(Snapshot{
		Now: time.Unix(1800000000, 0), Labels: labels,
		State: StateRevertWindow, Tasks: []State{StateRevertWindow}, Engine: PhaseRevertWindow,
		Drive: Drive{ModeGrouped, ClaimFresh, ScopeWholeApply}, Window: &Window{AgeSeconds: 60},
		Requests: []Request{{ActionRevert, &Reply{AnswerUnanswered, 5, "timeout"}, &one, labels}},
		Settings: Settings{&hour, &one, &one, sdk.Custom{{Name: "hours", Value: "6"}}},
	})
	if err != nil || !reflect.DeepEqual([]any{got.Command, got.Next}, []any{ActionRevert, NextKeepDriving}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
