package rollgate_test

import (
	"testing"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
	"rollgate.example/rollgate/revertgate"
	"rollgate.example/rollgate/supersession"
)

// A released program may compare these or use them as keys, so no field that they gain may be a map or a slice.
var _ = map[struct {
	member  rebaseline.Member
	request revertgate.Request
	reply   revertgate.Reply
	verdict revertgate.Verdict
	effect  supersession.Effect
}]bool{}

func TestLabelsAreValues(t *testing.T) {
	zone := map[string]string{"zone": "a\"<é>", "rack": "7"}
	labels := rollgate.LabelsOf(zone)
	equal(t, "map", labels.Map(), zone)
	equal(t, "same", labels == decode[rollgate.Labels](t, []byte(`{"zone": "a\"<\u00e9>", "rack": "7"}`)), true)
	equal(t, "none", rollgate.LabelsOf(map[string]string{}), rollgate.Labels{})
}

func TestANodeThatGoesMissingBecomesARequeue(t *testing.T) {
	start := time.Date(2030, 1, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	zone := rollgate.LabelsOf(map[string]string{"zone": "a"})
	idle := rebaseline.Member{Name: "b", Status: rebaseline.StatusWaiting, Labels: zone}
	tick := func(after time.Duration, members ...rebaseline.Member) *rebaseline.Answer {
		answer, err := rebaseline.Apply(t.Context(), client, subject(t), rebaseline.Snapshot{
			Now:      start.Add(after),
			Members:  members,
			Budget:   rebaseline.Count(1),
			Settings: rebaseline.Settings{DepartureGraceSeconds: rollgate.Ptr[uint32](300)},
		})
		must(t, err)
		return answer
	}
	running := tick(0, rebaseline.Member{Name: "a", Status: rebaseline.StatusInProgress, Labels: zone}, idle)
	equal(t, "may drive", running.MayDrive, []string{"a"})
	equal(t, "ceiling", running.Ceiling, 1)
	equal(t, "requeue while it runs", running.RequeueAfter(), 0)

	tick(time.Minute, idle)
	missing := tick(2*time.Minute, idle)
	equal(t, "dispatch while it is missing", len(missing.Decision.Dispatch), 0)
	equal(t, "requeue while it is missing", missing.RequeueAfter(), 4*time.Minute)
	equal(t, "dispatch after the requeue", tick(6*time.Minute, idle).Decision.Dispatch, []string{"b"})
}

func TestCompartmentsAreRequeuedWhenTheFirstIsDue(t *testing.T) {
	answer := rebaseline.CompartmentsAnswer{Compartments: map[string]rebaseline.CompartmentAnswer{"never": {}}}
	equal(t, "none is due", answer.RequeueAfter(), 0)
	for _, c := range []struct {
		seconds uint32
		want    time.Duration
	}{{60, time.Minute}, {90, time.Minute}, {0, time.Second}} {
		name := time.Duration(c.seconds).String()
		answer.Compartments[name] = rebaseline.CompartmentAnswer{Decision: rebaseline.Decision{RecheckAfterSeconds: &c.seconds}}
		equal(t, "requeue", answer.RequeueAfter(), c.want)
	}
}

func TestAnOlderGenerationIsAConflict(t *testing.T) {
	apply := func(generation uint64) error {
		snapshot := rollout("a", rebaseline.StatusWaiting)
		snapshot.Generation = &generation
		_, err := rebaseline.ApplyCompartments(t.Context(), client, subject(t), map[string]rebaseline.Snapshot{"east": snapshot})
		return err
	}
	must(t, apply(2))
	refused(t, apply(1), rollgate.KindConflict)
	must(t, apply(3))
}
