package rollgate_test

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
	"rollgate.example/rollgate/revertgate"
	"rollgate.example/rollgate/supersession"
)

type stepCall[Snapshot, Answer any] func(context.Context, *rollgate.Client, string, string, Snapshot) (*rollgate.Stepped[Answer], error)

// stepThrough plays a policy's stream, and returns the last answer.
func stepThrough[Snapshot, Answer any](t *testing.T, policy string, step stepCall[Snapshot, Answer]) *rollgate.Stepped[Answer] {
	last := new(rollgate.Stepped[Answer])
	for line := range bytes.Lines(read(t, inCheckout(t, "fixtures/streams/"+policy+".jsonl"))) {
		var err error
		last, err = step(t.Context(), client, subject(t), last.Memory, decode[Snapshot](t, line))
		must(t, err)
	}
	return last
}

func TestEachPolicyStepsWithAMemoryThatTheCallerKeeps(t *testing.T) {
	equal(t, "rollout", stepThrough(t, rebaseline.Policy, rebaseline.Step).Answer.Decision.Reason, "stopped")
	equal(t, "change", stepThrough(t, revertgate.Policy, revertgate.Step).State, rollgate.SubjectSettled)
	equal(t, "pool", stepThrough(t, supersession.Policy, supersession.Step).Answer.Decision.Reason, "settled")
}

func TestARolloutIsTakenOverStoppedAndReset(t *testing.T) {
	ctx, name, one := t.Context(), subject(t)+"&?", uint32(1)
	snapshot := rollout("a", rebaseline.StatusErroring)
	snapshot.Members = append(snapshot.Members, rebaseline.Member{Name: "b", Status: rebaseline.StatusWaiting})
	snapshot.Settings.FailureThreshold = &one
	compartments := map[string]rebaseline.Snapshot{"gpu": snapshot}

	memory, err := rebaseline.TakeOver(ctx, client, map[string]rebaseline.State{
		"gpu": {Batches: 3, Batch: []rebaseline.Entry{{Name: "a", Mark: rebaseline.MarkPending}}},
		"cpu": {},
	})
	must(t, err)
	stopped, err := rebaseline.StepCompartments(ctx, client, name, memory, compartments)
	must(t, err)
	equal(t, "state", stopped.State, rollgate.SubjectStopped)

	var contents rebaseline.Memory
	must(t, client.UnpackMemory(ctx, rebaseline.Policy, stopped.Memory, &contents))
	equal(t, "batches", contents.Compartments["gpu"].State.Batches, 4)

	memory, err = client.ResetMemory(ctx, rebaseline.Policy, name, stopped.Memory, "gpu")
	must(t, err)
	resumed, err := rebaseline.StepCompartments(ctx, client, name, memory, compartments)
	must(t, err)
	equal(t, "dispatch", resumed.Answer.Compartments["gpu"].Decision.Dispatch, []string{"b"})

	_, err = rebaseline.Step(ctx, client, name, memory[:len(memory)/2], snapshot)
	equal(t, "field", refused(t, err, rollgate.KindMalformed).Field, "memory")
}

func TestDecideForNamesTheCall(t *testing.T) {
	var answer rebaseline.Answer
	name := subject(t) + "&x"
	must(t, client.DecideFor(t.Context(), rebaseline.Policy, name, rollout("a", rebaseline.StatusWaiting), &answer))
	equal(t, "dispatch", answer.Decision.Dispatch, []string{"a"})
	metrics, err := client.Metrics(t.Context())
	must(t, err)
	equal(t, "named", strings.Contains(string(metrics), `subject="`+name+`"`), true)
}
