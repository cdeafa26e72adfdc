package supersession

import (
	"reflect"
	"testing"
	"time"

	"rollgate.example/sdk"
	"rollgate.example/sdk/internal/contracttest"
)

func TestTheTypesAreThoseOfTheContract(t *testing.T) {
	contracttest.Check(t, "supersession", policy)
}

func TestBuiltinTakesEveryFieldUnderGoTest(t *testing.T) {
	one, labels, spec := 1, sdk.Labels{"zone": "a"}, Spec{"1.5", "new"}
	got, err := Builtin(Snapshot{
		Now: time.Unix(1800000000, 0), Labels: labels, Desired: spec, Capacity: 1, Term: 2, Fence: 2,
		Settings: Settings{&one, []string{}, &one, sdk.Custom{{Name: "freeze", Value: "no"}}},
		Instances: []Instance{{
			ID: "a", Phase: PhasePreparing, Spec: spec, Registered: true, Member: MemberPreparing,
			Resources: ResourcesReady, Attempts: []Attempt{{1, &Reply{200, ""}}}, Unfit: "node_drift",
			AgeSeconds: &one, FrozenSeconds: 1, Labels: labels,
		}},
	})
	if err != nil || !reflect.DeepEqual(got.Verdicts, []Verdict{{"a", ActionFail, "node_drift", 0}}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
