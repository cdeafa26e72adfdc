package rebaseline

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"rollgate.example/sdk"
	"rollgate.example/sdk/internal/contracttest"
)

func TestTheTypesAreThoseOfTheContract(t *testing.T) {
	contracttest.Check(t, "rebaseline", policy, "member")
}

func TestBuiltinTakesEveryFieldUnderGoTest(t *testing.T) {
	one, two, labels := 1, 2, sdk.Labels{"zone": "a"}
	got, err := Builtin(Snapshot{
		Now: time.Unix(1800000000, 0), Labels: labels, Budget: Budget{Percent: 100},
		Members: []Member{
			{Name: "a", Status: StatusComplete, Previous: StatusInProgress, AgeSeconds: &one, Labels: labels},
			{Name: "b", Status: StatusWaiting},
		},
		State: &State{Batch: []Entry{{"a", MarkPending}}, Baseline: Baseline{Members: 2}, Batches: 3, LastSize: 1},
		Settings: Settings{
			StrategyLinear, &one, &one, &two, &one, &one, &one, &Budget{Count: 1}, &one,
			sdk.Custom{{Name: "soak", Value: "1"}},
		},
	})
	want := Decision{
		State:   State{Batch: []Entry{{"b", MarkPending}}, Baseline: Baseline{2, 1, 0}, Batches: 4, LastSize: 1},
		Outcome: &Outcome{Succeeded: 1, Passed: true}, Dispatch: []string{"b"},
		Reason: "batch_started", Message: "A new batch starts.",
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBuiltinNamesTheFieldThatATestLeftOut(t *testing.T) {
	_, err := Builtin(Snapshot{Budget: Budget{Count: 1}, Members: []Member{{Name: "a"}}})
	if err == nil || !strings.Contains(err.Error(), "members[0].status") {
		t.Errorf("got %v", err)
	}
}

// To the built-in policy, a member that is not admitted is as one that is blocked.
func TestAdmittingChoosesAsTheBuiltinPolicyDoes(t *testing.T) {
	members := []Member{
		{Name: "unknown", Status: StatusUnknown},
		{Name: "held", Status: StatusWaiting},
		{Name: "first", Status: StatusWaiting},
		{Name: "second", Status: StatusWaiting},
		{Name: "retry", Status: StatusWaiting, Previous: StatusErroring, Resumed: true, Unavailable: true},
	}
	for _, limit := range []*Budget{nil, {Count: 1}, {Percent: 40}} {
		for _, budget := range []Budget{{Count: 1}, {Count: 5}} {
			snapshot := Snapshot{Members: members, Budget: budget, Settings: Settings{MaxUnavailable: limit}}
			got, err := BuiltinAdmitting(snapshot, func(member Member) bool { return member.Name != "held" })
			snapshot.Members = append([]Member{members[0], {Name: "held", Status: StatusBlocked}}, members[2:]...)
			want, _ := Builtin(snapshot)
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("with %+v and %+v: got %+v, %v, want %+v", limit, budget, got, err, want)
			}
		}
	}
}

func TestAdmittingNobodySaysWhatHoldsTheRollout(t *testing.T) {
	members := []Member{{Name: "a", Status: StatusWaiting, Unavailable: true}}
	for want, limit := range map[string]*Budget{"nothing_ready": nil, "unavailable_limit": {Count: 1}} {
		snapshot := Snapshot{Members: members, Budget: Budget{Count: 1}, Settings: Settings{MaxUnavailable: limit}}
		got, err := BuiltinAdmitting(snapshot, func(Member) bool { return false })
		if err != nil || got.Reason != want || len(got.Dispatch)+len(got.State.Batch) > 0 {
			t.Errorf("got %+v, %v, want %s", got, err, want)
		}
	}
}
